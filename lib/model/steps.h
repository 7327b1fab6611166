/* The peaks of a job's steps. While a job has had only one step, that step's figures are the job's
 * and cost no reads of their own. */
#pragma once

#include "lib/model/forecast.h"
#include "lib/model/peak.h"
#include "lib/model/residue.h"

struct live_step {
    struct source_step source;
    struct peak peak;
    struct residue residue;
    int64_t peak_total_bytes;
    struct forecast *forecast; /* only of a step with a tighter limit than the job's, */
    int64_t left_ms;           /* and what it foretold at the latest tick */
};

struct steps {
    LIST_OF(struct live_step) live;
    struct reading job_reading; /* when the steps were last read */
    int64_t seen_count;
    bool sole; /* the job is known to have had one step and no other */
};

void steps_free(struct steps *steps);

/* Follows the source's list of steps. `blind` says that new ones may have been running unseen. */
void steps_sync(struct steps *steps, const struct source *source, bool blind);

/* Reads each step, or takes the job's figures for a sole one. */
void steps_read(struct steps *steps, struct source *source, const struct peak *job,
                int64_t time_ms);

/* Gives a step its share of a spike of the whole job: what the other steps did not hold. */
void steps_credit(struct steps *steps, int32_t key, const struct peak_value *spike);

struct live_step *steps_find(const struct steps *steps, const char *name);

/* Copies the live steps' figures into the record. Says whether that changed it. */
bool steps_summarize(const struct steps *steps, struct record *record);

void steps_shift(struct steps *steps, int64_t shift_ms);
