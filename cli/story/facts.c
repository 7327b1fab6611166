/* The evidence: what the job needed, how sure that is, and how much of the job was seen. */
#include <inttypes.h>

#include "cli/base/moment.h"
#include "cli/base/spread.h"
#include "cli/base/user.h"
#include "cli/dumps/snapshot.h"
#include "cli/story/parts.h"
#include "lib/base/text.h"
#include "lib/sched/scheduler.h"

static void add_growth(struct phrase *line, const struct record *record)
{
    int64_t rate = record->growth_bytes_per_min;
    if (known(rate) && rate != 0)
        phrase_add(line, "; %s %s/min", rate > 0 ? "growing" : "shrinking",
                   size_phrase(imaxabs(rate)).text);
}

static void tell_needed(struct story *story, const struct record *record)
{
    int64_t peak_bytes = record->peak_needed_bytes;
    struct phrase *line = story_add_fact(story, "Needed");
    bool is_floor = record->oom_kill_count > 0 || record->starvation == STARVED_THROTTLED;
    phrase_add(line, "%s%s", is_floor ? "at least " : "", size_phrase(peak_bytes).text);
    const char *format = record_duration_ms(record) >= DAY_MS ? MOMENT_FULL : MOMENT_CLOCK;
    if (!is_floor && !record_is_starved(record) && known(record->peak_time_ms))
        phrase_add(line, " at %s", moment_text(record->peak_time_ms, format).text);
    /* Shared memory that is all in files is told among the holders. */
    bool shmem = part_matters(record->peak_shmem_bytes, peak_bytes) &&
                 (!story_tells_holders(record) ||
                  part_matters(record->peak_shmem_bytes - record->at_peak_tmpfs_bytes, peak_bytes));
    if (shmem)
        phrase_add(line, ", of which /dev/shm and tmpfs %s",
                   size_phrase(record->peak_shmem_bytes).text);
    if (part_matters(record->peak_swap_bytes, peak_bytes))
        phrase_add(line, ", %s swapped out %s", shmem ? "and" : "of which",
                   size_phrase(record->peak_swap_bytes).text);
    if (record->oom_kill_count > 0 && record->state == STATE_ENDED &&
        record->growth_bytes_per_min > 0)
        add_growth(line, record);
    else if (record_is_starved(record) && record->peak_mapped_bytes >= TRIFLE_BYTES)
        phrase_add(line, ", and at least %s of files that it had mapped",
                   size_phrase(record->peak_mapped_bytes).text);
    else if (known(record->mean_needed_bytes) && !record_barely_seen(record) &&
             !record_is_starved(record))
        phrase_add(line, "; %s on average", size_phrase(record->mean_needed_bytes).text);
}

static void tell_stall(struct story *story, const struct record *record)
{
    if (!record_is_starved(record) && !record_stalled(record))
        return;
    struct phrase line = {0};
    if (record->stall_ms > 0)
        phrase_add(&line, "; %s waiting for memory", duration_text(record->stall_ms).text);
    else if (!known(record->stall_ms))
        phrase_add(&line, "; for a time that was not measured");
    if (record->starvation == STARVED_THROTTLED)
        phrase_add(&line, "; the kernel throttled it at its soft limit, memory.high");
    if (record->starvation == STARVED_SWAPPING)
        phrase_add(&line, "; it swapped against its limit");
    if (record->refault_bytes >= TRIFLE_BYTES)
        phrase_add(&line, "; it read %s from disk a second time",
                   size_phrase(record->refault_bytes).text);
    if (*line.text)
        phrase_add(story_add_fact(story, "Stalled"), "%s", line.text + 2);
}

/* What a request must have room for beside the peak, where it is enough to change the figure. */
static void tell_room(struct story *story, const struct record *record)
{
    int64_t peak_bytes = record->peak_needed_bytes;
    if (part_is_notable(record->peak_mapped_bytes, peak_bytes) && !record_is_starved(record))
        phrase_add(story_add_fact(story, "Mapped"),
                   "up to %s of files; without room for them it may crawl",
                   size_phrase(record->peak_mapped_bytes).text);
    if (part_is_notable(record->peak_borrowed_bytes, peak_bytes))
        phrase_add(story_add_fact(story, "Borrowed"),
                   "up to %s of files and shared memory that others paid for; on another node it "
                   "would pay itself",
                   size_phrase(record->peak_borrowed_bytes).text);
    if (part_is_notable(record->peak_overlap_bytes - peak_bytes, peak_bytes))
        phrase_add(story_add_fact(story, "Overlap"),
                   "%s, had the processes that ran together peaked together",
                   size_phrase(record->peak_overlap_bytes).text);
}

