#include "daemon/inputs/exits.h"

#include <string.h>

#include "daemon/log.h"
#include "daemon/poll.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

enum {
    /* More than the queue holds, so that one read takes all that was waiting when it began. */
    RECORDS_PER_READ = 16384,
    /* Waking for each exit would cost more than reading it. The pause also bounds what a storm of
     * forks can cost: beyond a queue in each pause, the kernel drops the records. */
    PAUSE_MS = 200,
};

struct exits {
    uv_loop_t *loop;
    struct runs *runs;
    int fd;
    uv_poll_t *poll; /* NULL while there is no socket */
    uv_timer_t pause;
    struct taskstats_parser parser;
    int error_code;
    int64_t read_ms, record_count, overrun_count;
};

struct exits *exits_new(uv_loop_t *loop, struct runs *runs)
{
    struct exits *exits = malloc(sizeof *exits);
    if (!exits)
        return NULL;
    *exits = (struct exits){.loop = loop, .runs = runs};
    uv_timer_init(loop, &exits->pause);
    exits->pause.data = exits;
    return exits;
}

void exits_stop(struct exits *exits)
{
    uv_timer_stop(&exits->pause);
    poll_close(&exits->poll);
}

void exits_free(struct exits *exits)
{
    free(exits);
}

static void give_up(struct exits *exits, int code)
{
    if (!exits->error_code)
        log_print(LOG_INFO, "no exit records (%s): only a hook can tell how a job ended",
                  strerror(code));
    exits->error_code = code;
    exits_stop(exits);
}

static void take_exit(void *context, const struct process_exit *exit)
{
    struct exits *exits = context;
    exits->record_count++;
    lineage_take_exit(runs_lineage(exits->runs), exit, exits->read_ms);
}

static int read_records(struct exits *exits)
{
    int result = taskstats_read(&exits->parser, exits->fd, RECORDS_PER_READ, take_exit, exits);
    if (result < 0)
        lineage_lose(runs_lineage(exits->runs));
    return result;
}

void exits_read(struct exits *exits)
{
    struct lineage *lineage = runs_lineage(exits->runs);
    int64_t earlier_count = exits->record_count;
    exits->read_ms = clock_steady_ms();
    int result = exits->poll ? read_records(exits) : 0;
    /* What did fit in the queue can still show that a job failed. */
    if (result == -ENOBUFS) {
        exits->overrun_count++;
        result = read_records(exits);
    }
    if (result < 0 && result != -ENOBUFS)
        give_up(exits, -result);
    if (result == 0 && exits->poll)
        lineage_caught_up(lineage, exits->read_ms);
    if (result == 0)
        lineage_tidy(lineage, exits->read_ms);
    if (exits->record_count > earlier_count)
        runs_decide_outcomes(exits->runs);
}

static void on_readable(uv_poll_t *poll, int status, int events);

static void on_pause_over(uv_timer_t *timer)
{
    struct exits *exits = timer->data;
    uv_poll_start(exits->poll, UV_READABLE, on_readable);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct exits *exits = poll->data;
    uv_poll_stop(poll);
    uv_timer_start(&exits->pause, on_pause_over, PAUSE_MS, 0);
    exits_read(exits);
}

void exits_take(struct exits *exits, int fd_or_error)
{
    if (exits->poll) {
        close_fd(&fd_or_error);
        return;
    }
    exits->fd = fd_or_error;
    if (exits->fd < 0 || !(exits->poll = poll_open(exits->loop, exits->fd, on_readable, exits))) {
        give_up(exits, exits->fd < 0 ? -exits->fd : ENOMEM);
        return;
    }
    exits->error_code = 0;
    exits_read(exits);
}

void exits_report(const struct exits *exits, struct daemon_status *status)
{
    status->exit_records = exits->poll;
    TEXT_SET(status->exit_records_error, exits->error_code ? strerror(exits->error_code) : "");
    status->exit_record_count = exits->record_count;
    status->exit_overrun_count = exits->overrun_count;
}
