#include "lib/run/run.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

enum {
    /* A cgroup is empty for a moment between steps, too. */
    EMPTY_GRACE_MS = 2000,
    /* A scheduler's processes are root's until they become the user's. */
    OWNER_PATIENCE_MS = 3000,
    /* A run is hidden while it is unsettled, so it cannot wait long for a slow reader. */
    SETTLE_PATIENCE_MS = 5000,
    /* Two clocks that are read in turn always differ a little. */
    CLOCK_STEP_MS = 1000,
};

struct run {
    enum run_phase phase;
    int64_t began_ms, phase_ms;
    struct sampler *sampler;
    const struct source *source; /* while it is sampled */
    const struct scheduler *scheduler;
    char *path;
    int64_t first_inode, inode; /* of its first cgroup since the daemon started, and its latest */
    bool found;                 /* that first cgroup had a past, which it has taken for its own */
    int64_t clock_offset_ms;
    int64_t hook_restart_count;
    int64_t unwatched_until_ms; /* when it was restored, if it was paused then; else UNKNOWN */
    bool unsettled;
    struct identity identity;
    struct fate *fate;
    struct saving saving;
};

static void enter(struct run *run, enum run_phase phase, int64_t now_ms)
{
    if (phase == run->phase)
        return;
    run->phase = phase;
    run->phase_ms = now_ms;
    if (!run_is_sampled(run)) {
        run->source = NULL;
        run_save_again(run);
    }
}

static struct run *allocate(struct sampler *sampler, const char *scheduler_name, const char *path,
                            int64_t now_ms)
{
    struct run *run = sampler ? calloc(1, sizeof *run) : NULL;
    if (!run || (path && !(run->path = strdup(path)))) {
        sampler_free(sampler);
        free(run);
        return NULL;
    }
    run->sampler = sampler;
    run->scheduler = scheduler_find(scheduler_name);
    run->began_ms = run->phase_ms = now_ms;
    run->hook_restart_count = run->unwatched_until_ms = UNKNOWN;
    identity_init(&run->identity, run->scheduler);
    return run;
}

void run_free(struct run *run)
{
    sampler_free(run->sampler);
    fate_free(run->fate);
    free(run->path);
    free(run);
}

/* Frees the run if there was no memory for its fate. */
static bool give_fate(struct run *run, struct fate *fate)
{
    run->fate = fate;
    if (!fate)
        run_free(run);
    return fate;
}

/* Whether its scheduler may remove the job's cgroup between steps and make it again. */
static bool outlives_cgroup(const struct run *run)
{
    return run->scheduler && run->scheduler->ends_with_cgroup &&
           !run->scheduler->ends_with_cgroup(run_record(run));
}

static void take_exit(void *context, const struct process_exit *exit, int64_t now_ms)
{
    struct run *run = context;
    sampler_take_exit(run->sampler, exit, run_time_ms(run, now_ms));
}

struct run *run_new(const struct run_setup *setup, int64_t now_ms)
{
    const struct found_job *job = setup->job;
    int64_t time_ms = now_ms + setup->clock_offset_ms;
    struct run *run =
        allocate(sampler_new(&setup->sampler, time_ms), job->scheduler_name, job->path, now_ms);
    int64_t began_ms = setup->sampler.from_start ? now_ms : setup->unseen_since_ms;
    struct lineage *lineage = setup->sampler.source ? setup->lineage : NULL;
    if (!run || !give_fate(run, fate_new(run->scheduler, lineage, began_ms)))
        return NULL;
    fate_watch_exits(run->fate, take_exit, run);
    run->source = setup->sampler.source;
    run->first_inode = run->inode = job->inode;
    run->found = run->source && !known(began_ms);
    run->clock_offset_ms = setup->clock_offset_ms;
    run->unsettled = setup->unsettled;