static void tell_spike(struct story *story, const struct record *record)
{
    static const char *const witnesses[PEAK_OOM_KILL + 1] = {
        [PEAK_KERNEL_PEAK] = "the kernel's own peak",
        [PEAK_PROCESS_PEAK] = "a process's high-water mark",
        [PEAK_CACHE_DROP] = "the cache that it pushed out",
    };
    if (witnesses[record->peak_needed_source] && peak_is_inferred(record))
        phrase_add(story_add_fact(story, "Spike"),
                   "the peak fell between two samples, and is inferred from %s",
                   witnesses[record->peak_needed_source]);
}

static void tell_range(struct story *story, const struct record *record)
{
    static const char *const doubts[] = {
        [DOUBT_BRIEF_RISE] = "between two samples was memory, or a file written and deleted",
        [DOUBT_BRIEF_MAPPING] = "between two samples was memory, or a file mapped and unmapped",
        [DOUBT_UNOBSERVED] = "while the job was not watched was memory, or only cache",
    };
    int64_t least_bytes = record->peak_needed_min_bytes, most_bytes = record->peak_needed_max_bytes;
    bool doubted = record->peak_doubt && record->peak_doubt_bytes > record->peak_needed_bytes;
    bool narrow =
        known(most_bytes) && most_bytes - least_bytes <= max_of(least_bytes / 10, 8 * MIB);
    bool floor_only = record->oom_kill_count > 0 || record_is_starved(record);
    if (!known(least_bytes) || narrow || (floor_only && !doubted))
        return;
    struct phrase *line = story_add_fact(story, "Range");
    phrase_add(line, "%s %s%s", size_phrase(least_bytes).text,
               known(most_bytes) ? "to " : "or more",
               known(most_bytes) ? size_phrase(most_bytes).text : "");
    if (doubted)
        phrase_add(line, ": a rise to %s %s", size_phrase(record->peak_doubt_bytes).text,
                   doubts[record->peak_doubt]);
    else if (record_unobserved(record))
        phrase_add(line, ": part of the job was not observed");
    else if (record->peak_total_source != TOTAL_KERNEL)
        phrase_add(line, ": there is no kernel peak to rule out a spike between samples");
    else if (most_bytes > max_of(record->peak_total_bytes, 0) + or_zero(record->peak_swap_bytes) +
                              least_bytes / 10 ||
             !known(most_bytes))
        phrase_add(line, ": the kernel's peak leaves out swap, and the time after the last look");
    else if (most_bytes > percent_of(record->peak_needed_bytes, 110))
        phrase_add(line, ": the kernel's peak counts cache, which could hide a spike");
}

static void tell_cache(struct story *story, const struct record *record)
{
    bool refaults = record_refaults(record);
    int64_t unmapped_bytes = record->peak_cache_bytes - or_zero(record->peak_mapped_bytes);
    if (record_is_starved(record) || record_stalled(record) ||
        (!refaults && !part_is_notable(unmapped_bytes, record->peak_needed_bytes)))
        return;
    struct phrase *line = story_add_fact(story, "Cache");
    if (known(record->peak_cache_bytes))
        phrase_add(line, "up to %s; ", size_phrase(record->peak_cache_bytes).text);
    if (refaults)
        phrase_add(line, "%s was dropped and had to be read again",
                   size_phrase(record->refault_bytes).text);
    else if (record_may_reread(record))
        phrase_add(line, "the job read %s, so it may go over the same files many times",
                   size_phrase(record->read_bytes).text);
    else
        phrase_add(line, "the kernel drops it as needed, so it is not counted");
}

