#include "lib/run/hook.h"

#include "lib/base/text.h"

/* Slurm holds a requeued job back for two minutes, and a hook comes sooner than that. */
enum { HOOK_DELAY_MS = 120000 };

/* Whether the record has the hook's id and could be its owner's. */
static bool hook_names(const struct run_hook *hook, const struct record *record)
{
    if (!text_equal(record->scheduler, hook->scheduler))
        return false;
    bool by_name = record_match_id(record, hook->job_id) >= ID_ALIAS;
    if (!hook->trusted)
        return by_name && record->uid == hook->caller_uid;
    bool same_owner = !known(hook->uid) || !known(record->uid) || record->uid == hook->uid;
    bool by_path = !record->id_from_job && (text_equal(record->job_id, hook->job_id) ||
                                            text_equal(record->job_id, hook->alias));
    /* A job is taken for root's if only the scheduler's processes were seen in it, and for its
     * victim's if nothing else was. In a container a victim can have another uid than the job. */
    bool only_victims = !record->sample_count && record->oom_kill_count > 0;
    bool owner_guessed =
        (record->uid == 0 || only_victims) && !*record->name && !known(record->exit_code);
    return by_path ? same_owner || owner_guessed : by_name && same_owner;
}

/* A requeued job that this node did not see the next time must not be taken for the run that it
 * did see. But that run's own hook is given the next run's count too. */
static bool is_earlier_run(const struct run_hook *hook, const struct record *record,
                           int64_t time_ms)
{
    bool long_over = time_ms - record->end_ms > HOOK_DELAY_MS;
    if (!known(record->end_ms) || hook->restart_count <= 0)
        return false;
    if (known(record->restart_count) && hook->restart_count > record->restart_count)
        return long_over ||
               (hook->restart_count > record->restart_count + 1 && known(record->exit_code));
    /* A run that was never described has no count, or its hook's, which may be this one's. */
    return long_over && known(record->exit_code) && !*record->name;
}

static bool is_unfinished(const struct run *run)
{
    return run_phase(run) == RUN_ENDED || run_phase(run) == RUN_PAUSED;
}

struct run *hook_find_run(struct runs *runs, struct places *places, const struct run_hook *hook)
{
    if (hook->trusted)
        places_expect_no_more(places, hook);
    /* Settling frees only earlier runs, so the count of those that are left holds. */
    for (size_t left = runs_count(runs); left; left--) {
        struct run *run = runs_at(runs, runs_count(runs) - left);
        if (hook_names(hook, run_record(run)))
            runs_settle(runs, run);
    }
    struct run *latest = NULL, *before = NULL;
    RUNS_EACH (run, runs)
        if (hook_names(hook, run_record(run))) {
            before = latest;
            latest = run;
        }
    if (!latest || run_had_other_hook(latest, hook->restart_count) ||
        is_earlier_run(hook, run_record(latest), run_time_ms(latest, runs_now_ms(runs))))
        return NULL;
    /* After a stall, a run's hook can be read when the job has begun again. */
    bool works = run_is_sampled(latest) && !sampler_work_is_over(run_sampler(latest));
    bool requeued = before && run_record(latest)->restart_count > run_record(before)->restart_count;
    return works && requeued && is_unfinished(before) && hook->trusted &&
                   run_ms_in_phase(before, runs_now_ms(runs)) < SECOND_MS
               ? before
               : latest;
}

struct run *hook_recall_run(struct runs *runs, const struct run_hook *hook,
                            const record_list *stored)
{
    const struct record *latest = NULL;
    LIST_EACH (record, stored)
        if (hook_names(hook, record) && (!latest || record->run_id > latest->run_id))
            latest = record;
    if (latest && latest->state == STATE_ENDED && !runs_find(runs, latest->run_id) &&
        !is_earlier_run(hook, latest, runs_now_ms(runs) + runs_clock_offset_ms(runs)))
        return runs_restore(runs, latest, NULL, &(struct run_past){0});
    if (!hook->trusted || !known(hook->uid))
        return NULL;
    struct found_job job = {.scheduler_name = hook->scheduler, .match.uid = hook->uid};
    TEXT_SET(job.match.job_id, hook->job_id);
    return runs_begin(runs, (struct run_setup){.job = &job, .unseen_since_ms = UNKNOWN});
}

void hook_finish_run(struct places *places, struct run *run, const struct run_hook *hook)
{
    places_look_at(places, run, LOOK_THOROUGH);
    if (!run_is_sampled(run) || hook->trusted || sampler_work_is_over(run_sampler(run)))
        places_finish(places, run, hook);
}

/* Hooks that came while the daemon was down are answered before its reader has opened the log. */
bool hook_is_early(const struct runs *runs, const struct run *run)
{
    return fate_awaits_exit(run_fate(run)) || runs_log(runs) == LOG_AWAITED;
}
