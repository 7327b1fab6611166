/* Gives each kill in the kernel log its time and its run.
 *
 * The log's clock drifts from ours, by minutes over months. So a line that is read as it is written
 * is dated by our clock, and tells how far the two are apart. One that is read late is dated by its
 * stamp, within the time that we were away. */
#pragma once

#include "lib/run/places.h"

struct kill_router;

/* Has every change of the cgroup tree so far reported to the places. With a `path`, it also reports
 * the job that held that cgroup with runs_missed() and `since_ms`, if it is gone. */
typedef void cgroup_search(void *context, const char *path, int64_t since_ms);

/* A kill that no run has taken. */
struct stray_kill {
    const struct logged_kill *logged;
    int64_t steady_ms;
    bool may_be_counted; /* by a run that has been stored, and has left memory */
};

/* Told of each once, unless the daemon dies before it has stored kill_router_sequence(). */
typedef void stray_kill_taker(void *context, const struct stray_kill *kill);

/* NULL when memory is short. */
struct kill_router *kill_router_new(struct runs *runs, struct places *places, cgroup_search *search,
                                    stray_kill_taker *take_stray, void *context);
void kill_router_free(struct kill_router *router);

/* The log has been opened, when its own clock should show `uptime_ms`, or UNKNOWN. Its old lines
 * come first, until kill_router_drained(). */
void kill_router_open(struct kill_router *router, int64_t uptime_ms);
void kill_router_drained(struct kill_router *router);

void kill_router_take(struct kill_router *router, const struct logged_kill *kill);

/* The lines before the one with this stamp have been overwritten. */
void kill_router_lost(struct kill_router *router, int64_t uptime_ms);

/* The store has been read, and the lines up to `sequence` were taken before. The old lines wait for
 * this. */
void kill_router_take_past(struct kill_router *router, const struct run_past *past,
                           int64_t sequence);

/* That of the last kill that has been taken. */
int64_t kill_router_sequence(const struct kill_router *router);
