/* Describes a job's OOM kills from its counters, the kernel log and its last samples. The ledger in
 * kills.c keeps them. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/sampler.h"
#include "lib/model/sampler_state.h"

enum {
    /* Samples lag behind a job that grows fast, and a victim is not all that its cgroup holds. */
    AT_LIMIT_PERCENT = 90,
    /* For this long the last samples still show the job as it was when it was killed. */
    RECENT_MS = 3000,
};

static int64_t step_limit_bytes(const struct sampler *sampler, const char *name)
{
    const struct live_step *live = steps_find(&sampler->steps, name);
    if (live)
        return live->source.limit_bytes;
    LIST_EACH (step, &sampler->record.steps)
        if (text_equal(step->name, name))
            return step->limit_bytes;
    return UNKNOWN;
}

static void describe_moment(const struct sampler *sampler, struct oom_kill *kill)
{
    const struct memory_parts *parts = &sampler->crest.parts;
    kill->needed_bytes = reading_needed_bytes(&sampler->crest);
    kill->shmem_bytes = parts->shmem_bytes;
    kill->swap_bytes = parts->swap_bytes;
    kill->kernel_bytes = known(sampler->record.cgroup_version) ? parts->kernel_bytes : UNKNOWN;
    kill->dirty_bytes = parts->dirty_bytes;
    kill->cache_bytes = parts->cache_bytes;

    const struct node_view *node = sampler->node;
    kill->node_available_bytes = node->memory.available_bytes;
    if (known(node->job_count)) {
        kill->other_job_count = max_of(node->job_count - known(sampler->node_share_bytes), 0);
        kill->other_jobs_needed_bytes =
            max_of(node->needed_bytes - or_zero(sampler->node_share_bytes), 0);
    }
    LIST_EACH (process, &sampler->recent_processes)
        process_list_offer(&kill->processes, KILL_MAX_PROCESSES, process);
}

static bool is_in_gap(const struct record *record, int64_t time_ms)
{
    LIST_EACH (gap, &record->gaps)
        if (time_ms >= gap->start_ms && time_ms <= gap->end_ms)
            return true;
    return false;
}

/* A kill that happened unobserved gets no figures: the samples would be of another moment. */
static void date_kill(struct sampler *sampler, struct oom_kill *kill, int64_t time_ms,
                      int64_t now_ms)
{
    kill->time_ms = time_ms;
    sampler->killed_ms = now_ms;
    if (known(time_ms) && now_ms - time_ms < RECENT_MS && known(sampler->now.total_bytes) &&
        !is_in_gap(&sampler->record, time_ms) && !known(kill->needed_bytes)) {
        describe_moment(sampler, kill);
        sampler->growth_at_kill_bytes_per_min = growth_trend(&sampler->growth).bytes_per_min;
    }
}

/* A kill at a limit shows that the limit was full of memory that could not be dropped. */
static void apply_scope(struct sampler *sampler, struct oom_kill *kill, int64_t victim_anon_bytes,
                        int64_t now_ms)
{
    const struct record *record = &sampler->record;
    /* Of two limits that are the same, the inner one is hit, and raising it alone does nothing. */
    if (kill->scope == SCOPE_INNER && known(sampler->own_limit_bytes) &&
        kill->limit_bytes >= sampler->own_limit_bytes)
        kill->scope = SCOPE_JOB;
    kill->limit_bytes = kill->scope == SCOPE_JOB    ? sampler->own_limit_bytes
                        : kill->scope == SCOPE_STEP ? step_limit_bytes(sampler, kill->step)
                                                    : kill->limit_bytes;
    bool recent = known(kill->needed_bytes),
         at_own_limit = kill->scope == SCOPE_JOB || kill->scope == SCOPE_STEP;
    /* The kernel's peak bounds what the job held, unless it was last read long before the kill. */
    bool stale = !recent && kill->time_ms > record->last_sample_ms;
    int64_t bound_bytes =
        min_known(kill->limit_bytes, stale ? UNKNOWN : sampler->now.kernel_peak_bytes);
    int64_t floor_bytes =
        known(victim_anon_bytes) ? min_known(victim_anon_bytes, bound_bytes) : UNKNOWN;
    int64_t held_bytes = floor_bytes;
    if (at_own_limit && recent && known(kill->limit_bytes))
        held_bytes = max_of(held_bytes, bound_bytes - parts_droppable_bytes(&sampler->now.parts));
    if (held_bytes <= 0)
        return;

    int64_t swap_bytes = kill->scope == SCOPE_JOB ? or_zero(kill->swap_bytes) : 0;
    struct peak_value held = {held_bytes + swap_bytes, kill->time_ms, PEAK_OOM_KILL,
                              min_of(or_zero(kill->shmem_bytes), held_bytes), swap_bytes};
    peak_raise(&sampler->peak, &held, floor_bytes);
    if (recent && held.bytes > sampler->crest_bytes) {
        sampler_trace_spike(sampler, &held,
                            min_of(now_ms, max_of(record->end_ms, record->last_sample_ms)));
        sampler_trace_latest(sampler, trace_add_always, record->last_sample_ms);
    }
    if (!recent)
        tally_rise(sampler->tally, RISE_UNOBSERVED, held.bytes, now_ms);
    if (recent)
        kill->needed_bytes = max_of(kill->needed_bytes, held.bytes);

    struct step step = {.limit_bytes = UNKNOWN,
                        .peak_needed_bytes = kill->scope == SCOPE_STEP ? held.bytes : floor_bytes,
                        .peak_total_bytes = UNKNOWN};
    memcpy(step.name, kill->step, sizeof step.name);
    /* The steps that began before this one are listed before it. */
    steps_summarize(&sampler->steps, &sampler->record);
    if (*step.name)
        record_add_step(&sampler->record, &step);
}

