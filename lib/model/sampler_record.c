/* The sampler's record: deriving it, closing it, and joining it to an earlier piece. */

#include "lib/base/cleanup.h"
#include "lib/kernel/page.h"
#include "lib/model/sampler.h"
#include "lib/model/sampler_state.h"
#include "lib/record/record_json.h"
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

static const struct field marks_fields[] = {
    NUMBER_FIELD(struct sampler_marks, kernel_peak_bytes),
    NUMBER_FIELD(struct sampler_marks, inherited_peak_bytes),
    NUMBER_FIELD(struct sampler_marks, inherited_refault_pages),
    NUMBER_FIELD(struct sampler_marks, inherited_leftover_bytes),
    NUMBER_FIELD(struct sampler_marks, earlier_ceiling_bytes),
    NUMBER_FIELD(struct sampler_marks, highest_limit_bytes),
    NUMBER_FIELD(struct sampler_marks, observed_ms),
    NUMBER_FIELD(struct sampler_marks, source_kills),
    NUMBER_FIELD(struct sampler_marks, counted_kills),
    NUMBER_FIELD(struct sampler_marks, logged_kills),
    FLAG_FIELD(struct sampler_marks, kills_doubted),
    FLAG_FIELD(struct sampler_marks, left_earlier),
    FLAG_FIELD(struct sampler_marks, warned),
};
static const struct shape marks_shape = SHAPE(struct sampler_marks, marks_fields);

json_t *sampler_notes(const struct sampler *sampler)
{
    struct sampler_marks marks = sampler->marks;
    marks.counted_kills = kills_counted_count(&sampler->kills);
    marks.logged_kills = kills_logged_count(&sampler->kills);
    return fields_to_json(&marks_shape, &marks, FIELDS_SPARSE);
}

static void take_peak(struct sampler *sampler, const struct record *record)
{
    struct peak_value estimate = {record->peak_needed_bytes, record->peak_time_ms,
                                  record->peak_needed_source, record->peak_shmem_bytes,
                                  record->peak_swap_bytes};
    peak_raise(&sampler->peak, &estimate, record->peak_needed_min_bytes);
    peak_note_doubt(&sampler->peak, record->peak_doubt, record->peak_doubt_bytes);
    tally_take_earlier(sampler->tally, record);
}

struct sampler *sampler_restore(const struct record *stored, const json_t *notes,
                                const struct node_view *node)
{
    struct sampler *sampler = sampler_new(&(struct sampler_setup){.node = node}, 0);
    AUTO_JSON json_t *json = record_to_json(stored, FIELDS_LISTS);
    struct error ignored;
    if (!sampler || record_from_json(&sampler->record, json, &ignored) < 0) {
        sampler_free(sampler);
        return NULL;
    }
    const struct record *record = &sampler->record;
    struct sampler_marks *marks = &sampler->marks;
    fields_init(&marks_shape, marks);
    if (notes)
        fields_from_json(&marks_shape, marks, notes, &ignored);
    marks->highest_limit_bytes = max_of(marks->highest_limit_bytes, record->limit_bytes);
    marks->observed_ms = or_zero(marks->observed_ms);
    marks->kills_doubted |= record->state == STATE_ENDED && !known(record->oom_kill_count);
    if (!notes)
        marks->earlier_ceiling_bytes = 0;

    take_peak(sampler, record);
    splits_resume(&sampler->trace.splits, &stored->series);
    kills_restore(&sampler->kills, record, marks->counted_kills, marks->logged_kills);
    sampler->needed_byte_ms =
        (double)or_zero(record->mean_needed_bytes) * (double)marks->observed_ms;
    sampler->own_limit_bytes = record->limit_bytes;
    sampler->growth_at_kill_bytes_per_min =
        record->oom_kill_count > 0 ? record->growth_bytes_per_min : UNKNOWN;
    sampler->changed = false;
    return sampler;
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
    sampler->marks.inherited_leftover_bytes = leftover_in(&past);
    if (source->read_kills(source, &sampler->counters) == 0)
        sampler->marks.source_kills = sampler->counters.victims;
    list_free(&source->kill_sites);
    /* Some of those kills may be this run's after all, if it began unobserved. */
    if (sampler->record.gaps.count && sampler->marks.source_kills)
        sampler_note_counters_hole(sampler, sampler->record.start_ms, sampler->began_ms);
}

