/* A look at a job: what to read, and when. */
#include <errno.h>

#include "lib/model/sampler.h"
#include "lib/model/sampler_state.h"

enum {
    /* Reading memory.stat and the processes costs several times what the total does. */
    TICKS_PER_FULL_READ = 10,
    /* A source that reports its new steps and limits is refreshed in case a report was lost. */
    TICKS_PER_REFRESH = 300,
    /* Many jobs are over within seconds, and would otherwise get only a sample or two. */
    NEW_MS = 5000,
    /* Quick looks read the processes no more often than this, since a job may have thousands. */
    SWEEP_PAUSE_MS = 250,
    /* The pause of a job with hundreds is longer still, so that its cost stops growing. */
    SWEEP_PAUSE_MS_PER_PROCESS = 4,
    /* A kill frees memory before we hear of it, so the highest sample of this time explains it. */
    CREST_MS = 2000,
    /* From here on the total can hide a change, and a kill may be near. */
    NEAR_LIMIT_PERCENT = 90,
    /* Enough ticks for a lagging memory.stat to catch up at the default interval. */
    PARTS_RETRIES = 3,
    /* One tick may be missed, and the next be this late, before the wait counts as a gap. */
    GAP_SLACK_MS = 1000,
};

bool sampler_is_overdue(const struct sampler *sampler, int64_t now_ms)
{
    const struct record *record = &sampler->record;
    return now_ms - max_of(record->last_sample_ms, record->start_ms) >
           2 * record->interval_ms + GAP_SLACK_MS;
}

void sampler_note_report(struct sampler *sampler, int64_t now_ms)
{
    sampler->pressed_ms = now_ms;
}

/* Near its limit a job can trade cache for heap with no change in the total. But it must hit the
 * limit to do so. Where that is reported, a cache that merely lies there needs no watching. */
static bool is_pressed(const struct sampler *sampler, int64_t now_ms)
{
    const struct record *record = &sampler->record;
    if (!known(record->limit_bytes))
        return false;
    int64_t near_bytes = percent_of(record->limit_bytes, NEAR_LIMIT_PERCENT);
    if (sampler->now.total_bytes < near_bytes)
        return false;
    /* The hits of a cap above the job are counted up there. */
    bool would_hear = sampler->source && source_reports_all(sampler->source) &&
                      sampler->own_limit_bytes == record->limit_bytes;
    return !would_hear || record->needed_bytes >= near_bytes ||
           now_ms - sampler->pressed_ms < record->interval_ms + CGROUP_STAT_LAG_MS;
}

static bool is_new(const struct sampler *sampler, int64_t now_ms)
{
    return now_ms - sampler->began_ms < NEW_MS && sampler->record.seen_from_start;
}

/* A new peak of need must raise the kernel's, unless cache that has since gone left that high. */
static bool kernel_would_show_peak(const struct sampler *sampler)
{
    const struct reading *now = &sampler->now;
    int64_t room_bytes = now->kernel_peak_bytes - now->total_bytes;
    int64_t peak_bytes = sampler->peak.estimate.bytes;
    return known(now->kernel_peak_bytes) &&
           reading_needed_bytes(now) + room_bytes <= peak_bytes + peak_slack_bytes(peak_bytes);
}

/* A job that only wavers can do without quick looks where a spike would leave a trace. */
static bool moves_notably(const struct sampler *sampler, int64_t now_ms)
{
    return motion_is_moving(&sampler->motion, now_ms) &&
           !(motion_only_wavers(&sampler->motion, now_ms) && kernel_would_show_peak(sampler));
}

bool sampler_wants_quick_looks(const struct sampler *sampler, int64_t now_ms)
{
    return is_new(sampler, now_ms) || moves_notably(sampler, now_ms) || is_pressed(sampler, now_ms);
}

