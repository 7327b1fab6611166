/* The one timer behind all sampling: ticks, quick looks and rescans.
 *
 * Ticks fall on multiples of the interval in wall-clock time, so that the nodes of a cluster are
 * disturbed at the same moment. A node with no jobs wakes only for the rescan. */
#pragma once

#include "daemon/daemon.h"

void ticker_start(struct daemon *daemon);

/* After any event: starts a flush if one is due, and sets the timer for what is now next. */
void ticker_schedule(struct daemon *daemon);

/* After a reload, when the intervals may have changed. */
void ticker_reset(struct daemon *daemon);
