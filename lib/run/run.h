/* The life of one run of a job. docs/development.md draws its phases, and only this module changes
 * them.
 *
 * Each `now_ms` is on the steady clock. The record's times are that plus the run's own offset, so
 * a step of the wall clock neither reorders its curve nor changes its length. */
#pragma once

#include "lib/outcome/fate.h"
#include "lib/run/identity.h"
#include "lib/run/saving.h"
#include "lib/sched/walk.h"

enum run_phase {
    RUN_LIVE,     /* its cgroup has processes */
    RUN_EMPTY,    /* it has had none for a moment, as between two steps */
    RUN_PAUSED,   /* it has ended, but its scheduler may bring it back */
    RUN_ENDED,    /* it is over, and may still hear from the kernel log, the reader or its hook */
    RUN_DRAINING, /* its hook has spoken, and the processes that remain belong to no new run */
    RUN_FINISHED, /* its hook has spoken */
};

struct run;

struct run_setup {
    const struct found_job *job; /* its path may be NULL */
    struct sampler_setup sampler;
    struct lineage *lineage;
    int64_t clock_offset_ms;
    int64_t unseen_since_ms; /* it may have begun this early, unobserved; otherwise UNKNOWN */
    bool unsettled;          /* it may prove to be the next piece of a paused run */
};

/* With no source it has ended already. NULL when memory is short. */
struct run *run_new(const struct run_setup *setup, int64_t now_ms);
void run_free(struct run *run);

/* What the store knew of the node when it was last written. */
struct run_past {
    bool exists, same_boot;
    int64_t alive_ms; /* the daemon's last sample, on the steady clock of its boot */
};

/* A stored run, with the notes of run_save() if it could go on. One that was running stays live,
 * with no source, until it is joined to a new piece or given up with run_end_unseen(). NULL when
 * memory is short. */
struct run *run_restore(const struct record *record, const json_t *notes,
                        const struct run_past *past, const struct node_view *node, int64_t now_ms,
                        int64_t clock_offset_ms);

enum run_phase run_phase(const struct run *run);
bool run_is_sampled(const struct run *run); /* live or empty */
int64_t run_ms_in_phase(const struct run *run, int64_t now_ms);
int64_t run_time_ms(const struct run *run, int64_t now_ms); /* on the record's clock */

struct sampler *run_sampler(const struct run *run);
struct record *run_record(const struct run *run); /* as sampler_record() */
const struct scheduler *run_scheduler(const struct run *run);
bool run_is_in_slot(const struct run *run); /* its cgroup serves one job after another */

/* NULL if only its hook has told of it, or it is from an earlier boot. */
const char *run_path(const struct run *run);
bool run_began_in_cgroup_of(const struct run *run, const struct run *other);

/* Whether the run was in this very directory, or in any at this path if `inode` is UNKNOWN. */
bool run_was_at(const struct run *run, const char *path, int64_t inode);

/* If `path` is the run's cgroup or lies in it, the part below it; otherwise NULL. */
const char *run_path_below(const struct run *run, const char *path);

/* Gives a path to a run that only its hook has told of. Says whether it is that job. */
bool run_adopt_path(struct run *run, const struct found_job *job);

/* Samples it. Returns 0, or -ENODEV if the cgroup is gone. */
int run_look(struct run *run, enum look look, int64_t now_ms);

/* Whether it has been without processes for long enough to end. */
bool run_is_over(const struct run *run, int64_t now_ms);

enum run_ending {
    ENDING_EMPTIED, /* the cgroup stays, and may fill again */
    ENDING_REMOVED,
};

/* `log_watched` is as for sampler_end(). */
void run_end(struct run *run, enum run_ending ending, bool log_watched, int64_t now_ms);

/* Ends a restored run that was running and is not any more. */
void run_end_unseen(struct run *run, const struct run_past *past, int64_t now_ms, int64_t wall_ms);

/* A paused run will not return, or the last process of a draining one has gone. */
void run_close(struct run *run, int64_t now_ms);

/* What an end-of-job hook says. Numbers may be UNKNOWN, and texts empty. */
struct run_hook {
    const char *scheduler, *job_id, *alias, *cluster;
    const char *account, *partition, *comment; /* these may also be NULL */
    int64_t uid, exit_code, restart_count, node_count;
    enum outcome outcome;     /* where it knows more than a status, */
    enum end_cause end_cause; /* or the limit that the job was ended for */
    bool trusted;             /* it comes from root or the daemon's own user; */
    int64_t caller_uid;       /* otherwise it can speak only of this user's jobs */
};

/* Takes the hook of a run that has ended. `processes_remain` in its cgroup. */
void run_finish(struct run *run, const struct run_hook *hook, bool processes_remain,
                int64_t now_ms);

/* Whether its hook has spoken, and gave another restart count than this. */
bool run_had_other_hook(const struct run *run, int64_t restart_count);

/* Identity. run_identity() is for identity.h's questions; a reply goes through run_take_reply(),
 * which says whether it told anything new. */
struct identity *run_identity(struct run *run);
bool run_take_reply(struct run *run, const json_t *reply, int64_t now_ms);

/* How it ends. run_fate() is for fate.h's probes. run_decide_outcome() brings the record of a run
 * that has ended up to date with the evidence, and says whether that was news. */
struct fate *run_fate(const struct run *run);
bool run_decide_outcome(struct run *run);

/* An unsettled run is neither shown nor saved. It is ripe once no more will be learned of it. */
bool run_is_unsettled(const struct run *run);
bool run_is_ripe(const struct run *run, int64_t now_ms);
void run_set_unsettled(struct run *run, bool unsettled);

/* Whether it is the paused run `earlier` come back, and not a requeue or a reused id. */
bool run_continues(const struct run *run, const struct run *earlier);

/* Takes over `earlier`, with its id, and frees it. */
void run_join(struct run *run, struct run *earlier);

/* Follows a step of the wall clock, so that a query by time finds the run. */
void run_keep_clock(struct run *run, int64_t clock_offset_ms);

/* Saving, as in saving.h. run_save() says whether there is news; `always` saves the record of a
 * sampled run without any. The caller then reports with run_saved() what the store took. */
bool run_save(struct run *run, bool always, int64_t now_ms, struct run_news *news);
void run_saved(struct run *run, bool took_record, bool took_points);
void run_save_again(struct run *run);   /* its record has changed */
bool run_is_new(const struct run *run); /* it has never been offered to the store */
bool run_record_is_saved(struct run *run);
bool run_is_saved(struct run *run); /* its points too */
