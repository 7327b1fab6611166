#include "lib/run/owed.h"

enum owed_state { OWED_AWAITED, OWED_FAILED, OWED_SAVED };

struct owed_run {
    int64_t run_id, end_ms;
    enum owed_state state;
};

void owed_free(struct owed *owed)
{
    list_free(&owed->runs);
}

static struct owed_run *find(const struct owed *owed, int64_t run_id)
{
    for (size_t i = owed->runs.count; i--;)
        if (owed->runs.items[i].run_id == run_id)
            return &owed->runs.items[i];
    return NULL;
}

/* NULL if there is no room. */
static struct owed_run *add(struct owed *owed, const struct record *record)
{
    for (size_t i = 0; owed->runs.count == OWED_MAX_RUNS && i < owed->runs.count; i++)
        if (owed->runs.items[i].state == OWED_SAVED)
            LIST_REMOVE(&owed->runs, i);
    struct owed_run *run = owed->runs.count < OWED_MAX_RUNS ? LIST_ADD(&owed->runs) : NULL;
    if (run)
        *run = (struct owed_run){record->run_id, record->end_ms, OWED_AWAITED};
    return run;
}

/* No catch-up writes the dump of a run that ended before this. */
static int64_t oldest_due_ms(const struct config *config, int64_t now_ms)
{
    return now_ms - min_known(config->retention_ms, config->dump_retention_ms);
}

/* Nobody will call these saved, so they would keep a full ledger from counting for good. */
static void forget_before(struct owed *owed, int64_t since_ms)
{
    for (size_t i = owed->runs.count; i--;)
        if (known(owed->runs.items[i].end_ms) && owed->runs.items[i].end_ms < since_ms)
            LIST_REMOVE(&owed->runs, i);
}

void owed_note(struct owed *owed, const struct config *config, const struct record *record)
{
    bool due =
        record->state == STATE_ENDED && known(record->uid) && config_keeps_dump(config, record);
    if (due && owed->runs.count == OWED_MAX_RUNS)
        forget_before(owed, oldest_due_ms(config, record->end_ms));
    struct owed_run *run = find(owed, record->run_id);
    if (due && !run)
        add(owed, record);
    else if (due)
        run->end_ms = record->end_ms;
    else if (run && run->state == OWED_AWAITED)
        LIST_REMOVE(&owed->runs, (size_t)(run - owed->runs.items));
}

void owed_take_result(struct owed *owed, const struct record *record, bool saved)
{
    struct owed_run *run = find(owed, record->run_id) ?: add(owed, record);
    if (run)
        run->state = saved ? OWED_SAVED : OWED_FAILED;
}

struct owed_sum owed_sum(const struct owed *owed, const struct config *config, int64_t now_ms)
{
    int64_t since_ms = oldest_due_ms(config, now_ms);
    struct owed_sum sum = {.oldest_end_ms = UNKNOWN};
    LIST_EACH (run, &owed->runs) {
        if (run->state == OWED_SAVED || run->end_ms < since_ms)
            continue;
        sum.count++;
        sum.failed_count += run->state == OWED_FAILED;
        sum.oldest_end_ms = min_known(sum.oldest_end_ms, run->end_ms);
    }
    return sum;
}
