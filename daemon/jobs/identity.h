/* Learning what a job's path does not tell, by asking the reader about its processes.
 *
 * A short job must be caught between its exec and its exit, so a job without a name is looked at
 * every few milliseconds just after its cgroup has changed. Each process is asked about once for
 * each program that it runs, and a job gets a bounded number of questions. */
#pragma once

#include "daemon/jobs/job.h"

enum { IDENTITY_EAGER_MS = 1000 };

/* Asks the next question about a running job, if there is one. It may end the run and begin another
 * in the same directory. */
void identity_pursue(struct job *job);

/* Whether the job is waiting for its first process, and should be looked at in a moment. */
bool identity_is_eager(const struct job *job, int64_t steady_ms);

/* For struct reader_link; `context` is the daemon. */
void identity_take_reply(void *context, const json_t *reply);

/* A job that has had only root's processes is root's. */
void identity_settle_owner(struct job *job);