static bool is_at(int64_t bytes, int64_t limit_bytes)
{
    return known(limit_bytes) && bytes >= percent_of(limit_bytes, AT_LIMIT_PERCENT);
}

/* v1 does not count whose limit was hit. A job that had just filled a limit with needed memory was
 * killed for it. One that never came near the scheduler's limits was killed for a limit of its own
 * if it hit one, and otherwise for the node. */
static enum kill_scope scope_from_sizes(const struct sampler *sampler, const struct kill_site *site)
{
    const struct live_step *step = steps_find(&sampler->steps, site->step);
    int64_t step_limit = step ? step->source.limit_bytes : UNKNOWN;
    int64_t job_limit = sampler->own_limit_bytes, kernel_peak = sampler->now.kernel_peak_bytes;
    if (is_at(sampler->crest_bytes, job_limit))
        return SCOPE_JOB;
    if (step && is_at(min_of(step->peak.estimate.bytes, sampler->crest_bytes), step_limit))
        return SCOPE_STEP;
    if (known(kernel_peak) && !is_at(kernel_peak, job_limit) &&
        !is_at(step ? step->peak_total_bytes : kernel_peak, step_limit))
        return known(site->inner_limit_bytes) ? SCOPE_INNER : SCOPE_NODE;
    return SCOPE_UNKNOWN;
}

static enum kill_scope scope_from_counters(const struct sampler *sampler,
                                           const struct source_kills *now,
                                           const struct kill_site *site)
{
    const struct source_kills *before = &sampler->counters;
    if (site->by_scheduler)
        return SCOPE_JOB;
    if (!known(now->job_ooms))
        return scope_from_sizes(sampler, site);
    if (known(site->inner_limit_bytes))
        return SCOPE_INNER;
    if (now->job_ooms > before->job_ooms)
        return SCOPE_JOB;
    /* The directory with the limit may be gone. In a job without steps, only the job made it. */
    if (now->step_ooms > before->step_ooms)
        return sampler->recent_steps.count ? SCOPE_STEP : SCOPE_INNER;
    if (!now->job_ooms && !now->step_ooms)
        return SCOPE_NODE;
    /* One shortage can take several victims, which are not all counted by the time that we look. */
    return sampler->record.last_sample_ms - sampler->killed_ms < RECENT_MS ? sampler->latest_scope
                                                                           : SCOPE_NODE;
}

/* In a burst the log says only that some limit was hit. The victim's size may tell which. */
static enum kill_scope scope_from_victim(const struct sampler *sampler, const struct oom_kill *kill)
{
    int64_t step_bytes = step_limit_bytes(sampler, kill->step),
            job_bytes = sampler->own_limit_bytes;
    if (is_at(kill->rss_bytes, job_bytes))
        return SCOPE_JOB;
    if (is_at(kill->rss_bytes, step_bytes))
        return SCOPE_STEP;
    bool no_cap = kill->scope == SCOPE_NODE && !known(sampler->record.node_cap_bytes);
    return no_cap ? SCOPE_UNKNOWN : kill->scope;
}

static bool counters_are_exact(const struct sampler *sampler)
{
    return sampler->record.cgroup_version == 2;
}

