/* A job's cgroup, with the directories inside it, as a source. */
#pragma once

#include "lib/model/source.h"
#include "lib/sched/scheduler.h"

/* Told of the job's own directory, ".", and of each one inside it. */
struct dir_observer {
    int (*watch)(void *context, const char *path); /* a handle, or a negative errno */
    void (*unwatch)(void *context, int handle);
    void *context;
};

struct cgroup_source_setup {
    const struct cgroup_mount *mount;
    const char *path;
    int proc_fd;
    int keep_below_fd;                 /* as for cgroup_open() */
    int refuse_from_fd;                /* -EMFILE rather than hold a descriptor this high */
    const struct scheduler *scheduler; /* optional */
    struct dir_observer observer;      /* optional */
};

int cgroup_source_open(const struct cgroup_source_setup *setup, struct source **source);
