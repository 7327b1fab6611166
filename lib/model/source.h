/* Where a sampler's numbers come from: a cgroup, or a bare process tree. */
#pragma once

#include "lib/kernel/cgroup.h"
#include "lib/kernel/proc.h"

enum { SOURCE_MAX_PROCESSES = 32768, NO_STEP = 0 };

/* One look at a job or a step. */
struct reading {
    int64_t total_bytes;
    int64_t kernel_peak_bytes; /* UNKNOWN where there is none */
    struct memory_parts parts;
    int64_t limit_hits; /* of the whole job, as last read; UNKNOWN where they are not counted */
};

struct source_process {
    int32_t pid;
    int32_t step_key;
    bool scheduler_only;
};

/* For qsort() and bsearch(), on anything that begins with a pid as an int32_t. */
static inline int compare_leading_pids(const void *a, const void *b)
{
    return order_of(*(const int32_t *)a, *(const int32_t *)b);
}

struct source_step {
    int32_t key; /* never used twice in one source */
    char name[WORD_SIZE];
    int64_t limit_bytes;
};

typedef LIST_OF(struct source_process) source_process_list;
typedef LIST_OF(struct source_step) source_step_list;

/* A directory whose own kill counter has risen. */
struct kill_site {
    char step[WORD_SIZE];
    int64_t task, count;
    int64_t inner_limit_bytes; /* one that the job set around it, and has just hit; or UNKNOWN */
    bool by_scheduler;         /* the kernel only halted the job at its limit, and killed nothing */
};

/* The kill counters. */
struct source_kills {
    int64_t victims;
    bool counts_victims_once;
    int64_t job_ooms, step_ooms; /* times that such a limit could not be met; UNKNOWN on v1 */
    int64_t lost_count;     /* directories that went with a counter that could still have risen */
    bool left_to_scheduler; /* v1: the kernel's killer is switched off for this job */
};

/* Functions that return int give 0, -ENODEV once the job is gone, or another negative errno. */
struct source {
    int (*read_total)(struct source *source, int64_t *bytes);
    int64_t (*read_peak)(struct source *source);
    int (*read_parts)(struct source *source, struct memory_parts *parts);
    int (*read_kills)(struct source *source, struct source_kills *kills);
    int (*list_processes)(struct source *source, source_process_list *processes);
    int (*read_process)(struct source *source, int64_t pid, struct process_status *status);

    /* Brings `steps` and `limits` up to date. */
    void (*refresh)(struct source *source);

    /* Optional. A bound on memory plus swap so far, or UNKNOWN. */
    int64_t (*read_peak_with_swap)(struct source *source, int64_t peak_bytes);

    /* Optional. The counters cover the job with its steps, and never fall. */
    void (*read_strain)(struct source *source, struct strain_counters *counters);

    /* Needed only by a source that has steps. */
    int (*read_step)(struct source *source, int32_t key, struct reading *reading);

    void (*free)(struct source *source);

    source_step_list steps;
    LIST_OF(struct kill_site)
    kill_sites; /* read_kills() adds to them, and the caller empties them */
    int64_t removed_step_count;
    struct memory_limits limits;
    int64_t cap_bytes;      /* the tightest limit above the job */
    int64_t cgroup_version; /* UNKNOWN for a process tree */
    const char *wrapper;    /* as its scheduler has it, or NULL */
    bool relist_all; /* processes may have entered places that were empty; listing clears it */
    bool node_has_no_swap;
    bool reports_changes;  /* its owner learns of new steps and limits, and has it refreshed */
    bool lacks_watches;    /* it does not because the kernel had none left to give */
    bool reports_counters; /* with its changes come each hit of a limit, and its emptying */
};

static inline bool source_reports_all(const struct source *source)
{
    return source->reports_changes && source->reports_counters;
}

/* What cannot be dropped and is in memory. memory.stat can lag behind the total. */
static inline int64_t reading_resident_bytes(const struct reading *reading)
{
    return min_of(parts_resident_bytes(&reading->parts), reading->total_bytes);
}

static inline int64_t reading_needed_bytes(const struct reading *reading)
{
    return reading_resident_bytes(reading) + reading->parts.swap_bytes;
}

/* What the total holds beyond all parts: per-CPU charge batches, a lag, or a kind with no key. */
static inline int64_t reading_unlisted_bytes(const struct reading *reading)
{
    return max_of(reading->total_bytes - parts_resident_bytes(&reading->parts) -
                      parts_droppable_bytes(&reading->parts),
                  0);
}
