/* "finish": an end-of-job hook closes the record and adds what it knows. */
#include "daemon/jobs/flush.h"
#include "daemon/jobs/kernel_log.h"
#include "daemon/jobs/resume.h"
#include "daemon/jobs/ticker.h"
#include "daemon/server/answer.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/record/fields.h"

#include <utlist.h>

/* The daemon's own user could as well edit the database. */
static bool is_trusted(const struct answer *answer)
{
    return answer->caller.uid == 0 || answer->caller.uid == geteuid();
}

static bool is_asked_for(const struct answer *answer, const struct record *record)
{
    const struct request *request = &answer->request;
    if (!text_equal(record->scheduler, request->filter.scheduler))
        return false;
    if (!is_trusted(answer))
        return record->uid == answer->caller.uid &&
               record_match_id(record, request->job_id) >= ID_ALIAS;

    /* An alias or an id that the job chose counts only within the owner that the hook names. */
    bool same_owner = !known(request->uid) || !known(record->uid) || record->uid == request->uid;
    bool by_path = !record->id_from_job && (text_equal(record->job_id, request->job_id) ||
                                            text_equal(record->job_id, request->alias));
    bool ended_long_ago = known(record->exit_code) && !same_owner;
    return by_path ? !ended_long_ago
                   : same_owner && record_match_id(record, request->job_id) >= ID_ALIAS;
}

/* A requeued job that this node never saw the second time must not be taken for its first run. */
static bool is_earlier_run(const struct request *request, const struct candidate *candidate)
{
    const struct record *record = candidate->record;
    bool finished = known(record->exit_code) || (candidate->job && candidate->job->finished);
    return finished && known(record->restart_count) &&
           request->restart_count > record->restart_count;
}

static struct job *record_never_seen(struct answer *answer)
{
    const struct request *request = &answer->request;
    struct daemon *daemon = answer->daemon;
    struct job *job = job_new(daemon, NULL, clock_wall_ms() - clock_steady_ms(), false);
    if (!job)
        return NULL;
    struct job_match match = {.uid = request->uid};
    TEXT_SET(match.job_id, request->job_id);
    job_name(job, request->filter.scheduler, &match);
    job->ended_steady_ms = clock_steady_ms();
    sampler_end_unseen(&job->sampler, job_now_ms(job));
    return job;
}

static struct job *find_job(struct answer *answer)
{
    struct daemon *daemon = answer->daemon;
    for (struct job *job = daemon->jobs; job;) {
        bool settles = job->provisional && is_asked_for(answer, job_record(job));
        if (settles)
            resume_settle(job);
        job = settles ? daemon->jobs : job->next;
    }

    candidate_list candidates = answer_candidates(answer, is_asked_for);
    struct candidate latest = {.key.run_id = UNKNOWN};
    LIST_EACH (candidate, &candidates)
        if (candidate->key.run_id > latest.key.run_id)
            latest = *candidate;
    list_free(&candidates);
    if (answer_damaged_after(answer, latest.key.run_id))
        return NULL;
    if (latest.record && !is_earlier_run(&answer->request, &latest))
        return latest.job ? latest.job : resume_adopt(daemon, latest.record);
    /* A store that cannot be read may hold the job, which would then have two records. */
    bool never_seen = answer->store_result == 0;
    return never_seen && is_trusted(answer) && known(answer->request.uid)
               ? record_never_seen(answer)
               : NULL;
}

static void take_number(int64_t *field, int64_t value)
{
    if (known(value))
        *field = value;
}

static void take_facts(struct answer *answer, struct job *job)
{
    const struct request *request = &answer->request;
    struct record *record = job_record(job);
    take_number(&record->exit_code, request->exit_code);
    take_number(&record->restart_count, request->restart_count);
    take_number(&record->node_count, request->node_count);
    if (!is_trusted(answer))
        return;
    take_number(&record->uid, request->uid);
    if (*request->cluster)
        TEXT_SET(record->cluster, request->cluster);
    if (*request->alias && text_equal(record->job_id, request->alias))
        TEXT_SET(record->job_id, request->job_id);
    record_add_alias(record, request->alias);
}

static json_t *join(struct answer *answer)
{
    kernel_log_read(answer->daemon);
    struct job *job = find_job(answer);
    if (!job)
        return reply_no_such_job(answer);
    if (job->dir)
        job_look(job, LOOK_THOROUGH);
    if (!job->dir || is_trusted(answer) || job->sampler.finished) {
        job->finished = job->sampler.changed = true;
        job->may_return = false;
        if (job->dir) {
            job->dir->finished = job->sampler.members.list.count;
            job_end(job);
        }
        take_facts(answer, job);
        flush_soon(answer->daemon);
    }
    ticker_schedule(answer->daemon);
    struct candidate candidate = {.record = job_record(job), .job = job};
    return reply_ok(json_pack("{so}", "job", candidate_to_json(answer, &candidate, FIELDS_LISTS)));
}

/* An epilog must not wait for a slow disk when the job is still in memory. */
static json_t *start(struct answer *answer)
{
    struct job *job;
    DL_FOREACH (answer->daemon->jobs, job)
        if (is_asked_for(answer, job_record(job)))
            return join(answer);
    return NULL;
}

static int search(struct store *store, const struct answer *answer, struct store_found *found)
{
    const struct request *request = &answer->request;
    int64_t uid = is_trusted(answer) ? UNKNOWN : answer->caller.uid;
    int result = store_find_named(store, request->job_id, request->filter.scheduler, uid, found);
    if (result == 0 && *request->alias && !found->records.count)
        result = store_find_named(store, request->alias, request->filter.scheduler, uid, found);
    return result;
}

const struct verb_handler finish_handler = {start, search, join};
