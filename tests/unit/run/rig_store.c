#include "tests/unit/run/rig_store.h"

#include <stdlib.h>

#include "lib/record/record_json.h"
#include "lib/record/series.h"
#include "tests/unit/test.h"

void rig_store_clear(struct rig_store *store)
{
    for (; store->count; store->count--) {
        json_decref(store->rows[store->count - 1].record);
        json_decref(store->rows[store->count - 1].notes);
    }
}

bool rig_store_add(void *context, const struct record *record, struct run_news *news)
{
    struct rig_store *batch = context;
    if (news->has_record)
        batch->rows[batch->count++] = (struct rig_row){
            record_to_json(record, FIELDS_LISTS | FIELDS_SPARSE), news->notes, record->run_id};
    list_free(&news->points);
    series_list_free(&news->series);
    return true;
}

static int compare_rows(const void *a, const void *b)
{
    const struct rig_row *first = a, *second = b;
    return order_of(first->run_id, second->run_id);
}

void rig_store_sort(struct rig_store *store)
{
    qsort(store->rows, store->count, sizeof *store->rows, compare_rows);
}

void rig_store_commit(struct rig_store *store, struct rig_store *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        size_t at = 0;
        while (at < store->count && store->rows[at].run_id != batch->rows[i].run_id)
            at++;
        struct rig_row old = at < store->count ? store->rows[at] : (struct rig_row){0};
        store->count += at == store->count;
        store->rows[at] = batch->rows[i];
        batch->rows[i] = old;
    }
    store->totals = batch->totals;
    store->boot = batch->boot;
    store->alive_ms = batch->alive_ms;
    store->log_sequence = batch->log_sequence;
}

record_list rig_store_records(const struct rig_store *store)
{
    record_list records = {0};
    struct error error;
    for (size_t i = 0; i < store->count; i++)
        if (record_from_json(LIST_ADD(&records), store->rows[i].record, &error) < 0)
            ck_abort_msg("%s", error.text);
    return records;
}