/* Goes on in the same cgroup. Returns how many kills both pieces have counted. */
static int64_t join_same_cgroup(struct sampler *sampler, const struct sampler *earlier)
{
    struct record *record = &sampler->record;
    struct sampler_marks *own = &sampler->marks;
    const struct sampler_marks *marks = &earlier->marks;
    int64_t seen_ms = max_of(earlier->record.last_sample_ms, earlier->record.start_ms);
    int64_t resumed_ms = max_of(record->start_ms, seen_ms + 1);
    /* A gap that this piece has at its start would cover what the earlier one saw. */
    if (record->gaps.count && record->gaps.items[0].start_ms == record->start_ms)
        record->gaps.items[0].start_ms = min_of(seen_ms, record->gaps.items[0].end_ms);
    record_add_gap(record, seen_ms, resumed_ms);
    record->last_sample_ms = max_of(record->last_sample_ms, resumed_ms);
    sampler->trace.last.time_ms = max_of(sampler->trace.last.time_ms, seen_ms);
    sampler->began_ms = earlier->record.start_ms;

    /* What this piece found in the cgroup at its first look, the earlier one may explain. */
    if (sampler->peak.doubt == DOUBT_UNOBSERVED &&
        sampler->peak.doubt_bytes <= marks->kernel_peak_bytes) {
        peak_drop_doubt(&sampler->peak);
        record->peak_doubt = DOUBT_NONE;
        record->peak_doubt_bytes = UNKNOWN;
    }
    if (record->peak_total_bytes <= marks->inherited_peak_bytes)
        record->peak_total_bytes = UNKNOWN;
    record->refault_bytes = UNKNOWN;
    int64_t repeated_count = min_of(sampler->first_kill_count, or_zero(marks->source_kills));
    /* If the store was read late, this piece may have moved on to another cgroup already. */
    if (own->earlier_ceiling_bytes) {
        own->earlier_ceiling_bytes =
            known(marks->earlier_ceiling_bytes) && known(own->earlier_ceiling_bytes)
                ? max_of(marks->earlier_ceiling_bytes, own->earlier_ceiling_bytes)
                : UNKNOWN;
        return repeated_count;
    }
    sampler->peak.kernel_peak_bytes =
        max_of(sampler->peak.kernel_peak_bytes, marks->kernel_peak_bytes);
    own->inherited_peak_bytes = or_zero(marks->inherited_peak_bytes);
    own->inherited_refault_pages = marks->inherited_refault_pages;
    own->earlier_ceiling_bytes = marks->earlier_ceiling_bytes;
    if (!known(sampler->counters_read_ms))
        own->source_kills = or_zero(marks->source_kills);
    return repeated_count;
}

void sampler_miss_pause(struct sampler *sampler, struct sampler *earlier, int64_t until_ms)
{
    int64_t start_ms = earlier->record.end_ms, end_ms = min_of(until_ms, sampler->began_ms);
    if (end_ms <= start_ms)
        return;
    record_add_gap(&earlier->record, start_ms, end_ms);
    /* Either piece may know of a hole in the log at that time. */
    sampler_note_counters_hole(earlier, start_ms, end_ms);
    sampler_note_counters_hole(sampler, start_ms, max_of(end_ms, sampler->counters_hole.end_ms));
}

/* The curve becomes the earlier piece's unreleased points, one for the time that the job held
 * nothing, and then this piece's. */
static void join_next_cgroup(struct sampler *sampler, const struct sampler *earlier)
{
    const struct record *first = &earlier->record;
    point_list points = {0};
    ring_copy(&earlier->trace.ring, UNKNOWN, &points);
    int64_t idle_ms = first->end_ms + 1;
    LIST_EACH (gap, &first->gaps)
        idle_ms = max_of(idle_ms, gap->end_ms + 1);
    struct point *idle = idle_ms < sampler->record.start_ms ? LIST_ADD(&points) : NULL;
    if (idle) {
        *idle = (struct point){.time_ms = idle_ms,
                               .peak_total_bytes = first->peak_total_bytes,
                               .limit_bytes = first->limit_bytes};
        splits_add_idle(&sampler->trace.splits, idle_ms);
    }
    ring_copy(&sampler->trace.ring, UNKNOWN, &points);
    ring_release(&sampler->trace.ring, NUMBER_MAX);
    LIST_EACH (point, &points)
        ring_push(&sampler->trace.ring, point);
    list_free(&points);

    /* The job's peak is no longer that of its present step alone. */
    sampler->steps.seen_count++;
    sampler->steps.sole = false;
    sampler->first_kill_count = earlier->first_kill_count;
    sampler->marks.earlier_ceiling_bytes = first->peak_needed_max_bytes;
}

