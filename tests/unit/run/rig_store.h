/* The rig's store, and a batch on its way there: records as JSON, without their curves. */
#pragma once

#include "lib/run/runs.h"

enum { RIG_MAX_ITEMS = 256 };

struct rig_row {
    json_t *record, *notes;
    int64_t run_id;
};

struct rig_store {
    struct rig_row rows[RIG_MAX_ITEMS];
    size_t count;
    struct run_totals totals;
    int64_t boot, alive_ms, log_sequence;
};

void rig_store_clear(struct rig_store *store);

/* Oldest first, as the real store loads them. */
void rig_store_sort(struct rig_store *store);

/* A run_saver, whose context is a batch. */
bool rig_store_add(void *context, const struct record *record, struct run_news *news);

/* Leaves the rows that it replaces in `batch`, to be cleared. */
void rig_store_commit(struct rig_store *store, struct rig_store *batch);

/* The caller frees them. */
record_list rig_store_records(const struct rig_store *store);
