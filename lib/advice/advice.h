/* Verdict, sizing and the next request, as pure functions of a record. docs/advice.md gives the
 * rules in words. */
#pragma once

#include "lib/record/record.h"

/* What the request rests on. */
enum advice_basis {
    BASIS_NOTHING,       /* no honest answer */
    BASIS_PEAK,          /* the peak and its margin */
    BASIS_HELD,          /* more than the peak calls for, because of `hold` */
    BASIS_LIMIT_KILL,    /* half as much again as the limit that was hit */
    BASIS_STEP_KILL,     /* the same for a step that had less than the job */
    BASIS_NODE_TOO_SMALL /* it needs more than this node can give */
};

/* Why a low peak is no reason to ask for less. */
enum advice_hold {
    HOLD_NONE,
    HOLD_DOUBT,       /* there may have been a higher one: peak_doubt_bytes */
    HOLD_RUNNING,     /* it may be yet to come */
    HOLD_BARELY_SEEN, /* it may have been missed */
    HOLD_CUT_SHORT,   /* a kill may have come before it */
    HOLD_OTHER_NODES, /* it may have been on a node that is not in view */
    HOLD_REFAULTS,    /* the job lives on its cache, which needed does not count */
};

struct advice {
    const struct record *record; /* the one that decided */
    enum verdict verdict;
    enum sizing sizing;
    enum advice_basis basis;
    enum advice_hold hold;
    int64_t request_bytes; /* per node; UNKNOWN if there is no honest answer */
    int64_t least_bytes;   /* what the request would be without `hold` */
    bool capped;           /* cut down to what the node can give */

    const struct oom_kill *step_kill; /* with BASIS_STEP_KILL, and then: */
    int64_t step_request_bytes;
};

/* Sets verdict, sizing and suggested_request_bytes from the rest of the record, which must have
 * its oom_kills and steps. */
void record_judge(struct record *record);

/* The advice with its reasons. `all_nodes` says that the job's other nodes are judged as well. */
struct advice advice_for(const struct record *record, bool all_nodes);

/* Folds the advice for one more node of a job into `whole`. */
void advice_add_node(struct advice *whole, const struct advice *node);

/* Folds in one more run of the same work. A run that was unfinished or barely seen counts only with
 * what it proves, once there is a run that tells more. */
void advice_add_run(struct advice *whole, const struct advice *run);

/* The request, or failing that a limit of the job's own. */
int64_t record_allowance_bytes(const struct record *record);

/* Whether too little of the job was sampled to trust a low peak. */
bool record_barely_seen(const struct record *record);

/* Whether /dev/shm and tmpfs were a large part of the peak. */
bool record_shmem_heavy(const struct record *record);

/* Whether the job kept reading again what had been dropped from its cache. */
bool record_refaults(const struct record *record);

/* The time inside gaps. */
int64_t record_unobserved_ms(const struct record *record);

/* Whether the kill was at the limit of a step that had less than the whole job. */
bool kill_hit_smaller_step(const struct record *record, const struct oom_kill *kill);

/* The limit that a kill at a step's or the job's limit ran into. */
int64_t kill_limit_bytes(const struct record *record, const struct oom_kill *kill);

/* The verdict that this kill alone would give. */
enum verdict kill_verdict(const struct oom_kill *kill);
