#include "lib/run/identity.h"

#include <errno.h>
#include <string.h>

#include "lib/base/text.h"

enum {
    /* A job's first process often execs a shell and then its program. */
    EAGER_QUESTIONS = 3,
    /* Root's processes are nearly always the scheduler's, and must not use up the questions. */
    ROOT_QUESTIONS = 3,
    TITLE_QUESTIONS = 8,
    /* The reader has a deadline of its own, so a reply that is this late has been lost. */
    REPLY_PATIENCE_MS = 10000,
    /* A job that keeps making orphans must not keep the reader busy. */
    NEWCOMER_PAUSE_MS = 1000,
};

void identity_init(struct identity *identity, const struct scheduler *scheduler)
{
    *identity = (struct identity){.scheduler = scheduler};
}

void identity_join(struct identity *identity, const struct identity *earlier)
{
    if (!identity->described)
        identity->described_pid = earlier->described_pid;
    identity->described |= earlier->described;
}

void identity_add_notes(const struct identity *identity, json_t *notes)
{
    json_object_set_new(notes, "described", json_boolean(identity->described));
    json_object_set_new(notes, "described_pid", json_integer(identity->described_pid));
}

void identity_take_notes(struct identity *identity, const json_t *notes)
{
    identity->described = json_is_true(json_object_get(notes, "described"));
    identity->described_pid = json_integer_value(json_object_get(notes, "described_pid"));
}

void identity_follow(struct identity *identity, const struct identity *former)
{
    memcpy(identity->asked, former->asked, sizeof identity->asked);
    identity->open = former->open;
}

static bool has_describe(const struct identity *identity)
{
    return identity->scheduler && identity->scheduler->describe;
}

static struct asked asked_of(const struct member *member)
{
    uint32_t hash = 0;
    for (const char *at = member->status.command; *at; at++)
        hash = hash * 31 + (unsigned char)*at;
    return (struct asked){member->place.pid, hash};
}

static bool was_asked(const struct identity *identity, const struct member *member,
                      bool any_command)
{
    struct asked key = asked_of(member);
    for (size_t i = 0; i < IDENTITY_MAX_QUESTIONS; i++)
        if (identity->asked[i].pid == key.pid &&
            (any_command || identity->asked[i].command_hash == key.command_hash))
            return true;
    return false;
}

/* One of the scheduler's own processes, which the user cannot rename. */
static const struct member *pick_for_title(const struct identity *identity,
                                           const struct members *members, const char *job_id)
{
    const struct scheduler *scheduler = identity->scheduler;
    if (!scheduler || !scheduler->needs_title || !scheduler->needs_title(job_id) ||
        identity->title_asked_count >= TITLE_QUESTIONS)
        return NULL;
    const struct member *picked = NULL;
    size_t skip = identity->title_asked_count;
    LIST_EACH (member, &members->list)
        if (member->read && member->place.scheduler_only && member->status.uid == 0) {
            picked = member;
            if (!skip--)
                break;
        }
    return picked;
}

static const struct member *pick_for_description(const struct identity *identity,
                                                 const struct members *members, int64_t owner)
{
    const struct member *leader = members_leader(members);
    if (identity->asked_count >= IDENTITY_MAX_QUESTIONS)
        return NULL;
    if (leader && leader->status.uid == owner && !was_asked(identity, leader, false))
        return leader;
    bool root_may_own = owner <= 0 && identity->root_asked_count < ROOT_QUESTIONS;
    LIST_EACH (member, &members->list)
        if (member->read && !member->place.scheduler_only && !was_asked(identity, member, false) &&
            (member->status.uid == 0 ? root_may_own : member->status.uid == owner))
            return member;
    return NULL;
}

/* A slot's cgroup outlives its job if a process is stuck in it. The next job then shows as a
 * process that none of the others started. */
static const struct member *pick_newcomer(const struct identity *identity,
                                          const struct members *members, int64_t now_ms)
{
    if (!identity->scheduler || !identity->scheduler->reuses_cgroup ||
        now_ms - identity->asked_ms <= NEWCOMER_PAUSE_MS)
        return NULL;
    LIST_EACH (member, &members->list)
        if (member_is_users(member) && !members_find(members, member->status.parent_pid) &&
            !was_asked(identity, member, true))
            return member;
    return NULL;
}

static bool is_about_to_exec(const struct identity *identity, const struct member *member)
{
    const char *launcher = identity->scheduler ? identity->scheduler->launcher : NULL;
    return launcher && member->status.uid != 0 && text_equal(member->status.command, launcher);
}