void sampler_set_interval(struct sampler *sampler, int64_t interval_ms, int64_t now_ms)
{
    if (interval_ms == sampler->record.interval_ms)
        return;
    sampler_look(sampler, LOOK_TICK, now_ms);
    sampler->record.interval_ms = interval_ms;
    sampler->growth = (struct growth){0};
    sampler->changed = true;
}

void sampler_trace_spike(struct sampler *sampler, const struct peak_value *spike, int64_t now_ms)
{
    if (!known(spike->bytes))
        return;
    struct point point = sampler_point(sampler, now_ms - 1);
    int64_t resident_bytes = spike->bytes - spike->swap_bytes;
    int64_t room_bytes = min_known(point.limit_bytes, sampler->now.kernel_peak_bytes);
    point.inferred = true;
    point.needed_bytes = spike->bytes;
    point.shmem_bytes = spike->shmem_bytes;
    point.swap_bytes = spike->swap_bytes;
    point.rss_bytes = UNKNOWN;
    point.total_bytes =
        max_of(min_known(resident_bytes + or_zero(point.cache_bytes), room_bytes), resident_bytes);
    point.cache_bytes = point.total_bytes - resident_bytes;
    point.peak_total_bytes = max_of(point.peak_total_bytes, point.total_bytes);
    struct split split = sampler_tally_spike(sampler, spike, now_ms);
    trace_add_always(&sampler->trace, &point, &split);
    sampler->next_window.highest_bytes = max_of(sampler->next_window.highest_bytes, spike->bytes);
    if (spike->bytes > sampler->crest_bytes || now_ms - sampler->crest_ms > CREST_MS) {
        sampler->crest_bytes = spike->bytes;
        sampler->crest_ms = now_ms;
    }
    motion_note_spike(&sampler->motion, now_ms);
    sampler->changed = true;
}

/* A kill's line in the log can come after its step has gone. */
static void remember_steps(struct sampler *sampler)
{
    enum { MAX_RECENT_STEPS = 128 };
    source_step_list *recent = &sampler->recent_steps;
    LIST_EACH (step, &sampler->source->steps) {
        if (recent->count && step->key <= recent->items[recent->count - 1].key)
            continue;
        if (recent->count == MAX_RECENT_STEPS)
            LIST_REMOVE(recent, 0);
        struct source_step *copy = LIST_ADD(recent);
        if (copy)
            *copy = *step;
    }
}

static void refresh_source(struct sampler *sampler)
{
    struct source *source = sampler->source;
    sampler->changed |= steps_summarize(&sampler->steps, &sampler->record);
    source->refresh(source);
    remember_steps(sampler);
    steps_sync(&sampler->steps, source, sampler->peak.blind);
}

static void take_limits(struct sampler *sampler)
{
    const struct source *source = sampler->source;
    struct record *record = &sampler->record;
    int64_t limit_bytes = min_known(source->limits.hard_bytes, source->cap_bytes);
    sampler->changed |= limit_bytes != record->limit_bytes;
    sampler->own_limit_bytes = source->limits.hard_bytes;
    sampler->marks.highest_limit_bytes = max_of(sampler->marks.highest_limit_bytes, limit_bytes);
    record->limit_bytes = limit_bytes;
    record->node_cap_bytes = source->cap_bytes;
}

static bool parts_differ(const struct memory_parts *a, const struct memory_parts *b)
{
    return trace_differs(parts_resident_bytes(a), parts_resident_bytes(b)) ||
           trace_differs(a->swap_bytes, b->swap_bytes);
}

/* A file that has just been mapped may be locked next, which the total would not show. */
static bool may_lock(const struct sampler *sampler, int64_t now_ms)
{
    enum { BEYOND_PROGRAMS_BYTES = 16 * MIB }; /* less is what any process maps */
    const struct memory_parts *parts = &sampler->now.parts;
    return motion_is_moving(&sampler->motion, now_ms) &&
           min_of(parts->mapped_bytes, parts->cache_bytes) >= BEYOND_PROGRAMS_BYTES;
}

