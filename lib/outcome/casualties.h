/* The few exits, of any number, that could be the death of a job's main program.
 *
 * Scripts are full of processes that end badly and harm nothing: a grep that finds no match, a
 * monitor that is stopped, the left side of "| head". What tells the main program from those is its
 * peak, beside that of the job's largest process. */
#pragma once

#include "lib/kernel/taskstats.h"

/* A zeroed one is empty. It keeps the largest process of each kind; a pid of 0 means none. */
struct casualties {
    struct process_exit crashed, failed, stopped;
    struct process_exit last_stage; /* of the failures that could be a stage's, the last to start */
    int64_t largest_bytes;
    int64_t read_bytes;   /* by all the processes, casualties or not */
    int64_t large_end_ms; /* when a process of about that size last ended */
};

void casualties_add(struct casualties *casualties, const struct process_exit *exit);
void casualties_merge(struct casualties *casualties, const struct casualties *other);

/* Tells of a process that is no casualty, or still runs: then `end_ms` is UNKNOWN. */
void casualties_note_peak(struct casualties *casualties, int64_t peak_bytes, int64_t end_ms);

/* Whether it failed, and so counts with the peak of what ran below it. A wrapper is small, and may
 * give up between two stages that it runs. */
bool exit_speaks_for_children(const struct process_exit *exit);

/* Whether the process is one of its parent's workers, such as those of a Python pool. */
bool exit_is_workers(const struct process_exit *exit, const char *parent_command);

/* A pool ends its idle workers with SIGTERM. Forgets such a child of the process named, and
 * returns its peak, or 0. */
int64_t casualties_excuse_worker(struct casualties *casualties, int32_t parent_pid,
                                 const char *parent_command);

/* The main program, if it died; else NULL. */
const struct process_exit *casualties_main(const struct casualties *casualties);

/* Whether a status, as a shell reports it, is that of a process which someone else stopped. */
bool exit_code_is_stop(int64_t exit_code);
