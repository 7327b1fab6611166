/* Decides which samples become points of the curve.
 *
 * A sample within the deadband of the last point takes none, unless it is a new peak. Of the quick
 * looks between two ticks only the highest is kept. */
#pragma once

#include "lib/model/ring.h"
#include "lib/programs/splits.h"

struct trace {
    struct ring ring;
    struct point last;    /* the latest that was kept; its time is UNKNOWN before the first */
    struct point crest;   /* the highest quick look since; likewise */
    struct point top;     /* the highest value that was kept, of each series with peaks */
    struct splits splits; /* one for each point in the ring */
    struct split crest_split;
};

/* 512 KiB or 0.5%, whichever is more. */
bool trace_differs(int64_t bytes, int64_t other_bytes);

int trace_init(struct trace *trace, size_t capacity);
void trace_free(struct trace *trace);

/* `split` is how the point divides among programs. A change in that alone can make a point. */
void trace_add_quick(struct trace *trace, const struct point *point, const struct split *split);
void trace_add_tick(struct trace *trace, const struct point *point, const struct split *split);

/* Keeps the point whatever it holds. Its time is moved on if it is not after the last. */
void trace_add_always(struct trace *trace, const struct point *point, const struct split *split);

/* As splits_amend(). */
void trace_amend(struct trace *trace, const struct split *split);

/* Drops the points up to and including `time_ms`, which have been stored with their series. */
void trace_release(struct trace *trace, int64_t time_ms);
