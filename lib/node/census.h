/* Finds who holds the node's memory outside jobs.
 *
 * It reads only what anyone may, and nothing that waits on a process: the cgroups' memory.stat and
 * cgroup.procs, /proc/PID/status and /proc/meminfo. But it reads many files, so it does not belong
 * on the sampling path. */
#pragma once

#include "lib/kernel/cgroup.h"
#include "lib/record/node_history.h"

struct node_census_setup {
    const struct cgroup_mount *mount;
    int proc_fd;
    LIST_OF(char *) job_paths; /* the cgroups to leave out, besides those that a scheduler names */
};

/* Fills in the holders, found_bytes and partial of a shortage that has the node's sizes. */
void node_census_take(const struct node_census_setup *setup, struct shortage *shortage);
