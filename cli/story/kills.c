/* The post-mortem: who was killed, what the job held, and what the node held. */
#include <inttypes.h>
#include <string.h>

#include "cli/base/moment.h"
#include "cli/story/parts.h"
#include "lib/advice/holders.h"
#include "lib/base/text.h"
#include "lib/record/node_history.h"

enum { MOST_KILLS_TOLD = 5, MOST_NEIGHBOURS_TOLD = 5 };

static void tell_victim(struct story *story, const struct record *record,
                        const struct oom_kill *kill)
{
    struct phrase *line = story_add_fact(story, moment_text(kill->time_ms, MOMENT_CLOCK).text);
    bool by_scheduler = kill->source == KILL_FROM_SCHEDULER;
    phrase_add(line, "%s", *kill->command ? kill->command : by_scheduler ? "the job" : "a process");
    if (known(kill->pid))
        phrase_add(line, " (pid %" PRId64 "%s%s)", kill->pid, known(kill->rss_bytes) ? ", " : "",
                   known(kill->rss_bytes) ? size_phrase(kill->rss_bytes).text : "");
    phrase_add(line, " was killed%s", by_scheduler ? " by the scheduler" : "");
    if (*kill->step)
        phrase_add(line, " in step %s", kill->step);
    if (known(kill->task) && !text_equal(kill->step, "batch"))
        phrase_add(line, ", task %" PRId64, kill->task);

    if (kill_hit_smaller_step(record, kill))
        phrase_add(line, ", at the step's limit of %s",
                   size_phrase(kill_limit_bytes(record, kill)).text);
    else if (kill->scope == SCOPE_INNER && known(kill->limit_bytes))
        phrase_add(line, ", at an inner limit of %s", size_phrase(kill->limit_bytes).text);
    else if (kill->scope == SCOPE_INNER)
        phrase_add(line, ", at an inner limit");
    else if (kill->scope == SCOPE_NUMA)
        phrase_add(line, ", when its NUMA nodes were full");
    else if (kill->scope == SCOPE_NODE && known(kill->limit_bytes))
        phrase_add(line, ", at the cap of %s on all jobs", size_phrase(kill->limit_bytes).text);
    else if (kill->scope == SCOPE_NODE)
        phrase_add(line, kill_cause_of(record, kill) == CAUSE_NODE
                             ? ", when the node was full"
                             : ", when the node or the cap on all jobs was full");
    else if (known(min_of(kill->limit_bytes, record->limit_bytes)) &&
             kill->limit_bytes != record->limit_bytes)
        phrase_add(line, ", when the limit was %s", size_phrase(kill->limit_bytes).text);

    struct label day = moment_text(kill->time_ms, "%F");
    if (known(kill->time_ms) && !text_equal(day.text, moment_text(record->start_ms, "%F").text))
        phrase_add(line, ", on %s", day.text);
}

static void add_part(struct phrase *line, int64_t bytes, int64_t whole_bytes, const char *name)
{
    if (part_matters(bytes, whole_bytes))
        phrase_add(line, ", %s %s", size_phrase(bytes).text, name);
}

/* For a record that has no programs. */
static void add_processes(struct phrase *line, const struct oom_kill *kill)
{
    for (size_t i = 0; i < kill->processes.count && i < KILL_MAX_PROCESSES; i++) {
        const struct process *process = &kill->processes.items[i];
        phrase_add(line, "%s%s %s",
                   i             ? ", "
                   : *line->text ? "; largest: "
                                 : "largest: ",
                   process->command, size_phrase(process->peak_rss_bytes).text);
    }
    if (processes_overstate(&kill->processes, kill->needed_bytes))
        phrase_add(line, ", each with the pages that it shares");
}

/* Whether the job was then at its peak, in parts that the line on its holders tells too. */
static bool holders_tell_all(const struct record *record, const struct oom_kill *kill)
{
    int64_t slight_bytes = record->peak_needed_bytes / 20;
    return imaxabs(record->peak_needed_bytes - kill->needed_bytes) <= slight_bytes &&
           or_zero(kill->swap_bytes) + or_zero(kill->cache_bytes) <= slight_bytes &&
           or_zero(record->at_peak_unattributed_bytes) <= slight_bytes;
}

static void tell_before(struct story *story, const struct record *record,
                        const struct oom_kill *kill)
{
    struct phrase before = {0}, *line = &before;
    if (known(kill->needed_bytes)) {
        int64_t others_bytes =
            or_zero(kill->shmem_bytes) + or_zero(kill->swap_bytes) + or_zero(kill->kernel_bytes);
        phrase_add(line, "the last sample had %s in processes",
                   size_phrase(max_of(kill->needed_bytes - others_bytes, 0)).text);
        add_part(line, kill->shmem_bytes, kill->needed_bytes, "in /dev/shm and tmpfs");
        add_part(line, kill->swap_bytes, kill->needed_bytes, "swapped out");
        add_part(line, kill->kernel_bytes, kill->needed_bytes, "in the kernel");
        add_part(line, kill->cache_bytes, kill->needed_bytes, "of cache");
        add_part(line, kill->dirty_bytes, kill->needed_bytes, "of that not yet written");
    }
    size_t parts_length = strlen(line->text);
    if (record_has_programs(record))
        phrase_holders_before(line, record, kill->time_ms);
    else
        add_processes(line, kill);
    bool repeats = record_has_programs(record) && holders_tell_all(record, kill) &&
                   strlen(line->text) == parts_length;
    if (*line->text && !repeats)
        *story_add_fact(story, "Before") = before;
    story_add_growers(story, record, kill->time_ms);
}