static void tell_now(struct story *story, const struct record *record)
{
    struct phrase *line = story_add_fact(story, known(record->snapshot_ms) ? "Latest" : "Now");
    phrase_add(line, "%s", size_phrase(record->needed_bytes).text);
    add_growth(line, record);
    /* The headline has the time left to a limit of the job's own, unless it tells of worse. */
    bool heading = record_heads_for_limit(record);
    if (known(record->time_to_limit_ms) &&
        (heading ? record->oom_kill_count > 0 || record_is_starved(record)
                 : !known(record_allowance_bytes(record))))
        phrase_add(line, ", which reaches the limit in %s",
                   duration_text(record->time_to_limit_ms).text);
}

static void tell_limit(struct story *story, const struct record *record)
{
    if (!known(record->limit_bytes) && text_equal(record->scheduler, "run"))
        return;
    struct phrase *line = story_add_fact(story, "Limit");
    const struct oom_kill *kill = record->oom_kills.count ? record->oom_kills.items : NULL;
    int64_t limit_bytes = record->limit_bytes;
    if (!known(limit_bytes) && kill && kill->scope == SCOPE_JOB &&
        kill->source != KILL_FROM_SCHEDULER)
        limit_bytes = kill->limit_bytes;
    phrase_add(line, "%s",
               known(limit_bytes) ? size_phrase(limit_bytes).text
               : known(record->peak_needed_bytes) && record->sample_count != 0 ? "none"
                                                                               : "unknown");
    if (known(record->limit_bytes) && record->limit_bytes == record->node_cap_bytes)
        phrase_add(line, ", shared by all jobs");
    /* Only Slurm tells which option the user chose. */
    if (known(record->requested_bytes))
        phrase_add(line, " (requested %s)",
                   text_equal(record->scheduler, "slurm")
                       ? scheduler_format_request(record, record->requested_bytes).text
                       : size_phrase(record->requested_bytes).text);
    if (kill && kill->scope != SCOPE_NODE && known(kill->node_available_bytes))
        phrase_add(line, "; the node had %s free", size_phrase(kill->node_available_bytes).text);
    else if (!kill && known(record->node_total_bytes))
        phrase_add(line, "; the node has %s", size_phrase(record->node_total_bytes).text);
    if (known(record->address_limit_bytes))
        phrase_add(line, "; %s of address space for each process",
                   size_phrase(record->address_limit_bytes).text);
}

/* Slurm gives an allocation a cgroup of its own only for its batch script or its extern step. */
static bool has_only_numbered_steps(const struct execution *execution)
{
    const struct record *record = execution_worst(execution);
    LIST_EACH (node, &execution->nodes)
        LIST_EACH (step, &node->record.steps)
            if (!known(text_number(step->name)))
                return false;
    return text_equal(record->scheduler, "slurm") && record->steps.count;
}

static void tell_seen(struct story *story, const struct execution *execution)
{
    const struct record *record = execution_worst(execution);
    struct phrase line = {0};
    int64_t count = record->sample_count, gap_count = (int64_t)record->gaps.count;
    if (count > 0 && record_barely_seen(record) && !gap_count)
        phrase_add(&line, "; only %" PRId64 " sample%s in %s", count, plural(count),
                   duration_text(record_duration_ms(record)).text);
    if (count == 0 && record->oom_kill_count > 0)
        phrase_add(&line, "; only the kill%s: the job was never sampled",
                   plural(record->oom_kill_count));
    if (count > 0 && !record->seen_from_start)
        phrase_add(&line, "; it was already running when first sampled");
    if (gap_count)
        phrase_add(&line, "; nothing for %s, in %" PRId64 " gap%s from %s",
                   duration_text(record_unobserved_ms(record)).text, gap_count, plural(gap_count),
                   moment_text(record->gaps.items->start_ms, MOMENT_CLOCK).text);
    if (has_only_numbered_steps(execution))
        phrase_add(&line, "; only its steps: without PrologFlags=Contain, the allocation's time "
                          "outside them, and perhaps its owner and request, cannot be seen");
    else if (count > 0 && !known(record->uid))
        phrase_add(&line, "; no process of a user's, so its owner is not known");
    if (*line.text)
        phrase_add(story_add_fact(story, "Seen"), "%s", line.text + 2);

    if (record->oom_kill_count == 0 && !record_is_starved(record) &&
        record->peak_total_bytes >= percent_of(record->limit_bytes, 90) &&
        known(record->limit_bytes))
        phrase_add(story_add_fact(story, "Kills"), "none");
    else if (!known(record->oom_kill_count) && !text_equal(record->scheduler, "run"))
        phrase_add(story_add_fact(story, "Kills"), "none was seen, but one could have been missed");
}

