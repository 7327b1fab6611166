/* The job that the calling process is in, as its cgroup and the scheduler's variables tell. */
#pragma once

#include <limits.h>

#include "lib/sched/scheduler.h"

/* The process's environment, for a struct hook_input. */
const char *own_variable(const char *name);

/* The id in the variables, or NULL. Only *scheduler_name is asked, unless that is NULL; it is set
 * to the scheduler that fits. */
const char *own_job_id(const char **scheduler_name);

/* "/" if it cannot be read. */
void own_cgroup(char path[PATH_MAX]);

/* For a process that cannot see its job's cgroup: the smaller of the limit that the daemon has read
 * and the request in the variables, which may be that of a step. UNKNOWN if neither tells. */
int64_t own_job_limit_bytes(void);
