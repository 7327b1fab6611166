/* A record is turned into text at once: as JSON objects, a batch would take ten times the memory.
 */
#include <string.h>

#include "daemon/store/store.h"
#include "lib/base/cleanup.h"
#include "lib/record/record_json.h"

struct run_row *run_row_new(const struct record *record, json_t *resume)
{
    AUTO_JSON json_t *notes = resume;
    AUTO_JSON json_t *json = record_to_json(record, FIELDS_LISTS | FIELDS_SPARSE);
    struct run_row *row = malloc(sizeof *row);
    if (!row)
        return NULL;
    *row = (struct run_row){.uid = record->uid,
                            .start_ms = record->start_ms,
                            .end_ms = record->end_ms,
                            .kill_count = or_zero(record->oom_kill_count),
                            .left_behind = record_left_much(record),
                            .record = json_dumps(json, JSON_COMPACT),
                            .resume = json_dumps(notes, JSON_COMPACT)};
    memcpy(row->scheduler, record->scheduler, sizeof row->scheduler);
    memcpy(row->job_id, record->job_id, sizeof row->job_id);
    memcpy(row->array_job_id, record->array_job_id, sizeof row->array_job_id);
    LIST_EACH (alias, &record->aliases) {
        struct alias *copy = LIST_ADD(&row->aliases);
        if (copy)
            *copy = *alias;
    }
    if (row->record && (row->resume || !notes) && row->aliases.count == record->aliases.count)
        return row;
    run_row_free(row);
    return NULL;
}

void run_row_free(struct run_row *row)
{
    if (!row)
        return;
    list_free(&row->aliases);
    free(row->record);
    free(row->resume);
    free(row);
}
