#include "lib/kernel/cgroup.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"
#include "lib/kernel/page.h"

enum { NOT_OPEN = -1, ABSENT = -2, STAT_BYTES = 8192 };

static const struct file_names {
    const char *often[CGROUP_FILES];
    const char *local_oom, *hard_limit, *soft_limit, *swap_limit, *swap_peak;
} names_by_version[] = {
    [1] = {{"memory.usage_in_bytes", "memory.max_usage_in_bytes", "memory.stat",
            "memory.kmem.usage_in_bytes", "memory.oom_control"},
           "memory.oom_control",
           "memory.limit_in_bytes",
           "memory.soft_limit_in_bytes",
           "memory.memsw.limit_in_bytes",
           "memory.memsw.max_usage_in_bytes"},
    [2] = {{"memory.current", "memory.peak", "memory.stat", "memory.swap.current", "memory.events"},
           "memory.events.local",
           "memory.max",
           "memory.high",
           "memory.swap.max",
           "memory.swap.peak"},
};

static const struct file_names *names_of(const struct cgroup_mount *mount)
{
    return &names_by_version[mount->version];
}

static int version_at(int dir_fd)
{
    char controllers[512];
    if (faccessat(dir_fd, "memory.usage_in_bytes", F_OK, 0) == 0)
        return 1;
    file_read(dir_fd, "cgroup.controllers", controllers, sizeof controllers);
    return strstr(controllers, "memory") ? 2 : 0;
}

int cgroup_mount_open(struct cgroup_mount *mount, const char *path)
{
    static const char *const places[] = {"", "/memory"};
    *mount = (struct cgroup_mount){.fd = -1};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        snprintf(mount->path, sizeof mount->path, "%s%s", path, places[i]);
        AUTO_CLOSE int fd = open(mount->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        struct statfs system;
        if (fd < 0 || fstatfs(fd, &system) < 0)
            continue;
        mount->version = version_at(fd);
        /* A copy of a v1 tree may hold the jobs' files and not the root's. */
        if (!mount->version && i == 1 && faccessat(fd, "../cgroup.controllers", F_OK, 0) < 0)
            mount->version = 1;
        if (!mount->version)
            continue;
        mount->live = system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC;
        mount->fd = take_fd(&fd);
        return 0;
    }
    snprintf(mount->path, sizeof mount->path, "%s", path);
    return -ENOENT;
}

void cgroup_mount_close(struct cgroup_mount *mount)
{
    close_fd(&mount->fd);
}

