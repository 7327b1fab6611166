#include "tests/unit/model/job_tree.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/kernel/file.h"
#include "tests/unit/test.h"

void job_tree_open(struct job_tree *tree, int cgroup_version)
{
    job_tree_set_pids(".", "");
    if (cgroup_version == 2)
        job_tree_set_memory(".", 0, 0);
    else
        test_write("job/memory.usage_in_bytes", "0\n");
    test_write(cgroup_version == 2 ? "job/memory.max" : "job/memory.limit_in_bytes",
               "%" PRId64 "\n", 300 * MIB);
    test_write("proc/meminfo", "MemTotal: 1048576 kB\n");

    tree->mount =
        (struct cgroup_mount){.fd = file_open(AT_FDCWD, test_dir()), .version = cgroup_version};
    tree->proc_fd = file_open(tree->mount.fd, "proc");
    struct cgroup_source_setup setup = {.mount = &tree->mount,
                                        .path = "job",
                                        .proc_fd = tree->proc_fd,
                                        .refuse_from_fd = INT_MAX,
                                        .scheduler = scheduler_find("slurm")};
    ck_assert_int_eq(cgroup_source_open(&setup, &tree->source), 0);
}

void job_tree_close(struct job_tree *tree)
{
    tree->source->free(tree->source);
    close(tree->proc_fd);
    cgroup_mount_close(&tree->mount);
}

void job_tree_set_memory(const char *dir, int64_t total_mib, int64_t anon_mib)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "job/%s/memory.current", dir);
    test_write(path, "%" PRId64 "\n", total_mib * MIB);
    snprintf(path, sizeof path, "job/%s/memory.stat", dir);
    test_write(path, "anon %" PRId64 "\nfile 0\n", anon_mib * MIB);
}

void job_tree_set_pids(const char *dir, const char *lines)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "job/%s/cgroup.procs", dir);
    test_write(path, "%s", lines);
}

void job_tree_set_process(int pid, int parent_pid, int uid, int64_t peak_kib)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "proc/%d/status", pid);
    test_write(path,
               "Name:\tsolver\nPPid:\t%d\nUid:\t%d\nVmHWM:\t%" PRId64 " kB\nVmRSS:\t1024 kB\n",
               parent_pid, uid, peak_kib);
}

void job_tree_remove(const char *path)
{
    char full[PATH_MAX];
    snprintf(full, sizeof full, "%s/%s", test_dir(), path);
    ck_assert_int_eq(remove(full), 0);
}
