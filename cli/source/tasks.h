/* The tasks of an array. */
#pragma once

#include "cli/source/source.h"

/* Appends the latest run of each task if `id` is an array's, highest id first. `found` is what
 * source_try_find() made of that id: in Slurm an array's id is also that of one of its tasks. */
void source_find_tasks(struct source *source, const char *id, const struct execution *found,
                       execution_refs *tasks);
