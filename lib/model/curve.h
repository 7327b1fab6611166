/* Thinning a curve. A peak is never lowered: the points that remain are real ones. */
#pragma once

#include "lib/record/record.h"

#define CURVE_KILL_WINDOW_MS (5 * MINUTE_MS)

/* Whether the point lies in the five minutes before one of the record's kills. */
bool curve_precedes_kill(const struct record *record, int64_t time_ms);

/* Leaves at most `most` points (at least 1): first the highest needed, the highest total, the last
 * and the first; then, for each stretch of time, its highest needed, its highest total and its
 * last. Points before a kill of `record` all stay if they fit in three quarters of `most`.
 * Returns 0 or -ENOMEM. */
int curve_thin(point_list *curve, size_t most, const struct record *record);

/* The same for the record's own curve, with its series. */
int curve_thin_record(struct record *record, size_t most);

/* The point that holds at `time_ms`, or NULL before the first. */
const struct point *curve_at(const point_list *curve, int64_t time_ms);
