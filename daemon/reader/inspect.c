#include "daemon/reader/inspect.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"
#include "lib/kernel/proc.h"
#include "lib/outcome/probe.h"
#include "lib/programs/label.h"
#include "lib/sched/scheduler.h"
#include "lib/sched/variables.h"

enum { MAX_ENVIRON_BYTES = 8 << 20, MAX_AD_BYTES = 1 << 20, START_TIME_FIELD = 22 };

struct target {
    const char *sysroot; /* NULL on a live system */
    int dir_fd;          /* /proc/PID, which stays this process's even if the pid is reused */
    int64_t uid;
};

/* The process chose the path and we can read anything, so the file must be a regular one that the
 * process's user owns, or a public one in that user's directory: HTCondor's own account writes the
 * ad of a job that transfers no files. It is examined before it is opened, since opening a device
 * has effects. */
static ssize_t read_own_file(const struct target *target, const char *path, char **text)
{
    char full[PATH_MAX];
    if (*path != '/' ||
        (size_t)snprintf(full, sizeof full, "%s%s", target->sysroot ? target->sysroot : "root",
                         path) >= sizeof full)
        return -EINVAL;
    char *name = strrchr(full, '/');
    *name++ = '\0';
    AUTO_CLOSE int dir_fd =
        openat(target->sysroot ? AT_FDCWD : target->dir_fd, full, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int handle = dir_fd < 0 ? -1 : openat(dir_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status, dir_status;
    if (handle < 0 || fstat(handle, &status) < 0 || fstat(dir_fd, &dir_status) < 0)
        return -errno;
    bool own = status.st_uid == target->uid ||
               (dir_status.st_uid == target->uid && (status.st_mode & S_IROTH));
    /* A copied tree has lost its owners. */
    if (!S_ISREG(status.st_mode) || (!target->sysroot && !own))
        return -EPERM;
    snprintf(full, sizeof full, "/proc/self/fd/%d", handle);
    return file_read_all(AT_FDCWD, full, MAX_AD_BYTES, text);
}

/* Waits on a FIFO as it would on a process that is stuck, until the reader gives up on us. */
static ssize_t read_proc_file(const struct target *target, const char *name, size_t most_bytes,
                              char **text)
{
    AUTO_CLOSE int fd = openat(target->dir_fd, name, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -errno : file_read_fd(fd, most_bytes, text);
}

static int add_fields(const struct target *target, const struct scheduler *scheduler, json_t *reply)
{
    AUTO_FREE char *block = NULL, *ad = NULL;
    ssize_t length = read_proc_file(target, "environ", MAX_ENVIRON_BYTES, &block);
    if (length <= 0)
        return length ? (int)length : -ENODATA;
    json_t *fields = json_object();
    variables_from_environ(block, (size_t)length, scheduler->environment_keys, fields);
    const char *ad_path = scheduler->ad_variable
                              ? variables_find(block, (size_t)length, scheduler->ad_variable)
                              : NULL;
    if (ad_path && read_own_file(target, ad_path, &ad) >= 0)
        variables_from_ad(ad, scheduler->ad_keys, fields);
    json_object_set_new(reply, "fields", fields);
    return 0;
}

static int read_command_line(const struct target *target, char line[NAME_SIZE])
{
    AUTO_FREE char *words = NULL;
    ssize_t length = read_proc_file(target, "cmdline", MAX_ENVIRON_BYTES, &words);
    if (!words)
        return length < 0 ? (int)length : -EIO;
    for (ssize_t i = 0; i + 1 < length; i++)
        if (!words[i])
            words[i] = ' ';
    text_clean(line, NAME_SIZE, words, (size_t)length);
    return 0;
}

static void add_age(const struct target *target, json_t *reply)
{
    char stat[1024], uptime[64];
    file_read(target->dir_fd, "stat", stat, sizeof stat);
    file_read(target->dir_fd, "../uptime", uptime, sizeof uptime);
    double start_seconds =
        (double)proc_stat_field(stat, START_TIME_FIELD) / (double)sysconf(_SC_CLK_TCK);
    double age_ms = (strtod(uptime, NULL) - start_seconds) * 1000;
    if (start_seconds >= 0 && age_ms >= 0 && age_ms < (double)NUMBER_MAX)
        json_object_set_new(reply, "age_ms", json_integer((json_int_t)age_ms));
}

/* The pid may have gone to another process, which must not be read if it is another user's. */
static int open_process(const char *sysroot, int64_t pid, int64_t uid,
                        struct process_status *status)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/%lld", sysroot ? sysroot : "", (long long)pid);
    AUTO_CLOSE int dir_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE char *status_text = NULL;
    if (dir_fd < 0 || file_read_all(dir_fd, "status", MAX_AD_BYTES, &status_text) < 0 ||
        proc_parse_status(status_text, status) < 0 || status->uid != uid)
        return -ESRCH;
    return take_fd(&dir_fd);
}

/* A short job can exit before a second question reaches us. So a process that is about to exec it
 * is watched until it has, and its environment is in place. */
static void await_exec(const struct target *target, const char *launcher)
{
    /* The pause grows by a 200th of the wait, so that a long prolog costs little. */
    enum { FIRST_PAUSE_USEC = 500, PAUSE_USEC_PER_MS = 5 };
    AUTO_CLOSE int name_fd = file_open(target->dir_fd, "comm");
    char name[WORD_SIZE], first[2];
    int64_t start_ms = clock_steady_ms(), waited_ms;
    while ((waited_ms = clock_steady_ms() - start_ms) < EXEC_PATIENCE_MS &&
           file_reread(name_fd, name, sizeof name) > 0 &&
           (text_after(name, launcher) ||
            file_read(target->dir_fd, "environ", first, sizeof first) == 0))
        usleep((useconds_t)(FIRST_PAUSE_USEC + waited_ms * PAUSE_USEC_PER_MS));
}

int inspect_process(const char *sysroot, const json_t *request, json_t *reply)
{
    json_int_t pid, uid;
    const char *scheduler_name;
    int title, command_line;
    if (json_unpack((json_t *)request, "{sI sI ss sb sb}", "pid", &pid, "uid", &uid, "scheduler",
                    &scheduler_name, "title", &title, "command_line", &command_line) < 0)
        return -EINVAL;
    struct process_status status;
    AUTO_CLOSE int dir_fd = open_process(sysroot, pid, uid, &status);
    if (dir_fd < 0)
        return dir_fd;

    char line[NAME_SIZE], job_id[ID_SIZE];
    struct target target = {sysroot, dir_fd, uid};
    const struct scheduler *scheduler = scheduler_find(scheduler_name);
    if (title) {
        int result = uid == 0 && scheduler && scheduler->read_title
                         ? read_command_line(&target, line)
                         : -EINVAL;
        if (result == 0 && scheduler->read_title(line, job_id))
            json_object_set_new(reply, "job_id", json_string(job_id));
        return result;
    }
    add_age(&target, reply);
    if (scheduler && scheduler->launcher && json_is_true(json_object_get(request, "before_exec")))
        await_exec(&target, scheduler->launcher);
    if (command_line && read_command_line(&target, line) == 0)
        json_object_set_new(reply, "command_line", json_string(line));
    return scheduler && scheduler->describe ? add_fields(&target, scheduler, reply) : 0;
}

int inspect_program(const char *sysroot, const json_t *request, json_t *reply)
{
    json_int_t pid, uid;
    if (json_unpack((json_t *)request, "{sI sI}", "pid", &pid, "uid", &uid) < 0)
        return -EINVAL;
    struct process_status status;
    AUTO_CLOSE int dir_fd = open_process(sysroot, pid, uid, &status);
    if (dir_fd < 0)
        return dir_fd;
    struct probe probe = probe_process(dir_fd, status.command);
    if (probe.runtime)
        json_object_set_new(reply, "runtime", json_string(probe.runtime));
    if (known(probe.heap_bytes))
        json_object_set_new(reply, "heap_bytes", json_integer(probe.heap_bytes));
    if (known(probe.address_limit_bytes))
        json_object_set_new(reply, "address_limit_bytes", json_integer(probe.address_limit_bytes));
    return 0;
}

int inspect_labels(const char *sysroot, const json_t *request, json_t *reply)
{
    json_int_t uid;
    json_t *pids, *labels = json_array();
    json_object_set_new(reply, "labels", labels);
    if (json_unpack((json_t *)request, "{so sI}", "pids", &pids, "uid", &uid) < 0)
        return -EINVAL;
    for (size_t i = 0; i < json_array_size(pids); i++) {
        json_int_t pid = json_integer_value(json_array_get(pids, i));
        struct process_status status;
        char label[LABEL_SIZE];
        AUTO_CLOSE int dir_fd = open_process(sysroot, pid, uid, &status);
        if (dir_fd >= 0 && label_read(label, dir_fd, status.command) == 0)
            json_array_append_new(labels, json_pack("{sI ss ss}", "pid", pid, "command",
                                                    status.command, "label", label));
    }
    return 0;
}
