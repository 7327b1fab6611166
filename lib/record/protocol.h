/* What the daemon and its clients share: limits, and the replies that are not records.
 * docs/protocol.md describes the verbs. */
#pragma once

#include "lib/record/fields.h"
#include "lib/record/gpu.h"
#include "lib/record/record.h"

#define DEFAULT_SOCKET "/run/jobmem/jobmem.sock"

enum {
    PROTOCOL_VERSION = 1,
    PROTOCOL_MAX_REQUEST_BYTES = 16 << 10,
    PROTOCOL_MAX_REPLY_BYTES = 2 << 20,
    PROTOCOL_MAX_FILTER_ITEMS = 64,
    /* A page is built as JSON objects, which are the largest thing that the daemon allocates. */
    PROTOCOL_PAGE_JOBS = 25,
    PROTOCOL_PAGE_POINTS = 400,
    PROTOCOL_MAX_NODE_JOBS = 200,
    PROTOCOL_MAX_LAYOUTS = 32,
    PROTOCOL_MAX_NODE_GPUS = 64, /* eight cards of seven MIG instances each, and some more */
    PROTOCOL_MAX_GPU_SOURCES = 8,
};

struct node_job {
    char scheduler[WORD_SIZE], job_id[ID_SIZE], name[NAME_SIZE];
    int64_t uid, needed_bytes, cache_bytes, limit_bytes, requested_bytes;
};

/* A card, or one MIG instance of a card. */
struct node_gpu {
    char uuid[GPU_TEXT_SIZE], name[GPU_TEXT_SIZE];
    int64_t total_bytes;
    int64_t used_bytes; /* by anyone, and the driver's reserve; UNKNOWN while it is not read */
    int64_t held_bytes, job_count; /* of all jobs on it, also those that the caller may not see */
};

struct node_state {
    char host[ID_SIZE];
    int64_t time_ms;
    int64_t total_bytes, available_bytes, swap_total_bytes, swap_free_bytes;
    int64_t cap_bytes; /* the limit of a cgroup that holds the jobs */
    /* Shared memory and tmpfs files that no running job pays for; only for the present moment. */
    int64_t outside_shmem_bytes;

    /* Sums over all jobs. A sum is UNKNOWN if there are jobs and none has the value. */
    int64_t job_count, requested_bytes, limit_bytes, needed_bytes, cache_bytes;
    int64_t unlimited_job_count;

    /* The part of those sums from jobs that the caller may not see. */
    int64_t other_job_count, other_needed_bytes, other_cache_bytes, other_limit_bytes,
        other_requested_bytes;

    LIST_OF(struct node_job) jobs; /* the largest that the caller may see, largest first */

    /* Only for the present moment. NVIDIA's are read only while jobs run, so they are missing until
     * the first job. */
    LIST_OF(struct node_gpu) gpus;
};

/* A directory in which jobs have been found since the daemon started. */
struct layout_state {
    char scheduler[WORD_SIZE], path[NAME_SIZE];
    int64_t job_count; /* running now */
};

/* Zero is also what a state from a later release reads as, so store_error tells whether all is
 * well. */
enum store_state {
    STORE_OK,
    STORE_LOCKED,  /* by another program */
    STORE_FULL,    /* the disk is, or max_size leaves no room to make */
    STORE_HUNG,    /* the disk does not answer */
    STORE_FAILING, /* for any other reason, such as a read-only disk */
};

/* Zero is also what a state from a later release reads as, so `error` tells whether all is well. */
enum gpu_state {
    GPU_OK,
    GPU_IDLE,      /* no job runs, so the driver is left alone */
    GPU_NO_HELPER, /* it is not installed, not started or out of reach */
    GPU_HUNG,      /* a call into the driver has not returned */
    GPU_FAILING,   /* for any other reason, such as a lost card or a library that does not match */
};

enum admin_group_state {
    ADMIN_GROUP_UNSET,
    ADMIN_GROUP_AWAITED, /* the name service has not answered yet */
    ADMIN_GROUP_MISSING, /* it knows no such group, and will be asked again */
    ADMIN_GROUP_FOUND,
};

/* The way in which one vendor's GPUs are read. */
struct gpu_source_state {
    char vendor[WORD_SIZE]; /* "amd" or "nvidia" */
    enum gpu_state state;
    char error[NAME_SIZE]; /* the reason for that state; empty while it is GPU_OK or GPU_IDLE */
    int64_t device_count;  /* UNKNOWN until they have been listed */
    int64_t timeout_count;
};

/* A _count runs from the daemon's start or describes this moment; a _total is kept in the store. */
struct daemon_status {
    char version[WORD_SIZE], host[ID_SIZE];
    int64_t started_ms, interval_ms, quick_interval_ms;
    bool admin; /* the caller sees every job */
    enum admin_group_state admin_group_state;

    int64_t cgroup_version; /* UNKNOWN without a memory controller */
    char cgroup_mount[NAME_SIZE];
    LIST_OF(struct layout_state) layouts;

    int64_t job_count, kernel_peak_job_count, unlimited_job_count, ownerless_job_count;
    int64_t untracked_job_count;      /* not sampled, for want of descriptors or past the cap */
    int64_t unwatched_dir_count;      /* without an inotify watch: left to the rescan */
    int64_t unreadable_process_count; /* listed in a job and hidden in /proc, as by hidepid */

    bool reader_connected, kernel_log;
    char reader_error[NAME_SIZE], kernel_log_error[NAME_SIZE];
    int64_t reader_timeout_count;

    bool exit_records;
    char exit_records_error[NAME_SIZE];
    int64_t exit_record_count;  /* processes that were heard of, */
    int64_t exit_overrun_count; /* and times that some were not */

    LIST_OF(struct gpu_source_state) gpu_sources; /* empty on a node with no GPU */

    int64_t tick_count, missed_tick_count;

    char store_path[NAME_SIZE];
    enum store_state store_state;
    char store_error[NAME_SIZE]; /* the reason for that state; empty while it is STORE_OK */
    bool store_on_tmpfs;
    int64_t store_bytes, store_max_bytes;
    int64_t store_set_aside_count; /* corrupt databases that lie in the state directory */
    int64_t store_replaced_count;  /* times that the database was deleted or replaced */
    int64_t store_damaged_count;   /* records that could not be read */
    int64_t store_cut_until_ms; /* the latest end of a record that max_size cost before its time */
    int64_t unsaved_job_count;  /* ended, and held in memory until the store takes them */
    int64_t lost_point_count, lost_job_count;

    /* Ended jobs that dump_keep lets through and that are not known to have a dump, those of them
     * whose dump could not be written, and the earliest end. */
    int64_t missing_dump_count, failed_dump_count, oldest_missing_dump_ms;

    int64_t refused_client_count;
    int64_t warning_count, waiter_count; /* runs warned of their limit, and clients that await it */
    int64_t oom_kill_total, oom_limit_kill_total, oom_node_kill_total, job_total;
    int64_t outside_oom_kill_total;
};

extern const struct shape node_state_shape, daemon_status_shape;
