/* A curve cut into equal slices of time, each with the highest values that held in it, so that no
 * spike is lost in drawing. Both the terminal's plot and the page's chart are drawn from it. */
#pragma once

#include "lib/record/record.h"

/* Where nothing was observed, the sizes are UNKNOWN. */
struct slice {
    int64_t needed_bytes;   /* sampled */
    int64_t inferred_bytes; /* of a spike that fell between samples */
    int64_t stacked_bytes;  /* needed and cache together */
    int64_t limit_bytes;
    bool gap, kill;
};

/* `count` slices that cover `span_ms` from the record's start. The caller frees them. */
struct slice *strip_cut(const struct record *record, int count, int64_t span_ms);
