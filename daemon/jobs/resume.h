/* Runs that go on: across a restart of the daemon, and across a cgroup that vanishes and returns.
 *
 * A returning cgroup could also be a requeued job, which only its environment tells. So it starts
 * as a provisional run, and is joined to the earlier one or set free once the reader has answered.
 */
#pragma once

#include "daemon/jobs/job.h"

/* What the store keeps beside the record of a run that may go on; NULL for one that cannot. */
json_t *resume_notes(const struct job *job);

/* Resumes the stored runs whose cgroups are still there and have no run, and closes the others. */
void resume_all(struct daemon *daemon, const struct store_past *past);

/* Takes a stored run that has ended back into memory, so that it can be changed. */
struct job *resume_adopt(struct daemon *daemon, const struct record *record);

/* Whether its scheduler may remove the job's cgroup between steps and make it again. */
bool resume_outlives_cgroup(const struct job *job);

/* The ended run, other than `except`, that could return at this path. */
struct job *resume_find_earlier(const struct daemon *daemon, const char *path,
                                const struct job *except);

/* Decides what a provisional run is. It may free the earlier run, never this one. */
void resume_settle(struct job *job);
bool resume_is_overdue(const struct job *job);
