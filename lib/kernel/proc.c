#include "lib/kernel/proc.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"

/* The Groups line comes before the sizes, and holds up to 65,536 numbers. */
enum { USUAL_STATUS_BYTES = 4096, MAX_STATUS_BYTES = 1 << 20 };

int proc_parse_status(const char *text, struct process_status *status)
{
    static const struct file_key keys[] = {
        FILE_KEY("PPid", struct process_status, parent_pid),
        FILE_KEY("Uid", struct process_status, uid),
        FILE_KEY("VmHWM", struct process_status, peak_rss_bytes),
        FILE_KEY("VmRSS", struct process_status, rss_bytes),
        FILE_KEY("RssAnon", struct process_status, anon_bytes),
        FILE_KEY("RssFile", struct process_status, file_bytes),
        FILE_KEY("RssShmem", struct process_status, shmem_bytes),
        FILE_KEY("VmSwap", struct process_status, swap_bytes),
    };
    /* The kernel escapes a newline in the name, so a name cannot forge a line. */
    const char *name = text_after(text, "Name:\t");
    if (!name)
        return -EINVAL;
    text_clean(status->command, sizeof status->command, name, strcspn(name, "\n"));
    file_parse_keys(text, keys, COUNT_OF(keys), status);
    /* A leader is a zombie as soon as its own thread is done, though the others are not. */
    status->exiting = !known(status->rss_bytes) &&
                      !(strstr(text, "\nState:\tZ") && strstr(text, "\nThreads:\t1\n"));
    return known(status->uid) ? 0 : -EINVAL;
}

int proc_open_status(int proc_fd, int64_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "%" PRId64 "/status", pid);
    return file_open(proc_fd, path);
}

int proc_reread_status(int fd, int64_t pid, struct process_status *status)
{
    char text[USUAL_STATUS_BYTES];
    AUTO_FREE char *long_text = NULL;
    ssize_t length = file_reread(fd, text, sizeof text);
    if (length == (ssize_t)sizeof text - 1 && lseek(fd, 0, SEEK_SET) == 0)
        length = file_read_fd(fd, MAX_STATUS_BYTES, &long_text);
    if (length < 0)
        return (int)length;
    status->pid = pid;
    return proc_parse_status(long_text ? long_text : text, status);
}

int proc_read_status(int proc_fd, int64_t pid, struct process_status *status)
{
    AUTO_CLOSE int fd = proc_open_status(proc_fd, pid);
    return fd < 0 ? fd : proc_reread_status(fd, pid, status);
}

int64_t proc_stat_field(const char *text, int field)
{
    /* The name can hold anything, so fields are counted from its closing bracket. */
    const char *cursor = strrchr(text, ')');
    for (int at = 2; cursor && at < field; at++)
        cursor = strchr(cursor + 1, ' ');
    if (!cursor)
        return UNKNOWN;
    cursor++;
    return text_take_number(&cursor);
}

struct process_faults proc_read_faults(int proc_fd, int64_t pid)
{
    enum { MINOR = 10, CHILD_MINOR, MAJOR, CHILD_MAJOR };
    char path[32], text[1024];
    snprintf(path, sizeof path, "%" PRId64 "/stat", pid);
    file_read(proc_fd, path, text, sizeof text);
    return (struct process_faults){
        or_zero(proc_stat_field(text, MINOR)) + or_zero(proc_stat_field(text, MAJOR)),
        or_zero(proc_stat_field(text, CHILD_MINOR)) + or_zero(proc_stat_field(text, CHILD_MAJOR))};
}

void proc_read_meminfo(int proc_fd, struct meminfo *meminfo)
{
    static const struct file_key keys[] = {
        FILE_KEY("MemTotal", struct meminfo, total_bytes),
        FILE_KEY("MemAvailable", struct meminfo, available_bytes),
        FILE_KEY("SwapTotal", struct meminfo, swap_total_bytes),
        FILE_KEY("SwapFree", struct meminfo, swap_free_bytes),
    };
    char text[4096];
    file_read(proc_fd, "meminfo", text, sizeof text);
    file_parse_keys(text, keys, COUNT_OF(keys), meminfo);
}

int64_t proc_read_shmem_bytes(int proc_fd)
{
    struct shmem {
        int64_t bytes;
    } shmem;
    static const struct file_key keys[] = {FILE_KEY("Shmem", struct shmem, bytes)};
    char text[4096];
    file_read(proc_fd, "meminfo", text, sizeof text);
    file_parse_keys(text, keys, COUNT_OF(keys), &shmem);
    return shmem.bytes;
}

void proc_read_line(int proc_fd, const char *path, char *out, size_t out_size)
{
    char text[256];
    file_read(proc_fd, path, text, sizeof text);
    text_clean(out, out_size, text, strcspn(text, "\n"));
}

static bool lists_memory(const char *controllers, const char *end)
{
    for (const char *at = controllers; at < end; at += strcspn(at, ",:") + 1)
        if (text_after(at, "memory,") || text_after(at, "memory:"))
            return true;
    return false;
}

int proc_parse_cgroup(const char *text, char *path, size_t path_size)
{
    int version = -ENOENT;
    for (const char *line = text, *end = NULL; *line && version != 1; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        const char *first = memchr(line, ':', (size_t)(end - line));
        const char *second = first ? memchr(first + 1, ':', (size_t)(end - first - 1)) : NULL;
        if (!second || second[1] != '/')
            continue;
        bool v1 = lists_memory(first + 1, second);
        if (v1 || text_after(line, "0::")) {
            version = v1 ? 1 : 2;
            snprintf(path, path_size, "%.*s", (int)(end - second - 2), second + 2);
        }
    }
    return version;
}

int proc_read_own_cgroup(int proc_fd, char *path, size_t path_size)
{
    char text[16384];
    ssize_t length = file_read(proc_fd, "self/cgroup", text, sizeof text);
    return length < 0 ? (int)length : proc_parse_cgroup(text, path, path_size);
}