bool identity_next_question(struct identity *identity, struct sampler *sampler, int64_t now_ms,
                            struct question *question)
{
    const struct record *record = sampler_record(sampler);
    const struct members *members = sampler_members(sampler);
    if (!known(record->uid))
        LIST_EACH (member, &members->list)
            identity->saw_root |= member->read && !member->place.scheduler_only;
    if (identity->open.id && now_ms - identity->asked_ms < REPLY_PATIENCE_MS)
        return false;
    identity_give_up(identity);

    const struct member *titled = pick_for_title(identity, members, record->job_id);
    const struct member *member = titled ? titled
                                  : identity->described
                                      ? pick_newcomer(identity, members, now_ms)
                                      : pick_for_description(identity, members, record->uid);
    if (member)
        *question = (struct question){.pid = member->place.pid,
                                      .uid = member->status.uid,
                                      .scheduler = identity->scheduler,
                                      .title = titled,
                                      .before_exec = is_about_to_exec(identity, member)};
    return member;
}

void identity_asked(struct identity *identity, struct sampler *sampler,
                    const struct question *question, int64_t now_ms)
{
    identity->open = *question;
    identity->asked_ms = now_ms;
    if (question->title) {
        identity->title_asked_count++;
        return;
    }
    identity->asked[identity->asked_count++ % IDENTITY_MAX_QUESTIONS] =
        asked_of(members_find(sampler_members(sampler), question->pid));
    identity->root_asked_count += question->uid == 0;
}

void identity_give_up(struct identity *identity)
{
    identity->open.id = 0;
}

bool identity_is_described(const struct identity *identity)
{
    return identity->described;
}

bool identity_is_asking(const struct identity *identity)
{
    return identity->open.id;
}

bool identity_awaits(const struct identity *identity, int64_t question_id)
{
    return question_id && identity->open.id == question_id;
}

bool identity_is_eager(const struct identity *identity)
{
    return !identity->described && !identity->open.id &&
           identity->asked_count - identity->root_asked_count < EAGER_QUESTIONS;
}

int64_t identity_next_owner(const struct identity *identity, struct sampler *sampler,
                            const json_t *reply)
{
    const struct record *record = sampler_record(sampler);
    if (!identity->described || !has_describe(identity) || identity->open.title)
        return UNKNOWN;
    /* A pilot's payloads have ads of their own, and run as its user while it lives. */
    if (identity->open.uid == record->uid &&
        members_find(sampler_members(sampler), identity->described_pid))
        return UNKNOWN;
    AUTO_RECORD struct record other;
    record_init(&other);
    bool differs = identity->scheduler->describe(json_object_get(reply, "fields"), &other) &&
                   other.id_from_job && !text_equal(other.job_id, record->job_id);
    return differs ? identity->open.uid : UNKNOWN;
}

bool identity_take_reply(struct identity *identity, struct record *record, const json_t *reply)
{
    int64_t error = json_integer_value(json_object_get(reply, "error"));
    const char *job_id = json_string_value(json_object_get(reply, "job_id"));
    const char *command_line = json_string_value(json_object_get(reply, "command_line"));
    identity_give_up(identity);
    if (job_id && *job_id) {
        struct alias former;
        TEXT_SET(former.text, record->job_id);
        TEXT_SET(record->job_id, job_id);
        record_add_alias(record, former.text);
        return true;
    }
    /* A process that was caught in the middle of its exec is worth another try. */
    if (error == ENODATA && identity->asked_count)
        identity->asked[(identity->asked_count - 1) % IDENTITY_MAX_QUESTIONS].command_hash = 0;
    if (error || identity->open.title || identity->described)
        return false;

    /* The job can forge the number of its nodes, and its hook cannot. */
    int64_t node_count = record->node_count;
    if (has_describe(identity) &&
        !identity->scheduler->describe(json_object_get(reply, "fields"), record))
        return false;
    if (known(node_count))
        record->node_count = node_count;
    if (command_line)
        TEXT_SET(record->command_line, command_line);
    identity->described_pid = identity->open.pid;
    return identity->described = true;
}

bool identity_settle_owner(const struct identity *identity, struct record *record)
{
    bool roots = !known(record->uid) && identity->saw_root &&
                 (identity->described || !has_describe(identity));
    if (roots)
        record->uid = 0;
    return roots;
}
