/* OOM kills, from two sources that each may be missing: the cgroup's counters and the kernel log.
 *
 * The count is the larger of the two, so one victim is one kill. A rise of the counters adds a
 * nameless kill, and the log, which the kernel writes a moment later, fills it in. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/sampler_internal.h"

/* Kills past the record's cap are held only until they have been announced. */
enum { MAX_HELD_KILLS = RECORD_MAX_KILLS + 240, AT_LIMIT_PERCENT = 90, RECENT_MS = 3000 };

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
    kill->kernel_bytes = sampler->record.cgroup_version == 2 ? parts->kernel_bytes : UNKNOWN;
    kill->cache_bytes = parts->cache_bytes;

    const struct node_view *node = sampler->node;
    kill->node_available_bytes = node->memory.available_bytes;
    if (known(node->job_count)) {
        kill->other_job_count = max_of(node->job_count - sampler->in_node_view, 0);
        kill->other_jobs_needed_bytes = max_of(node->needed_bytes - sampler->node_share_bytes, 0);
    }
    LIST_EACH (process, &sampler->recent_processes)
        process_list_offer(&kill->processes, KILL_MAX_PROCESSES, process);
}

/* `time_ms` is UNKNOWN or long past for a kill that happened unobserved. */
static struct oom_kill *add_kill(struct sampler *sampler, int64_t time_ms, int64_t now_ms)
{
    struct record *record = &sampler->record;
    record->oom_kill_count = or_zero(record->oom_kill_count) + 1;
    sampler->changed = true;
    sampler->killed_ms = now_ms;
    struct oom_kill *kill =
        record->oom_kills.count < MAX_HELD_KILLS ? LIST_ADD(&record->oom_kills) : NULL;
    if (!kill)
        return NULL;
    oom_kill_init(kill);
    kill->time_ms = time_ms;
    if (known(time_ms) && now_ms - time_ms < RECENT_MS && known(sampler->now.total_bytes)) {
        describe_moment(sampler, kill);
        sampler->growth_at_kill_bytes_per_min = growth_trend(&sampler->growth).bytes_per_min;
    }
    return kill;
}

/* A kill at a limit shows that the limit was full of memory that could not be dropped. */
static void apply_scope(struct sampler *sampler, struct oom_kill *kill, int64_t victim_anon_bytes,
                        int64_t now_ms)
{
    const struct record *record = &sampler->record;
    kill->limit_bytes = kill->scope == SCOPE_JOB    ? sampler->own_limit_bytes
                        : kill->scope == SCOPE_STEP ? step_limit_bytes(sampler, kill->step)
                                                    : kill->limit_bytes;
    bool recent = known(kill->needed_bytes),
         at_own_limit = kill->scope == SCOPE_JOB || kill->scope == SCOPE_STEP;
    int64_t bound_bytes = min_known(kill->limit_bytes, sampler->now.kernel_peak_bytes);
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
        struct point after = sampler_point(sampler, record->last_sample_ms);
        trace_add_always(&sampler->trace, &after);
    }
    if (recent)
        kill->needed_bytes = max_of(kill->needed_bytes, held.bytes);

    struct step step = {.limit_bytes = UNKNOWN,
                        .peak_needed_bytes = kill->scope == SCOPE_STEP ? held.bytes : floor_bytes,
                        .peak_total_bytes = UNKNOWN};
    memcpy(step.name, kill->step, sizeof step.name);
    if (*step.name)
        record_add_step(&sampler->record, &step);
}

static bool is_at(int64_t bytes, int64_t limit_bytes)
{
    return known(limit_bytes) && bytes >= percent_of(limit_bytes, AT_LIMIT_PERCENT);
}

/* v1 does not count whose limit was hit. A job that had just filled a limit with needed memory was
 * killed for it; one that never came near any limit was killed for the node. */
static enum kill_scope scope_from_sizes(const struct sampler *sampler, const char *step_name)
{
    const struct live_step *step = steps_find(&sampler->steps, step_name);
    int64_t step_limit = step ? step->source.limit_bytes : UNKNOWN;
    int64_t job_limit = sampler->own_limit_bytes, kernel_peak = sampler->now.kernel_peak_bytes;
    if (is_at(sampler->crest_bytes, job_limit))
        return SCOPE_JOB;
    if (step && is_at(min_of(step->peak.estimate.bytes, sampler->crest_bytes), step_limit))
        return SCOPE_STEP;
    if (known(kernel_peak) && !is_at(kernel_peak, job_limit) &&
        !is_at(step ? step->peak_total_bytes : kernel_peak, step_limit))
        return SCOPE_NODE;
    return SCOPE_UNKNOWN;
}

static enum kill_scope scope_from_counters(const struct sampler *sampler,
                                           const struct source_kills *now)
{
    const struct source_kills *before = &sampler->counters;
    if (!known(now->job_ooms))
        return scope_from_sizes(sampler, now->step);
    if (now->job_ooms > before->job_ooms)
        return SCOPE_JOB;
    if (now->step_ooms > before->step_ooms)
        return SCOPE_STEP;
    if (!now->job_ooms && !now->step_ooms)
        return SCOPE_NODE;

    /* One shortage can take several victims, which are not all counted by the time that we look. */
    const struct record *record = &sampler->record;
    const struct oom_kill *last =
        record->oom_kills.count ? &record->oom_kills.items[record->oom_kills.count - 1] : NULL;
    return last && record->last_sample_ms - sampler->killed_ms < RECENT_MS ? last->scope
                                                                           : SCOPE_NODE;
}