/* Reads the total, and the peak and the parts if they are due. Returns 1 if the parts were read. */
static int read_memory(struct sampler *sampler, enum look look, bool full, int64_t now_ms)
{
    struct source *source = sampler->source;
    struct reading reading = sampler->now;
    source->node_has_no_swap = sampler->node->memory.swap_total_bytes == 0;
    int result = source->read_total(source, &reading.total_bytes);
    if (result < 0)
        return result;
    bool moved = trace_differs(reading.total_bytes, sampler->parts_total_bytes);

    bool pressed = is_pressed(sampler, now_ms);
    bool due = full || moved || residue_is_due(&sampler->residue, now_ms) ||
               (look == LOOK_TICK &&
                (sampler->parts_retries > 0 || pressed || may_lock(sampler, now_ms))) ||
               (pressed && motion_is_moving(&sampler->motion, now_ms));
    if (due || look == LOOK_TICK) {
        reading.kernel_peak_bytes = max_of(source->read_peak(source), reading.kernel_peak_bytes);
        moved |= known(reading.kernel_peak_bytes) &&
                 trace_differs(reading.kernel_peak_bytes, sampler->peak.kernel_peak_bytes);
    }
    if (due || moved) {
        result = source->read_parts(source, &reading.parts);
        if (result < 0)
            return result;
        residue_apply(&sampler->residue, &reading, now_ms);
        enum strain_occasion occasion = look >= LOOK_PROCESSES ? STRAIN_LAST
                                        : full                 ? STRAIN_ROUTINE
                                                               : STRAIN_MOVED;
        sampler->changed |=
            strain_observe(&sampler->strain, source, &reading, occasion, now_ms, &sampler->record);
        if (sampler->record.sample_count &&
            (moved || parts_differ(&reading.parts, &sampler->now.parts)))
            motion_note_move(&sampler->motion, &reading, now_ms);
        if (reading.parts.reclaimed_pages > sampler->now.parts.reclaimed_pages)
            sampler->pressed_ms = now_ms;
        /* memory.stat can lag by two seconds: after a move, read it until it adds up. */
        int64_t listed =
            parts_resident_bytes(&reading.parts) + parts_droppable_bytes(&reading.parts);
        sampler->parts_retries = !peak_stands_apart(listed, reading.total_bytes) ? 0
                                 : moved                                         ? PARTS_RETRIES
                                         : sampler->parts_retries - (sampler->parts_retries > 0);
        sampler->parts_total_bytes = reading.total_bytes;
    }
    sampler->now = reading;
    return due || moved;
}

/* A file is read and mapped before it is locked. If that made the peak of cache, it leaves that
 * peak, so as not to count twice. */
static void discount_locked(struct sampler *sampler)
{
    struct record *record = &sampler->record;
    int64_t locked_bytes = or_zero(sampler->now.parts.locked_file_bytes) -
                           or_zero(sampler->peak.latest.parts.locked_file_bytes);
    if (locked_bytes <= 0 || peak_stands_apart(record->cache_bytes, record->peak_cache_bytes))
        return;
    record->peak_cache_bytes -= locked_bytes;
    /* A request has room for the needed peak and the mapped one, so their sum must not fall. */
    int64_t gain_bytes = reading_needed_bytes(&sampler->now) - sampler->peak.estimate.bytes;
    if (gain_bytes > 0 && known(record->peak_mapped_bytes))
        record->peak_mapped_bytes =
            max_of(record->peak_mapped_bytes - min_of(locked_bytes, gain_bytes), 0);
}

