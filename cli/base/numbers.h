/* Comparing, listing and printing the numbers of lib/base/number.h. */
#pragma once

#include <jansson.h>

#include "lib/base/list.h"
#include "lib/base/number.h"

static inline int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

/* For sorting an array of int64_t. */
int compare_rising(const void *left, const void *right);

typedef LIST_OF(int64_t) number_list;

bool number_list_has(const number_list *list, int64_t number);

/* `part` of `whole`, rounded; UNKNOWN if either is. */
int64_t share_percent(int64_t part, int64_t whole);

json_t *number_or_null(int64_t number);
