/* The cgroups that schedulers have made for jobs, and which run is in each.
 *
 * A place has a run only while it has processes: an empty one may be about to start, between two
 * steps, or left over. */
#pragma once

#include "lib/run/inquiry.h"

struct places;
struct place;

/* What may lie behind a place's counters. */
enum place_past {
    PLACE_FOUND, /* it was there before we looked, and a job may be in the middle of its run */
    PLACE_NEW,   /* it appeared while we were watching, and has had no run */
    PLACE_USED,  /* its peak and its kills so far are not those of its next run */
};

/* What has been reported of a place, in rising order of what it calls for. */
enum place_event { EVENT_NONE, EVENT_COUNTERS, EVENT_PROCESSES, EVENT_LAYOUT };

/* Told of a job's first process, each time that its processes have been listed. */
typedef void leader_watcher(void *owner, int64_t pid);

/* It borrows `runs` and `inquiry`, and keeps the counts of `node`. NULL when memory is short. */
struct places *places_new(struct runs *runs, struct inquiry *inquiry, struct node_view *node,
                          leader_watcher *watch_leader);

/* Leaves their runs as they are. */
void places_free(struct places *places);

struct place_setup {
    const struct found_job *job;
    struct source *source; /* borrowed until the place is closed */
    enum place_past past;
    int64_t scheduler_uid; /* as for the sampler */
    void *owner;
};

/* No run begins until it gets an event. NULL when memory is short. */
struct place *places_open(struct places *places, const struct place_setup *setup);

/* The directory has been removed, which ends its run. */
void places_close(struct places *places, struct place *place);

void places_notice(struct places *places, struct place *place, enum place_event event);

/* Whether a look has found the directory removed. It is then of no use but to be closed. */
bool place_is_gone(const struct place *place);
bool place_is_sampled(const struct place *place);

/* Looks at the run if it is sampled, which may end it. */
void places_look_at(struct places *places, struct run *run, enum look kind);

/* Lists the processes of each run anew. */
void places_list_processes(struct places *places);

/* Looks at each run whose counters hold a new kill. */
void places_count_kills(struct places *places);

/* Samples every run, and begins those that have come without an event. */
void places_tick(struct places *places);

/* Between ticks: looks for the first process of a nameless job, and with `quick` samples the jobs
 * that are new, moving or near their limits. */
void places_look_between(struct places *places, bool quick);

/* The looks that are called for now. */
struct wanted_looks {
    bool ticks, quick, eager;
};

struct wanted_looks places_want(struct places *places);

size_t places_running_count(const struct places *places);

/* The limit of a cgroup that holds every running job, or UNKNOWN. */
int64_t places_cap_bytes(const struct places *places);

/* Takes the reader's reply to a question, which may show that a slot has gone to another job. */
void places_take_reply(struct places *places, const json_t *reply);

/* The hook shows that a job whose first process is still awaited has come and gone. */
void places_expect_no_more(struct places *places, const struct run_hook *hook);

/* A kill shows that the cgroup `path` has had a process since `since_ms`. If it lies in a place
 * with no run, this records one. Says whether it lies in a place. */
bool places_recall(struct places *places, const char *path, int64_t since_ms);

/* Ends the run if it is sampled, and gives it the hook. */
void places_finish(struct places *places, struct run *run, const struct run_hook *hook);

/* Takes up a stored run that could go on: in its cgroup, if that is still there. */
void places_resume(struct places *places, const struct record *record, const json_t *notes,
                   const struct run_past *past);
