/* The sampler's record: deriving it, and closing it. */
#include "lib/kernel/page.h"
#include "lib/model/sampler.h"
#include "lib/model/sampler_state.h"
#include "lib/sched/scheduler.h"

/* The most that can have been in swap. */
static int64_t swap_bound_bytes(const struct sampler *sampler, bool so_far)
{
    const struct record *record = &sampler->record;
    bool never_reclaimed = sampler->now.parts.reclaimed_pages == 0 && record->swap_bytes == 0 &&
                           sampler->peak.estimate.swap_bytes == 0;
    if (so_far && never_reclaimed)
        return 0;
    return min_known(sampler->node->memory.swap_total_bytes,
                     sampler->source ? sampler->source->limits.swap_bytes : UNKNOWN);
}

/* `complete` says that nothing can have happened since the last look. */
static int64_t ceiling_bytes(const struct sampler *sampler, bool complete)
{
    int64_t resident_bytes = complete ? sampler->now.kernel_peak_bytes : UNKNOWN;
    bool from_peak = known(resident_bytes);
    if (!from_peak && known(sampler->record.limit_bytes))
        resident_bytes = sampler->marks.highest_limit_bytes;
    int64_t swap_bytes = swap_bound_bytes(sampler, from_peak);
    int64_t bytes =
        known(resident_bytes) && known(swap_bytes) ? resident_bytes + swap_bytes : UNKNOWN;
    if (from_peak && known(sampler->peak_with_swap_bytes))
        bytes = max_of(resident_bytes, sampler->peak_with_swap_bytes);
    if (!known(bytes) || !known(sampler->marks.earlier_ceiling_bytes))
        return UNKNOWN;
    return min_of(max_of(bytes, sampler->marks.earlier_ceiling_bytes), NUMBER_MAX);
}

static void summarize_peak(struct sampler *sampler)
{
    struct record *record = &sampler->record;
    const struct peak *peak = &sampler->peak;
    record->peak_needed_bytes = peak->estimate.bytes;
    record->peak_needed_min_bytes = peak->floor_bytes;
    record->peak_time_ms = peak->estimate.time_ms;
    record->peak_needed_source = peak->estimate.source;
    record->peak_shmem_bytes = peak->estimate.shmem_bytes;
    record->peak_swap_bytes = peak->estimate.swap_bytes;
    if (known(record->peak_needed_max_bytes))
        record->peak_needed_max_bytes = max_of(record->peak_needed_max_bytes, peak->estimate.bytes);

    int64_t doubt_bytes = known(peak->doubt_bytes)
                              ? min_known(peak->doubt_bytes, record->peak_needed_max_bytes)
                              : UNKNOWN;
    int64_t estimate_bytes = or_zero(peak->estimate.bytes);
    /* A doubt that the usual margin covers would change nothing that the user does. */
    enum { DOUBT_PERCENT = 10 };
    bool doubtful = doubt_bytes > estimate_bytes + max_of(percent_of(estimate_bytes, DOUBT_PERCENT),
                                                          peak_slack_bytes(0));
    record->peak_doubt = doubtful ? peak->doubt : DOUBT_NONE;
    record->peak_doubt_bytes = doubtful ? doubt_bytes : UNKNOWN;
}

static void summarize_growth(struct sampler *sampler)
{
    struct record *record = &sampler->record;
    record->growth_bytes_per_min = growth_trend(&sampler->growth).bytes_per_min;
    record->time_to_limit_ms = forecast_left_ms(&sampler->forecast, record->limit_bytes);
    record->recent_needed_bytes.count = 0;
    for (size_t i = 0; i < sampler->growth.count; i++) {
        int64_t *slot = LIST_ADD(&record->recent_needed_bytes);
        if (slot)
            *slot = sampler->growth.needed_bytes[i];
    }
}

static void summarize_refaults(struct sampler *sampler)
{
    int64_t pages = sampler->now.parts.refault_pages, page_bytes = page_sizes().base_bytes;
    if (!known(pages))
        return;
    pages = min_of(max_of(pages - or_zero(sampler->marks.inherited_refault_pages), 0),
                   NUMBER_MAX / page_bytes);
    sampler->record.refault_bytes = max_of(sampler->record.refault_bytes, pages * page_bytes);
}

