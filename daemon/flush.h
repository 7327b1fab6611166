/* Moves runs and the node's points between memory and the store: out of it once, at the start, and
 * into it ever after. One load or write is under way at a time. */
#pragma once

#include "daemon/parts.h"
#include "lib/run/kill_router.h"

/* Begins to load what the store holds. NULL when memory is short. */
struct flusher *flusher_start(const struct parts *parts, struct kill_router *router);

/* Saves all that is left, waiting for the store unless it hangs. */
void flusher_finish(struct flusher *flusher);
void flusher_free(struct flusher *flusher);

/* Every run was sampled at this time, which the next flush vouches for. */
void flusher_note_sample(struct flusher *flusher, int64_t steady_ms);

void flusher_flush_if_due(struct flusher *flusher);