    struct record *record = run_record(run);
    record->uid = job->match.uid;
    TEXT_SET(record->scheduler, job->scheduler_name);
    TEXT_SET(record->job_id, job->match.job_id);
    TEXT_SET(record->array_job_id, job->match.array_job_id);
    record_add_alias(record, job->match.alias);
    if (known(setup->unseen_since_ms) && setup->unseen_since_ms < now_ms) {
        record->start_ms = run_time_ms(run, setup->unseen_since_ms);
        record_add_gap(record, record->start_ms, time_ms);
    }
    if (!run->source) {
        sampler_end(run->sampler, time_ms, false);
        run->phase = run->path && outlives_cgroup(run) ? RUN_PAUSED : RUN_ENDED;
    }
    return run;
}

struct run *run_restore(const struct record *record, const json_t *notes,
                        const struct run_past *past, const struct node_view *node, int64_t now_ms,
                        int64_t clock_offset_ms)
{
    const char *path = json_string_value(json_object_get(notes, "path"));
    bool goes_on = path && past->same_boot;
    struct run *run = allocate(sampler_restore(record, notes, node), record->scheduler,
                               goes_on ? path : NULL, now_ms);
    if (!run || !give_fate(run, fate_restore(run->scheduler, record)))
        return NULL;
    run->inode = json_integer_value(json_object_get(notes, "inode"));
    /* With a damaged offset the record would get times that cannot be read back. */
    int64_t offset_ms = json_integer_value(json_object_get(notes, "clock_offset_ms"));
    bool has_offset = path && offset_ms > -NUMBER_MAX / 2 && offset_ms < NUMBER_MAX / 2;
    run->clock_offset_ms = has_offset ? offset_ms : clock_offset_ms;
    identity_take_notes(&run->identity, notes);
    bool draining = json_is_true(json_object_get(notes, "draining"));
    run->phase = record->state == STATE_RUNNING ? RUN_LIVE
                 : !goes_on                     ? RUN_ENDED
                 : draining                     ? RUN_DRAINING
                                                : RUN_PAUSED;
    if (run->phase == RUN_PAUSED)
        run->unwatched_until_ms = now_ms;
    saving_restore(&run->saving);
    /* Saving a run without its notes tells the store that it will not go on. */
    if (!goes_on)
        run_save_again(run);

    /* A record is saved only when it has news. Every flush since vouches that it had none. */
    if (run->phase == RUN_LIVE && known(record->last_sample_ms) && path)
        run_record(run)->last_sample_ms =
            max_of(record->last_sample_ms, run_time_ms(run, past->alive_ms));
    return run;
}

static json_t *notes_of(const struct run *run)
{
    json_t *notes = run->phase == RUN_ENDED || run->phase == RUN_FINISHED || !run->path
                        ? NULL
                        : sampler_notes(run->sampler);
    if (!notes)
        return NULL;
    json_object_set_new(notes, "path", json_string(run->path));
    json_object_set_new(notes, "inode", json_integer(run->inode));
    json_object_set_new(notes, "clock_offset_ms", json_integer(run->clock_offset_ms));
    json_object_set_new(notes, "draining", json_boolean(run->phase == RUN_DRAINING));
    identity_add_notes(&run->identity, notes);
    return notes;
}

enum run_phase run_phase(const struct run *run)
{
    return run->phase;
}

bool run_is_sampled(const struct run *run)
{
    return run->phase == RUN_LIVE || run->phase == RUN_EMPTY;
}

int64_t run_ms_in_phase(const struct run *run, int64_t now_ms)
{
    return now_ms - run->phase_ms;
}

int64_t run_time_ms(const struct run *run, int64_t now_ms)
{
    return now_ms + run->clock_offset_ms;
}

struct sampler *run_sampler(const struct run *run)
{
    return run->sampler;
}

struct record *run_record(const struct run *run)
{
    return sampler_record(run->sampler);
}

const struct scheduler *run_scheduler(const struct run *run)
{
    return run->scheduler;
}

struct identity *run_identity(struct run *run)
{
    return &run->identity;
}

struct fate *run_fate(const struct run *run)
{
    return run->fate;
}

bool run_decide_outcome(struct run *run)
{
    bool news = fate_decide(run->fate, run_record(run));
    if (news)
        run_save_again(run);
    return news;
}

