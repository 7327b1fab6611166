/* Sizes, times, counts and ids are int64_t throughout, and UNKNOWN when they were not observed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define UNKNOWN INT64_C(-1)

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

/* Larger numbers are refused on input, so that sums and percentages of them cannot overflow. */
#define NUMBER_MAX (INT64_C(1) << 53)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline bool known(int64_t value)
{
    return value != UNKNOWN;
}

static inline int64_t or_zero(int64_t value)
{
    return known(value) ? value : 0;
}

/* UNKNOWN loses to any known size or time. */
static inline int64_t max_of(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t min_of(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* The smaller of two bounds, where UNKNOWN bounds nothing. */
static inline int64_t min_known(int64_t a, int64_t b)
{
    return known(a) && known(b) ? min_of(a, b) : max_of(a, b);
}

/* For the comparisons of qsort(): below 0 if `a` is the smaller. */
static inline int order_of(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static inline int64_t percent_of(int64_t value, int64_t percent)
{
    return value / 100 * percent + value % 100 * percent / 100;
}

/* A time on a clock that has been stepped. Unknown stays unknown, and known stays known. */
static inline int64_t time_shifted(int64_t time_ms, int64_t shift_ms)
{
    return known(time_ms) ? max_of(time_ms + shift_ms, 0) : UNKNOWN;
}
