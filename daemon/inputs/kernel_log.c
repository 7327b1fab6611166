#include "daemon/inputs/kernel_log.h"

#include <string.h>
#include <sys/stat.h>

#include "daemon/log.h"
#include "daemon/poll.h"
#include "lib/base/cleanup.h"
#include "lib/kernel/file.h"

/* One wake reads all that a usual log can hold, so that what a stall left is read as a whole. */
enum { BUFFER_BYTES = 16384, READS_PER_WAKE = 16384 };

struct kernel_log {
    uv_loop_t *loop;
    const struct host *host;
    struct runs *runs;
    struct kill_router *router;

    int fd; /* -1 until it is open */
    uv_poll_t *poll;
    int error_code;
    bool follows_loss; /* the records before the next one are gone */
    struct kmsg_parser parser;
    char buffer[BUFFER_BYTES];
    size_t used;
};

struct kernel_log *kernel_log_new(uv_loop_t *loop, const struct host *host, struct runs *runs,
                                  struct kill_router *router)
{
    struct kernel_log *log = malloc(sizeof *log);
    if (log)
        *log = (struct kernel_log){
            .loop = loop, .host = host, .runs = runs, .router = router, .fd = -1};
    return log;
}

void kernel_log_free(struct kernel_log *log)
{
    if (log->poll)
        poll_close(&log->poll);
    else
        close_fd(&log->fd);
    free(log);
}

static void take_line(struct kernel_log *log, const char *line)
{
    if (log->follows_loss && known(kmsg_stamp_ms(line))) {
        log->follows_loss = false;
        kill_router_lost(log->router, kmsg_stamp_ms(line));
    }
    struct logged_kill kill;
    if (kmsg_parse(&log->parser, line, &kill))
        kill_router_take(log->router, &kill);
}

static void take_lines(struct kernel_log *log)
{
    char *line = log->buffer, *end;
    while ((end = memchr(line, '\n', log->used - (size_t)(line - log->buffer)))) {
        *end = '\0';
        take_line(log, line);
        line = end + 1;
    }
    log->used -= (size_t)(line - log->buffer);
    memmove(log->buffer, line, log->used);
    if (log->used > BUFFER_BYTES / 2)
        log->used = 0;
}

void kernel_log_read(struct kernel_log *log)
{
    for (int i = 0; log->fd >= 0 && i < READS_PER_WAKE; i++) {
        ssize_t length = read(log->fd, log->buffer + log->used, BUFFER_BYTES - log->used);
        /* Records were overwritten before we read them, and the next read goes on. */
        if (length < 0 && errno == EPIPE) {
            log->follows_loss = true;
        } else if (length <= 0) {
            log->follows_loss = false;
            kill_router_drained(log->router);
            return;
        } else {
            log->used += (size_t)length;
            take_lines(log);
        }
    }
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    /* The log polls as an error after an overrun, and libuv then stops watching. */
    if (status < 0)
        uv_poll_start(poll, UV_READABLE, on_readable);
    kernel_log_read(poll->data);
}

static int64_t read_uptime_ms(const struct host *host)
{
    char text[64];
    double uptime_ms =
        file_read(host->proc_fd, "uptime", text, sizeof text) > 0 ? strtod(text, NULL) * 1000 : -1;
    return uptime_ms >= 0 && uptime_ms < (double)NUMBER_MAX ? (int64_t)uptime_ms : UNKNOWN;
}

static int watch(struct kernel_log *log, int fd_or_error)
{
    AUTO_CLOSE int fd = fd_or_error;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return fd < 0 ? fd : -errno;
    take_fd(&fd);
    if (!S_ISREG(status.st_mode) &&
        !(log->poll = poll_open(log->loop, fd_or_error, on_readable, log)))
        return -ENOMEM;
    log->fd = fd_or_error;
    return 0;
}

void kernel_log_take(struct kernel_log *log, int fd_or_error)
{
    if (log->fd >= 0) {
        close_fd(&fd_or_error);
        return;
    }
    int result = watch(log, fd_or_error);
    if (result < 0 && !log->error_code)
        log_print(LOG_INFO,
                  "no kernel log (%s): OOM kills are counted, but their victims are not named",
                  strerror(-result));
    log->error_code = -result;
    if (result < 0) {
        runs_set_log(log->runs, LOG_ABSENT);
        return;
    }
    log->follows_loss = true;
    kill_router_open(log->router, read_uptime_ms(log->host));
    kernel_log_read(log);
}

const char *kernel_log_error(const struct kernel_log *log)
{
    return log->error_code ? strerror(log->error_code) : "";
}
