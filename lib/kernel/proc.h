/* The files of /proc that answer without waiting on a process: status, meminfo and a few about the
 * node. `proc_fd` is the /proc directory, or a copy of it. */
#pragma once

#include "lib/record/record.h"

struct process_status {
    int64_t pid, parent_pid;
    int64_t uid; /* real */
    char command[WORD_SIZE];

    /* UNKNOWN for a zombie or a kernel thread. */
    int64_t rss_bytes, peak_rss_bytes, anon_bytes, file_bytes, shmem_bytes, swap_bytes;

    bool exiting; /* it has let go of its memory, which the kernel may still be freeing */
};

struct meminfo {
    int64_t total_bytes, available_bytes, swap_total_bytes, swap_free_bytes;
};

/* -EINVAL if the text is not a status file. */
int proc_parse_status(const char *text, struct process_status *status);
int proc_read_status(int proc_fd, int64_t pid, struct process_status *status);

/* The same through a descriptor that can be kept. It fails once that very process is gone. */
int proc_open_status(int proc_fd, int64_t pid);
int proc_reread_status(int fd, int64_t pid, struct process_status *status);

/* A number in the text of /proc/PID/stat, by its place in proc(5), from the fourth on; or UNKNOWN.
 * That file can wait for an exec, so the daemon's sampler never reads it. */
int64_t proc_stat_field(const char *text, int field);

/* The page faults of a process, and of the children that it has waited for. */
struct process_faults {
    int64_t own, of_children;
};
struct process_faults proc_read_faults(int proc_fd, int64_t pid);

/* Fields that cannot be read are UNKNOWN. */
void proc_read_meminfo(int proc_fd, struct meminfo *meminfo);

/* All the shared memory and tmpfs files that the node has in memory, or UNKNOWN. */
int64_t proc_read_shmem_bytes(int proc_fd);

/* The first line of a file such as sys/kernel/hostname; empty if it cannot be read. */
void proc_read_line(int proc_fd, const char *path, char *out, size_t out_size);

/* Finds in the text of /proc/PID/cgroup the path under the memory controller, with no leading
 * slash. Returns the cgroup version or -ENOENT. */
int proc_parse_cgroup(const char *text, char *path, size_t path_size);
int proc_read_own_cgroup(int proc_fd, char *path, size_t path_size);