void sampler_join(struct sampler *sampler, struct sampler *earlier, bool same_cgroup)
{
    struct record *record = sampler_summarize(sampler);
    const struct record *first = sampler_summarize(earlier);
    gpu_account_join(&sampler->gpus, record, &earlier->gpus, &earlier->record, same_cgroup);
    int64_t repeated_kill_count = 0;
    if (same_cgroup)
        repeated_kill_count = join_same_cgroup(sampler, earlier);
    else
        join_next_cgroup(sampler, earlier);
    splits_join(&sampler->trace.splits, &earlier->trace.splits, !same_cgroup);
    record_merge(record, first);
    take_peak(sampler, first);
    kills_join(&sampler->kills, &earlier->kills, repeated_kill_count);

    struct sampler_marks *own = &sampler->marks;
    own->highest_limit_bytes = max_of(own->highest_limit_bytes, earlier->marks.highest_limit_bytes);
    own->observed_ms += earlier->marks.observed_ms;
    own->kills_doubted |= earlier->marks.kills_doubted;
    /* What this piece found in its cgroup, the earlier one had put there. If it found nothing, that
     * was another cgroup, and nothing shows whether those files have been deleted since. */
    own->left_earlier |=
        earlier->marks.left_earlier ||
        (!same_cgroup && own->inherited_leftover_bytes <= 0 && first->left_behind_bytes != 0);
    own->inherited_leftover_bytes = earlier->marks.inherited_leftover_bytes;
    own->warned |= earlier->marks.warned;
    sampler->needed_byte_ms += earlier->needed_byte_ms;
    sampler->changed = true;
    sampler_free(earlier);
    sampler_summarize(sampler);
}

void sampler_shift(struct sampler *sampler, int64_t shift_ms)
{
    struct record *record = &sampler->record;
    int64_t *times[] = {
        &record->start_ms,
        &record->end_ms,
        &record->last_sample_ms,
        &sampler->peak.estimate.time_ms,
        &sampler->trace.last.time_ms,
        &sampler->trace.crest.time_ms,
        &sampler->began_ms,
        &sampler->pressed_ms,
        &sampler->swept_ms,
        &sampler->faulted_ms,
        &sampler->crest_ms,
        &sampler->killed_ms,
        &sampler->counters_read_ms,
        &sampler->counters_hole.start_ms,
        &sampler->counters_hole.end_ms,
        &sampler->log_hole.start_ms,
        &sampler->log_hole.end_ms,
    };
    for (size_t i = 0; i < COUNT_OF(times); i++)
        *times[i] = time_shifted(*times[i], shift_ms);
    LIST_EACH (gap, &record->gaps)
        *gap = (struct gap){time_shifted(gap->start_ms, shift_ms),
                            time_shifted(gap->end_ms, shift_ms)};
    for (size_t i = 0; i < sampler->trace.ring.count; i++)
        ring_at(&sampler->trace.ring, i)->time_ms += shift_ms;
    splits_shift(&sampler->trace.splits, shift_ms);
    programs_shift(sampler->programs, shift_ms);
    tally_shift(sampler->tally, shift_ms);
    gpu_account_shift(&sampler->gpus, record, shift_ms);
    motion_shift(&sampler->motion, shift_ms);
    residue_shift(&sampler->residue, shift_ms);
    forecast_shift(&sampler->forecast, shift_ms);
    strain_shift(&sampler->strain, shift_ms);
    steps_shift(&sampler->steps, shift_ms);
    kills_shift(&sampler->kills, shift_ms);
    members_shift(&sampler->members, shift_ms);
    sampler->growth = (struct growth){0};
    sampler->changed = true;
}
