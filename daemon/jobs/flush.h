/* Moves records and points from memory to the store, one batch at a time. What a failed batch held
 * stays in memory and goes with the next. */
#pragma once

#include "daemon/daemon.h"

/* For a start, an end or a kill: the next pass flushes without waiting for the interval. */
void flush_soon(struct daemon *daemon);

/* Asks for the stored past and takes it up. If that fails, it is tried again in place of each
 * flush. */
void flush_load_past(struct daemon *daemon);

/* Starts a flush if one is wanted or the interval has passed, and none is under way. */
void flush_if_due(struct daemon *daemon);

/* The last flush, which is waited for unless the store hangs. */
void flush_finally(struct daemon *daemon);