bool sampler_kill_is_waiting(struct sampler *sampler)
{
    struct source_kills now;
    return sampler->source->read_kills(sampler->source, &now) == 0 &&
           now.victims > sampler->marks.source_kills;
}

void sampler_count_kills(struct sampler *sampler, int64_t now_ms)
{
    struct source_kills now;
    if (!sampler->source || sampler->source->read_kills(sampler->source, &now) < 0)
        return;
    struct sampler_marks *marks = &sampler->marks;
    bool unobserved = !sampler->counters_readable && sampler->window.blind;
    int64_t rise = now.victims - marks->source_kills;
    enum kill_scope scope = rise > 0 ? scope_from_counters(sampler, &now) : SCOPE_UNKNOWN;
    marks->source_kills = now.victims;
    marks->counted_kills += max_of(rise, 0);
    sampler->counters = now;
    sampler->counters_readable = true;

    while (or_zero(sampler->record.oom_kill_count) < marks->counted_kills) {
        struct oom_kill *kill = add_kill(sampler, unobserved ? UNKNOWN : now_ms, now_ms);
        if (!kill) {
            sampler->record.oom_kill_count = marks->counted_kills;
            break;
        }
        kill->scope = scope;
        kill->task = now.task;
        memcpy(kill->step, now.step, sizeof kill->step);
        apply_scope(sampler, kill, UNKNOWN, now_ms);
    }
}

/* The nameless kill that a line of the log is about: one from about then, or else the oldest. */
static struct oom_kill *find_nameless(struct record *record, int64_t time_ms)
{
    struct oom_kill *oldest = NULL;
    LIST_EACH (kill, &record->oom_kills) {
        if (kill->source != KILL_FROM_COUNTERS)
            continue;
        if (llabs(kill->time_ms - time_ms) < RECENT_MS)
            return kill;
        oldest = oldest ? oldest : kill;
    }
    return oldest;
}

/* Before Linux 5.17 nothing tells us that the counters took a group's first victim twice. */
static void uncount_repeat(struct sampler *sampler)
{
    struct record *record = &sampler->record;
    struct sampler_marks *marks = &sampler->marks;
    if (sampler->counters.counts_victims_once || record->cgroup_version != 2 ||
        marks->counted_kills <= marks->logged_kills)
        return;
    record->oom_kill_count = --marks->counted_kills;
    size_t count = record->oom_kills.count;
    if (count > sampler->announced_kills &&
        record->oom_kills.items[count - 1].source == KILL_FROM_COUNTERS)
        list_free(&record->oom_kills.items[--record->oom_kills.count].processes);
}

void sampler_log_kill(struct sampler *sampler, const struct logged_kill *logged,
                      const struct kill_place *place, int64_t now_ms)
{
    struct record *record = &sampler->record;
    if (logged->repeat) {
        uncount_repeat(sampler);
        return;
    }
    bool counted = sampler->marks.logged_kills < or_zero(record->oom_kill_count);
    if (!counted && place->only_if_counted)
        return;
    sampler->marks.logged_kills++;
    sampler->changed = true;
    struct oom_kill *kill =
        counted ? find_nameless(record, place->time_ms) : add_kill(sampler, place->time_ms, now_ms);
    if (!kill)
        return;

    kill->source = KILL_FROM_KERNEL_LOG;
    kill->time_ms = known(record->end_ms) ? min_of(place->time_ms, record->end_ms) : place->time_ms;
    kill->pid = logged->pid;
    kill->rss_bytes = logged->rss_bytes;
    memcpy(kill->command, logged->command, sizeof kill->command);
    if (place->scope != SCOPE_UNKNOWN)
        kill->scope = place->scope;
    if (*place->part.step) {
        memcpy(kill->step, place->part.step, sizeof kill->step);
        kill->task = logged->follower ? UNKNOWN : place->part.task;
    }
    if (kill->scope == SCOPE_NODE)
        kill->limit_bytes = logged->at_limit ? record->node_cap_bytes : UNKNOWN;
    apply_scope(sampler, kill, logged->anon_bytes, now_ms);

    struct process victim = {.pid = logged->pid, .peak_rss_bytes = logged->rss_bytes};
    memcpy(victim.command, logged->command, sizeof victim.command);
    process_list_offer(&kill->processes, KILL_MAX_PROCESSES, &victim);
    process_list_offer(&record->processes, RECORD_MAX_PROCESSES, &victim);
}

bool sampler_has_kills_to_announce(const struct sampler *sampler)
{
    return sampler->announced_kills < sampler->record.oom_kills.count;
}

const struct oom_kill *sampler_next_kill(struct sampler *sampler, int64_t now_ms,
                                         int64_t patience_ms)
{
    struct record *record = &sampler->record;
    while (sampler->announced_kills > RECORD_MAX_KILLS) {
        list_free(&record->oom_kills.items[RECORD_MAX_KILLS].processes);
        LIST_REMOVE(&record->oom_kills, RECORD_MAX_KILLS);
        sampler->announced_kills--;
    }
    if (!sampler_has_kills_to_announce(sampler))
        return NULL;
    const struct oom_kill *kill = &record->oom_kills.items[sampler->announced_kills];
    if (kill->source == KILL_FROM_COUNTERS && now_ms - sampler->killed_ms < patience_ms)
        return NULL;
    sampler->announced_kills++;
    return kill;
}
