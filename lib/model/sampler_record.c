/* The sampler's record: deriving it, closing it, and joining it to an earlier piece. */
#include <string.h>
#include <unistd.h>

#include "lib/model/sampler_internal.h"
#include "lib/record/record_json.h"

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
    bool doubtful = doubt_bytes > estimate_bytes + max_of(estimate_bytes / 10, peak_slack_bytes(0));
    record->peak_doubt = doubtful ? peak->doubt : DOUBT_NONE;
    record->peak_doubt_bytes = doubtful ? doubt_bytes : UNKNOWN;
}

static void summarize_growth(struct sampler *sampler)
{
    struct record *record = &sampler->record;
    struct trend trend = growth_trend(&sampler->growth);
    record->growth_bytes_per_min = trend.bytes_per_min;
    record->time_to_limit_ms = UNKNOWN;
    if (trend.steady && trend.bytes_per_min > 0 && known(record->limit_bytes)) {
        int64_t room_bytes = max_of(record->limit_bytes - reading_resident_bytes(&sampler->now), 0);
        double left_ms = (double)room_bytes / (double)trend.bytes_per_min * MINUTE_MS;
        record->time_to_limit_ms = left_ms < (double)NUMBER_MAX ? (int64_t)left_ms : UNKNOWN;
    }
    record->recent_needed_bytes.count = 0;
    for (size_t i = 0; i < sampler->growth.count; i++) {
        int64_t *slot = LIST_ADD(&record->recent_needed_bytes);
        if (slot)
            *slot = sampler->growth.needed_bytes[i];
    }
}

static void summarize_refaults(struct sampler *sampler)
{
    int64_t pages = sampler->now.parts.refault_pages, page_bytes = getpagesize();
    if (!known(pages))
        return;
    pages = min_of(max_of(pages - or_zero(sampler->marks.inherited_refault_pages), 0),
                   NUMBER_MAX / page_bytes);
    sampler->record.refault_bytes = max_of(sampler->record.refault_bytes, pages * page_bytes);
}

void sampler_summarize(struct sampler *sampler)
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
    steps_summarize(&sampler->steps, record);
    if (sampler->needed_byte_ms > 0 && sampler->marks.observed_ms > 0)
        record->mean_needed_bytes =
            (int64_t)(sampler->needed_byte_ms / (double)sampler->marks.observed_ms);
    else if (sampled)
        record->mean_needed_bytes = record->needed_bytes;
    if (record->state == STATE_RUNNING && record->oom_kill_count <= 0)
        record->oom_kill_count = sampler->counters_readable ? 0 : UNKNOWN;
}

void sampler_end(struct sampler *sampler, int64_t end_ms, bool log_watched)
{
    struct record *record = &sampler->record;
    sampler_summarize(sampler);
    if (known(sampler->now.total_bytes)) {
        struct point last = sampler_point(sampler, record->last_sample_ms);
        if (last.time_ms > sampler->trace.last.time_ms || sampler->trace.last.inferred)
            trace_add_always(&sampler->trace, &last);
    }
    record->state = STATE_ENDED;
    record->end_ms = max_of(end_ms, max_of(record->last_sample_ms, sampler->trace.last.time_ms));
    record->peak_needed_max_bytes = ceiling_bytes(sampler, sampler->finished);
    record->growth_bytes_per_min = sampler->growth_at_kill_bytes_per_min;
    record->time_to_limit_ms = UNKNOWN;
    if (record->oom_kill_count <= 0)
        record->oom_kill_count =
            log_watched || (sampler->finished && sampler->counters_readable) ? 0 : UNKNOWN;
    summarize_peak(sampler);

    sampler->source = NULL;
    sampler->changed = true;
    list_free(&record->recent_needed_bytes);
    members_free(&sampler->members);
    steps_free(&sampler->steps);
}

static void take_peak(struct sampler *sampler, const struct record *earlier)
{
    struct peak_value estimate = {earlier->peak_needed_bytes, earlier->peak_time_ms,
                                  earlier->peak_needed_source, earlier->peak_shmem_bytes,
                                  earlier->peak_swap_bytes};
    peak_raise(&sampler->peak, &estimate, earlier->peak_needed_min_bytes);
    peak_note_doubt(&sampler->peak, earlier->peak_doubt, earlier->peak_doubt_bytes);
}