static void tell_imbalance(struct phrase *line, const struct execution *execution)
{
    struct spread spread = {0};
    const struct record *highest = execution_worst(execution);
    LIST_EACH (node, &execution->nodes) {
        spread_add(&spread, node->record.peak_needed_bytes);
        if (node->record.peak_needed_bytes > highest->peak_needed_bytes)
            highest = &node->record;
    }
    int64_t median_bytes = spread_at(&spread, 50);
    if (spread.count > 1)
        phrase_add(line, "; peaks from %s to %s", size_phrase(spread_at(&spread, 0)).text,
                   size_phrase(highest->peak_needed_bytes).text);
    /* Two nodes have no middle one, and a launcher or a first rank always holds a little more. */
    if (spread.count > 2 && median_bytes > 0 &&
        highest->peak_needed_bytes >= percent_of(median_bytes, 125))
        phrase_add(line, ", an imbalance of %.1f times the median on %s",
                   (double)highest->peak_needed_bytes / (double)median_bytes, highest->host);
    list_free(&spread);
}

/* The other facts are the worst node's, and would hide what befell the rest. */
static void tell_other_nodes(struct phrase *line, const struct execution *execution,
                             bool (*befell)(const struct record *), const char *words)
{
    const struct record *first = NULL;
    size_t count = 0;
    for (size_t i = 1; i < execution->nodes.count; i++) {
        const struct record *record = &execution->nodes.items[i].record;
        if (befell(record) && !count++)
            first = record;
    }
    if (!first)
        return;
    phrase_add(line, "; %s", first->host);
    if (count > 1)
        phrase_add(line, " and %zu more", count - 1);
    phrase_add(line, " %s", words);
}

static bool went_down(const struct record *record)
{
    return record->end_cause == END_NODE_DOWN;
}

static bool has_gaps_while_up(const struct record *record)
{
    return record->gaps.count && !went_down(record);
}

static bool has_no_samples(const struct record *record)
{
    return record_was_never_seen(record) && !went_down(record);
}

static void tell_nodes(struct story *story, const struct execution *execution)
{
    struct phrase *line = story_add_fact(story, "Nodes");
    phrase_add(line, "%zu of %" PRId64 " nodes reported", execution->nodes.count,
               execution->node_count);
    int64_t killed_count = 0;
    LIST_EACH (node, &execution->nodes)
        killed_count += node->record.oom_kill_count > 0;
    if (killed_count && execution->nodes.count > 1)
        phrase_add(line, ", %" PRId64 " with kills", killed_count);
    if (went_down(execution_worst(execution)) && !went_down(execution_ending(execution)))
        phrase_add(line, "; %s went down", execution_worst(execution)->host);
    tell_other_nodes(line, execution, went_down, "went down");
    tell_other_nodes(line, execution, has_gaps_while_up, "had time that was not observed");
    tell_other_nodes(line, execution, has_no_samples, "took no sample of it");
    tell_imbalance(line, execution);
}

/* A status of 0 is told only where it is known to be the script's own. */
static void add_ending(struct phrase *line, const struct record *ending, bool killed)
{
    enum outcome outcome = record_outcome(ending);
    if (outcome == OUTCOME_INTERRUPTED && ending->exit_code > 0)
        phrase_add(line, "; ended by %s", exit_phrase(ending->exit_code).text);
    else if (ending->exit_code > 0 && outcome != OUTCOME_TIMEOUT &&
             (killed || outcome != OUTCOME_FAILED))
        phrase_add(line, "; exit status %" PRId64, ending->exit_code);
    else if (outcome == OUTCOME_COMPLETED && ending->end_cause != END_TIME_LIMIT)
        phrase_add(line, "; exit status 0");
    else if (killed && outcome == OUTCOME_INTERRUPTED)
        phrase_add(line, "; ended by a signal");
    else if (killed && outcome == OUTCOME_FAILED)
        phrase_add(line, "; it failed");

    /* The headline tells of the kill, and leaves these to be said. */
    if (killed && ending->end_cause == END_NODE_DOWN)
        phrase_add(line, "; then its node went down");
    else if (killed && (outcome == OUTCOME_TIMEOUT || ending->end_cause == END_TIME_LIMIT))
        phrase_add(line, "; then it hit its time limit");
    else if (!killed && *ending->died_command && ending->died_exit_code > 0)
        phrase_add(line, "; %s ended with %s", ending->died_command,
                   exit_phrase(ending->died_exit_code).text);
}

