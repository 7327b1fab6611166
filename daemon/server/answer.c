#include "daemon/server/answer.h"

#include "lib/advice/advice.h"
#include "lib/record/record_json.h"

json_t *reply_store_failed(const struct answer *answer)
{
    const struct store_health *health = history_health(answer->parts->history);
    if (answer->store_result != -EIO)
        return reply_error("busy", "the query took too long: narrow it, or try again");
    return reply_error("store_unavailable",
                       "the history on %s cannot be read (%s); try again, or see 'jobmem doctor'",
                       answer->parts->host->name, health->error.text);
}

static bool is_missed(const struct answer *answer, const struct record *damaged)
{
    return caller_sees(&answer->caller, damaged) &&
           !runs_find(answer->parts->runs, damaged->run_id);
}

const struct record *answer_damaged_after(const struct answer *answer, int64_t run_id)
{
    const struct record *latest = NULL;
    LIST_EACH (record, &answer->stored.damaged)
        if (record->run_id > (latest ? latest->run_id : run_id) && is_missed(answer, record))
            latest = record;
    return latest;
}

json_t *reply_add_skipped(json_t *reply, const struct answer *answer, const struct run_key *last)
{
    json_t *skipped = json_array();
    LIST_EACH (record, &answer->stored.damaged) {
        struct run_key key = {record->start_ms, record->run_id};
        if (is_missed(answer, record) && (!last || run_key_compare(&key, last) <= 0))
            json_array_append_new(skipped,
                                  json_pack("{ss ss sI}", "scheduler", record->scheduler, "job_id",
                                            record->job_id, "run_id", (json_int_t)record->run_id));
    }
    if (json_array_size(skipped))
        json_object_set(reply, "skipped", skipped);
    json_decref(skipped);
    return reply;
}

json_t *reply_no_such_job(const struct answer *answer)
{
    if (answer->store_result < 0)
        return reply_store_failed(answer);
    const struct record *damaged = answer_damaged_after(answer, UNKNOWN);
    if (damaged)
        return reply_error("damaged", "the record of job %s (run %lld) on %s is damaged",
                           damaged->job_id, (long long)damaged->run_id, answer->parts->host->name);
    const char *id = answer->request.job_id, *host = answer->parts->host->name;
    const char *loss = history_health(answer->parts->history)->anew_count
                           ? " (its history was lost and has been begun anew)"
                           : "";
    if (!*id)
        return reply_error("no_such_job", "no such job on %s%s", host, loss);
    return reply_error("no_such_job", "no job %s%s on %s%s", id,
                       answer->caller.sees_all ? "" : " of yours", host, loss);
}

static struct run *find_by_cgroup(const struct answer *answer)
{
    RUNS_EACH (run, answer->parts->runs)
        if (run_is_sampled(run) && run_path_below(run, answer->request.cgroup))
            return run;
    return NULL;
}

struct run *answer_run_of_cgroup(const struct answer *answer)
{
    /* A job that asks about itself in its first moment may not have shown its owner yet. */
    struct run *run = find_by_cgroup(answer);
    if (run && !known(run_record(run)->uid))
        places_look_at(answer->parts->places, run, LOOK_PROCESSES);
    return find_by_cgroup(answer);
}

static void add_candidate(candidate_list *candidates, struct record *record, struct run *run)
{
    struct candidate *candidate = LIST_ADD(candidates);
    if (candidate)
        *candidate = (struct candidate){{record->start_ms, record->run_id}, record, run};
}

candidate_list answer_candidates(struct answer *answer,
                                 bool (*keep)(const struct answer *, const struct record *))
{
    candidate_list candidates = {0};
    RUNS_EACH (run, answer->parts->runs)
        if (!run_is_unsettled(run) && caller_sees(&answer->caller, run_record(run)) &&
            keep(answer, run_record(run)))
            add_candidate(&candidates, run_record(run), run);
    LIST_EACH (record, &answer->stored.records)
        if (caller_sees(&answer->caller, record) && keep(answer, record) &&
            !runs_find(answer->parts->runs, record->run_id))
            add_candidate(&candidates, record, NULL);
    return candidates;
}

json_t *candidate_to_json(const struct answer *answer, const struct candidate *candidate,
                          unsigned groups)
{
    if (candidate->run) {
        runs_judge(answer->parts->runs, candidate->run);
    } else {
        candidate->record->rules = answer->parts->settings->config.rules;
        record_judge(candidate->record);
    }
    return record_to_json(candidate->record, groups);
}
