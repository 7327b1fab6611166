/* The arithmetic of the bars, the sparkline and short sizes. */
#pragma once

#include "lib/base/units.h"
#include "lib/record/record.h"

enum { SPARK_LEVELS = 8, SPARK_NONE = -1 };

/* Cells of a bar of `width` for `part` of `whole`. Anything above zero shows, and only the whole
 * fills it. */
int gauge_cells(int64_t part_bytes, int64_t whole_bytes, int width);

/* The height of one cell of the record's sparkline, below SPARK_LEVELS, or SPARK_NONE. The newest
 * value is on the right, the highest is at the top, and a cell shows the highest value in it. */
int gauge_spark_level(const struct record *record, int cell, int width);

/* At most five characters: "145G", "12.3G", "980M". */
struct label gauge_short_size(int64_t bytes);
