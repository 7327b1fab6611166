/* inotify on the cgroup tree. It only makes discovery and last reads prompt: whatever it misses, or
 * has no watches left for, a rescan finds. libuv's own wrapper would hide a queue overflow. */
#pragma once

#include <uv.h>

#include "lib/kernel/cgroup.h"
#include "lib/run/places.h"

struct watches;

struct watch_listener {
    void *context;
    void (*on_entry)(void *context, const char *path, bool created); /* in a container */
    void (*on_job_event)(void *job, enum place_event event);
    void (*on_overflow)(void *context);
    void (*on_batch_end)(void *context);
};

/* NULL without inotify. The other functions accept that, and the daemon goes on by rescans alone.
 */
struct watches *watches_start(uv_loop_t *loop, const struct cgroup_mount *mount,
                              const struct watch_listener *listener);
void watches_stop(struct watches *watches);

/* Reports the events that are waiting. */
void watches_drain(struct watches *watches);

/* Watches a directory in which jobs may appear. Returns 0, -ENOSPC if there are no watches to be
 * had, or another negative errno. */
int watches_add_container(struct watches *watches, const char *path);

/* Forgets the containers that were not added again since the last call. */
void watches_sweep(struct watches *watches);

/* Watches the directory `inner` of the job at `path`. Returns a handle, or fails as above. */
int watches_add_inner(struct watches *watches, void *job, const char *path, const char *inner);
void watches_remove_inner(struct watches *watches, const void *job, int handle);
