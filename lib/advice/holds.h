/* Why a low peak is no reason to ask for less. Only a run with no hold may lower a request. */
#pragma once

#include "lib/record/record.h"

enum hold {
    HOLD_KILLED,       /* a kill may have come before the peak */
    HOLD_NODE_DOWN,    /* so may the end of its node, */
    HOLD_TIME_LIMIT,   /* its time limit, */
    HOLD_NO_ADDRESSES, /* a failure under a limit on address space, */
    HOLD_FAILED,       /* any other failure, */
    HOLD_INTERRUPTED,  /* a signal, */
    HOLD_PROGRAM_DIED, /* or the death of its main program */
    HOLD_RUNNING,      /* the peak may be yet to come */
    HOLD_NEWER,        /* a later release judged it, in terms that this one does not know */
    HOLD_RUNTIME,      /* its heap would shrink with the request, */
    HOLD_ADDRESSES,    /* and here its address space would */
    HOLD_REFAULTS,     /* it lives on its cache, which needed does not count */
    HOLD_STALLED,      /* it waited for memory */
    HOLD_OTHER_NODES,  /* the peak may have been on a node that is not in view, */
    HOLD_OTHER_TASKS,  /* or in another task of its array, */
    HOLD_UNOBSERVED,   /* or in a gap */
    HOLD_BARELY_SEEN,  /* or between its few samples */
    HOLD_KILLS_UNSEEN, /* a kill could have been missed */
    HOLD_OUTCOME,      /* it may not have finished */
    HOLD_COUNT,
};

/* A bit for each hold. */
typedef unsigned hold_set;
#define HOLD_BIT(hold) (1U << (hold))

/* What the reader has beside the record. */
struct in_view {
    bool all_nodes;     /* the job's other nodes are judged as well */
    bool tasks_missing; /* its whole array was asked for, and too little of that was found */
};

/* `ending` is the record of the node that ran the job's script. */
hold_set holds_find(const struct record *record, const struct record *ending, enum verdict verdict,
                    struct in_view in_view);

/* Those that say something of the work itself. The others say only that this run proves too little,
 * which another run can make up for. */
hold_set holds_lasting(hold_set holds);

/* The one that a reader should hear of; HOLD_COUNT for an empty set. */
enum hold holds_first(hold_set holds);
