/* What the timers do for the dump directory. The functions complain of each failure, go on with
 * the rest, and return an enum exit_status. Anyone but root deals with their own dumps only. */
#pragma once

#include "cli/epilog/deliver.h"

/* Writes the missing dumps of jobs that ended at *since_ms or later, and moves *since_ms to where
 * the next pass can start. */
int upkeep_catch_up(const struct delivery *delivery, int64_t *since_ms);

/* Removes the dumps of jobs that ended before `before_ms`. */
int upkeep_prune(const struct delivery *delivery, int64_t before_ms);

/* Saves snapshots if their interval has passed, and removes those of jobs that have ended.
 * With a `state_fd` of -1 it saves them now, and leaves the removing to others. */
int upkeep_snapshots(const struct delivery *delivery, int state_fd);
