#include "lib/record/record.h"

#include <string.h>

#include "lib/base/text.h"

void record_init(struct record *record)
{
    fields_init(&record_shape, record);
    record->rules = ADVICE_RULES_DEFAULT;
}

void record_free(struct record *record)
{
    fields_free(&record_shape, record);
    json_decref(record->unfamiliar);
    json_decref(record->unfamiliar_points);
    record->unfamiliar = record->unfamiliar_points = NULL;
}

void record_list_free(record_list *records)
{
    LIST_EACH (record, records)
        record_free(record);
    list_free(records);
}

void point_init(struct point *point)
{
    fields_init(&point_shape, point);
}

void oom_kill_init(struct oom_kill *kill)
{
    fields_init(&oom_kill_shape, kill);
}

void record_add_alias(struct record *record, const char *alias)
{
    struct alias clean;
    TEXT_SET(clean.text, alias);
    if (!*clean.text || record->aliases.count >= RECORD_MAX_ALIASES ||
        record_match_id(record, clean.text) >= ID_ALIAS)
        return;
    struct alias *added = LIST_ADD(&record->aliases);
    if (added)
        *added = clean;
}

void record_merge(struct record *record, const struct record *earlier)
{
    /* A request that only a limit has told has no form, and is still better than none. */
    int64_t requested_bytes = max_of(record->requested_bytes, earlier->requested_bytes);
    fields_merge(&record_shape, record, earlier);
    if (!known(record->requested_bytes))
        record->requested_bytes = requested_bytes;
}

static int compare_gaps(const void *a, const void *b)
{
    const struct gap *first = a, *second = b;
    return order_of(first->start_ms, second->start_ms);
}

void record_add_gap(struct record *record, int64_t start_ms, int64_t end_ms)
{
    struct gap *added = LIST_ADD(&record->gaps);
    if (!added)
        return;
    *added = (struct gap){start_ms, end_ms};
    LIST_SORT(&record->gaps, compare_gaps);
    while (record->gaps.count > 1) {
        struct gap *gaps = record->gaps.items;
        size_t closest = 1;
        for (size_t i = 2; i < record->gaps.count; i++)
            if (gaps[i].start_ms - gaps[i - 1].end_ms <=
                gaps[closest].start_ms - gaps[closest - 1].end_ms)
                closest = i;
        if (gaps[closest].start_ms > gaps[closest - 1].end_ms &&
            record->gaps.count <= RECORD_MAX_GAPS)
            return;
        gaps[closest - 1].end_ms = max_of(gaps[closest - 1].end_ms, gaps[closest].end_ms);
        LIST_REMOVE(&record->gaps, closest);
    }
}

/* Whether another kill in the list says all that this one does about what to ask for. */
static bool is_outdone(const struct record *record, const struct oom_kill *kill)
{
    LIST_EACH (other, &record->oom_kills)
        if (other != kill && other->scope == kill->scope && other->limit_bytes >= kill->limit_bytes)
            return true;
    return false;
}

void record_list_kill(struct record *record, const struct oom_kill *kill)
{
    struct oom_kill *copy = LIST_ADD(&record->oom_kills);
    if (!copy)
        return;
    *copy = *kill;
    copy->processes = (process_list){0};
    LIST_EACH (process, &kill->processes)
        process_list_offer(&copy->processes, KILL_MAX_PROCESSES, process);
    for (size_t i = record->oom_kills.count; i-- && record->oom_kills.count > RECORD_MAX_KILLS;)
        if (is_outdone(record, &record->oom_kills.items[i])) {
            list_free(&record->oom_kills.items[i].processes);
            LIST_REMOVE(&record->oom_kills, i);
        }
}

bool record_add_step(struct record *record, const struct step *step)
{
    struct step *lowest = NULL;
    LIST_EACH (old, &record->steps) {
        if (text_equal(old->name, step->name)) {
            struct step merged = *old;
            merged.limit_bytes = known(step->limit_bytes) ? step->limit_bytes : old->limit_bytes;
            merged.peak_needed_bytes = max_of(old->peak_needed_bytes, step->peak_needed_bytes);
            merged.peak_total_bytes = max_of(old->peak_total_bytes, step->peak_total_bytes);
            bool changed = merged.limit_bytes != old->limit_bytes ||
                           merged.peak_needed_bytes != old->peak_needed_bytes;
            *old = merged;
            return changed;
        }
        /* The first step, usually the batch script, always stays. */
        if (old != record->steps.items &&
            (!lowest || old->peak_needed_bytes < lowest->peak_needed_bytes))
            lowest = old;
    }
    if (lowest && record->steps.count >= RECORD_MAX_STEPS) {
        if (step->peak_needed_bytes <= lowest->peak_needed_bytes)
            return false;
        LIST_REMOVE(&record->steps, (size_t)(lowest - record->steps.items));
    }
    struct step *added = LIST_ADD(&record->steps);
    if (added)
        *added = *step;
    return added;
}

