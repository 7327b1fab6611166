/* "wait": how near a run is to its limit, now or once it meets a rule. It needs no store. */
#include "daemon/inputs/discovery.h"
#include "daemon/server/answer.h"

static struct run *find_run(const struct answer *answer)
{
    const struct parts *parts = answer->parts;
    if (known(answer->request.run_id))
        return runs_find(parts->runs, answer->request.run_id);
    struct run *run = answer_run_of_cgroup(answer);
    if (run)
        return run;
    /* A job that asks in its first moment can overtake the news of its cgroup. */
    discovery_search(parts->discovery, NULL, UNKNOWN);
    return answer_run_of_cgroup(answer);
}

static json_t *start(struct answer *answer)
{
    const struct request *request = &answer->request;
    struct run *run = find_run(answer);
    if (!run || !caller_sees(&answer->caller, run_record(run)))
        return reply_no_such_job(answer);
    struct wish wish = {run_record(run)->run_id, request->rule, request->stay};
    if (!known(wish.rule.above_percent) && !known(wish.rule.within_ms))
        wish.rule = warning_default_rule(&answer->parts->settings->config.rules);
    struct warning warning = waiters_judge(run, wish.rule);
    if (warning.event != WARNING_NONE || !request->block ||
        !waiters_have_room(answer->waiters, answer->caller.uid, wish.run_id))
        return reply_ok(waiters_describe(run, &warning));
    answer->waits = true;
    answer->wish = wish;
    return NULL;
}

const struct verb_handler wait_handler = {start, NULL, NULL};