bool run_was_at(const struct run *run, const char *path, int64_t inode)
{
    return run->path && path && text_equal(run->path, path) &&
           (!known(inode) || inode == run->inode);
}

const char *run_path(const struct run *run)
{
    return run->path;
}

bool run_began_in_cgroup_of(const struct run *run, const struct run *other)
{
    return run_was_at(run, other->path, UNKNOWN) && run->first_inode == other->inode;
}

const char *run_path_below(const struct run *run, const char *path)
{
    return run->path ? text_below(path, run->path) : NULL;
}

static bool differ(int64_t a, int64_t b)
{
    return known(a) && known(b) && a != b;
}

bool run_adopt_path(struct run *run, const struct found_job *job)
{
    const struct record *record = run_record(run);
    if (run->path || record->sample_count || !text_equal(record->scheduler, job->scheduler_name) ||
        record_match_id(record, job->match.job_id) < ID_ALIAS ||
        differ(record->uid, job->match.uid))
        return false;
    run->path = strdup(job->path);
    return true;
}

/* Until the job's environment says more, its limits tell what it asked for. */
static void take_request_from_limits(struct run *run)
{
    struct record *record = run_record(run);
    const struct memory_limits *limits = &run->source->limits;
    enum request_source from =
        run->scheduler ? run->scheduler->request_source : REQUEST_NOT_IN_CGROUP;
    if (from == REQUEST_NOT_IN_CGROUP || record->request_form != REQUEST_UNKNOWN)
        return;
    if (from == REQUEST_IS_LOWER_LIMIT)
        record->requested_bytes = min_known(limits->hard_bytes, limits->soft_bytes);
    else if (from == REQUEST_IS_LIMIT && known(limits->hard_bytes))
        record->requested_bytes = limits->hard_bytes;
    else
        record->requested_bytes = limits->soft_bytes;
}

static void settle_owner(struct run *run)
{
    if (identity_settle_owner(&run->identity, run_record(run)))
        run_save_again(run);
}

int run_look(struct run *run, enum look look, int64_t now_ms)
{
    if (sampler_look(run->sampler, look, run_time_ms(run, now_ms)) == -ENODEV)
        return -ENODEV;
    if (!sampler_has_just_listed(run->sampler))
        return 0;
    take_request_from_limits(run);
    if (fate_take_listing(run->fate, run_record(run), sampler_members(run->sampler),
                          &run->source->steps, now_ms))
        run_save_again(run);
    enter(run, sampler_members(run->sampler)->list.count ? RUN_LIVE : RUN_EMPTY, now_ms);
    if (now_ms - run->began_ms > OWNER_PATIENCE_MS)
        settle_owner(run);
    return 0;
}

bool run_is_in_slot(const struct run *run)
{
    return run->scheduler && run->scheduler->reuses_cgroup;
}

bool run_is_over(const struct run *run, int64_t now_ms)
{
    bool next_job_may_come = run_is_in_slot(run) && sampler_saw_work(run->sampler);
    return run->phase == RUN_EMPTY &&
           (next_job_may_come || run_ms_in_phase(run, now_ms) >= EMPTY_GRACE_MS);
}

void run_end(struct run *run, enum run_ending ending, bool log_watched, int64_t now_ms)
{
    /* A cgroup that was empty before a stall may have filled again during it. */
    bool just_emptied =
        run->phase == RUN_EMPTY && run_ms_in_phase(run, now_ms) <= 2 * run_record(run)->interval_ms;
    sampler_end(run->sampler, run_time_ms(run, just_emptied ? run->phase_ms : now_ms), log_watched);
    fate_end(run->fate, outlives_cgroup(run) ? UNKNOWN : run_record(run)->end_ms, now_ms);
    settle_owner(run);
    bool may_return = (ending == ENDING_EMPTIED && !run_is_in_slot(run)) || outlives_cgroup(run);
    enter(run, may_return ? RUN_PAUSED : RUN_ENDED, now_ms);
}