static void take_sample(struct sampler *sampler, int64_t now_ms)
{
    struct record *record = &sampler->record;
    const struct reading *now = &sampler->now;
    int64_t elapsed_ms = known(record->last_sample_ms) ? now_ms - record->last_sample_ms : 0;
    if (sampler_is_overdue(sampler, now_ms)) {
        record_add_gap(record, max_of(record->last_sample_ms, record->start_ms), now_ms);
        sampler->changed = true;
    } else if (elapsed_ms > 0) {
        sampler->needed_byte_ms += (double)record->needed_bytes * (double)elapsed_ms;
        sampler->marks.observed_ms += elapsed_ms;
    }
    record->last_sample_ms = now_ms;
    record->sample_count++;
    record->needed_bytes = reading_needed_bytes(now);
    record->total_bytes = now->total_bytes;
    record->cache_bytes = now->parts.cache_bytes;
    record->shmem_bytes = now->parts.shmem_bytes;
    record->swap_bytes = now->parts.swap_bytes;
    record->node_available_bytes = sampler->node->memory.available_bytes;
    record->peak_cache_bytes = max_of(record->peak_cache_bytes, record->cache_bytes);

    bool own_peak = now->kernel_peak_bytes > sampler->marks.inherited_peak_bytes;
    if (record->peak_total_source == TOTAL_UNKNOWN || own_peak)
        record->peak_total_source = own_peak ? TOTAL_KERNEL : TOTAL_SAMPLED;
    record->peak_total_bytes = max_of(max_of(record->peak_total_bytes, now->total_bytes),
                                      own_peak ? now->kernel_peak_bytes : UNKNOWN);

    sampler->next_window.highest_bytes =
        max_of(sampler->next_window.highest_bytes, record->needed_bytes);
    if (record->needed_bytes >= reading_needed_bytes(&sampler->crest) ||
        now_ms - sampler->crest_ms > CREST_MS + record->interval_ms) {
        sampler->crest = *now;
        sampler->crest_bytes = record->needed_bytes;
        sampler->crest_ms = now_ms;
    }
}

static void observe_peak(struct sampler *sampler, int64_t now_ms)
{
    struct source *source = sampler->source;
    struct peak *peak = &sampler->peak;
    int64_t estimate_bytes = peak->estimate.bytes, kernel_peak_bytes = peak->kernel_peak_bytes;
    struct peak_value spike =
        peak_observe(peak, &sampler->now, sampler->record.limit_bytes, now_ms);
    sampler_trace_spike(sampler, &spike, now_ms);
    sampler->changed |= trace_differs(peak->estimate.bytes, estimate_bytes) ||
                        trace_differs(peak->kernel_peak_bytes, kernel_peak_bytes);
    /* Once read it must be kept up to date, even if the node's swap is switched off. */
    if (source->read_peak_with_swap &&
        (!source->node_has_no_swap || known(sampler->peak_with_swap_bytes)))
        sampler->peak_with_swap_bytes =
            max_of(sampler->peak_with_swap_bytes,
                   source->read_peak_with_swap(source, sampler->now.kernel_peak_bytes));
}

/* Only a sweep tells which program has grown, and that of a few processes costs little. But it ends
 * the window whose faults must confirm a process's mark, and with no kernel peak that mark is the
 * only witness of a spike. */
static bool cannot_wait(const struct sampler *sampler)
{
    enum { FEW_PROCESSES = 32, LEAP_PARTS = 20 };
    int64_t bytes = reading_needed_bytes(&sampler->now);
    return known(sampler->now.kernel_peak_bytes) && sampler->members.list.count <= FEW_PROCESSES &&
           bytes - reading_needed_bytes(&sampler->swept) >
               max_of(peak_slack_bytes(0), bytes / LEAP_PARTS);
}

static bool sweep_is_due(const struct sampler *sampler, enum look look, int64_t now_ms)
{
    const struct reading *now = &sampler->now, *then = &sampler->swept;
    int64_t pause_ms =
        max_of(SWEEP_PAUSE_MS, SWEEP_PAUSE_MS_PER_PROCESS * (int64_t)sampler->members.list.count);
    if (look == LOOK_QUICK && now_ms - sampler->swept_ms < pause_ms)
        return cannot_wait(sampler);
    return is_new(sampler, now_ms) || !sampler->members.list.count ||
           peak_stands_apart(reading_needed_bytes(now), reading_needed_bytes(then)) ||
           peak_stands_apart(now->kernel_peak_bytes, then->kernel_peak_bytes) ||
           now->parts.mapped_bytes - then->parts.mapped_bytes >
               peak_slack_bytes(now->total_bytes) ||
           then->parts.cache_bytes - now->parts.cache_bytes > peak_slack_bytes(now->total_bytes);
}

