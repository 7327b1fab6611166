/* The runs that advice rests on when there are too many to hold: the newest, which show the spread,
 * and of all the older ones those that could set the size. */
#pragma once

#include "cli/source/list.h"

/* Appends the runs that pass, newest first. If they are only a sample, it says so on standard error
 * and returns true. With `prefers_own`, as execution_refs_prefer_own(). */
bool run_sample_gather(struct source *source, const struct job_filter *filter, bool prefers_own,
                       execution_refs *found);

/* How many tasks of the array of `task` pass. It reads them all again: which array is the newest
 * shows only at the end, and a count for each would grow with their number. */
int64_t run_sample_count_tasks(struct source *source, const struct job_filter *filter,
                               const struct record *task);
