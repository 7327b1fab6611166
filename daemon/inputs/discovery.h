/* Keeps the places true to the cgroup tree, and tells them what happens in it. */
#pragma once

#include <uv.h>

#include "daemon/host.h"
#include "daemon/settings.h"
#include "lib/record/protocol.h"
#include "lib/run/places.h"

struct discovery;

struct discovery_setup {
    uv_loop_t *loop;
    const struct host *host;
    const struct settings *settings;
    const char *watch_self; /* as in struct options */
    struct runs *runs;
    struct places *places;
};

/* Opens the places that are there. Their runs begin at the first discovery_handle_events(), so that
 * stored runs can be resumed before. NULL when memory is short. */
struct discovery *discovery_start(const struct discovery_setup *setup);

/* Ends no run. */
void discovery_stop(struct discovery *discovery);

/* Walks the whole tree. `rules_changed` says that a reload may have made jobs of old directories.
 */
void discovery_rescan(struct discovery *discovery, bool rules_changed);

/* Passes on what the watches have reported. The events of a job that causes them faster than is
 * cheap wait for the tick. */
void discovery_handle_events(struct discovery *discovery, bool at_tick);

/* Reads the events that are waiting and passes them on. The rest is as for cgroup_search. */
void discovery_search(struct discovery *discovery, const char *path, int64_t since_ms);

/* Whether the cgroup `path` is a job's or lies in one, even if it is gone or not sampled. If so,
 * and `job_id` is not NULL, that gets the id which the path gives. */
bool discovery_is_in_job(struct discovery *discovery, const char *path, char *job_id);

/* Whether every directory has a watch, so that rescans can be rare. */
bool discovery_is_prompt(const struct discovery *discovery);

/* A leader_watcher. v1 sends no event when a cgroup empties, so the exit of the job's first process
 * stands in. */
void discovery_watch_leader(void *owner, int64_t pid);

/* Fills in the layouts, which stay this module's, and the counts of what cannot be followed. */
void discovery_report(struct discovery *discovery, struct daemon_status *status);
