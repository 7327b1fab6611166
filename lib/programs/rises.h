/* What processes gained between their last reading and their exit.
 *
 * Below the job's peak, only page faults tell whether that was memory or a mapped file. The job's
 * are counted at sweeps, which can come before or after the exit record. */
#pragma once

#include "lib/kernel/taskstats.h"
#include "lib/model/source.h"
#include "lib/record/record.h"

struct last_rise {
    int32_t pid;
    char command[COMMAND_SIZE], label[LABEL_SIZE];
    int64_t base_bytes, bytes; /* what its program had, and what it may have gained */
    int64_t fault_count;       /* of its whole life */
    struct memory_parts from;  /* set here */
    bool is_overdue;
};

/* All zero is a job that has had no sweep. */
struct rises {
    LIST_OF(struct last_rise) list;
    struct memory_parts latest, earlier;
};

void rises_free(struct rises *rises);

/* `was_swept` says that the latest sweep read the process. Only the largest few are kept. */
void rises_add(struct rises *rises, const struct last_rise *rise, bool was_swept);

/* A rise that this sweep does not prove is forgotten at the next. */
void rises_take_sweep(struct rises *rises, const struct memory_parts *parts);

/* Takes out a rise that the faults prove, cut to what they do. Says whether there was one. */
bool rises_next_proven(struct rises *rises, struct last_rise *proven);
