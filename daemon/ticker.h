/* The daemon's one timer. Before each sleep of the loop it asks the parts what they call for, so no
 * input has to remember to set it. An idle node wakes only to rescan. */
#pragma once

#include "daemon/parts.h"
#include "lib/record/protocol.h"

/* Takes the first tick at once. NULL when memory is short. */
struct ticker *ticker_start(const struct parts *parts);

/* Takes a last tick. It is freed once the loop has closed its handles. */
void ticker_stop(struct ticker *ticker);
void ticker_free(struct ticker *ticker);

/* The intervals have changed. */
void ticker_reset(struct ticker *ticker);

/* Fills in the counts of ticks. */
void ticker_report(const struct ticker *ticker, struct daemon_status *status);