static void check_holes(struct sampler *sampler)
{
    const struct gap *counters = &sampler->counters_hole, *log = &sampler->log_hole;
    if (sampler->marks.kills_doubted || !known(counters->end_ms) || !known(log->end_ms) ||
        counters->start_ms >= log->end_ms || counters->end_ms < log->start_ms)
        return;
    sampler->marks.kills_doubted = sampler->changed = true;
}

void sampler_note_counters_hole(struct sampler *sampler, int64_t start_ms, int64_t end_ms)
{
    sampler->counters_hole = (struct gap){start_ms, end_ms};
    check_holes(sampler);
}

void sampler_doubt_kills(struct sampler *sampler, int64_t start_ms, int64_t end_ms)
{
    struct gap *log = &sampler->log_hole;
    /* The counters have not been read since the former hole, so that one still matters. */
    bool open = log->end_ms > sampler->counters_read_ms;
    *log = (struct gap){open ? min_of(log->start_ms, start_ms) : start_ms, end_ms};
    check_holes(sampler);
}

bool sampler_kill_is_waiting(struct sampler *sampler)
{
    struct source_kills now;
    return sampler->source->read_kills(sampler->source, &now) == 0 &&
           now.victims > sampler->marks.source_kills;
}

static void take_counted(struct sampler *sampler, const struct source_kills *now,
                         struct kill_site site, int64_t time_ms, int64_t now_ms)
{
    enum kill_scope scope = sampler->latest_scope = scope_from_counters(sampler, now, &site);
    struct oom_kill *kill;
    while ((kill = kills_take_counted(&sampler->kills, &site.count, site.step, scope,
                                      counters_are_exact(sampler), now_ms))) {
        kill->task = site.task;
        kill->source = site.by_scheduler ? KILL_FROM_SCHEDULER : KILL_FROM_COUNTERS;
        kill->limit_bytes = scope == SCOPE_INNER ? site.inner_limit_bytes : UNKNOWN;
        date_kill(sampler, kill, time_ms, now_ms);
        apply_scope(sampler, kill, UNKNOWN, now_ms);
    }
    sampler->changed = true;
}

/* Whether the counters were last read before a time that was not observed. */
static bool counters_were_unwatched(const struct sampler *sampler, int64_t now_ms)
{
    const struct record *record = &sampler->record;
    if (!known(sampler->counters_read_ms))
        return !record->seen_from_start || record->gaps.count;
    return sampler_is_overdue(sampler, now_ms) ||
           (record->gaps.count &&
            record->gaps.items[record->gaps.count - 1].end_ms > sampler->counters_read_ms);
}

void sampler_count_kills(struct sampler *sampler, int64_t now_ms)
{
    struct source *source = sampler->source;
    struct source_kills now;
    if (source->read_kills(source, &now) < 0)
        return;
    bool unwatched = counters_were_unwatched(sampler, now_ms);
    /* On v1 a whole step can come and go unseen, and take its count with it. */
    if (now.lost_count > sampler->counters.lost_count ||
        (unwatched && !counters_are_exact(sampler))) {
        const struct record *record = &sampler->record;
        int64_t gap_ms =
            record->gaps.count ? record->gaps.items[record->gaps.count - 1].start_ms : UNKNOWN;
        sampler_note_counters_hole(
            sampler, known(sampler->counters_read_ms) ? sampler->counters_read_ms : gap_ms, now_ms);
    }

    int64_t rise = now.victims - sampler->marks.source_kills;
    int64_t time_ms = unwatched ? UNKNOWN : now_ms;
    /* After a restart the first sites are of kills that were counted before it. */
    int64_t stale_count = -max_of(rise, 0);
    LIST_EACH (site, &source->kill_sites)
        stale_count += site->count;
    LIST_EACH (site, &source->kill_sites) {
        int64_t skipped_count = min_of(max_of(stale_count, 0), site->count);
        stale_count -= skipped_count;
        site->count -= skipped_count;
        if (site->count)
            take_counted(sampler, &now, *site, time_ms, now_ms);
    }
    if (stale_count < 0)
        take_counted(sampler, &now, (struct kill_site){"", UNKNOWN, -stale_count, UNKNOWN, false},
                     time_ms, now_ms);
    list_free(&source->kill_sites);

    if (!known(sampler->counters_read_ms))
        sampler->first_kill_count = max_of(rise, 0);
    sampler->marks.source_kills = now.victims;
    sampler->counters = now;
    sampler->counters_read_ms = now_ms;
}

