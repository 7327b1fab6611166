#include "cli/base/numbers.h"

int compare_rising(const void *left, const void *right)
{
    return compare_numbers(*(const int64_t *)left, *(const int64_t *)right);
}

bool number_list_has(const number_list *list, int64_t number)
{
    LIST_EACH (each, list)
        if (*each == number)
            return true;
    return false;
}

int64_t share_percent(int64_t part, int64_t whole)
{
    return part >= 0 && whole > 0 ? (part * 100 + whole / 2) / whole : UNKNOWN;
}

json_t *number_or_null(int64_t number)
{
    return known(number) ? json_integer(number) : json_null();
}
