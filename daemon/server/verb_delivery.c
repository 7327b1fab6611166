/* "delivery": the epilog tells whether a run's dump is on the shared storage. */
#include "daemon/server/answer.h"
#include "lib/base/clock.h"
#include "lib/run/owed.h"

/* The catch-up looks this far behind its last pass. An owner's word that an older dump failed would
 * raise an alert that no pass clears. */
#define OWNER_FAILURE_MS (10 * MINUTE_MS)

static json_t *take_result(const struct answer *answer, const struct record *record)
{
    bool trusted = answer->caller.is_trusted;
    if (!record || (!trusted && answer->caller.uid != record->uid))
        return reply_no_such_job(answer);
    bool is_old = known(record->end_ms) && record->end_ms < clock_wall_ms() - OWNER_FAILURE_MS;
    if (trusted || answer->request.saved || !is_old)
        owed_take_result(answer->parts->owed, record, answer->request.saved);
    return reply_ok(json_object());
}

static json_t *start(struct answer *answer)
{
    struct run *run = runs_find(answer->parts->runs, answer->request.run_id);
    return run ? take_result(answer, run_record(run)) : NULL;
}

static int search(struct store *store, const struct answer *answer, struct store_found *found)
{
    return store_read_run(store, answer->request.run_id, UNKNOWN, 0, found);
}

static json_t *join(struct answer *answer)
{
    return take_result(answer, answer->stored.records.count ? answer->stored.records.items : NULL);
}

const struct verb_handler delivery_handler = {start, search, join};
