/* A cgroup that a scheduler made for a job. It has a run only while it has processes: an empty one
 * may be about to start, between steps, or left over. */
#pragma once

#include <uthash.h>

#include "daemon/daemon.h"

/* What inotify has reported, in rising order of what it calls for. */
enum dir_event { EVENT_NONE, EVENT_COUNTERS, EVENT_PROCESSES, EVENT_LAYOUT };

struct job_dir {
    struct daemon *daemon;
    char *path;
    int64_t inode;
    const struct scheduler *scheduler;
    char scheduler_name[WORD_SIZE];
    struct job_match match;
    struct source *source;
    struct job *job;

    bool appeared; /* while we were watching */
    bool leftover; /* it was there at our start, and empty */
    bool served;   /* it has had a run */
    bool finished; /* its hook has spoken: the processes that remain start no new run */
    bool found;    /* by the scan in progress */
    bool vanished;
    int64_t opened_steady_ms, changed_steady_ms;

    enum dir_event event;
    int64_t event_work_ms; /* spent on events since the last tick */
    uv_poll_t *leader_exit;
    int64_t leader_pid;

    UT_hash_handle hh;
};

/* NULL if it cannot be opened; *error is then a negative errno. */
struct job_dir *job_dir_open(struct daemon *daemon, const struct found_job *found, bool appeared,
                             int *error);

/* Ends its run, if it has one. */
void job_dir_close(struct job_dir *dir);

/* Ends its run. The next scan closes it. */
void job_dir_vanished(struct job_dir *dir);

bool job_dir_has_processes(struct job_dir *dir);

/* Begins a run if the directory has come to hold one. */
void job_dir_probe(struct job_dir *dir);

/* Whether it has only just appeared, and its first process is yet to come. */
bool job_dir_is_expectant(const struct job_dir *dir, int64_t steady_ms);

/* Acts on `event`. A job that causes events faster than is cheap has them wait for the tick. */
void job_dir_handle_event(struct job_dir *dir, bool at_tick);

/* v1 sends no event when a cgroup empties, so the exit of the job's first process stands in. */
void job_dir_watch_leader(struct job_dir *dir);

/* The layout that jobs in `parent` belong to: that path, cut before any part that names a user. */
void job_dir_layout(const char *parent, char layout[NAME_SIZE]);
