#include "lib/base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "lib/base/number.h"
#include "lib/base/text.h"

struct unit {
    int64_t scale;
    const char *names[6];
};

static const struct unit size_units[] = {
    {1, {"b"}},
    {KIB, {"k", "kb", "kib"}},
    {MIB, {"m", "mb", "mib"}},
    {GIB, {"g", "gb", "gib"}},
    {1024 * GIB, {"t", "tb", "tib"}},
    {0},
};

static const struct unit duration_units[] = {
    {1, {"ms", "msec"}},
    {SECOND_MS, {"s", "sec", "secs", "second", "seconds"}},
    {MINUTE_MS, {"m", "min", "mins", "minute", "minutes"}},
    {HOUR_MS, {"h", "hr", "hour", "hours"}},
    {DAY_MS, {"d", "day", "days"}},
    {7 * DAY_MS, {"w", "week", "weeks"}},
    {0},
};

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

static int64_t find_scale(const struct unit *units, const char *name, size_t length)
{
    for (; units->scale; units++)
        for (const char *const *each = units->names; *each; each++)
            if (strlen(*each) == length && strncasecmp(*each, name, length) == 0)
                return units->scale;
    return UNKNOWN;
}

/* Reads "1.5 unit" at *cursor. Not strtod: its decimal point follows the locale. */
static int64_t take_quantity(const char **cursor, const struct unit *units, int64_t bare_scale)
{
    const char *at = skip_spaces(*cursor);
    int64_t whole = text_take_number(&at);
    double value = (double)whole, weight = 1;
    if (*at == '.')
        for (at++; isdigit((unsigned char)*at); at++) {
            weight /= 10;
            value += weight * (*at - '0');
        }

    const char *name = at = skip_spaces(at);
    while (isalpha((unsigned char)*at))
        at++;
    int64_t scale = at == name ? bare_scale : find_scale(units, name, (size_t)(at - name));
    *cursor = skip_spaces(at);
    value = value * (double)scale + 0.5;
    return known(whole) && known(scale) && value <= (double)NUMBER_MAX ? (int64_t)value : UNKNOWN;
}

int64_t size_parse(const char *text, int64_t bare_unit_bytes)
{
    int64_t bytes = take_quantity(&text, size_units, bare_unit_bytes);
    return *text ? UNKNOWN : bytes;
}

int64_t duration_parse(const char *text)
{
    int64_t total_ms = take_quantity(&text, duration_units, SECOND_MS);
    while (known(total_ms) && *text) {
        int64_t part_ms = take_quantity(&text, duration_units, UNKNOWN);
        total_ms =
            known(part_ms) && total_ms + part_ms <= NUMBER_MAX ? total_ms + part_ms : UNKNOWN;
    }
    return total_ms;
}

struct label size_text(int64_t bytes)
{
    static const char *const names[] = {"KiB", "MiB", "GiB", "TiB", "PiB"};
    struct label label = {"-"};
    if (bytes < 0)
        return label;
    if (bytes < KIB) {
        snprintf(label.text, sizeof label.text, "%" PRId64 " B", bytes);
        return label;
    }
    size_t unit = 0;
    double tenths = (double)bytes / 102.4;
    for (; tenths >= 10239.5 && unit + 1 < COUNT_OF(names); unit++)
        tenths /= 1024;
    int64_t rounded = (int64_t)(tenths + 0.5);
    snprintf(label.text, sizeof label.text, "%" PRId64 ".%" PRId64 " %s", rounded / 10,
             rounded % 10, names[unit]);
    return label;
}

struct label duration_text(int64_t duration_ms)
{
    static const struct {
        int64_t ms;
        char letter;
    } parts[] = {{DAY_MS, 'd'}, {HOUR_MS, 'h'}, {MINUTE_MS, 'm'}, {SECOND_MS, 's'}};
    struct label label = {"-"};
    if (duration_ms < 0)
        return label;
    for (size_t i = 0; i + 1 < COUNT_OF(parts); i++) {
        if (duration_ms < parts[i].ms)
            continue;
        int64_t minor = duration_ms % parts[i].ms / parts[i + 1].ms;
        int used = snprintf(label.text, sizeof label.text, "%" PRId64 "%c",
                            duration_ms / parts[i].ms, parts[i].letter);
        if (minor)
            snprintf(label.text + used, sizeof label.text - (size_t)used, " %" PRId64 "%c", minor,
                     parts[i + 1].letter);
        return label;
    }
    int ms = (int)duration_ms;
    if (ms > 0 && ms < 100)
        snprintf(label.text, sizeof label.text, "%dms", ms);
    else if (ms < 10000 && ms % 1000 >= 100)
        snprintf(label.text, sizeof label.text, "%d.%ds", ms / 1000, ms % 1000 / 100);
    else
        snprintf(label.text, sizeof label.text, "%ds", ms / 1000);
    return label;
}
