/* Which of the executions that were found is the one that was meant. */
#pragma once

#include "cli/dumps/execution.h"

/* Of `executions`, which are newest first, that run of the job which `id` names best; NULL if none
 * fits. A NULL `id` fits any, and a `run_number` of 0 is the latest. It ends the program if several
 * jobs fit, or if the job has no such run. */
struct execution *pick_run(const execution_list *executions, const char *id, int64_t run_number);

/* Leaves out the jobs that only inherited the name of an array's task. */
void pick_drop_heirs(execution_refs *refs);

/* Lists the jobs that `id` may mean, each with the options that would pick it. */
__attribute__((noreturn)) void pick_fail_ambiguous(const char *id, const execution_refs *refs);
void pick_tell_candidate(const struct record *record);
