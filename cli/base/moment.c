#include "cli/base/moment.h"

#include <ctype.h>
#include <string.h>

#include "cli/command.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

/* As seconds, this is 1973 and smaller numbers are more likely slips; as milliseconds, the same. */
#define EARLIEST_UNIX_SECONDS INT64_C(100000000)

static int64_t parse_relative(char *text, int64_t now_ms)
{
    const char *offset = text_after(text, "NOW") ? text + strlen("NOW") : text;
    offset += strspn(offset, " ");
    if (text_equal(text, "NOW"))
        return now_ms;
    int sign = *offset == '+' ? 1 : -1;
    if (text_ends_with(text, " AGO"))
        text[strlen(text) - strlen(" AGO")] = '\0';
    else if (*offset == '-' || *offset == '+')
        offset++;
    else
        return UNKNOWN;
    int64_t duration_ms = duration_parse(offset);
    return known(duration_ms) ? max_of(now_ms + sign * duration_ms, 0) : UNKNOWN;
}

/* Like strptime, but leaves `fields` alone and returns `text` if the format does not fit. */
static const char *take(const char *text, const char *format, struct tm *fields)
{
    struct tm tried = *fields;
    const char *rest = strptime(text, format, &tried);
    if (rest)
        *fields = tried;
    return rest ?: text;
}

/* MMDD[YY], MM/DD[/YY] or MM.DD[.YY]. As in sacct, a month still to come is last year's. */
static const char *take_month_first(const char *text, struct tm *fields)
{
    int64_t parts[] = {UNKNOWN, UNKNOWN, UNKNOWN};
    size_t digits = strspn(text, "0123456789"), count = 0;
    const char *at = text;
    if (digits == 4 || digits == 6) {
        for (; at < text + digits; at += 2)
            parts[count++] = (at[0] - '0') * 10 + (at[1] - '0');
    } else if (digits && digits <= 2 && (text[digits] == '/' || text[digits] == '.')) {
        parts[count++] = text_take_number(&at);
        while (count < COUNT_OF(parts) && *at == text[digits] && isdigit((unsigned char)at[1])) {
            const char *start = ++at;
            parts[count++] = text_take_number(&at);
            if (at - start > 2 || (count == 3 && at - start < 2))
                return text;
        }
    }
    if (parts[0] < 1 || parts[0] > 12 || parts[1] < 1 || parts[1] > 31)
        return text;
    int month = (int)parts[0] - 1;
    fields->tm_year =
        known(parts[2]) ? 100 + (int)parts[2] : fields->tm_year - (month > fields->tm_mon);
    fields->tm_mon = month;
    fields->tm_mday = (int)parts[1];
    return at;
}

static const char *take_date(const char *text, struct tm *fields)
{
    static const char *const days[] = {"YESTERDAY", "TODAY", "TOMORROW"};
    for (int i = 0; i < (int)COUNT_OF(days); i++)
        if (text_after(text, days[i])) {
            fields->tm_mday += i - 1;
            timegm(fields);
            return text_after(text, days[i]);
        }
    const char *rest = take(text, "%Y-%m-%d", fields);
    return rest > text ? rest : take_month_first(text, fields);
}

static const char *take_clock(const char *text, struct tm *fields, int64_t *fraction_ms)
{
    static const struct {
        const char *name;
        int hour;
    } named[] = {{"MIDNIGHT", 0}, {"ELEVENSES", 11}, {"NOON", 12}, {"FIKA", 15}, {"TEATIME", 16}};
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (text_after(text, named[i].name)) {
            fields->tm_hour = named[i].hour;
            return text_after(text, named[i].name);
        }

    struct tm read = *fields;
    const char *after_hour = take(text, "%H", &read);
    const char *after_minute = after_hour > text ? take(after_hour, ":%M", &read) : text;
    const char *rest = after_minute > after_hour ? take(after_minute, ":%S", &read) : after_minute;
    if (rest > after_minute && *rest == '.')
        for (int64_t weight = 100; isdigit((unsigned char)*++rest); weight /= 10)
            *fraction_ms += weight * (*rest - '0');

    /* Not strptime's %p, which follows the locale. */
    const char *half = rest + strspn(rest, " ");
    if (rest > text && read.tm_hour <= 12 && (text_after(half, "AM") || text_after(half, "PM"))) {
        read.tm_hour = read.tm_hour % 12 + (*half == 'P' ? 12 : 0);
        rest = half + strlen("PM");
    } else if (after_minute == after_hour) {
        return text;
    }
    *fields = read;
    return rest;
}

