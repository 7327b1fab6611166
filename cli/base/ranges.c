#include "cli/base/ranges.h"

#include <ctype.h>
#include <string.h>

#include "lib/base/number.h"
#include "lib/base/text.h"

enum { MOST_DIGITS = 15, MOST_BRACKETS = 4 };

struct range {
    int64_t low, high;
    size_t width; /* shorter numbers are padded with zeros */
};

char *ranges_next_item(char **rest)
{
    static const char separators[] = ", \t\r\n";
    char *item = *rest + strspn(*rest, separators), *end = item;
    for (bool inside = false; *end && (inside || !strchr(separators, *end)); end++)
        inside = *end == '[' ? strchr(end, ']') != NULL : inside && *end != ']';
    *rest = end + (*end != '\0');
    *end = '\0';
    return *item ? item : NULL;
}

/* Moves from the bracket or comma before a range to what follows the range. */
static struct range take_range(const char **cursor)
{
    const char *start = ++*cursor;
    struct range range = {.low = text_take_number(cursor)};
    range.width = (size_t)(*cursor - start);
    range.high = range.low;
    if (**cursor == '-') {
        ++*cursor;
        range.high = text_take_number(cursor);
    }
    return range;
}

bool ranges_valid(const char *pattern)
{
    int count = 0;
    for (const char *at = pattern; (at = strpbrk(at, "[]")); at++) {
        if (*at == ']' || ++count > MOST_BRACKETS)
            return false;
        do {
            struct range range = take_range(&at);
            if (!known(range.low) || range.high < range.low)
                return false;
        } while (*at == ',');
        if (*at != ']')
            return false;
    }
    return true;
}

/* `digits` is the length of the number as it is written, with any zeros before it. */
static bool brackets_hold(const char *at, int64_t number, size_t digits, bool padded)
{
    do {
        struct range range = take_range(&at);
        if (number >= range.low && number <= range.high &&
            (padded ? digits == range.width : digits >= range.width))
            return true;
    } while (*at == ',');
    return false;
}

bool ranges_match(const char *pattern, const char *name)
{
    size_t literal = strcspn(pattern, "[");
    if (strncmp(pattern, name, literal) != 0)
        return false;
    pattern += literal;
    name += literal;
    if (!*pattern)
        return !*name;

    /* More digits may follow the brackets, so the number can end anywhere. */
    int64_t number = 0;
    for (size_t i = 0; i < MOST_DIGITS && isdigit((unsigned char)name[i]); i++) {
        number = number * 10 + (name[i] - '0');
        if (brackets_hold(pattern, number, i + 1, i && *name == '0') &&
            ranges_match(strchr(pattern, ']') + 1, name + i + 1))
            return true;
    }
    return false;
}
