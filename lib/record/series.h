/* Keyed series: what each holder of one kind had over time. record.h says what the points mean. */
#pragma once

#include "lib/record/record.h"

/* The key of the series that sums all holders that have none of their own. */
#define SERIES_OTHERS ""

void series_list_free(series_list *list);
#define AUTO_SERIES __attribute__((cleanup(series_list_free)))

/* NULL if there is none. */
const struct series *series_find(const series_list *list, enum series_kind kind, const char *key);

/* The value that holds at `time_ms`: UNKNOWN in a GPU's gap. A NULL series is 0 throughout. */
int64_t series_at(const struct series *series, int64_t time_ms);

/* The time of its first point after `time_ms`; INT64_MAX if it has none. */
int64_t series_next_ms(const struct series *series, int64_t time_ms);

/* Orders two of struct series_point by time. */
int series_point_compare(const void *a, const void *b);

int64_t series_peak_bytes(const struct series *series);

/* Adds a point, and its series if that is new. A point that is not later than the series' last is
 * ignored. Returns 0 or -ENOMEM. */
int series_add(series_list *list, enum series_kind kind, const char *key,
               struct series_point point);

/* Adds those of its points that are no later than `until_ms`, in the same way. */
int series_add_all(series_list *list, const struct series *series, int64_t until_ms);

/* Refuses a point that has no time, a program's that has no value, and time that does not rise. */
int series_check(const series_list *list, struct error *error);

/* Leaves the `most` programs with the highest peaks, largest first, and after them the sum of the
 * rest. Returns 0 or -ENOMEM. */
int series_fold(series_list *list, size_t most);

/* After `curve` has been thinned: leaves each program with the same values at the times that the
 * curve still has, and with no other points. */
void series_follow(series_list *list, const point_list *curve);
void series_drop_empty(series_list *list);

/* A GPU moves while the curve stands still, so it is thinned by its own shape. The GPUs share
 * `most` points, with at least four each. The first, the last and the highest stay. */
void series_thin_gpus(series_list *list, size_t most);
