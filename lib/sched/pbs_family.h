/* What PBS and Torque have in common: ids of the form NUMBER[[INDEX]][.SERVER], the job's
 * variables, and the epilogue's arguments. */
#pragma once

#include "lib/sched/scheduler.h"

/* Whether `id` is such an id. It is not once ".orphan" has been added to it. The alias is the id
 * without its server. */
bool pbs_family_match(const char *id, struct job_match *match);

/* Takes the name, and adds the aliases that the record's id implies. */
bool pbs_family_describe(const json_t *fields, struct record *record);

/* From the arguments ID USER GROUP NAME SESSION LIMITS USED QUEUE ACCOUNT EXIT, else PBS_JOBID. */
bool pbs_family_read_hook(const struct hook_input *input, struct hook_facts *facts);