int sampler_hold(struct sampler *sampler, const json_t *json, struct error *error)
{
    struct record *record = &sampler->record;
    record_free(record);
    int result = record_from_json(record, json, error);
    take_peak(sampler, record);
    sampler->announced_kills = record->oom_kills.count;
    sampler->own_limit_bytes = record->limit_bytes;
    sampler->marks.highest_limit_bytes = record->limit_bytes;
    sampler->growth_at_kill_bytes_per_min =
        record->oom_kill_count > 0 ? record->growth_bytes_per_min : UNKNOWN;
    return result;
}

void sampler_end_unseen(struct sampler *sampler, int64_t end_ms)
{
    sampler->finished = false;
    sampler_end(sampler, end_ms, false);
}

void sampler_disown_past(struct sampler *sampler)
{
    struct source *source = sampler->source;
    struct reading past = {.kernel_peak_bytes = source->read_peak(source)};
    if (source->read_total(source, &past.total_bytes) < 0 ||
        source->read_parts(source, &past.parts) < 0)
        return;
    sampler->peak.latest = sampler->peak.earlier = sampler->next_window.start = past;
    sampler->peak.kernel_peak_bytes = sampler->marks.inherited_peak_bytes =
        or_zero(past.kernel_peak_bytes);
    sampler->marks.inherited_refault_pages = past.parts.refault_pages;
    if (source->read_kills(source, &sampler->counters) == 0)
        sampler->marks.source_kills = sampler->counters.victims;
}

static void keep_text(char *text, const char *earlier, size_t size)
{
    if (*earlier)
        memcpy(text, earlier, size);
}

static void keep_number(int64_t *number, int64_t earlier)
{
    if (!known(*number))
        *number = earlier;
}

static void prepend_identity(struct record *record, const struct record *earlier)
{
    record->run_id = earlier->run_id;
    record->start_ms = earlier->start_ms;
    record->seen_from_start = earlier->seen_from_start;
    record->id_from_job = earlier->id_from_job;
    keep_text(record->host, earlier->host, sizeof record->host);
    keep_text(record->cluster, earlier->cluster, sizeof record->cluster);
    keep_text(record->scheduler, earlier->scheduler, sizeof record->scheduler);
    keep_text(record->job_id, earlier->job_id, sizeof record->job_id);
    keep_text(record->array_job_id, earlier->array_job_id, sizeof record->array_job_id);
    keep_text(record->name, earlier->name, sizeof record->name);
    keep_text(record->command_line, earlier->command_line, sizeof record->command_line);
    LIST_EACH (alias, &earlier->aliases)
        record_add_alias(record, alias->text);
    if (known(earlier->uid))
        record->uid = earlier->uid;
    if (earlier->request_form != REQUEST_UNKNOWN || !known(record->requested_bytes)) {
        record->request_form = earlier->request_form;
        record->request_count = earlier->request_count;
        record->requested_bytes = earlier->requested_bytes;
    }
    keep_number(&record->restart_count, earlier->restart_count);
    keep_number(&record->node_count, earlier->node_count);
    keep_number(&record->exit_code, earlier->exit_code);
    keep_number(&record->cgroup_version, earlier->cgroup_version);
}

static void prepend_figures(struct sampler *sampler, const struct record *earlier)
{
    struct record *record = &sampler->record;
    keep_number(&record->limit_bytes, earlier->limit_bytes);
    keep_number(&record->node_cap_bytes, earlier->node_cap_bytes);
    keep_number(&record->node_available_bytes, earlier->node_available_bytes);
    keep_number(&record->needed_bytes, earlier->needed_bytes);
    keep_number(&record->total_bytes, earlier->total_bytes);
    keep_number(&record->rss_bytes, earlier->rss_bytes);
    keep_number(&record->cache_bytes, earlier->cache_bytes);
    keep_number(&record->shmem_bytes, earlier->shmem_bytes);
    keep_number(&record->swap_bytes, earlier->swap_bytes);
    keep_number(&record->last_sample_ms, earlier->last_sample_ms);
    record->sample_count += or_zero(earlier->sample_count);
    record->refault_bytes = max_of(record->refault_bytes, earlier->refault_bytes);
    record->peak_cache_bytes = max_of(record->peak_cache_bytes, earlier->peak_cache_bytes);
    if (earlier->peak_total_bytes > record->peak_total_bytes) {
        record->peak_total_bytes = earlier->peak_total_bytes;
        record->peak_total_source = earlier->peak_total_source;
    }
    take_peak(sampler, earlier);
}

