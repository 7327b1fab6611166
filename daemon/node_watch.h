/* What befalls the node apart from its jobs: the OOM kills that no job's record has, and who held
 * memory outside jobs when it ran short. They are kept here until the store has taken them. The
 * census runs on a thread of its own, so sampling never waits for it. */
#pragma once

#include "daemon/parts.h"
#include "lib/record/node_history.h"
#include "lib/run/kill_router.h"

/* NULL if its thread cannot be started. */
struct node_watch *node_watch_start(const struct parts *parts);

/* Waits briefly for a census that is under way. Free it once the loop has closed its handles. */
void node_watch_stop(struct node_watch *watch);
void node_watch_free(struct node_watch *watch);

/* The node has just been sampled. */
void node_watch_take_sample(struct node_watch *watch);

/* Whether the node is short, and worth a sample at every tick even with no jobs. */
bool node_watch_wants_ticks(const struct node_watch *watch);

/* Whether a kill calls for a sample now. It says so once. */
bool node_watch_take_urgency(struct node_watch *watch);

void node_watch_take_job_kill(struct node_watch *watch, const struct record *record,
                              const struct oom_kill *kill);
void node_watch_take_stray_kill(struct node_watch *watch, const struct stray_kill *stray);

/* The kills outside jobs, with those of earlier daemons once node_watch_take_past() has them. */
int64_t node_watch_outside_kill_count(const struct node_watch *watch);
void node_watch_take_past(struct node_watch *watch, int64_t outside_kill_count);

/* What the store has yet to take. */
const struct node_news *node_watch_unsaved(const struct node_watch *watch);

/* The store has taken this copy of it. */
void node_watch_release(struct node_watch *watch, const struct node_news *saved);
