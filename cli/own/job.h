/* The limit of the job that the calling process is in, for a process that cannot see its job's
 * cgroup. The scheduler's variables name the job. */
#pragma once

#include <stdint.h>

/* The smaller of the limit that the daemon has read and the request in the variables, which may be
 * that of a step. UNKNOWN if neither tells. */
int64_t job_limit_bytes(void);
