#include "daemon/jobs/identity.h"

#include <string.h>
#include <utlist.h>

#include "daemon/jobs/flush.h"
#include "daemon/jobs/resume.h"
#include "daemon/jobs/ticker.h"
#include "daemon/reader/helper.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

enum {
    EAGER_QUESTIONS = 3,
    ROOT_QUESTIONS = 3,
    TITLE_QUESTIONS = 8,
    OWNER_PATIENCE_MS = 3000, /* a scheduler's processes are root's until they become the user's */
    ANSWER_PATIENCE_MS = 5 * READER_DEADLINE_MS,
    SLOT_QUESTION_PAUSE_MS = 1000,
    TITLE_QUESTION = UNKNOWN, /* in place of a uid */
};

static bool has_describe(const struct job *job)
{
    return job->scheduler && job->scheduler->describe;
}

static struct asked asked_of(const struct member *member)
{
    uint32_t hash = 0;
    for (const char *at = member->status.command; *at; at++)
        hash = hash * 31 + (unsigned char)*at;
    return (struct asked){member->place.pid, hash};
}

static bool was_asked(const struct job *job, const struct member *member)
{
    struct asked key = asked_of(member);
    for (size_t i = 0; i < JOB_MAX_QUESTIONS; i++)
        if (job->asked[i].pid == key.pid && job->asked[i].command_hash == key.command_hash)
            return true;
    return false;
}

static bool ask(struct job *job, const struct member *member, bool title)
{
    struct daemon *daemon = job->daemon;
    AUTO_JSON json_t *request = json_pack(
        "{ss sI sI sI ss sb sb}", "verb", "process", "id", (json_int_t)++daemon->last_question_id,
        "pid", (json_int_t)member->place.pid, "uid", (json_int_t)member->status.uid, "scheduler",
        job->scheduler ? job->scheduler->name : "", "title", title, "command_line",
        daemon_config(daemon)->command_lines);
    if (!reader_link_send(&daemon->reader, request))
        return false;
    job->question_id = daemon->last_question_id;
    job->question_steady_ms = clock_steady_ms();
    job->question_uid = title ? TITLE_QUESTION : member->status.uid;
    if (title)
        job->title_asked_count++;
    else
        job->asked[job->asked_count++ % JOB_MAX_QUESTIONS] = asked_of(member);
    job->root_asked_count += !title && member->status.uid == 0;
    return true;
}

/* One of the scheduler's own processes, which the user cannot rename. */
static const struct member *pick_for_title(struct job *job)
{
    const struct scheduler *scheduler = job->scheduler;
    if (!scheduler || !scheduler->needs_title || !scheduler->needs_title(job_record(job)->job_id) ||
        job->title_asked_count >= TITLE_QUESTIONS)
        return NULL;
    const struct member *picked = NULL;
    size_t skip = job->title_asked_count;
    LIST_EACH (member, &job->sampler.members.list)
        if (member->read && member->place.scheduler_only && member->status.uid == 0) {
            picked = member;
            if (!skip--)
                break;
        }
    return picked;
}

static const struct member *pick_for_description(struct job *job)
{
    const struct members *members = &job->sampler.members;
    const struct member *leader = members_leader(members);
    int64_t owner = job_record(job)->uid;
    if (job->described || job->asked_count >= JOB_MAX_QUESTIONS)
        return NULL;
    if (leader && leader->status.uid == owner && !was_asked(job, leader))
        return leader;
    bool root_may_own = owner <= 0 && job->root_asked_count < ROOT_QUESTIONS;
    LIST_EACH (member, &members->list)
        if (member->read && !member->place.scheduler_only && !was_asked(job, member) &&
            (member->status.uid == 0 ? root_may_own : member->status.uid == owner))
            return member;
    return NULL;
}

/* A slot's cgroup outlives its job if a process is stuck in it. The next job then shows as a
 * process that none of the others started. */
static const struct member *pick_newcomer(struct job *job)
{
    const struct members *members = &job->sampler.members;
    if (!job->scheduler || !job->scheduler->reuses_cgroup)
        return NULL;
    LIST_EACH (member, &members->list) {
        const struct member *parent = members_find(members, member->status.parent_pid);
        bool known_pid = false;
        for (size_t i = 0; i < JOB_MAX_QUESTIONS; i++)
            known_pid |= job->asked[i].pid == member->place.pid;
        if (member_is_users(member) && !parent && !known_pid)
            return member;
    }
    return NULL;
}

static struct job *start_next_in_slot(struct job *job, int64_t uid)
{
    struct job_dir *dir = job->dir;
    struct daemon *daemon = job->daemon;
    job_end(job);
    job_begin(daemon, dir, uid);
    return dir->job;
}

void identity_settle_owner(struct job *job)
{
    struct record *record = job_record(job);
    if (!known(record->uid) && job->saw_root && (job->described || !has_describe(job))) {
        record->uid = 0;
        job->sampler.changed = true;
    }
}

