/* What the timer does for the dump directory. Both functions complain of each failure, go on with
 * the rest, and return an enum exit_status. Anyone but root deals with their own dumps only. */
#pragma once

#include "cli/epilog/deliver.h"

/* Writes the missing dumps of jobs that ended at *since_ms or later, and moves *since_ms to where
 * the next pass can start. */
int upkeep_catch_up(const struct delivery *delivery, int64_t *since_ms);

/* Removes the dumps of jobs that ended before `before_ms`. */
int upkeep_prune(const struct delivery *delivery, int64_t before_ms);