static void tell_run(struct story *story, const struct execution *execution)
{
    const struct record *record = execution_worst(execution);
    bool running = execution_is_running(execution);
    struct phrase *line = story_add_fact(story, running ? "Running" : "Ran");
    const struct record *ending = execution_ending(execution);
    /* The end of such a run is the next boot, which says nothing of how long it ran. */
    bool cut_off = went_down(ending) && ending->last_sample_ms >= execution->start_ms;
    int64_t end_ms = cut_off ? ending->last_sample_ms : execution->end_ms;
    if (execution_times_in_doubt(execution))
        phrase_add(line, "for an unknown time");
    /* All that is known of such a job is when its hook came. */
    else if (record->sample_count == 0 && end_ms - execution->start_ms < SECOND_MS && !running)
        phrase_add(line, "for an unknown time, until %s at the latest",
                   moment_text(end_ms, MOMENT_FULL).text);
    else
        phrase_add(line, "%s%s from %s",
                   cut_off || known(ending->snapshot_ms) ? "at least "
                   : record_ended_unseen(ending)         ? "at most "
                                                         : "",
                   duration_text(end_ms - execution->start_ms).text,
                   moment_text(execution->start_ms, MOMENT_FULL).text);
    if (known(record->uid))
        phrase_add(line, " as %s", user_text(record->uid).text);
    add_ending(line, ending, record->oom_kill_count > 0);
    if (record_label(record) != record->job_id)
        phrase_add(line, "; also known as %s", record->job_id);
    else if (*record->array_job_id && record->aliases.count)
        phrase_add(line, "; also known as %s", record->aliases.items->text);
    if (execution->of_many > 1)
        phrase_add(line, "; run %zu of %zu (see --run)", execution->number, execution->of_many);
    else if (record->restart_count > 0)
        phrase_add(line, "; restart %" PRId64, record->restart_count);
    if (*record->command_line)
        phrase_add(story_add_fact(story, "Command"), "%s", record->command_line);
}

/* Of several nodes, the one that was heard of longest ago. */
static void tell_snapshot(struct story *story, const struct execution *execution)
{
    const struct record *oldest = NULL;
    LIST_EACH (node, &execution->nodes)
        if (known(node->record.snapshot_ms) &&
            (!oldest || node->record.snapshot_ms < oldest->snapshot_ms))
            oldest = &node->record;
    if (!oldest)
        return;
    struct phrase *line = story_add_fact(story, "As of");
    phrase_add(line, "%s, %s ago: a snapshot", moment_text(oldest->snapshot_ms, MOMENT_FULL).text,
               duration_text(snapshot_age_ms(oldest->snapshot_ms)).text);
    if (execution->nodes.count > 1)
        phrase_add(line, " of %s", oldest->host);
    if (record_is_overdue(oldest))
        phrase_add(line, "; the next is overdue, so that node went down or cannot save one");
    else if (known(oldest->snapshot_interval_ms))
        phrase_add(line, ", saved every %s", duration_text(oldest->snapshot_interval_ms).text);
}

void story_add_facts(struct story *story, const struct execution *execution)
{
    const struct record *record = execution_worst(execution);
    tell_snapshot(story, execution);
    if (record->state == STATE_RUNNING && known(record->needed_bytes))
        tell_now(story, record);
    if (record_heads_for_limit(record) && !record->oom_kills.count)
        story_add_growers(story, record, record->last_sample_ms);
    tell_stall(story, record);
    if (record->peak_needed_bytes > 0) {
        tell_needed(story, record);
        story_add_holders(story, record);
        tell_spike(story, record);
        tell_range(story, record);
        tell_room(story, record);
        tell_cache(story, record);
    }
    story_add_leftovers(story, execution);
    tell_limit(story, record);
    story_add_gpus(story, execution);
    tell_seen(story, execution);
    if (execution->node_count > 1)
        tell_nodes(story, execution);
    tell_run(story, execution);
}