void run_end_unseen(struct run *run, const struct run_past *past, int64_t now_ms, int64_t wall_ms)
{
    struct record *record = run_record(run);
    int64_t end_ms = run->path ? run_time_ms(run, now_ms) : wall_ms, boot_ms = wall_ms - now_ms;
    if (!past->same_boot) {
        fate_end_with_node(run->fate);
        if (boot_ms > max_of(record->last_sample_ms, record->start_ms))
            end_ms = boot_ms;
    }
    sampler_end_unseen(run->sampler, end_ms);
    enter(run, run->path && outlives_cgroup(run) ? RUN_PAUSED : RUN_ENDED, now_ms);
}

void run_close(struct run *run, int64_t now_ms)
{
    if (run->phase == RUN_PAUSED || run->phase == RUN_DRAINING)
        enter(run, run->phase == RUN_PAUSED ? RUN_ENDED : RUN_FINISHED, now_ms);
}

/* The hook of a job that has been requeued is given the count of its next run. Otherwise it knows
 * better than the job. With no count of its own, only a run that ended by itself tells which. */
static void settle_restart_count(struct run *run)
{
    struct record *record = run_record(run);
    int64_t count = run->hook_restart_count;
    bool ended_by_itself =
        record->outcome == OUTCOME_COMPLETED || record->outcome == OUTCOME_FAILED;
    bool may_be_next = known(record->restart_count) ? record->restart_count == count - 1
                                                    : count > 0 && !ended_by_itself;
    if (known(count) && !may_be_next)
        record->restart_count = count;
}

static void take_trusted_fields(struct record *record, const struct run_hook *hook)
{
    if (known(hook->uid))
        record->uid = hook->uid;
    if (*hook->cluster)
        TEXT_SET(record->cluster, hook->cluster);
    if (hook->account && *hook->account)
        TEXT_SET(record->account, hook->account);
    if (hook->partition && *hook->partition)
        TEXT_SET(record->partition, hook->partition);
    if (hook->comment && *hook->comment)
        TEXT_SET(record->comment, hook->comment);
    if (*hook->alias && text_equal(record->job_id, hook->alias))
        TEXT_SET(record->job_id, hook->job_id);
    record_add_alias(record, hook->alias);
}

void run_finish(struct run *run, const struct run_hook *hook, bool processes_remain, int64_t now_ms)
{
    struct record *record = run_record(run);
    /* The job has outlasted a restart, and may have run whole steps while the daemon was down. */
    if (run->phase == RUN_PAUSED && known(run->unwatched_until_ms) && outlives_cgroup(run))
        sampler_end_unseen(run->sampler, run_time_ms(run, run->unwatched_until_ms));
    enter(run, processes_remain ? RUN_DRAINING : RUN_FINISHED, now_ms);
    run_save_again(run);
    run->hook_restart_count = hook->restart_count;
    struct hook_word word = {
        .exit_code = hook->exit_code, .outcome = hook->outcome, .end_cause = hook->end_cause};
    fate_take_hook(run->fate, word, processes_remain, run_time_ms(run, now_ms));
    run_decide_outcome(run);
    /* A job that lost a node, or gave one up, ends with fewer than it ran on. */
    record->node_count = max_of(record->node_count, hook->node_count);
    settle_restart_count(run);
    if (hook->trusted)
        take_trusted_fields(record, hook);
}

bool run_had_other_hook(const struct run *run, int64_t restart_count)
{
    return differ(run->hook_restart_count, restart_count);
}

/* A job that was found running began when its first process did. */
static void take_start(struct record *record, int64_t start_ms)
{
    struct gap *first = record->gaps.count ? record->gaps.items : NULL;
    if (record->seen_from_start || start_ms < 0)
        return;
    if (first && first->start_ms == record->start_ms && start_ms < first->end_ms)
        record->start_ms = first->start_ms = start_ms;
    if (start_ms < record->start_ms) {
        record_add_gap(record, start_ms, record->start_ms);
        record->start_ms = start_ms;
    }
}

