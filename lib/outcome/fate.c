#include "lib/outcome/fate.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/cleanup.h"

struct ending {
    enum outcome outcome;
    enum end_cause end_cause;
    int64_t exit_code;
};

struct fate {
    const struct scheduler *scheduler;
    struct ledger ledger;
    struct family *family; /* NULL if it hears of no exits */
    struct survey survey;
    struct overdraft overdraft;
    bool has_aside; /* the latest listing had a step that holds none of the job's work */
    bool hook_is_in_job;
    struct hook_word hook;
    struct ending stored; /* what was decided before the run was last taken into memory */
    int64_t released_ms;
};

struct fate *fate_new(const struct scheduler *scheduler, struct lineage *lineage, int64_t began_ms)
{
    struct fate *fate = calloc(1, sizeof *fate);
    if (!fate)
        return NULL;
    /* A site's own layout may well hold services, which PID 1 starts. */
    struct family_rules rules = {.launcher = scheduler ? scheduler->launcher : NULL,
                                 .init_launches = !scheduler,
                                 .wrapped = scheduler && scheduler->wrapper};
    fate->scheduler = scheduler;
    fate->family = lineage ? family_new(lineage, &fate->ledger, rules) : NULL;
    fate->ledger.whole = fate->family && lineage_is_whole_since(lineage, began_ms);
    fate->hook.exit_code = fate->stored.exit_code = fate->released_ms = UNKNOWN;
    return fate;
}

struct fate *fate_restore(const struct scheduler *scheduler, const struct record *record)
{
    struct fate *fate = fate_new(scheduler, NULL, UNKNOWN);
    if (fate)
        fate->stored =
            (struct ending){record_outcome(record), record->end_cause, record->exit_code};
    return fate;
}

void fate_free(struct fate *fate)
{
    if (fate)
        family_free(fate->family);
    free(fate);
}

void fate_watch_exits(struct fate *fate, exit_watcher *watch, void *context)
{
    if (fate->family)
        family_watch(fate->family, watch, context);
}

static const char *step_name(const source_step_list *steps, int32_t key)
{
    LIST_EACH (step, steps)
        if (step->key == key)
            return step->name;
    return "";
}

static bool write_survey(const struct fate *fate, struct record *record)
{
    char runtime[WORD_SIZE];
    memcpy(runtime, record->runtime, sizeof runtime);
    int64_t heap_bytes = record->runtime_heap_bytes, limit_bytes = record->address_limit_bytes;
    survey_write(&fate->survey, record);
    return strcmp(runtime, record->runtime) != 0 || heap_bytes != record->runtime_heap_bytes ||
           limit_bytes != record->address_limit_bytes;
}

bool fate_take_listing(struct fate *fate, struct record *record, const struct members *members,
                       const source_step_list *steps, int64_t now_ms)
{
    AUTO_FREE struct sighting *sightings = calloc(members->list.count + 1, sizeof *sightings);
    if (!sightings) {
        fate->ledger.whole = false;
        return false;
    }
    bool has_steps = fate->scheduler && fate->scheduler->launch_of_step;
    bool has_wrapper = fate->scheduler && fate->scheduler->wrapper;
    fate->has_aside = false;
    survey_begin_listing(&fate->survey);
    for (size_t i = 0; i < members->list.count; i++) {
        const struct member *member = &members->list.items[i];
        const struct process_status *status = &member->status;
        const char *step = step_name(steps, member->place.step_key);
        /* What stands around a wrapper neither starts the script nor says how the job ended. */
        bool is_around = has_wrapper && member->place.scheduler_only && !member->is_wrapper;
        enum launch launch = has_steps ? fate->scheduler->launch_of_step(step) : LAUNCH_SCRIPT;
        sightings[i] = (struct sighting){
            .pid = member->place.pid,
            .launch = is_around ? LAUNCH_ASIDE : launch,
            .scheduler_only = member->place.scheduler_only && !is_around,
            .command = member->read ? status->command : NULL,
            .parent_pid = status->parent_pid,
            .uid = status->uid,
            .peak_rss_bytes = status->peak_rss_bytes,
        };
        fate->has_aside |= *step && sightings[i].launch == LAUNCH_ASIDE;
        if (member_is_users(member) || (record->uid == 0 && !member->place.scheduler_only))
            survey_note(&fate->survey, status);
    }
    if (fate->family)
        family_sight(fate->family, sightings, members->list.count, now_ms);
    overdraft_note(&fate->overdraft, record, record->last_sample_ms);
    return write_survey(fate, record);
}

const struct surveyed *fate_next_probe(struct fate *fate, int64_t now_ms)
{
    return survey_next_question(&fate->survey, now_ms);
}

bool fate_take_probe(struct fate *fate, struct record *record, int64_t pid,
                     const struct probe *probe)
{
    if (!survey_take_answer(&fate->survey, pid, probe))
        return false;
    survey_write(&fate->survey, record);
    return true;
}

void fate_end(struct fate *fate, int64_t released_ms, int64_t now_ms)
{
    fate->released_ms = released_ms;
    if (fate->family)
        family_close(fate->family, now_ms);
}

void fate_end_with_node(struct fate *fate)
{
    fate->stored.end_cause = END_NODE_DOWN;
}

void fate_take_hook(struct fate *fate, struct hook_word word, bool processes_remain,
                    int64_t time_ms)
{
    word.zero_proves_nothing = fate->scheduler && fate->scheduler->hook_gives_0_when_cut_short;
    /* With PrologFlags=RunInJob, Slurm's hook runs in the job's extern step, and always gets 0. */
    fate->hook_is_in_job |= processes_remain && fate->has_aside;
    if (word.exit_code == 0 && fate->hook_is_in_job)
        word.exit_code = UNKNOWN;
    bool would_excuse = fate->hook.exit_code > 0 && word.exit_code == 0;
    if ((known(word.exit_code) || word.outcome) && !would_excuse)
        fate->hook = word;
    fate->released_ms = min_known(fate->released_ms, time_ms);
}

bool fate_awaits_exit(const struct fate *fate)
{
    return fate->ledger.whole && fate->ledger.script.pid && !fate->ledger.script.exit.pid;
}

bool fate_had_victim(const struct fate *fate, int64_t pid)
{
    return fate->family && family_had_victim(fate->family, pid);
}

void fate_join(struct fate *fate, const struct fate *earlier, struct record *record)
{
    ledger_prepend(&fate->ledger, &earlier->ledger);
    survey_resume(&fate->survey, record);
    outcome_clear(record);
    fate_decide(fate, record);
}

static struct ending ending_of(const struct record *record)
{
    return (struct ending){record->outcome, record->end_cause, record->exit_code};
}

bool fate_decide(const struct fate *fate, struct record *record)
{
    if (record->state == STATE_RUNNING)
        return false;
    struct ending before = ending_of(record);
    int64_t uid = record->uid, died_exit_code = record->died_exit_code;
    /* A job can be over before any of its user's processes is listed. */
    const struct process_exit *script = &fate->ledger.script.exit;
    if (!known(uid) && script->pid && script->uid != 0)
        record->uid = script->uid;

    record->outcome = fate->stored.outcome;
    record->end_cause = fate->stored.end_cause;
    record->exit_code = fate->stored.exit_code;
    outcome_take_hook(record, &fate->hook);
    outcome_take_ledger(record, &fate->ledger, fate->released_ms);
    outcome_take_overdraft(record, &fate->overdraft);
    return record->outcome != before.outcome || record->end_cause != before.end_cause ||
           record->exit_code != before.exit_code || record->died_exit_code != died_exit_code ||
           record->uid != uid;
}
