/* Carries a run on across a restart, a change of cgroup or a step of the clock. */
#include "lib/base/cleanup.h"
#include "lib/model/sampler.h"
#include "lib/model/sampler_state.h"
#include "lib/record/record_json.h"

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
