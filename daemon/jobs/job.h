/* The runs that the daemon holds in memory, from their first sample until the store has them.
 *
 * A run's clock is the steady clock plus an offset fixed at its start, so a step of the wall clock
 * neither reorders its curve nor changes its duration. */
#pragma once

#include "daemon/daemon.h"
#include "daemon/jobs/job_dir.h"

enum { JOB_MAX_QUESTIONS = 12 };

/* A process that the reader has been asked about. */
struct asked {
    int32_t pid;
    uint32_t command_hash;
};

struct job {
    struct sampler sampler;
    struct daemon *daemon;
    struct job_dir *dir;               /* NULL once the run has ended */
    const struct scheduler *scheduler; /* NULL for a site's own layout */
    char *path;
    int64_t inode;
    int64_t clock_offset_ms;
    int64_t began_steady_ms, ended_steady_ms, empty_steady_ms;

    bool provisional; /* may yet prove to be an ended run come back: hidden, and not saved */
    bool may_return;  /* has ended, but its scheduler can bring it back */
    bool finished;    /* by its scheduler's hook */
    bool counted;     /* in job_total */

    /* What the reader has been asked: see identity.c. */
    bool described, saw_root;
    int64_t question_id; /* 0 if none is open */
    int64_t question_steady_ms, question_uid;
    struct asked asked[JOB_MAX_QUESTIONS];
    size_t asked_count, root_asked_count, title_asked_count;

    /* Saving: see flush.c. */
    bool in_flush, record_in_flush;
    int64_t flush_until_ms, saved_steady_ms;
    size_t points_since_thinning;

    struct job *prev, *next;
    struct job *restless_prev, *restless_next; /* restless_prev is NULL outside that list */
};

static inline struct record *job_record(struct job *job)
{
    return &job->sampler.record;
}

int64_t job_now_ms(const struct job *job);

/* Adds a run with no samples to the daemon's list. NULL when memory is short. */
struct job *job_new(struct daemon *daemon, struct source *source, int64_t clock_offset_ms,
                    bool from_start);
void job_free(struct job *job);

/* Gives a new run its id and what its path tells. */
void job_name(struct job *job, const char *scheduler_name, const struct job_match *match);

/* Ties a run to its directory. */
void job_attach(struct job *job, struct job_dir *dir);

/* Starts a run in `dir` and takes its first sample. `uid` is its owner, if the caller knows better
 * than the directory's processes will tell. */
void job_begin(struct daemon *daemon, struct job_dir *dir, int64_t uid);

/* Records a job whose directory came and went before it could be opened. */
void job_record_unseen(struct daemon *daemon, const struct found_job *found);

/* Samples a running job. It may end here, and its directory may be closed. */
void job_look(struct job *job, enum look look);

void job_end(struct job *job);

/* Whether it wants quick or eager looks, or has kills to announce. A look that finds it so puts it
 * on the daemon's restless list, so that the many jobs that hold still are not even visited. */
bool job_is_restless(const struct job *job, int64_t steady_ms);
void job_set_restless(struct job *job, bool restless);

/* Brings the record up to date and judges it. */
struct record *job_summarize(struct job *job);

void job_announce_kills(struct job *job);

/* Announces kills, settles provisional runs, and frees those that need not stay. */
void jobs_tidy(struct daemon *daemon);

struct job *jobs_find_run(const struct daemon *daemon, int64_t run_id);

/* Whether `path` is the job's cgroup or lies in it; if so, the part below it. */
const char *job_path_below(const struct job *job, const char *path);