static void prepend_lists(struct sampler *sampler, const struct record *earlier)
{
    struct record *record = &sampler->record;
    AUTO_RECORD struct record later;
    record_init(&later);
    later.gaps = record->gaps;
    later.steps = record->steps;
    later.oom_kills = record->oom_kills;
    memset(&record->gaps, 0, sizeof record->gaps);
    memset(&record->steps, 0, sizeof record->steps);
    memset(&record->oom_kills, 0, sizeof record->oom_kills);

    const struct record *pieces[] = {earlier, &later};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        LIST_EACH (gap, &pieces[i]->gaps)
            record_add_gap(record, gap->start_ms, gap->end_ms);
        LIST_EACH (step, &pieces[i]->steps)
            record_add_step(record, step);
        LIST_EACH (process, &pieces[i]->processes)
            process_list_offer(&record->processes, RECORD_MAX_PROCESSES, process);
        LIST_EACH (kill, &pieces[i]->oom_kills) {
            struct oom_kill *copy = LIST_ADD(&record->oom_kills);
            if (!copy)
                break;
            *copy = *kill;
            copy->processes = (process_list){0};
            LIST_EACH (process, &kill->processes)
                process_list_offer(&copy->processes, KILL_MAX_PROCESSES, process);
        }
    }
    sampler->announced_kills += earlier->oom_kills.count;
    record->oom_kill_count = or_zero(record->oom_kill_count) + or_zero(earlier->oom_kill_count);
}

void sampler_prepend(struct sampler *sampler, const struct record *earlier,
                     const struct sampler_marks *marks, bool same_cgroup)
{
    struct record *record = &sampler->record;
    struct sampler_marks *own = &sampler->marks;
    prepend_identity(record, earlier);
    prepend_figures(sampler, earlier);
    prepend_lists(sampler, earlier);
    sampler->needed_byte_ms +=
        (double)or_zero(earlier->mean_needed_bytes) * (double)marks->observed_ms;
    sampler->changed = true;

    if (same_cgroup) {
        *own = *marks;
        sampler->peak.kernel_peak_bytes = marks->kernel_peak_bytes;
        /* Points up to then may be stored already. */
        sampler->trace.last.time_ms = earlier->last_sample_ms;
        sampler->began_ms = max_of(sampler->began_ms, earlier->last_sample_ms + 1);
        record_add_gap(record, max_of(earlier->last_sample_ms, earlier->start_ms),
                       sampler->began_ms);
        record->last_sample_ms = sampler->source ? sampler->began_ms : earlier->last_sample_ms;
        sampler->began_ms = earlier->start_ms;
        return;
    }
    /* The job's peak is no longer that of its present step alone. */
    sampler->steps.seen_count++;
    sampler->steps.sole = false;
    own->earlier_ceiling_bytes = earlier->peak_needed_max_bytes;
    own->highest_limit_bytes = max_of(own->highest_limit_bytes, marks->highest_limit_bytes);
    own->observed_ms += marks->observed_ms;
    own->counted_kills += or_zero(earlier->oom_kill_count);
    own->logged_kills += or_zero(earlier->oom_kill_count);
    if (record->state == STATE_ENDED)
        record->peak_needed_max_bytes =
            known(record->peak_needed_max_bytes) && known(earlier->peak_needed_max_bytes)
                ? max_of(record->peak_needed_max_bytes, earlier->peak_needed_max_bytes)
                : UNKNOWN;
}