void identity_pursue(struct job *job)
{
    int64_t steady_ms = clock_steady_ms();
    struct record *record = job_record(job);
    if (!known(record->uid)) {
        LIST_EACH (member, &job->sampler.members.list)
            job->saw_root |= member->read && !member->place.scheduler_only;
        if (steady_ms - job->began_steady_ms > OWNER_PATIENCE_MS)
            identity_settle_owner(job);
    }
    if (job->question_id && steady_ms - job->question_steady_ms < ANSWER_PATIENCE_MS &&
        job->daemon->reader.poll)
        return;
    job->question_id = 0;

    const struct member *member = pick_for_title(job);
    if (member && ask(job, member, true))
        return;
    member = pick_for_description(job);
    if (!member && job->described && steady_ms - job->question_steady_ms > SLOT_QUESTION_PAUSE_MS)
        member = pick_newcomer(job);
    if (member && !ask(job, member, false) && record->uid > 0 && !job->daemon->reader.poll)
        resume_settle(job);
}

bool identity_is_eager(const struct job *job, int64_t steady_ms)
{
    return !job->described && !job->question_id &&
           steady_ms - job->dir->changed_steady_ms < IDENTITY_EAGER_MS &&
           job->asked_count - job->root_asked_count < EAGER_QUESTIONS &&
           (job->daemon->reader.poll || !known(job->sampler.record.uid));
}

static void take_title(struct job *job, const char *job_id)
{
    struct record *record = job_record(job);
    struct alias former;
    memcpy(former.text, record->job_id, sizeof former.text);
    TEXT_SET(record->job_id, job_id);
    record_add_alias(record, former.text);
}

/* A job that was found running started before we saw it. */
static void take_age(struct job *job, int64_t age_ms)
{
    struct record *record = job_record(job);
    int64_t start_ms = job_now_ms(job) - age_ms;
    if (record->seen_from_start || record->gaps.count || start_ms < 0 ||
        start_ms >= record->start_ms)
        return;
    record_add_gap(record, start_ms, record->start_ms);
    record->start_ms = start_ms;
}

static bool names_another_job(struct job *job, const json_t *fields)
{
    AUTO_RECORD struct record other;
    record_init(&other);
    return job->scheduler->describe(fields, &other) && other.id_from_job &&
           !text_equal(other.job_id, job_record(job)->job_id);
}

static void take_description(struct job *job, const json_t *reply)
{
    const json_t *fields = json_object_get(reply, "fields"),
                 *age = json_object_get(reply, "age_ms");
    const char *command_line = json_string_value(json_object_get(reply, "command_line"));
    if (job->described) {
        if (!job->dir || !has_describe(job) || !names_another_job(job, fields))
            return;
        /* The stuck process must not be taken for a newcomer in turn. */
        struct asked asked[JOB_MAX_QUESTIONS];
        memcpy(asked, job->asked, sizeof asked);
        job = start_next_in_slot(job, job->question_uid);
        if (!job)
            return;
        memcpy(job->asked, asked, sizeof asked);
        job->question_id = 0;
    }

    struct record *record = job_record(job);
    int64_t restart_count = record->restart_count, node_count = record->node_count;
    if (json_is_integer(age))
        take_age(job, json_integer_value(age));
    if (has_describe(job) && !job->scheduler->describe(fields, record))
        return;
    /* What a hook has said is worth more than what the job says. */
    if (job->finished && known(restart_count))
        record->restart_count = restart_count;
    if (job->finished && known(node_count))
        record->node_count = node_count;
    if (command_line)
        TEXT_SET(record->command_line, command_line);
    job->described = true;
}

void identity_take_reply(void *context, const json_t *reply)
{
    struct daemon *daemon = context;
    int64_t id = json_integer_value(json_object_get(reply, "id"));
    int64_t error = json_integer_value(json_object_get(reply, "error"));
    const char *job_id = json_string_value(json_object_get(reply, "job_id"));
    daemon->status.reader_timeout_count += error == ETIMEDOUT;
    struct job *job;
    DL_FOREACH (daemon->jobs, job)
        if (id && job->question_id == id)
            break;
    if (!job)
        return;
    job->question_id = 0;
    job->sampler.changed |= !error;

    if (job_id)
        take_title(job, job_id);
    else if (!error && job->question_uid != TITLE_QUESTION)
        take_description(job, reply);
    else if (error == ENODATA && job->asked_count)
        /* Caught in the middle of its exec: the same process is worth another try. */
        job->asked[(job->asked_count - 1) % JOB_MAX_QUESTIONS].command_hash = 0;

    if (!job->dir)
        identity_settle_owner(job);
    if (job->described || !job->dir)
        resume_settle(job);
    if (job->described || job_id)
        flush_soon(daemon);
    if (job->dir)
        identity_pursue(job);
    ticker_schedule(daemon);
}
