/* Finds the job directories in a cgroup tree.
 *
 * The walk stops at a job, and never enters a subtree that is delegated to a user, where any
 * scheduler's names could be imitated: a directory that a user owns, or user@UID.service. */
#pragma once

#include <limits.h>

#include "lib/config/config.h"
#include "lib/kernel/cgroup.h"
#include "lib/sched/scheduler.h"

struct found_job {
    const char *path;
    int64_t inode;
    const char *scheduler_name;
    const struct scheduler *scheduler; /* NULL for a [match] section */
    struct job_match match;
};

/* An account, such as flux, whose own user@UID.service holds its scheduler's jobs. */
struct delegation {
    const struct scheduler *scheduler;
    int64_t uid;
};

struct walk {
    const struct cgroup_mount *mount;
    const struct config *config;
    struct delegation delegation; /* optional */

    /* Optional. Called for each directory that may come to hold jobs, before it is read. */
    void (*on_container)(void *context, const char *path);
    void (*on_job)(void *context, const struct found_job *job);
    void *context;
};

/* Walks the directory `path` and what is below it; "" is the whole tree. The parents of `path` must
 * have been containers. Returns a negative errno if a directory could not be read for any reason
 * but that it vanished or is private: a job that was not reported may then still exist. */
int walk_cgroups(const struct walk *walk, const char *path);

/* Whether a directory at job->path would be a job. If so, fills all of `job` but its inode. */
bool walk_match(const struct walk *walk, struct found_job *job);

/* Finds the job that holds the cgroup `path`, or held it if it is gone, and fills `job` as above.
 * Its path goes into `buffer`. */
bool walk_find_holder(const struct walk *walk, const char *path, char buffer[PATH_MAX],
                      struct found_job *job);

/* Looks the account up in a passwd file, never in a name service that could hang. */
struct delegation walk_find_delegation(const char *passwd_path);
