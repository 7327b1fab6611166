#include "daemon/node_log.h"

#include "lib/base/clock.h"

/* A change of less than half a percent of the node's memory takes no point. */
enum { DEADBAND_PARTS = 200, MAX_UNSAVED_POINTS = 1024 };

struct node_log {
    int proc_fd;
    struct node_view *view;
    struct node_point latest, kept;
    node_point_list unsaved;
};

struct node_log *node_log_new(int proc_fd, struct node_view *view)
{
    struct node_log *log = malloc(sizeof *log);
    if (log)
        *log = (struct node_log){.proc_fd = proc_fd, .view = view};
    return log;
}

void node_log_free(struct node_log *log)
{
    list_free(&log->unsaved);
    free(log);
}

static void keep(struct node_log *log, const struct node_point *point)
{
    struct node_point *added =
        log->unsaved.count < MAX_UNSAVED_POINTS ? LIST_ADD(&log->unsaved) : NULL;
    if (added)
        *added = log->kept = *point;
}

static bool is_worth_keeping(const struct node_point *point, const struct node_point *kept)
{
    int64_t deadband_bytes = point->total_bytes / DEADBAND_PARTS;
    return llabs(point->time_ms - kept->time_ms) >= NODE_POINT_LIFE_MS - MINUTE_MS ||
           point->time_ms < kept->time_ms - SECOND_MS || point->total_bytes != kept->total_bytes ||
           point->cap_bytes != kept->cap_bytes ||
           llabs(point->available_bytes - kept->available_bytes) > deadband_bytes ||
           llabs(point->swap_free_bytes - kept->swap_free_bytes) > deadband_bytes;
}

void node_log_sample(struct node_log *log, int64_t cap_bytes)
{
    const struct meminfo *memory = &log->view->memory;
    proc_read_meminfo(log->proc_fd, &log->view->memory);
    log->latest = (struct node_point){clock_wall_ms(),         memory->total_bytes,
                                      memory->available_bytes, memory->swap_total_bytes,
                                      memory->swap_free_bytes, cap_bytes};
    if (is_worth_keeping(&log->latest, &log->kept))
        keep(log, &log->latest);
}

const struct node_point *node_log_latest(const struct node_log *log)
{
    return &log->latest;
}

void node_log_mark_unobserved(struct node_log *log, int64_t time_ms)
{
    keep(log, &(struct node_point){time_ms + 1, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN});
}

const node_point_list *node_log_unsaved(const struct node_log *log)
{
    return &log->unsaved;
}

void node_log_release(struct node_log *log, size_t count)
{
    while (count-- && log->unsaved.count)
        LIST_REMOVE(&log->unsaved, 0);
}
