/* The node's own memory: its latest sample, and the points that the store has yet to take. */
#pragma once

#include "daemon/store/store.h"
#include "lib/model/sampler.h"

/* A point holds until the next, but no longer than this: a running daemon repeats it sooner. */
enum { NODE_POINT_LIFE_MS = 11 * 60 * 1000 };

struct node_log;

/* It reads /proc/meminfo into `view`. NULL when memory is short. */
struct node_log *node_log_new(int proc_fd, struct node_view *view);
void node_log_free(struct node_log *log);

/* `cap_bytes` is the limit of a cgroup that holds every job, or UNKNOWN. */
void node_log_sample(struct node_log *log, int64_t cap_bytes);
const struct node_point *node_log_latest(const struct node_log *log);

/* Nothing was observed from just after `time_ms` until the next point. */
void node_log_mark_unobserved(struct node_log *log, int64_t time_ms);

const node_point_list *node_log_unsaved(const struct node_log *log);

/* The store has taken the first `count`. */
void node_log_release(struct node_log *log, size_t count);