int cgroup_open(struct cgroup *cgroup, const struct cgroup_mount *mount, int parent_fd,
                const char *path, int keep_below_fd)
{
    if (keep_below_fd > 0)
        keep_below_fd = (int)min_of(keep_below_fd, pages_in(FILE_MOST_BYTES));
    /* Ordinary files can be replaced under a kept descriptor. */
    *cgroup = (struct cgroup){.mount = mount, .keep_below_fd = mount->live ? keep_below_fd : 0};
    for (size_t i = 0; i < CGROUP_FILES; i++)
        cgroup->fds[i] = NOT_OPEN;
    cgroup->dir_fd = openat(parent_fd, *path ? path : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return cgroup->dir_fd < 0 ? -errno : 0;
}

void cgroup_close(struct cgroup *cgroup)
{
    for (size_t i = 0; i < CGROUP_FILES; i++)
        close_fd(&cgroup->fds[i]);
    close_fd(&cgroup->dir_fd);
}

static ssize_t read_often(struct cgroup *cgroup, enum cgroup_file file, char *buffer, size_t size)
{
    int *kept = &cgroup->fds[file];
    *buffer = '\0';
    if (*kept == ABSENT)
        return -ENOENT;
    if (*kept >= 0) {
        ssize_t length = file_reread(*kept, buffer, size);
        if (length != -ENODEV)
            return length;
        /* The controller may only have been switched off and on again. */
        close_fd(kept);
    }

    AUTO_CLOSE int fd = file_open(cgroup->dir_fd, names_of(cgroup->mount)->often[file]);
    if (fd == -ENOENT && faccessat(cgroup->dir_fd, "cgroup.procs", F_OK, 0) < 0)
        return -ENODEV;
    /* A controller's files appear together, so with the first one open this one never will. */
    if (fd == -ENOENT && cgroup->fds[CGROUP_TOTAL] >= 0)
        *kept = ABSENT;
    if (fd < 0)
        return fd;
    ssize_t length = file_reread(fd, buffer, size);
    if (fd < cgroup->keep_below_fd)
        *kept = take_fd(&fd);
    return length;
}

static int read_number(struct cgroup *cgroup, enum cgroup_file file, int64_t *number)
{
    char text[32];
    const char *cursor = text;
    ssize_t length = read_often(cgroup, file, text, sizeof text);
    *number = text_take_number(&cursor);
    return length < 0 ? (int)length : known(*number) ? 0 : -EINVAL;
}

int cgroup_read_total(struct cgroup *cgroup, int64_t *bytes)
{
    return read_number(cgroup, CGROUP_TOTAL, bytes);
}

int64_t cgroup_read_peak(struct cgroup *cgroup)
{
    int64_t bytes;
    read_number(cgroup, CGROUP_PEAK, &bytes);
    return bytes;
}

int64_t cgroup_read_peak_with_swap(const struct cgroup *cgroup, int64_t peak_bytes)
{
    int64_t bytes = file_read_number(cgroup->dir_fd, names_of(cgroup->mount)->swap_peak);
    if (cgroup->mount->version == 1)
        return bytes;
    return known(bytes) && known(peak_bytes) ? bytes + peak_bytes : UNKNOWN;
}

int cgroup_read_parts(struct cgroup *cgroup, struct memory_parts *parts)
{
    char text[STAT_BYTES];
    ssize_t length = read_often(cgroup, CGROUP_STAT, text, sizeof text);
    if (length < 0)
        return (int)length;
    int64_t side_bytes = UNKNOWN;
    if (cgroup->mount->version == 1 || !cgroup->skip_swap || !cgroup->mount->live)
        read_number(cgroup, CGROUP_SIDE, &side_bytes);
    return cgroup_parse_stat(cgroup->mount->version, text, side_bytes, parts);
}

static int parse_oom(const char *text, ssize_t length, struct oom_counters *counters)
{
    static const struct file_key keys[] = {
        FILE_KEY("oom_kill", struct oom_counters, kills),
        FILE_KEY("oom_group_kill", struct oom_counters, group_kills),
        FILE_KEY("oom", struct oom_counters, limit_ooms),
        FILE_KEY("oom_kill_disable", struct oom_counters, killer_off),
        FILE_KEY("under_oom", struct oom_counters, under_oom),
    };
    file_parse_keys(text, keys, COUNT_OF(keys), counters);
    return length < 0 ? (int)length : known(counters->kills) ? 0 : -ENOTSUP;
}

int cgroup_read_oom(struct cgroup *cgroup, struct oom_counters *counters)
{
    char text[512];
    return parse_oom(text, read_often(cgroup, CGROUP_OOM, text, sizeof text), counters);
}

/* The kernel sends a file's events only while its inode is cached, as that of an open file is. */
bool cgroup_notifies_of_counters(const struct cgroup *cgroup)
{
    return cgroup->mount->version == 2 && cgroup->fds[CGROUP_OOM] >= 0;
}

int cgroup_read_local_oom(const struct cgroup *cgroup, const char *path,
                          struct oom_counters *counters)
{
    char file[PATH_MAX], text[512];
    snprintf(file, sizeof file, "%s/%s", path, names_of(cgroup->mount)->local_oom);
    return parse_oom(text, file_read(cgroup->dir_fd, file, text, sizeof text), counters);
}

/* The line is "full avg10=0.00 avg60=0.00 avg300=0.00 total=0". */
static int64_t parse_full_stall_us(const char *text)
{
    const char *line = strstr(text, "full "), *total = line ? strstr(line, "total=") : NULL;
    const char *digits = total ? total + strlen("total=") : "";
    return text_take_number(&digits);
}

void cgroup_read_strain(struct cgroup *cgroup, struct strain_counters *counters)
{
    static const struct file_key keys[] = {
        FILE_KEY("high", struct strain_counters, high_hits),
        FILE_KEY("max", struct strain_counters, limit_hits),
    };
    char text[512];
    read_often(cgroup, CGROUP_OOM, text, sizeof text);
    file_parse_keys(text, keys, COUNT_OF(keys), counters);
    file_read(cgroup->dir_fd, "memory.pressure", text, sizeof text);
    counters->stall_us = parse_full_stall_us(text);
}

int64_t cgroup_read_local_hits(const struct cgroup *cgroup, const char *path)
{
    /* Memory with swap is charged first, so where both limits are equal only that one is hit. */
    static const char *const names[] = {"memory.failcnt", "memory.memsw.failcnt"};
    int64_t hits = UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char file[PATH_MAX];
        snprintf(file, sizeof file, "%s/%s", path, names[i]);
        int64_t count = file_read_number(cgroup->dir_fd, file);
        if (known(count))
            hits = or_zero(hits) + count;
    }
    return hits;
}

void cgroup_read_limits(const struct cgroup *cgroup, struct memory_limits *limits)
{
    const struct file_names *names = names_of(cgroup->mount);
    limits->hard_bytes = file_read_number(cgroup->dir_fd, names->hard_limit);
    limits->soft_bytes = file_read_number(cgroup->dir_fd, names->soft_limit);
    /* v1 limits memory and swap together, which bounds swap alone too. */
    limits->swap_bytes = file_read_number(cgroup->dir_fd, names->swap_limit);
}

int64_t cgroup_read_limit(const struct cgroup_mount *mount, int dir_fd, const char *path)
{
    char file[PATH_MAX];
    snprintf(file, sizeof file, "%s/%s", *path ? path : ".", names_of(mount)->hard_limit);
    return file_read_number(dir_fd, file);
}

int64_t cgroup_read_effective_limit(const struct cgroup_mount *mount, const char *path)
{
    char ancestor[PATH_MAX];
    snprintf(ancestor, sizeof ancestor, "%s", path);
    int64_t bytes = cgroup_read_limit(mount, mount->fd, "");
    while (*ancestor) {
        bytes = min_known(bytes, cgroup_read_limit(mount, mount->fd, ancestor));
        char *slash = strrchr(ancestor, '/');
        *(slash ? slash : ancestor) = '\0';
    }
    return bytes;
}
