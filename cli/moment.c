#include "cli/moment.h"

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
    return rest ? rest : text;
}

static int64_t parse_calendar(const char *text, int64_t now_ms)
{
    struct tm fields;
    localtime_r(&(time_t){now_ms / SECOND_MS}, &fields);
    fields.tm_hour = fields.tm_min = fields.tm_sec = 0;
    fields.tm_isdst = -1;

    const char *rest = take(take(text, "TODAY", &fields), "MIDNIGHT", &fields);
    bool yesterday = text_after(text, "YESTERDAY");
    if (rest == text)
        rest = take(text, yesterday ? "YESTERDAY" : "%Y-%m-%d", &fields);
    const char *clock = rest + (rest > text && (*rest == 'T' || *rest == ' '));
    const char *after_clock = take(clock, "%H:%M", &fields);
    int64_t fraction_ms = 0;
    if (after_clock > clock) {
        rest = take(after_clock, ":%S", &fields);
        if (rest > after_clock && *rest == '.')
            for (int64_t weight = 100; isdigit((unsigned char)*++rest); weight /= 10)
                fraction_ms += weight * (*rest - '0');
    }
    bool zoned = *rest && after_clock > clock;
    if (rest == text || (zoned ? *take(rest, " %z", &fields) : *rest))
        return UNKNOWN;

    struct tm date = fields;
    timegm(&date);
    if (date.tm_mday != fields.tm_mday)
        return UNKNOWN;
    fields.tm_mday -= yesterday;
    long offset_seconds = fields.tm_gmtoff;
    int64_t seconds = zoned ? timegm(&fields) - offset_seconds : mktime(&fields);
    return seconds < 0 ? UNKNOWN : seconds * SECOND_MS + fraction_ms;
}

int64_t moment_parse(const char *text, int64_t now_ms)
{
    char upper[64];
    TEXT_SET(upper, text + strspn(text, " @"));
    for (size_t end = strlen(upper); end > 0 && upper[end - 1] == ' ';)
        upper[--end] = '\0';
    for (char *at = upper; *at; at++)
        *at = (char)toupper((unsigned char)*at);

    int64_t number = text_number(upper);
    if (number >= EARLIEST_UNIX_SECONDS)
        return number >= EARLIEST_UNIX_SECONDS * SECOND_MS ? number : number * SECOND_MS;
    int64_t time_ms = parse_calendar(upper, now_ms);
    return known(time_ms) ? time_ms : parse_relative(upper, now_ms);
}

int64_t moment_option(const char *option, const char *text)
{
    int64_t time_ms = moment_parse(text, clock_wall_ms());
    if (!known(time_ms))
        fail_usage("%s takes a time such as " MOMENT_FORMS ", not '%s'", option, text);
    return time_ms;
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