/* A process takes a new name at each exec. An earlier one matters only if it held more. */
static void drop_former_name(process_list *processes, const struct process *process)
{
    LIST_EACH (old, processes)
        if (old->pid == process->pid && !text_equal(old->command, process->command) &&
            old->peak_rss_bytes <= max_of(process->peak_rss_bytes, 16 * MIB)) {
            LIST_REMOVE(processes, (size_t)(old - processes->items));
            return;
        }
}

bool process_list_offer(process_list *processes, size_t most, const struct process *process)
{
    drop_former_name(processes, process);
    size_t at = 0;
    while (at < processes->count && (processes->items[at].pid != process->pid ||
                                     !text_equal(processes->items[at].command, process->command)))
        at++;
    if (at == processes->count && (at >= most || !LIST_ADD(processes))) {
        if (at == 0)
            return false;
        at--;
    }
    if (processes->items[at].peak_rss_bytes >= process->peak_rss_bytes && processes->items[at].pid)
        return false;
    for (; at > 0 && processes->items[at - 1].peak_rss_bytes < process->peak_rss_bytes; at--)
        processes->items[at] = processes->items[at - 1];
    processes->items[at] = *process;
    return true;
}

void record_drop_programs(struct record *record)
{
    list_free(&record->programs);
    record->at_peak_other_programs_bytes = record->at_peak_tmpfs_bytes = UNKNOWN;
    record->at_peak_kernel_bytes = record->at_peak_unattributed_bytes = UNKNOWN;
    record->program_count = UNKNOWN;
}

enum id_match record_match_id(const struct record *record, const char *id)
{
    if (text_equal(record->job_id, id))
        return ID_EXACT;
    LIST_EACH (alias, &record->aliases)
        if (text_equal(alias->text, id))
            return ID_ALIAS;
    return *id && text_equal(record->array_job_id, id) ? ID_ARRAY : ID_NO_MATCH;
}

int64_t record_duration_ms(const struct record *record)
{
    int64_t end_ms = known(record->end_ms) ? record->end_ms : record->last_sample_ms;
    return known(record->start_ms) && end_ms >= record->start_ms ? end_ms - record->start_ms
                                                                 : UNKNOWN;
}

bool record_time_is_nearly_up(const struct record *record, int64_t time_ms)
{
    /* Jobs that watch the clock stop in the last twentieth of their time, and within minutes. */
    return known(record->planned_end_ms) &&
           record->planned_end_ms - time_ms <
               min_of((record->planned_end_ms - record->start_ms) / 20, 15 * MINUTE_MS);
}

enum outcome record_outcome(const struct record *record)
{
    if (record->state == STATE_RUNNING)
        return OUTCOME_NONE;
    /* A status of 0 proves nothing: Slurm gives it after scancel too. */
    if (record->outcome == OUTCOME_NONE)
        return record->exit_code > 0 ? OUTCOME_FAILED : OUTCOME_UNKNOWN;
    return record->outcome;
}

const char *record_label(const struct record *record)
{
    LIST_EACH (alias, &record->aliases) {
        const char *rest = text_after(alias->text, record->array_job_id);
        if (*record->array_job_id && rest && *rest == '_')
            return alias->text;
    }
    return record->job_id;
}

bool record_is_heir_of(const struct record *record, const struct record *task)
{
    return *record->array_job_id && record->uid == task->uid &&
           text_equal(record_label(record), record_label(task)) &&
           text_equal(record->scheduler, task->scheduler) &&
           text_equal(record->cluster, task->cluster) && known(text_number(task->job_id)) &&
           text_number(record->job_id) > text_number(task->job_id);
}

void record_leave_array(struct record *record)
{
    const char *label = record_label(record);
    for (size_t i = record->aliases.count; i--;)
        if (record->aliases.items[i].text == label)
            LIST_REMOVE(&record->aliases, i);
    *record->array_job_id = '\0';
    record->array_size = UNKNOWN;
}