static void tell_neighbours(struct phrase *line, const struct record *record,
                            const struct node_state *node)
{
    int told = 0;
    LIST_EACH (job, &node->jobs) {
        if (text_equal(job->job_id, record->job_id) &&
            text_equal(job->scheduler, record->scheduler))
            continue;
        if (told == MOST_NEIGHBOURS_TOLD)
            break;
        phrase_add(line, "%sjob %s", told++ ? ", " : "; among them ", job->job_id);
        if (*job->name)
            phrase_add(line, " (%s)", job->name);
        if (known(job->needed_bytes))
            phrase_add(line, " with %s", size_phrase(job->needed_bytes).text);
    }
}

static void tell_node(struct story *story, const struct record *record, const struct oom_kill *kill,
                      const struct node_state *at_kill)
{
    struct phrase *line = story_add_fact(story, "Node");
    if (kill->other_job_count == 0)
        phrase_add(line, "no other job was running");
    else if (known(kill->other_job_count))
        phrase_add(line, "%" PRId64 " other job%s held %s", kill->other_job_count,
                   plural(kill->other_job_count), size_phrase(kill->other_jobs_needed_bytes).text);
    else
        phrase_add(line, "what the other jobs held was not seen");
    if (at_kill && kill->other_job_count > 0)
        tell_neighbours(line, record, at_kill);
    if (!known(record->node_total_bytes))
        return;
    phrase_add(line, "; the node has %s", size_phrase(record->node_total_bytes).text);

    int64_t outside_bytes = record->node_total_bytes - kill->node_available_bytes -
                            kill->needed_bytes - or_zero(kill->other_jobs_needed_bytes);
    if (known(kill->node_available_bytes) && known(kill->needed_bytes) &&
        known(kill->other_job_count) && outside_bytes > record->node_total_bytes / 4)
        phrase_add(line, ", and about %s was in use outside any job",
                   size_phrase(outside_bytes).text);
}

static void tell_counters(struct story *story, const struct oom_kill *kill)
{
    static const char *const proofs[] = {
        [SCOPE_UNKNOWN] = "a kill, but neither its victim nor whose limit it was",
        [SCOPE_STEP] = "a kill at the step's limit, but not its victim",
        [SCOPE_JOB] = "a kill at the job's limit, but not its victim",
        [SCOPE_NODE] = "a kill that no limit of the job's caused, but not its victim",
        [SCOPE_NUMA] = "a kill for the memory that the job was bound to, but not its victim",
        [SCOPE_INNER] = "a kill at a limit that the job set itself, but not its victim",
    };
    phrase_add(story_add_fact(story, "Evidence"),
               "the kernel log gave nothing; the cgroup's counters alone prove %s",
               proofs[kill->scope]);
}

void story_add_kills(struct story *story, const struct record *record,
                     const struct node_state *at_kill)
{
    const struct oom_kill *node_kill = NULL, *counted_kill = NULL, *last = NULL;
    int64_t told = 0;
    unsigned scopes_told = 0;
    LIST_EACH (kill, &record->oom_kills) {
        /* However late it came, the first kill of each kind may be the one that decides. */
        if (told < MOST_KILLS_TOLD || !(scopes_told & 1U << kill->scope)) {
            scopes_told |= 1U << kill->scope;
            tell_victim(story, record, kill);
            told++;
        }
        if (!node_kill && kill->scope == SCOPE_NODE)
            node_kill = kill;
        if (!counted_kill && kill->source == KILL_FROM_COUNTERS && !known(kill->pid))
            counted_kill = kill;
        last = kill;
    }
    int64_t count = max_of(record->oom_kill_count, (int64_t)record->oom_kills.count);
    if (count > told)
        phrase_add(story_add_fact(story, "Kills"), "%" PRId64 " in all", count);
    if (!last)
        return;
    struct advice advice = advice_for(record);
    const struct oom_kill *deciding = advice_deciding_kill(&advice);
    tell_before(story, record, deciding ?: record->oom_kills.items);
    if (node_kill)
        tell_node(story, record, node_kill, at_kill);
    if (counted_kill)
        tell_counters(story, counted_kill);

    int64_t after_ms = record->start_ms + record_duration_ms(record) - last->time_ms;
    if (record->state == STATE_RUNNING)
        phrase_add(story_add_fact(story, "After"),
                   "the job goes on without the victim; if the rest wait for it, they hang");
    else if (!known(record->exit_code) && record_outcome(record) == OUTCOME_UNKNOWN &&
             count == (int64_t)record->oom_kills.count && !record_unobserved(record) &&
             known(last->time_ms) && after_ms > 2 * max_of(record->interval_ms, SECOND_MS))
        phrase_add(story_add_fact(story, "After"),
                   "the job went on for %s without the victim, so check its results",
                   duration_text(after_ms).text);
}
