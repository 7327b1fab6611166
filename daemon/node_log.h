/* The node's own memory: its latest sample, and the points that the store has yet to take. */
#pragma once

#include "lib/model/sampler.h"
#include "lib/record/node_history.h"

struct node_log;

/* It reads /proc/meminfo into `view`, now and at each sample. NULL when memory is short. */
struct node_log *node_log_new(int proc_fd, struct node_view *view);
void node_log_free(struct node_log *log);

/* `cap_bytes` is the limit of a cgroup that holds every job, or UNKNOWN. `jobs_bytes` is as in
 * struct node_point. */
void node_log_sample(struct node_log *log, int64_t cap_bytes, int64_t jobs_bytes);
const struct node_point *node_log_latest(const struct node_log *log);

/* Nothing was observed from just after `time_ms` until the next point. */
void node_log_mark_unobserved(struct node_log *log, int64_t time_ms);

const node_point_list *node_log_unsaved(const struct node_log *log);

/* Appends them, and a dip that has yet to become a point. Returns 0 or -ENOMEM. */
int node_log_copy_unsaved(const struct node_log *log, node_point_list *points);

/* Makes a point of that dip, for a flush. */
void node_log_keep_dip(struct node_log *log);

/* The store has taken the first `count`. */
void node_log_release(struct node_log *log, size_t count);
