/* "delivery": the epilog tells whether a run's dump is on the shared storage. */
#include <unistd.h>

#include "daemon/server/answer.h"
#include "lib/run/owed.h"

static json_t *take_result(const struct answer *answer, const struct record *record)
{
    int64_t uid = answer->caller.uid;
    if (!record || (uid != 0 && uid != geteuid() && uid != record->uid))
        return reply_no_such_job(answer);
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
