/* The daemon's state. All of it belongs to the event loop's thread. */
#pragma once

#include <uv.h>

#include "daemon/reader/link.h"
#include "daemon/settings.h"
#include "daemon/store/history.h"
#include "lib/model/sampler.h"

/* Deadlines are on the steady clock, and UNKNOWN while there is no call for them. */
struct ticker {
    uv_timer_t timer;
    int64_t tick_ms, quick_ms, eager_ms, rescan_ms;
    int64_t watchdog_ms; /* when it was last fed */
    bool ready_sent;
    bool kills_wait; /* for the kernel log to name them */
};

struct daemon {
    uv_loop_t loop;
    struct options options;
    struct settings settings;
    bool stopping;

    /* The node. */
    int proc_fd;
    struct cgroup_mount mount; /* its fd is -1 without a memory controller */
    char host[ID_SIZE];
    struct node_view node;
    struct node_point node_point; /* the latest sample */
    node_point_list node_points;  /* not yet committed */
    struct node_point kept_node_point;
    int fd_limit;

    /* Runs that are in memory, oldest first: running, just ended, unsaved, or able to return. */
    struct job *jobs;
    size_t running_count;
    struct job *restless; /* those of them that may need attention between ticks */

    struct job_dir *dirs; /* by path */
    bool rules_changed;   /* a reload may have made jobs of old directories */
    struct watches *watches;
    struct kernel_log *kernel_log;
    struct ticker ticker;
    struct server *server;
    struct reader_link reader;
    int64_t last_question_id;

    struct history *history;
    struct store_meta meta;
    int64_t anew_count; /* that of the store when the runs were last saved */
    bool past_loaded;
    bool flushing, flush_wanted;
    int64_t flushed_steady_ms;
    int64_t started_steady_ms, sampled_steady_ms;

    struct daemon_status status; /* the counters; the rest is filled in when asked */
};

static inline const struct config *daemon_config(const struct daemon *daemon)
{
    return &daemon->settings.config;
}