static void summarize_kills(struct sampler *sampler)
{
    struct record *record = &sampler->record;
    bool unread = record->state == STATE_RUNNING && !known(sampler->counters_read_ms);
    record->oom_kill_count = kills_count(&sampler->kills);
    if (!record->oom_kill_count && (unread || sampler->marks.kills_doubted))
        record->oom_kill_count = UNKNOWN;
    kills_list(&sampler->kills, record);
}

static void summarize_leftover(struct sampler *sampler)
{
    struct record *record = &sampler->record;
    if (record->state != STATE_ENDED || !sampler->leftover.seen)
        return;
    const struct scheduler *scheduler = scheduler_find(record->scheduler);
    int64_t bytes = leftover_bytes(&sampler->leftover, sampler->marks.inherited_leftover_bytes);
    /* What is in a slot that was not seen before the job came may be an earlier job's. */
    bool may_be_others = scheduler && scheduler->reuses_cgroup && !record->seen_from_start;
    record->left_behind_bytes =
        (bytes ? may_be_others : sampler->marks.left_earlier) ? UNKNOWN : bytes;
}

struct record *sampler_summarize(struct sampler *sampler)
{
    struct record *record = &sampler->record;
    bool sampled = sampler->source && known(sampler->now.total_bytes);
    if (sampled) {
        record->peak_needed_max_bytes = ceiling_bytes(sampler, true);
        sampler->marks.kernel_peak_bytes = sampler->peak.kernel_peak_bytes;
        summarize_refaults(sampler);
        if (sampler->steps.sole)
            steps_read(&sampler->steps, sampler->source, &sampler->peak, record->last_sample_ms);
        summarize_growth(sampler);
    }
    summarize_peak(sampler);
    tally_write(sampler->tally, record);
    steps_summarize(&sampler->steps, record);
    if (sampler->needed_byte_ms > 0 && sampler->marks.observed_ms > 0)
        record->mean_needed_bytes =
            (int64_t)(sampler->needed_byte_ms / (double)sampler->marks.observed_ms);
    else if (sampled)
        record->mean_needed_bytes = record->needed_bytes;
    summarize_kills(sampler);
    summarize_leftover(sampler);
    return record;
}

void sampler_end(struct sampler *sampler, int64_t end_ms, bool log_watched)
{
    struct record *record = &sampler->record;
    sampler_forgo_labels(sampler);
    sampler_summarize(sampler);
    if (known(sampler->now.total_bytes) &&
        (record->last_sample_ms > sampler->trace.last.time_ms || sampler->trace.last.inferred))
        sampler_trace_latest(sampler, trace_add_always, record->last_sample_ms);
    end_ms = max_of(end_ms, max_of(record->last_sample_ms, sampler->trace.last.time_ms));
    bool ends_in_gap = sampler_is_overdue(sampler, end_ms);
    if (ends_in_gap)
        record_add_gap(record, max_of(record->last_sample_ms, record->start_ms), end_ms);

    /* "No kill" needs proof: counters that were read to the end, or else a log that was. */
    bool read_to_end = sampler->work_is_over && !ends_in_gap;
    bool counted_to_end = read_to_end && known(sampler->counters_read_ms);
    if (!counted_to_end)
        sampler_note_counters_hole(sampler, sampler->counters_read_ms, end_ms);
    sampler->marks.kills_doubted |= !counted_to_end && (ends_in_gap || !log_watched);
    sampler->marks.kills_doubted |= sampler_may_have_missed_halt(sampler);

    record->state = STATE_ENDED;
    record->end_ms = end_ms;
    sampler_end_gpus(sampler);
    record->peak_needed_max_bytes = ceiling_bytes(sampler, read_to_end);
    record->growth_bytes_per_min = sampler->growth_at_kill_bytes_per_min;
    record->time_to_limit_ms = UNKNOWN;
    summarize_peak(sampler);
    summarize_kills(sampler);
    sampler->leftover.seen &= read_to_end;
    summarize_leftover(sampler);

    sampler->source = NULL;
    sampler->changed = true;
    list_free(&record->recent_needed_bytes);
    members_clear(&sampler->members, end_ms);
    steps_free(&sampler->steps);
}

void sampler_end_unseen(struct sampler *sampler, int64_t end_ms)
{
    struct record *record = &sampler->record;
    int64_t seen_ms = max_of(record->last_sample_ms, record->start_ms);
    if (end_ms > seen_ms)
        record_add_gap(record, seen_ms, end_ms);
    sampler->work_is_over = false;
    sampler_end(sampler, max_of(end_ms, seen_ms), false);
}
