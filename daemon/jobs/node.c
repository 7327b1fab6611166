#include "daemon/jobs/node.h"

#include <utlist.h>

#include "daemon/jobs/job.h"
#include "lib/base/clock.h"

enum { DEADBAND_PARTS = 200, MAX_QUEUED_POINTS = 1024 };

static void queue_point(struct daemon *daemon, const struct node_point *point)
{
    struct node_point *queued =
        daemon->node_points.count < MAX_QUEUED_POINTS ? LIST_ADD(&daemon->node_points) : NULL;
    if (queued)
        *queued = daemon->kept_node_point = *point;
}

static bool is_worth_keeping(const struct node_point *point, const struct node_point *kept)
{
    int64_t deadband_bytes = point->total_bytes / DEADBAND_PARTS;
    return llabs(point->time_ms - kept->time_ms) >= NODE_POINT_LIFE_MS - MINUTE_MS ||
           point->total_bytes != kept->total_bytes || point->cap_bytes != kept->cap_bytes ||
           llabs(point->available_bytes - kept->available_bytes) > deadband_bytes ||
           llabs(point->swap_free_bytes - kept->swap_free_bytes) > deadband_bytes;
}

void node_sample(struct daemon *daemon)
{
    struct node_view *node = &daemon->node;
    proc_read_meminfo(daemon->proc_fd, &node->memory);
    node->job_count = node->needed_bytes = 0;

    /* A cap is the node's if it holds every job. */
    int64_t cap_bytes = UNKNOWN;
    bool all_capped = true;
    struct job *job;
    DL_FOREACH (daemon->jobs, job) {
        struct sampler *sampler = &job->sampler;
        sampler->in_node_view = job->dir;
        sampler->node_share_bytes = job->dir ? or_zero(sampler->record.needed_bytes) : 0;
        if (!job->dir)
            continue;
        node->job_count++;
        node->needed_bytes += sampler->node_share_bytes;
        cap_bytes = max_of(cap_bytes, job->dir->source->cap_bytes);
        all_capped &= known(job->dir->source->cap_bytes);
    }

    const struct meminfo *memory = &node->memory;
    daemon->node_point = (struct node_point){
        clock_wall_ms(),          memory->total_bytes,     memory->available_bytes,
        memory->swap_total_bytes, memory->swap_free_bytes, all_capped ? cap_bytes : UNKNOWN};
    if (is_worth_keeping(&daemon->node_point, &daemon->kept_node_point))
        queue_point(daemon, &daemon->node_point);
}

void node_mark_unobserved(struct daemon *daemon)
{
    int64_t time_ms = max_of(clock_wall_ms(), daemon->kept_node_point.time_ms + 1);
    queue_point(daemon, &(struct node_point){time_ms, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN});
}