int sampler_look(struct sampler *sampler, enum look look, int64_t now_ms)
{
    struct record *record = &sampler->record;
    now_ms = max_of(now_ms, record->last_sample_ms);
    bool after_gap = sampler_is_overdue(sampler, now_ms);
    if (after_gap) {
        /* Anything may have changed, and a kill that the counters now show has no time. */
        look = LOOK_THOROUGH;
        sampler->peak.blind = sampler->next_window.blind = true;
    }
    sampler->just_listed = false;
    sampler->ticks += look == LOOK_TICK;
    bool first = !known(sampler->now.total_bytes);
    bool tenth = look == LOOK_TICK && sampler->ticks % TICKS_PER_FULL_READ == 0;
    bool full = first || tenth || look >= LOOK_PROCESSES;

    /* Memory comes first, as the cgroup may be about to go. But a first sample needs its limit. */
    if (first)
        refresh_source(sampler);
    int64_t former_total_bytes = sampler->now.total_bytes;
    int fresh = read_memory(sampler, look, full, now_ms);
    if (fresh < 0) {
        /* A cgroup whose memory cannot be read is still over once it has no processes. */
        if (fresh != -ENODEV && look != LOOK_QUICK)
            sampler->just_listed = members_list(&sampler->members, sampler->source, now_ms) == 0;
        return fresh;
    }
    if (!first && (look == LOOK_THOROUGH || (tenth && (!sampler->source->reports_changes ||
                                                       sampler->ticks % TICKS_PER_REFRESH == 0)))) {
        /* v1 forgets a kill with its directory, so count before dropping any. */
        sampler_count_kills(sampler, now_ms);
        refresh_source(sampler);
    }
    take_limits(sampler);
    discount_locked(sampler);
    take_sample(sampler, now_ms);
    if (fresh)
        observe_peak(sampler, now_ms);
    else
        peak_raise(&sampler->peak,
                   &(struct peak_value){record->needed_bytes, now_ms, PEAK_SAMPLED,
                                        record->shmem_bytes, record->swap_bytes},
                   record->needed_bytes);

    bool sweeping = members_sweeping(&sampler->members);
    sampler->source->relist_all |=
        look >= LOOK_PROCESSES || is_new(sampler, now_ms) || !sampler->members.list.count;
    bool due =
        look >= LOOK_PROCESSES || (!sweeping && (first || sweep_is_due(sampler, look, now_ms)));
    bool relist = due || (tenth && !sweeping);
    if (relist)
        sampler_sweep(sampler, due ? SWEEP_ANEW : SWEEP_ROUTINE, now_ms);
    else if (sweeping && look == LOOK_TICK)
        sampler_sweep(sampler, SWEEP_ON, now_ms);
    if (!relist && sampler_may_be_halted(sampler, look))
        sampler_count_kills(sampler, now_ms);

    /* Most quick looks find the very same total, and have nothing for the curve. */
    bool repeats = !fresh && !relist && sampler->now.total_bytes == former_total_bytes;
    bool as_tick = look == LOOK_TICK || first || after_gap || is_new(sampler, now_ms);
    if (as_tick || !repeats) {
        sampler_tally_sample(sampler, now_ms);
        sampler_trace_latest(sampler, as_tick ? trace_add_tick : trace_add_quick, now_ms);
    }
    if (look == LOOK_TICK)
        growth_add(&sampler->growth, now_ms, record->needed_bytes, record->interval_ms);
    sampler_forecast(sampler, look, now_ms);
    return 0;
}
