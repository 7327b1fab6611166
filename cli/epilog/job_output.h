/* The short summary at the end of the job's own error file, or of its output where errors go there
 * too. */
#pragma once

#include "lib/sched/scheduler.h"

/* Whether this node has something to add: it ran the job's script, or it saw a kill. */
bool job_output_wanted(const struct record *record);

/* Where the job's output went. Slurm hands its hooks the name as the user wrote it, with patterns
 * such as %j, relative to the job's directory, or not at all for the default. Returns false if the
 * hook does not tell. It may look for a file, so call it as the job's owner. */
bool job_output_path(const struct hook_input *input, const struct hook_facts *facts,
                     const struct record *record, const char *user_name, char *path, size_t size);

/* Appends as the job's owner, to a regular file that exists and is theirs. Complains otherwise. */
void job_output_append(const struct hook_input *input, const struct hook_facts *facts,
                       const struct record *record);
