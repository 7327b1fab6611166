/* The memory controller's files, v1 and v2 behind one interface. Nothing here writes. */
#pragma once

#include <limits.h>

#include "lib/base/number.h"

#define DEFAULT_CGROUP_MOUNT "/sys/fs/cgroup"

struct cgroup_mount {
    int fd;
    int version;
    bool live; /* cgroupfs itself, not a copy in ordinary files */
    char path[PATH_MAX];
};

/* memory.stat can lag behind the total by this long. */
enum { CGROUP_STAT_LAG_MS = 2000 };

/* What a cgroup's memory is made of. */
struct memory_parts {
    /* These sizes are disjoint and never UNKNOWN. */
    int64_t anon_bytes, shmem_bytes;
    int64_t kernel_bytes;          /* unreclaimable, or on v1 not known to be reclaimable */
    int64_t pinned_bytes;          /* locked file pages, and huge pages that are charged */
    int64_t swap_bytes;            /* swapped out, and not also counted as anon */
    int64_t cache_bytes;           /* file pages that can be dropped */
    int64_t lazy_bytes;            /* given back with MADV_FREE, and not yet taken */
    int64_t other_droppable_bytes; /* reclaimable kernel memory */

    /* These overlap the sizes above, and are UNKNOWN where the kernel does not give them. */
    int64_t mapped_bytes; /* file pages and shared memory that some process maps */
    int64_t dirty_bytes;  /* cache that has yet to reach the disk */
    int64_t locked_file_bytes;

    /* Since the cgroup was made; UNKNOWN where the kernel does not count them. */
    int64_t faults, huge_faults, major_faults;
    int64_t charges; /* v1: times that memory was charged, a huge page being once */
    int64_t reclaimed_pages, refault_pages;
};

/* How hard a cgroup has pressed against its limits since it was made. UNKNOWN where the kernel does
 * not count. */
struct strain_counters {
    int64_t stall_us;   /* all its processes that could run waited for memory */
    int64_t limit_hits; /* a charge met a hard limit, and had to reclaim */
    int64_t high_hits;  /* a charge went past memory.high */
};

/* UNKNOWN is no limit. */
struct memory_limits {
    int64_t hard_bytes, soft_bytes, swap_bytes;
};

struct oom_counters {
    int64_t kills;       /* UNKNOWN before Linux 4.13 */
    int64_t group_kills; /* v2, from 5.17: each counts one victim a second time */
    int64_t limit_ooms;  /* v2: times that a limit in this subtree could not be met */
    int64_t killer_off;  /* v1: 1 if the kernel leaves it to the cgroup's owner to kill */
    int64_t under_oom;   /* v1: 1 while its processes wait for that */
};

/* The files that are read often enough to be worth a kept descriptor. */
enum cgroup_file { CGROUP_TOTAL, CGROUP_PEAK, CGROUP_STAT, CGROUP_SIDE, CGROUP_OOM, CGROUP_FILES };

/* One open cgroup directory. */
struct cgroup {
    const struct cgroup_mount *mount;
    int dir_fd;
    int fds[CGROUP_FILES];
    int keep_below_fd;
    bool skip_swap; /* its owner knows that there is none */
};

/* Opens the memory controller at `path` or, for v1, at path/memory. -ENOENT if it is at neither. */
int cgroup_mount_open(struct cgroup_mount *mount, const char *path);
void cgroup_mount_close(struct cgroup_mount *mount);

/* Descriptors are kept open only if their number is below `keep_below_fd`; the others are opened
 * for each read, so a shortage of descriptors costs time and not samples. */
int cgroup_open(struct cgroup *cgroup, const struct cgroup_mount *mount, int parent_fd,
                const char *path, int keep_below_fd);
void cgroup_close(struct cgroup *cgroup);

/* These return 0, -ENODEV once the cgroup has been removed, or another negative errno. */
int cgroup_read_total(struct cgroup *cgroup, int64_t *bytes);
int cgroup_read_parts(struct cgroup *cgroup, struct memory_parts *parts);

/* v2 counts the subtree, v1 this directory alone. */
int cgroup_read_oom(struct cgroup *cgroup, struct oom_counters *counters);

/* Whether inotify is sure to tell of each rise of these counters and of the hits of a limit. */
bool cgroup_notifies_of_counters(const struct cgroup *cgroup);

/* The counters of the directory `path` alone, on both versions. With -ENOTSUP, the kernel counts no
 * kills and the other counters are good. */
int cgroup_read_local_oom(const struct cgroup *cgroup, const char *path,
                          struct oom_counters *counters);

/* v2 alone has these, for the subtree. */
void cgroup_read_strain(struct cgroup *cgroup, struct strain_counters *counters);

/* v1 counts the hits of a limit in the directory that has it, here `path`; or UNKNOWN. */
int64_t cgroup_read_local_hits(const struct cgroup *cgroup, const char *path);

/* These two return UNKNOWN where the kernel keeps no such peak. The second bounds memory plus swap
 * together. */
int64_t cgroup_read_peak(struct cgroup *cgroup);
int64_t cgroup_read_peak_with_swap(const struct cgroup *cgroup, int64_t peak_bytes);

void cgroup_read_limits(const struct cgroup *cgroup, struct memory_limits *limits);

/* The hard limit of `path` below `dir_fd`, or the tightest of `path` and all its ancestors. */
int64_t cgroup_read_limit(const struct cgroup_mount *mount, int dir_fd, const char *path);
int64_t cgroup_read_effective_limit(const struct cgroup_mount *mount, const char *path);

/* Parses memory.stat. `side_bytes` is the number in the CGROUP_SIDE file: swap on v2, kernel memory
 * on v1. -EINVAL if the main keys are missing. */
int cgroup_parse_stat(int version, const char *text, int64_t side_bytes,
                      struct memory_parts *parts);

static inline int64_t parts_resident_bytes(const struct memory_parts *parts)
{
    return parts->anon_bytes + parts->shmem_bytes + parts->kernel_bytes + parts->pinned_bytes;
}

static inline int64_t parts_droppable_bytes(const struct memory_parts *parts)
{
    return parts->cache_bytes + parts->lazy_bytes + parts->other_droppable_bytes;
}