bool run_take_reply(struct run *run, const json_t *reply, int64_t now_ms)
{
    const json_t *age = json_object_get(reply, "age_ms");
    bool dates_it = json_is_integer(age) && json_integer_value(age) >= 0 &&
                    !identity_is_described(&run->identity);
    bool news = identity_take_reply(&run->identity, run_record(run), reply);
    settle_restart_count(run);
    if (dates_it && news)
        take_start(run_record(run), run_time_ms(run, now_ms) - json_integer_value(age));
    if (news)
        run_save_again(run);
    if (!run_is_sampled(run))
        settle_owner(run);
    return news;
}

bool run_is_unsettled(const struct run *run)
{
    return run->unsettled;
}

void run_set_unsettled(struct run *run, bool unsettled)
{
    run->unsettled = unsettled;
}

bool run_is_ripe(const struct run *run, int64_t now_ms)
{
    return identity_is_described(&run->identity) || now_ms - run->began_ms > SETTLE_PATIENCE_MS ||
           (!run_is_sampled(run) && !identity_is_asking(&run->identity));
}

static bool repeats_a_step(const struct record *earlier, const struct record *later)
{
    LIST_EACH (step, &later->steps)
        LIST_EACH (old, &earlier->steps)
            if (text_equal(step->name, old->name))
                return true;
    return false;
}

bool run_continues(const struct run *run, const struct run *earlier)
{
    const struct record *first = run_record(earlier), *second = sampler_summarize(run->sampler);
    if (differ(first->uid, second->uid) || differ(first->restart_count, second->restart_count))
        return false;
    if (earlier->inode == run->inode)
        return true;
    return outlives_cgroup(earlier) && outlives_cgroup(run) && !repeats_a_step(first, second);
}

static void set_clock(struct run *run, int64_t clock_offset_ms)
{
    int64_t shift_ms = clock_offset_ms - run->clock_offset_ms;
    sampler_shift(run->sampler, shift_ms);
    run->clock_offset_ms = clock_offset_ms;
    saving_shift(&run->saving, shift_ms);
}

void run_keep_clock(struct run *run, int64_t clock_offset_ms)
{
    if (llabs(clock_offset_ms - run->clock_offset_ms) > CLOCK_STEP_MS)
        set_clock(run, clock_offset_ms);
}

void run_join(struct run *run, struct run *earlier)
{
    int64_t clock_offset_ms = run->clock_offset_ms;
    set_clock(run, earlier->clock_offset_ms);
    if (known(earlier->unwatched_until_ms))
        sampler_miss_pause(run->sampler, earlier->sampler,
                           run_time_ms(earlier, earlier->unwatched_until_ms));
    bool overlaps = run_is_sampled(earlier) || (run->found && run_began_in_cgroup_of(run, earlier));
    sampler_join(run->sampler, earlier->sampler, overlaps);
    identity_join(&run->identity, &earlier->identity);
    fate_join(run->fate, earlier->fate, run_record(run));
    run->first_inode = earlier->first_inode;
    run->found = earlier->found;
    run->saving = earlier->saving;
    run_save_again(run);
    run_keep_clock(run, clock_offset_ms);
    earlier->sampler = NULL;
    run_free(earlier);
}

void run_save_again(struct run *run)
{
    saving_note_news(&run->saving);
}

bool run_is_new(const struct run *run)
{
    return saving_is_new(&run->saving);
}

bool run_record_is_saved(struct run *run)
{
    return saving_has_record(&run->saving, run->sampler);
}

bool run_is_saved(struct run *run)
{
    return saving_has_all(&run->saving, run->sampler);
}

bool run_save(struct run *run, bool always, int64_t now_ms, struct run_news *news)
{
    if (run_is_sampled(run) &&
        (always || saving_is_stale(&run->saving, run_record(run)->run_id, now_ms)))
        run_save_again(run);
    if (run->unsettled || run_is_saved(run))
        return false;
    *news = saving_offer(&run->saving, run->sampler, always, now_ms);
    if (news->has_record)
        news->notes = notes_of(run);
    return true;
}

void run_saved(struct run *run, bool took_record, bool took_points)
{
    saving_confirm(&run->saving, run->sampler, took_record, took_points);
}
