/* Ids that Slurm's users type and no record has: a step's (1.batch) and some tasks' (812_[1-3]).
 * Other schedulers' own ids can look the same, such as HTCondor's 10.0, and those come first. */
#pragma once

#include "cli/dumps/execution.h"

struct slurm_id {
    char job[ID_SIZE];   /* without the step */
    char stem[ID_SIZE];  /* what records know: without the step and the range of tasks */
    int64_t step_number; /* UNKNOWN for a step with a name, and for none */
    bool has_step, has_range;
};

/* False, and nothing in `id`, if `text` has neither form. */
bool slurm_id_parse(const char *text, struct slurm_id *id);

/* Whether `text` has one of these forms and takes in that job of Slurm's. */
bool slurm_id_covers(const char *text, const struct execution *execution);

/* Says on stderr that the figures are not the step's own. */
void slurm_id_tell_of_step(const char *text);
