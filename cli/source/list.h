/* The executions that pass a filter. */
#pragma once

#include "cli/source/filter.h"
#include "cli/source/source.h"

/* Appends the newest executions that pass, newest first. They stay the source's. */
void source_list(struct source *source, const struct job_filter *filter, execution_refs *found);

/* Visits those that pass, in no order but that the runs of one job follow each other. Unless the
 * filter has ids or a limit, memory does not grow with the dumps of a tree. */
void source_each(struct source *source, const struct job_filter *filter, execution_visitor *visit,
                 void *context);

/* The list of source_list(), as a view. It is not for what source_given() holds. */
execution_list source_gather(struct source *source, const struct job_filter *filter);