bool sampler_may_be_halted(const struct sampler *sampler, enum look look)
{
    return sampler->record.cgroup_version == 1 && !sampler->recent_steps.count &&
           is_at(sampler->record.needed_bytes, sampler->own_limit_bytes) &&
           (look == LOOK_TICK || sampler->counters.left_to_scheduler);
}

bool sampler_may_have_missed_halt(const struct sampler *sampler)
{
    const struct peak *peak = &sampler->peak;
    return sampler->counters.left_to_scheduler &&
           is_at(max_of(peak->estimate.bytes, peak->doubt_bytes), sampler->own_limit_bytes);
}

enum counters_view sampler_counters_view(const struct sampler *sampler)
{
    if (kills_count(&sampler->kills) > kills_logged_count(&sampler->kills))
        return COUNTERS_AWAIT_NAME;
    bool whole = counters_are_exact(sampler) && known(sampler->counters_read_ms) &&
                 !known(sampler->counters_hole.end_ms);
    return whole ? COUNTERS_DENY : COUNTERS_CANNOT_TELL;
}

bool sampler_had_process(const struct sampler *sampler, int64_t pid, int64_t time_ms,
                         struct job_part *part)
{
    const struct record *record = &sampler->record;
    *part = (struct job_part){.task = UNKNOWN};
    if (time_ms < record->start_ms - RECENT_MS)
        return false;
    const struct source_process *place = members_place(&sampler->members, pid, time_ms - RECENT_MS);
    if (place) {
        LIST_EACH (step, &sampler->recent_steps)
            if (step->key == place->step_key)
                TEXT_SET(part->step, step->name);
        return true;
    }
    /* Across a restart only the largest are remembered. */
    LIST_EACH (process, &record->processes)
        if (process->pid == pid)
            return is_in_gap(record, time_ms);
    return false;
}

void sampler_log_kill(struct sampler *sampler, const struct logged_kill *logged,
                      const struct kill_place *place, int64_t now_ms)
{
    struct record *record = &sampler->record;
    sampler->changed = true;
    if (logged->repeat) {
        /* Before Linux 5.17 nothing else tells that the counters took a group's victim twice. */
        if (counters_are_exact(sampler) && !sampler->counters.counts_victims_once)
            kills_uncount(&sampler->kills);
        return;
    }
    int64_t time_ms = min_known(place->time_ms, record->end_ms);
    if (record->seen_from_start)
        time_ms = max_of(time_ms, record->start_ms);
    struct oom_kill *kill = kills_take_logged(&sampler->kills, place->part.step, time_ms,
                                              counters_are_exact(sampler), now_ms);
    if (!kill)
        return;

    date_kill(sampler, kill, time_ms, now_ms);
    kill->source = KILL_FROM_KERNEL_LOG;
    kill->pid = logged->pid;
    kill->rss_bytes = logged->rss_bytes;
    memcpy(kill->command, logged->command, sizeof kill->command);
    if (*place->part.step)
        memcpy(kill->step, place->part.step, sizeof kill->step);
    if (logged->follower || known(place->part.task))
        kill->task = logged->follower ? UNKNOWN : place->part.task;
    /* The counters may have guessed another scope, and so another limit. */
    if (place->scope != SCOPE_UNKNOWN && place->scope != kill->scope)
        kill->limit_bytes = UNKNOWN;
    if (place->scope != SCOPE_UNKNOWN)
        kill->scope = place->scope;
    else if (kill->scope == SCOPE_UNKNOWN || kill->scope == SCOPE_NODE)
        kill->scope = scope_from_victim(sampler, kill);
    if (kill->scope == SCOPE_NODE)
        kill->limit_bytes = logged->at_limit ? record->node_cap_bytes : UNKNOWN;
    apply_scope(sampler, kill, logged->anon_bytes, now_ms);
    sampler_tally_victim(sampler, logged, now_ms);

    struct process victim = {.pid = logged->pid, .peak_rss_bytes = logged->rss_bytes};
    memcpy(victim.command, logged->command, sizeof victim.command);
    process_list_offer(&kill->processes, KILL_MAX_PROCESSES, &victim);
    process_list_offer(&record->processes, RECORD_MAX_PROCESSES, &victim);
}

bool sampler_has_kills_to_announce(const struct sampler *sampler)
{
    return kills_are_unannounced(&sampler->kills);
}

const struct oom_kill *sampler_next_kill(struct sampler *sampler, int64_t ripe_ms, bool undated_too,
                                         int64_t *count)
{
    return kills_announce(&sampler->kills, ripe_ms, undated_too, count);
}
