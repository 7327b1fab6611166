#include "daemon/node_log.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/base/clock.h"

/* A change of less than half a percent of the node's memory takes no point. When little is left,
 * an eighth of that is enough, down to a tenth of the usual. */
enum { DEADBAND_PARTS = 200, SHORT_PARTS = 8, FINEST_PARTS = 2000, MAX_UNSAVED_POINTS = 1024 };

struct node_log {
    int proc_fd;
    struct node_view *view;
    struct node_point latest, kept;
    struct node_point dip; /* the lowest sample since `kept`, if that is lower than it */
    bool has_dip;
    node_point_list unsaved;
};

struct node_log *node_log_new(int proc_fd, struct node_view *view)
{
    struct node_log *log = malloc(sizeof *log);
    if (log)
        *log = (struct node_log){.proc_fd = proc_fd, .view = view};
    proc_read_meminfo(proc_fd, &view->memory);
    return log;
}

void node_log_free(struct node_log *log)
{
    list_free(&log->unsaved);
    free(log);
}

static struct node_point unobserved_from(int64_t time_ms)
{
    return (struct node_point){time_ms, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
}

/* The last that there is room for is a gap, or the one before would seem to hold. */
static void add_point(struct node_log *log, const struct node_point *point)
{
    struct node_point *added =
        log->unsaved.count < MAX_UNSAVED_POINTS ? LIST_ADD(&log->unsaved) : NULL;
    if (added)
        *added = log->kept =
            log->unsaved.count < MAX_UNSAVED_POINTS ? *point : unobserved_from(point->time_ms);
}

void node_log_keep_dip(struct node_log *log)
{
    if (log->has_dip)
        add_point(log, &log->dip);
    log->has_dip = false;
}

static void keep(struct node_log *log, const struct node_point *point)
{
    node_log_keep_dip(log);
    add_point(log, point);
}

static bool is_worth_keeping(const struct node_point *point, const struct node_point *kept)
{
    int64_t deadband_bytes = point->total_bytes / DEADBAND_PARTS;
    int64_t available_deadband_bytes =
        min_of(deadband_bytes,
               max_of(kept->available_bytes / SHORT_PARTS, point->total_bytes / FINEST_PARTS));
    return llabs(point->time_ms - kept->time_ms) >= NODE_POINT_LIFE_MS - MINUTE_MS ||
           point->time_ms < kept->time_ms - SECOND_MS || point->total_bytes != kept->total_bytes ||
           point->cap_bytes != kept->cap_bytes ||
           llabs(point->available_bytes - kept->available_bytes) > available_deadband_bytes ||
           llabs(point->jobs_bytes - kept->jobs_bytes) > deadband_bytes ||
           llabs(point->swap_free_bytes - kept->swap_free_bytes) > deadband_bytes;
}

void node_log_sample(struct node_log *log, int64_t cap_bytes, int64_t jobs_bytes)
{
    const struct meminfo *memory = &log->view->memory;
    proc_read_meminfo(log->proc_fd, &log->view->memory);
    log->latest = (struct node_point){.time_ms = clock_wall_ms(),
                                      .total_bytes = memory->total_bytes,
                                      .available_bytes = memory->available_bytes,
                                      .swap_total_bytes = memory->swap_total_bytes,
                                      .swap_free_bytes = memory->swap_free_bytes,
                                      .cap_bytes = cap_bytes,
                                      .jobs_bytes = jobs_bytes};
    if (is_worth_keeping(&log->latest, &log->kept)) {
        keep(log, &log->latest);
    } else if (memory->available_bytes < (log->has_dip ? log->dip : log->kept).available_bytes) {
        log->dip = log->latest;
        log->has_dip = true;
    }
}

const struct node_point *node_log_latest(const struct node_log *log)
{
    return &log->latest;
}

void node_log_mark_unobserved(struct node_log *log, int64_t time_ms)
{
    struct node_point mark = unobserved_from(time_ms + 1);
    keep(log, &mark);
}

const node_point_list *node_log_unsaved(const struct node_log *log)
{
    return &log->unsaved;
}

int node_log_copy_unsaved(const struct node_log *log, node_point_list *points)
{
    for (size_t i = 0; i < log->unsaved.count + log->has_dip; i++) {
        struct node_point *copy = LIST_ADD(points);
        if (!copy)
            return -ENOMEM;
        *copy = i < log->unsaved.count ? log->unsaved.items[i] : log->dip;
    }
    return 0;
}

void node_log_release(struct node_log *log, size_t count)
{
    while (count-- && log->unsaved.count)
        LIST_REMOVE(&log->unsaved, 0);
}
