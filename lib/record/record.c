#include "lib/record/record.h"

#include <string.h>

#include "lib/base/text.h"
#include "lib/record/record_json.h"

void record_init(struct record *record)
{
    fields_init(&record_shape, record);
    record->rules = ADVICE_RULES_DEFAULT;
}

void record_free(struct record *record)
{
    fields_free(&record_shape, record);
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

void record_add_gap(struct record *record, int64_t start_ms, int64_t end_ms)
{
    struct gap *gap = record->gaps.count < RECORD_MAX_GAPS ? LIST_ADD(&record->gaps) : NULL;
    if (gap)
        *gap = (struct gap){start_ms, end_ms};
    else if (record->gaps.count)
        record->gaps.items[record->gaps.count - 1].end_ms = end_ms;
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
