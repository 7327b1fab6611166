#include "cli/top/gauge.h"

#include <stdio.h>

int gauge_cells(int64_t part_bytes, int64_t whole_bytes, int width)
{
    if (part_bytes <= 0 || whole_bytes <= 0 || width <= 0)
        return 0;
    if (part_bytes >= whole_bytes)
        return width;
    int64_t cells = (int64_t)((double)part_bytes / (double)whole_bytes * width + 0.5);
    return (int)max_of(min_of(cells, width - 1), 1);
}

static int64_t highest(const int64_t *values, int64_t from, int64_t to)
{
    int64_t most = UNKNOWN;
    for (int64_t i = max_of(from, 0); i < to; i++)
        most = max_of(most, values[i]);
    return most;
}

int gauge_spark_level(const struct record *record, int cell, int width)
{
    const int64_t *values = record->recent_needed_bytes.items;
    int64_t count = (int64_t)record->recent_needed_bytes.count;
    int64_t span = max_of(count, width), first = count - span;
    int64_t value = highest(values, first + span * cell / width, first + span * (cell + 1) / width);
    if (!known(value))
        return SPARK_NONE;
    int64_t top = max_of(highest(values, 0, count), 1);
    return (int)((value * (SPARK_LEVELS - 1) + top / 2) / top);
}

struct label gauge_short_size(int64_t bytes)
{
    struct label label = {"0"};
    if (bytes <= 0)
        return bytes ? size_text(UNKNOWN) : label;
    const char *unit = "KMGTP";
    double value = (double)bytes / KIB;
    for (; value >= 999.5 && unit[1]; unit++)
        value /= KIB;
    snprintf(label.text, sizeof label.text, "%.*f%c", value < 99.95 ? 1 : 0, value, *unit);
    return label;
}
