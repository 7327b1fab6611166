/* Makes a sampler, and hands out what it holds. */
#include "lib/model/sampler.h"

#include <stdlib.h>

#include "lib/model/sampler_state.h"

struct sampler *sampler_new(const struct sampler_setup *setup, int64_t now_ms)
{
    struct sampler *sampler = malloc(sizeof *sampler);
    if (!sampler)
        return NULL;
    *sampler = (struct sampler){
        .source = setup->source,
        .node = setup->node,
        .node_share_bytes = UNKNOWN,
        .members.scheduler_uid = setup->scheduler_uid,
        .changed = true,
        .now = {.total_bytes = UNKNOWN, .kernel_peak_bytes = UNKNOWN},
        .parts_total_bytes = UNKNOWN,
        .own_limit_bytes = UNKNOWN,
        .left_ms = UNKNOWN,
        .peak_with_swap_bytes = UNKNOWN,
        /* The address stands in for a random number, to spread the full reads of many jobs. */
        .ticks = (int64_t)((uintptr_t)sampler / 16 % 1021),
        .began_ms = now_ms,
        .next_window.blind = !setup->from_start,
        .marks.highest_limit_bytes = UNKNOWN,
        .counters_read_ms = UNKNOWN,
        .counters_hole = {UNKNOWN, UNKNOWN},
        .log_hole = {UNKNOWN, UNKNOWN},
        .growth_at_kill_bytes_per_min = UNKNOWN,
    };
    peak_init(&sampler->peak);
    sampler->peak.blind = !setup->from_start;
    struct record *record = &sampler->record;
    record_init(record);
    record->state = STATE_RUNNING;
    record->start_ms = now_ms;
    record->interval_ms = setup->interval_ms;
    record->sample_count = record->oom_kill_count = 0;
    record->seen_from_start = setup->from_start;
    record->cgroup_version = setup->source ? setup->source->cgroup_version : UNKNOWN;
    record->node_total_bytes = setup->node->memory.total_bytes;
    if (trace_init(&sampler->trace, setup->ring_points) == 0 && (sampler->tally = tally_new()) &&
        (sampler->programs = programs_new(sampler->tally)))
        return sampler;
    sampler_free(sampler);
    return NULL;
}

void sampler_free(struct sampler *sampler)
{
    if (!sampler)
        return;
    record_free(&sampler->record);
    trace_free(&sampler->trace);
    programs_free(sampler->programs);
    tally_free(sampler->tally);
    gpu_account_free(&sampler->gpus);
    members_free(&sampler->members);
    steps_free(&sampler->steps);
    overlap_free(&sampler->overlap);
    kills_free(&sampler->kills);
    list_free(&sampler->recent_processes);
    list_free(&sampler->recent_steps);
    free(sampler);
}

struct record *sampler_record(struct sampler *sampler)
{
    return &sampler->record;
}

struct ring *sampler_ring(struct sampler *sampler)
{
    return &sampler->trace.ring;
}

bool sampler_take_news(struct sampler *sampler)
{
    bool changed = sampler->changed;
    sampler->changed = false;
    return changed;
}

bool sampler_has_kernel_peak(const struct sampler *sampler)
{
    return known(sampler->now.kernel_peak_bytes);
}

int64_t sampler_take_node_share(struct sampler *sampler)
{
    return sampler->node_share_bytes =
               sampler->source ? or_zero(sampler->record.needed_bytes) : UNKNOWN;
}

struct point sampler_point(const struct sampler *sampler, int64_t time_ms)
{
    const struct record *record = &sampler->record;
    return (struct point){
        .time_ms = time_ms,
        .needed_bytes = record->needed_bytes,
        .total_bytes = record->total_bytes,
        .peak_total_bytes = record->peak_total_bytes,
        .cache_bytes = record->cache_bytes,
        .shmem_bytes = record->shmem_bytes,
        .swap_bytes = record->swap_bytes,
        .rss_bytes = record->rss_bytes,
        .limit_bytes = record->limit_bytes,
    };
}

int sampler_copy_curve(const struct sampler *sampler, int64_t after_ms, point_list *curve)
{
    int result = ring_copy(&sampler->trace.ring, after_ms, curve);
    struct point pending[] = {sampler->trace.crest,
                              sampler_point(sampler, sampler->record.last_sample_ms)};
    struct ring tail = {
        .points = pending, .capacity = COUNT_OF(pending), .count = COUNT_OF(pending)};
    if (pending[0].time_ms >= pending[1].time_ms)
        pending[0].time_ms = UNKNOWN;
    bool sampled = sampler->source && known(sampler->now.total_bytes);
    return result == 0 && sampled ? ring_copy(&tail, after_ms, curve) : result;
}
