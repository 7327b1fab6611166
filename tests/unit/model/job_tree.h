/* A Slurm job's cgroup and /proc as ordinary files below test_dir(), and the real source on them.
 * Paths of directories are relative to the job's own, ".". */
#pragma once

#include "lib/model/cgroup_source.h"

struct job_tree {
    struct cgroup_mount mount;
    int proc_fd;
    struct source *source;
};

/* The job starts out empty, with a limit of 300 MiB. */
void job_tree_open(struct job_tree *tree, int cgroup_version);
void job_tree_close(struct job_tree *tree);

/* cgroup v2's memory.current and memory.stat. */
void job_tree_set_memory(const char *dir, int64_t total_mib, int64_t anon_mib);

void job_tree_set_pids(const char *dir, const char *lines);
void job_tree_set_process(int pid, int parent_pid, int uid, int64_t peak_kib);

/* Removes a file or an empty directory below test_dir(). */
void job_tree_remove(const char *path);
