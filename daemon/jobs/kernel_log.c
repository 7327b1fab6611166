#include "daemon/jobs/kernel_log.h"

#include <sys/stat.h>
#include <utlist.h>

#include "daemon/jobs/discovery.h"
#include "daemon/jobs/flush.h"
#include "daemon/jobs/job.h"
#include "daemon/jobs/ticker.h"
#include "daemon/log.h"
#include "daemon/poll.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"

enum { BUFFER_BYTES = 16384, READS_PER_WAKE = 256, CLOCK_SLACK_MS = 2000 };

struct kernel_log {
    int fd;
    uv_poll_t *poll;
    bool caught_up; /* the records from before we opened it have been read */
    struct kmsg_parser parser;
    char buffer[BUFFER_BYTES];
    size_t used;
};

bool kernel_log_is_watched(const struct daemon *daemon)
{
    return daemon->kernel_log;
}

static bool has_process(const struct job *job, int64_t pid)
{
    LIST_EACH (process, &job->sampler.recent_processes)
        if (process->pid == pid)
            return true;
    return members_find(&job->sampler.members, pid);
}

/* The latest run that holds the victim's cgroup or, if the log does not give that, its pid. */
static struct job *find_job(struct daemon *daemon, const struct logged_kill *kill)
{
    struct job *job, *found = NULL;
    DL_FOREACH (daemon->jobs, job)
        if (*kill->victim_path ? job_path_below(job, kill->victim_path) != NULL
                               : daemon->kernel_log->caught_up && has_process(job, kill->pid))
            found = job;
    return found;
}

static enum kill_scope scope_of(const struct job *job, const struct logged_kill *kill)
{
    if (!kill->at_limit)
        return SCOPE_NODE;
    if (!*kill->victim_path)
        return SCOPE_UNKNOWN;
    const char *below = job_path_below(job, kill->limit_path);
    return !below ? SCOPE_NODE : *below ? SCOPE_STEP : SCOPE_JOB;
}

/* The log's clock drifts from ours, so it dates only the records that were there before us. */
static int64_t age_ms(const struct daemon *daemon, const struct logged_kill *kill)
{
    char uptime[64];
    if (daemon->kernel_log->caught_up ||
        file_read(daemon->proc_fd, "uptime", uptime, sizeof uptime) <= 0)
        return 0;
    return max_of((int64_t)(strtod(uptime, NULL) * 1000) - kill->uptime_ms, 0);
}

static void take_kill(struct daemon *daemon, const struct logged_kill *kill)
{
    if (kill->sequence <= daemon->meta.log_sequence)
        return;
    daemon->meta.log_sequence = kill->sequence;
    discovery_handle_events(daemon, false);
    struct job *job = find_job(daemon, kill);
    if (!job)
        return;
    const struct record *record = job_record(job);
    struct kill_place place = {.scope = scope_of(job, kill),
                               .time_ms = max_of(job_now_ms(job) - age_ms(daemon, kill), 0)};
    if (record->seen_from_start && place.time_ms < record->start_ms - CLOCK_SLACK_MS)
        return;
    place.only_if_counted = !daemon->kernel_log->caught_up && job->scheduler &&
                            job->scheduler->reuses_cgroup && place.time_ms < record->start_ms;
    const char *below = *kill->victim_path ? job_path_below(job, kill->victim_path) : "";
    scheduler_classify(job->scheduler, below, &place.part);

    /* The counters rise before the log is written, so this look has them up to date. */
    if (job->dir)
        job_look(job->dir->job, LOOK_PROCESSES);
    sampler_log_kill(&job->sampler, kill, &place, job_now_ms(job));
    job_announce_kills(job);
    flush_soon(daemon);
}

static void take_lines(struct daemon *daemon)
{
    struct kernel_log *log = daemon->kernel_log;
    char *line = log->buffer, *end;
    while ((end = memchr(line, '\n', log->used - (size_t)(line - log->buffer)))) {
        *end = '\0';
        struct logged_kill kill;
        if (kmsg_parse(&log->parser, line, &kill))
            take_kill(daemon, &kill);
        line = end + 1;
    }
    log->used -= (size_t)(line - log->buffer);
    memmove(log->buffer, line, log->used);
    if (log->used > BUFFER_BYTES / 2)
        log->used = 0;
}

void kernel_log_read(struct daemon *daemon)
{
    struct kernel_log *log = daemon->kernel_log;
    for (int i = 0; log && i < READS_PER_WAKE; i++) {
        ssize_t length = read(log->fd, log->buffer + log->used, BUFFER_BYTES - log->used);
        /* EPIPE: records were overwritten before we read them, and the next read goes on. */
        if (length < 0 && errno == EPIPE)
            continue;
        if (length <= 0) {
            log->caught_up = true;
            return;
        }
        log->used += (size_t)length;
        take_lines(daemon);
    }
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    /* The log polls as an error after an overrun, and libuv then stops watching. */
    if (status < 0)
        uv_poll_start(poll, UV_READABLE, on_readable);
    kernel_log_read(poll->data);
    ticker_schedule(poll->data);
}

void kernel_log_take(void *context, int fd_or_error)
{
    struct daemon *daemon = context;
    AUTO_CLOSE int fd = fd_or_error;
    struct stat status;
    if (daemon->kernel_log)
        return;
    struct kernel_log *log = fd >= 0 && fstat(fd, &status) == 0 ? calloc(1, sizeof *log) : NULL;
    if (!log) {
        if (!*daemon->status.kernel_log_error)
            log_print(LOG_INFO,
                      "no kernel log (%s): OOM kills are counted, but their victims are not named",
                      strerror(fd < 0 ? -fd : errno));
        TEXT_SET(daemon->status.kernel_log_error, strerror(fd < 0 ? -fd : errno));
        return;
    }
    *daemon->status.kernel_log_error = '\0';
    log->fd = take_fd(&fd);
    if (!S_ISREG(status.st_mode) &&
        !(log->poll = poll_open(&daemon->loop, log->fd, on_readable, daemon))) {
        free(log);
        return;
    }
    daemon->kernel_log = log;
    kernel_log_read(daemon);
    ticker_schedule(daemon);
}

void kernel_log_close(struct daemon *daemon)
{
    struct kernel_log *log = daemon->kernel_log;
    if (log && log->poll)
        poll_close(&log->poll);
    else if (log)
        close(log->fd);
    free(log);
    daemon->kernel_log = NULL;
}