static long zone_offset_seconds(time_t seconds)
{
    struct tm fields = {0};
    localtime_r(&seconds, &fields);
    return fields.tm_gmtoff;
}

/* Tries the zone's offsets of the day before and the day after, since mktime takes either. */
static int64_t local_seconds(struct tm fields, bool later)
{
    struct tm as_utc = fields;
    time_t wall = timegm(&as_utc), day = (later ? DAY_MS : -DAY_MS) / SECOND_MS;
    const long offsets[] = {zone_offset_seconds(wall + day), zone_offset_seconds(wall - day)};
    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        if (zone_offset_seconds(wall - offsets[i]) == offsets[i])
            return wall - offsets[i];
    fields.tm_isdst = -1;
    return mktime(&fields);
}

static int64_t parse_calendar(const char *text, int64_t now_ms, bool later)
{
    struct tm fields;
    localtime_r(&(time_t){now_ms / SECOND_MS}, &fields);
    fields.tm_hour = fields.tm_min = fields.tm_sec = 0;

    const char *rest = take_date(text, &fields);
    bool dated = rest > text;
    const char *clock = rest + (dated && *rest && strchr("T -", *rest));
    int64_t fraction_ms = 0;
    const char *after_clock = take_clock(clock, &fields, &fraction_ms);
    if (after_clock > clock)
        rest = after_clock;
    if (!dated && *rest == ' ')
        rest = take_date(rest + 1, &fields);
    bool zoned = *rest && after_clock > clock;
    if (rest == text || (zoned ? *take(rest, " %z", &fields) : *rest))
        return UNKNOWN;

    struct tm date = fields;
    date.tm_sec = 0;
    timegm(&date);
    if (date.tm_mday != fields.tm_mday)
        return UNKNOWN;
    long offset_seconds = fields.tm_gmtoff;
    int64_t seconds = zoned ? timegm(&fields) - offset_seconds : local_seconds(fields, later);
    return seconds < 0 ? UNKNOWN : seconds * SECOND_MS + fraction_ms;
}

static int64_t parse(const char *text, int64_t now_ms, bool later)
{
    char upper[64];
    TEXT_SET(upper, text + strspn(text, " @"));
    for (size_t end = strlen(upper); end > 0 && upper[end - 1] == ' ';)
        upper[--end] = '\0';
    for (char *at = upper; *at; at++)
        *at = (char)toupper((unsigned char)*at);

    int64_t number = text_number(text_after(upper, "UTS") ?: upper);
    if (number >= EARLIEST_UNIX_SECONDS)
        return number >= EARLIEST_UNIX_SECONDS * SECOND_MS ? number : number * SECOND_MS;
    int64_t time_ms = parse_calendar(upper, now_ms, later);
    return known(time_ms) ? time_ms : parse_relative(upper, now_ms);
}

int64_t moment_parse(const char *text, int64_t now_ms)
{
    return parse(text, now_ms, false);
}

int64_t moment_parse_end(const char *text, int64_t now_ms)
{
    return parse(text, now_ms, true);
}

static int64_t required(const char *option, const char *text, int64_t time_ms)
{
    if (!known(time_ms))
        fail_usage("%s takes a time such as " MOMENT_FORMS ", not '%s'", option, text);
    return time_ms;
}

int64_t moment_option(const char *option, const char *text)
{
    return required(option, text, moment_parse(text, clock_wall_ms()));
}

int64_t moment_end_option(const char *option, const char *text)
{
    return required(option, text, moment_parse_end(text, clock_wall_ms()));
}

struct label moment_text(int64_t time_ms, const char *format)
{
    struct label label = {"-"};
    struct tm fields;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    if (known(time_ms) && localtime_r(&(time_t){time_ms / SECOND_MS}, &fields))
        strftime(label.text, sizeof label.text, format, &fields);
#pragma GCC diagnostic pop
    return label;
}
