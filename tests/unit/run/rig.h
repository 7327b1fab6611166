/* A Slurm node with a clock of its own, and on it the runs as the daemon would drive them. The rig
 * knows the truth, so that a test can hold the stored records against it. */
#pragma once

#include "lib/run/hook.h"
#include "lib/run/kill_router.h"
#include "tests/unit/run/rig_store.h"

/* One run of a job. Its index is its exit status, by which its record is known. */
struct rig_run {
    int job_id, uid, restart_count;
    bool has_script; /* without one, it has a cgroup only while a step runs */
    int step_count, cgroup;
    bool over, hooked;
};

struct rig_cgroup {
    int run, step;
    int64_t anon_bytes, peak_bytes, kill_count;
    int64_t start_ms, end_ms; /* of its process, on the rig's clock; UNKNOWN until it has exited */
    bool exists, reported, made_while_running;
    struct source *source; /* with `place`, while the daemon has it open */
    struct place *place;
};

struct rig_kill {
    int cgroup;
    int64_t pid, time_ms, boot;
    bool has_context; /* the log gives its cgroup */
};

enum rig_state { RIG_DOWN, RIG_UP, RIG_STALLED };

struct rig {
    int cgroup_version;
    int64_t now_ms; /* never starts anew, unlike the steady clock */
    int64_t boot, boot_ms, clock_step_ms, log_drift_ms;
    struct rig_run runs[RIG_MAX_ITEMS];
    struct rig_cgroup cgroups[RIG_MAX_ITEMS];
    struct rig_kill kills[RIG_MAX_ITEMS];
    int run_count, cgroup_count, kill_count;
    LIST_OF(struct gap) outages;

    enum rig_state state;
    bool without_log; /* until rig_open_log() */
    int64_t outage_ms, ticked_ms;
    struct config config;
    struct node_view node;
    struct runs *daemon;
    struct inquiry inquiry;
    struct places *places;
    struct kill_router *router;
    int read_kill_count;
    LIST_OF(struct question) questions;
    int64_t announced_count;

    struct rig_store store, batch;
    bool flushing;
};

void rig_init(struct rig *rig, int cgroup_version);
void rig_free(struct rig *rig);
int64_t rig_wall_ms(const struct rig *rig, int64_t time_ms);

/* What jobs do. The daemon hears of it at rig_deliver_events(), rig_deliver_lines() or a tick. */
struct rig_run *rig_submit(struct rig *rig, int job_id, int uid, int restart_count,
                           bool has_script);
struct rig_cgroup *rig_start_step(struct rig *rig, struct rig_run *run, int64_t anon_bytes);
void rig_kill(struct rig *rig, struct rig_cgroup *cgroup, bool has_context);
void rig_empty(struct rig *rig, struct rig_cgroup *cgroup);
void rig_remove(struct rig *rig, struct rig_cgroup *cgroup);

/* What the daemon does. These do nothing unless it is up. */
void rig_deliver_events(struct rig *rig);
void rig_deliver_lines(struct rig *rig);
void rig_answer(struct rig *rig);
void rig_hook(struct rig *rig, struct rig_run *run, bool requeued);
void rig_load(struct rig *rig);
void rig_open_log(struct rig *rig);
void rig_begin_flush(struct rig *rig);
void rig_end_flush(struct rig *rig, bool written);
void rig_reload(struct rig *rig, int64_t interval_ms);

/* Lets time pass, with a tick at each interval. */
void rig_wait(struct rig *rig, int64_t duration_ms);

/* Answers, loads and flushes until all is stored. */
void rig_settle(struct rig *rig);

/* With `locked` the store cannot be read until rig_load(). */
void rig_start(struct rig *rig, bool locked);
void rig_stop(struct rig *rig, bool cleanly);
void rig_stall(struct rig *rig);
void rig_resume(struct rig *rig);
void rig_reboot(struct rig *rig);
