/* "finish": an end-of-job hook closes the record and adds what it knows. */
#include "daemon/inputs/discovery.h"
#include "daemon/inputs/exits.h"
#include "daemon/inputs/kernel_log.h"
#include "daemon/server/answer.h"
#include "lib/run/hook.h"

static struct run_hook hook_of(const struct answer *answer)
{
    const struct request *request = &answer->request;
    return (struct run_hook){
        .scheduler = request->filter.scheduler,
        .job_id = request->job_id,
        .alias = request->alias,
        .cluster = request->cluster,
        .account = request->account,
        .partition = request->partition,
        .comment = request->comment,
        .uid = request->uid,
        .exit_code = request->exit_code,
        .outcome = request->outcome,
        .end_cause = request->end_cause,
        .restart_count = request->restart_count,
        .node_count = request->node_count,
        .trusted = answer->caller.is_trusted,
        .caller_uid = answer->caller.uid,
    };
}

static json_t *finish(struct answer *answer, struct run *run, const struct run_hook *hook)
{
    hook_finish_run(answer->parts->places, run, hook);
    struct candidate candidate = {.record = run_record(run), .run = run};
    return reply_ok(json_pack("{so sb}", "job", candidate_to_json(answer, &candidate, FIELDS_LISTS),
                              "awaits_exit", hook_is_early(answer->parts->runs, run)));
}

/* An epilog must not wait for a slow disk when the job is still in memory. */
static json_t *start(struct answer *answer)
{
    const struct parts *parts = answer->parts;
    struct run_hook hook = hook_of(answer);
    /* The hook can overtake the news of its job's cgroup, of its kills and of its exits. */
    discovery_search(parts->discovery, NULL, UNKNOWN);
    kernel_log_read(parts->kernel_log);
    exits_read(parts->exits);
    struct run *run = hook_find_run(parts->runs, parts->places, &hook);
    return run ? finish(answer, run, &hook) : NULL;
}

static int search(struct store *store, const struct answer *answer, struct store_found *found)
{
    struct run_hook hook = hook_of(answer);
    int64_t uid = hook.trusted ? UNKNOWN : hook.caller_uid;
    int result = store_find_named(store, hook.job_id, hook.scheduler, uid, found);
    if (result == 0 && *hook.alias && !found->records.count)
        result = store_find_named(store, hook.alias, hook.scheduler, uid, found);
    return result;
}

static json_t *join(struct answer *answer)
{
    /* Another hook may have brought the run into memory meanwhile. */
    json_t *reply = start(answer);
    if (reply)
        return reply;
    struct run_hook hook = hook_of(answer);
    int64_t latest_id = UNKNOWN;
    LIST_EACH (record, &answer->stored.records)
        latest_id = max_of(latest_id, record->run_id);
    if (answer->store_result == 0 && !runs_are_loaded(answer->parts->runs))
        answer->store_result = -ETIMEDOUT;
    struct run *run = answer->store_result < 0 || answer_damaged_after(answer, latest_id)
                          ? NULL
                          : hook_recall_run(answer->parts->runs, &hook, &answer->stored.records);
    return run ? finish(answer, run, &hook) : reply_no_such_job(answer);
}

const struct verb_handler finish_handler = {start, search, join};
