#include "lib/run/runs.h"

#include <stdlib.h>

#include "lib/advice/advice.h"
#include "lib/base/text.h"

enum {
    /* The kernel log, the reader and the hook all speak after the end. */
    LINGER_MS = 10000,
    MAX_LINGERING = 256,
    MAX_PAUSED = 256,
    /* With the store out of order, ended runs pile up. */
    MAX_UNSAVED = 2048,
    /* The kernel logs a kill within milliseconds of counting it. */
    LOG_PATIENCE_MS = 500,
    /* Kills that never cease must not hold up the flush for good. */
    MAX_SAVING_DELAY_MS = 2 * LOG_PATIENCE_MS,
    /* A busy node can make the daemon late by less than this without hiding a job from it. */
    STALL_MS = 2000,
    MIN_RING_POINTS = 64,
    MAX_RING_POINTS = 8192,
};

struct runs {
    struct run_world world;
    const struct config *config;
    const struct node_view *node;
    char host[ID_SIZE];
    int64_t cgroup_version;
    struct lineage *lineage;

    LIST_OF(struct run *) list;
    size_t restored_count; /* the first in the list, while the store is being loaded */
    struct run_totals totals;
    int64_t lost_job_count, lost_point_count, warning_count;

    int64_t awake_ms;         /* the latest reading of the steady clock */
    int64_t slept_ms, due_ms; /* when runs_expect() was called, and what it was told */
    int64_t stalled_since_ms;

    enum log_state log;
    int64_t doubted_ms; /* the log is whole since then */
    int64_t forgotten_until_ms;
    bool loaded, want_tidying, want_saving;
    int64_t saving_delayed_ms;
};

struct runs *runs_new(const struct run_world *world, const struct config *config,
                      const struct node_view *node, const char *host, int64_t cgroup_version)
{
    struct runs *runs = malloc(sizeof *runs);
    if (!runs)
        return NULL;
    *runs = (struct runs){.world = *world,
                          .config = config,
                          .node = node,
                          .cgroup_version = cgroup_version,
                          .due_ms = UNKNOWN,
                          .doubted_ms = UNKNOWN,
                          .stalled_since_ms = UNKNOWN,
                          .saving_delayed_ms = UNKNOWN};
    TEXT_SET(runs->host, host);
    if ((runs->lineage = lineage_new()))
        return runs;
    free(runs);
    return NULL;
}

void runs_free(struct runs *runs)
{
    RUNS_EACH (run, runs)
        run_free(run);
    list_free(&runs->list);
    lineage_free(runs->lineage);
    free(runs);
}

size_t runs_count(const struct runs *runs)
{
    return runs->list.count;
}

struct run *runs_at(const struct runs *runs, size_t index)
{
    return runs->list.items[index];
}

static size_t index_of(const struct runs *runs, const struct run *run)
{
    size_t index = runs->list.count - 1;
    while (runs_at(runs, index) != run)
        index--;
    return index;
}

static void unlist(struct runs *runs, struct run *run)
{
    size_t index = index_of(runs, run);
    runs->lost_point_count += sampler_ring(run_sampler(run))->lost_count;
    runs->restored_count -= index < runs->restored_count;
    LIST_REMOVE(&runs->list, index);
}

void runs_discard(struct runs *runs, struct run *run)
{
    if (run_record(run)->oom_kill_count > 0)
        runs->forgotten_until_ms = runs->totals.unlogged_until_ms;
    unlist(runs, run);
    run_free(run);
}

/* Takes over `run`, which may be NULL, and returns it; or NULL when memory is short. */
static struct run *insert(struct runs *runs, struct run *run, size_t index)
{
    if (!run)
        return NULL;
    if (!LIST_ADD(&runs->list)) {
        run_free(run);
        return NULL;
    }
    for (size_t at = runs->list.count - 1; at > index; at--)
        runs->list.items[at] = runs->list.items[at - 1];
    return runs->list.items[index] = run;
}

struct run *runs_find(const struct runs *runs, int64_t run_id)
{
    RUNS_EACH (run, runs)
        if (run_record(run)->run_id == run_id)
            return run;
    return NULL;
}

struct record *runs_judge(const struct runs *runs, struct run *run)
{
    struct record *record = sampler_summarize(run_sampler(run));
    run_decide_outcome(run);
    record->rules = runs->config->rules;
    record_judge(record);
    return record;
}

int64_t runs_now_ms(struct runs *runs)
{
    int64_t now_ms = runs->world.steady_ms(runs->world.context);
    if (known(runs->due_ms) && now_ms > max_of(runs->due_ms, runs->awake_ms) + STALL_MS &&
        !known(runs->stalled_since_ms))
        runs->stalled_since_ms = runs->awake_ms;
    return runs->awake_ms = now_ms;
}

int64_t runs_clock_offset_ms(struct runs *runs)
{
    return runs->world.wall_ms(runs->world.context) - runs_now_ms(runs);
}

void runs_expect(struct runs *runs, int64_t due_ms)
{
    runs->slept_ms = runs_now_ms(runs);
    runs->due_ms = due_ms;
}

void runs_hear_late(struct runs *runs, int64_t age_ms)
{
    int64_t since_ms = runs_now_ms(runs) - age_ms;
    /* An age that reaches back further than the sleep comes from a step of the clock. */
    if (age_ms > STALL_MS && since_ms >= runs->slept_ms - STALL_MS)
        runs->stalled_since_ms = min_known(runs->stalled_since_ms, since_ms);
}

int64_t runs_stalled_since_ms(struct runs *runs)
{
    runs_now_ms(runs);
    return runs->stalled_since_ms;
}

void runs_caught_up(struct runs *runs)
{
    runs->stalled_since_ms = UNKNOWN;
}

void runs_set_log(struct runs *runs, enum log_state state)
{
    runs->log = state;
}

enum log_state runs_log(const struct runs *runs)
{
    return runs->log;
}

void runs_doubt_kills(struct runs *runs, int64_t earliest_ms, int64_t latest_ms)
{
    runs->doubted_ms = max_of(runs->doubted_ms, latest_ms);
    RUNS_EACH (run, runs)
        sampler_doubt_kills(run_sampler(run), run_time_ms(run, earliest_ms),
                            run_time_ms(run, latest_ms));
}

/* The latest run at `path` among the first `count`, if it is paused. */
static struct run *find_paused(const struct runs *runs, const char *path, size_t count)
{
    while (path && count--)
        if (run_was_at(runs_at(runs, count), path, UNKNOWN))
            return run_phase(runs_at(runs, count)) == RUN_PAUSED ? runs_at(runs, count) : NULL;
    return NULL;
}

/* Room for a new job's quick looks, and for several flushes to fail. */
static size_t ring_points(const struct config *config)
{
    int64_t points = MIN_RING_POINTS + 4 * config->flush_interval_ms / config->interval_ms;
    if (known(config->quick_interval_ms))
        points += 5 * SECOND_MS / config->quick_interval_ms;
    return (size_t)min_of(points, MAX_RING_POINTS);
}

/* Ids come from the clock, so that they stay unique while the store cannot be read. */
static void give_id(struct runs *runs, struct record *record)
{
    record->run_id = runs->totals.last_run_id =
        max_of(runs->totals.last_run_id + 1, runs->world.wall_ms(runs->world.context));
}

void runs_read_exits(const struct runs *runs)
{
    if (runs->world.read_exits)
        runs->world.read_exits(runs->world.context);
}

struct run *runs_begin(struct runs *runs, struct run_setup setup)
{
    setup.sampler.node = runs->node;
    setup.lineage = runs->lineage;
    setup.sampler.interval_ms = runs->config->interval_ms;
    setup.sampler.ring_points = ring_points(runs->config);
    setup.clock_offset_ms = runs_clock_offset_ms(runs);
    setup.unsettled = find_paused(runs, setup.job->path, runs->list.count);
    struct run *run = insert(runs, run_new(&setup, runs_now_ms(runs)), runs->list.count);
    if (!run)
        return NULL;
    struct record *record = run_record(run);
    give_id(runs, record);
    record->cgroup_version = setup.job->path ? runs->cgroup_version : UNKNOWN;
    TEXT_SET(record->host, runs->host);
    TEXT_SET(record->cluster, runs->config->cluster);
    if (known(setup.unseen_since_ms) && known(runs->doubted_ms) &&
        runs->doubted_ms >= setup.unseen_since_ms - STALL_MS)
        sampler_doubt_kills(run_sampler(run), 0, run_time_ms(run, runs->awake_ms));
    runs_save_soon(runs);
    return run;
}

void runs_reload(struct runs *runs)
{
    RUNS_EACH (run, runs)
        if (run_is_sampled(run))
            sampler_set_interval(run_sampler(run), runs->config->interval_ms,
                                 run_time_ms(run, runs_now_ms(runs)));
}

void runs_end(struct runs *runs, struct run *run, enum run_ending ending)
{
    runs_read_exits(runs);
    run_keep_clock(run, runs_clock_offset_ms(runs));
    run_end(run, ending, runs->log == LOG_WATCHED, runs_now_ms(runs));
    if (runs->log != LOG_WATCHED && run_record(run)->oom_kill_count > 0)
        runs->totals.unlogged_until_ms = runs->awake_ms;
    runs_save_soon(runs);
    runs_attend(runs, run);
}

bool runs_adopt_path(struct runs *runs, const struct found_job *job)
{
    RUNS_EACH (run, runs)
        if (run_adopt_path(run, job))
            return true;
    return false;
}

void runs_missed(struct runs *runs, const struct found_job *job, int64_t since_ms)
{
    if (runs_adopt_path(runs, job))
        return;
    struct run *run = runs_begin(runs, (struct run_setup){.job = job, .unseen_since_ms = since_ms});
    if (run)
        runs_attend(runs, run);
}

struct run *runs_restore(struct runs *runs, const struct record *record, const json_t *notes,
                         const struct run_past *past)
{
    struct run *run =
        run_restore(record, notes, past, runs->node, runs_now_ms(runs), runs_clock_offset_ms(runs));
    run = insert(runs, run, runs->restored_count);
    runs->restored_count += run && !runs->loaded;
    return run;
}

void runs_resume(struct runs *runs, struct run *run, struct run *restored)
{
    unlist(runs, restored);
    run_set_unsettled(run, false);
    run_join(run, restored);
}

void runs_loaded(struct runs *runs, const struct run_totals *stored)
{
    struct run_totals *totals = &runs->totals;
    totals->last_run_id = max_of(totals->last_run_id, stored->last_run_id);
    totals->unlogged_until_ms = max_of(totals->unlogged_until_ms, stored->unlogged_until_ms);
    runs->forgotten_until_ms = max_of(runs->forgotten_until_ms, stored->unlogged_until_ms);
    totals->job_count += stored->job_count;
    totals->kill_count += stored->kill_count;
    totals->limit_kill_count += stored->limit_kill_count;
    totals->node_kill_count += stored->node_kill_count;
    for (size_t i = runs->restored_count; i < runs->list.count; i++) {
        struct run *run = runs_at(runs, i);
        if (!run_is_new(run))
            continue;
        /* The clock may have been set back since the stored ids were given. */
        if (run_record(run)->run_id <= stored->last_run_id)
            give_id(runs, run_record(run));
        if (find_paused(runs, run_path(run), i))
            run_set_unsettled(run, true);
    }
    runs->restored_count = 0;
    runs->loaded = runs->want_tidying = true;
    runs_save_soon(runs);
}

bool runs_are_loaded(const struct runs *runs)
{
    return runs->loaded;
}

struct lineage *runs_lineage(const struct runs *runs)
{
    return runs->lineage;
}

void runs_decide_outcomes(struct runs *runs)
{
    RUNS_EACH (run, runs)
        runs->want_saving |= run_decide_outcome(run);
}

static struct run *find_earlier(const struct runs *runs, const struct run *run)
{
    return find_paused(runs, run_path(run), index_of(runs, run));
}

void runs_settle(struct runs *runs, struct run *run)
{
    if (!run_is_unsettled(run))
        return;
    run_set_unsettled(run, false);
    runs_save_soon(runs);
    struct run *earlier = find_earlier(runs, run);
    if (!earlier)
        return;
    runs_settle(runs, earlier);
    if (run_continues(run, earlier)) {
        unlist(runs, earlier);
        run_join(run, earlier);
    } else {
        run_close(earlier, runs_now_ms(runs));
    }
}

static void announce_kills(struct runs *runs, struct run *run, int64_t patience_ms)
{
    int64_t ripe_ms = patience_ms ? run_time_ms(run, runs_now_ms(runs)) - patience_ms : NUMBER_MAX;
    const struct oom_kill *kill;
    int64_t count;
    /* A kill with no time may be one that the store, still unread, has counted. */
    while ((kill = sampler_next_kill(run_sampler(run), ripe_ms, runs->loaded, &count))) {
        bool of_node = kill->scope == SCOPE_NODE || kill->scope == SCOPE_NUMA;
        runs->totals.kill_count = min_of(runs->totals.kill_count + count, NUMBER_MAX);
        runs->totals.node_kill_count += of_node ? count : 0;
        runs->totals.limit_kill_count += !of_node && kill->scope != SCOPE_UNKNOWN ? count : 0;
        runs->world.announce(runs->world.context, run_record(run), kill, count);
        runs_save_soon(runs);
    }
}

static void announce_warning(struct runs *runs, struct run *run)
{
    /* A run that was found running may have had its warning, which only the store knows. */
    bool may_repeat = run_is_unsettled(run) || (!runs->loaded && !run_record(run)->seen_from_start);
    struct warning warning;
    if (run_phase(run) != RUN_LIVE || may_repeat ||
        !sampler_take_first_warning(run_sampler(run), warning_default_rule(&runs->config->rules),
                                    &warning))
        return;
    runs->warning_count++;
    if (runs->world.warn)
        runs->world.warn(runs->world.context, run_record(run), &warning);
    runs_save_soon(runs);
}

void runs_attend(struct runs *runs, struct run *run)
{
    if (run_is_unsettled(run)) {
        const struct run *earlier = find_earlier(runs, run);
        bool earlier_waits = earlier && run_is_unsettled(earlier);
        if (!earlier_waits && run_is_ripe(run, runs_now_ms(runs)))
            runs_settle(runs, run);
    }
    runs->want_saving |= run_decide_outcome(run);
    announce_warning(runs, run);
    struct sampler *sampler = run_sampler(run);
    if (sampler_has_kills_to_announce(sampler) && !run_is_unsettled(run))
        announce_kills(runs, run, runs->log == LOG_ABSENT ? 0 : LOG_PATIENCE_MS);
    runs->want_tidying |=
        run_is_unsettled(run) || (runs->loaded && sampler_has_kills_to_announce(sampler));
}

bool runs_want_tidying(const struct runs *runs)
{
    return runs->want_tidying;
}

/* Whether a place holds its address. */
static bool is_attached(const struct run *run)
{
    return run_is_sampled(run) || run_phase(run) == RUN_DRAINING;
}

/* Runs with a kill are the last to be dropped. */
static void drop_unsaved(struct runs *runs, size_t excess)
{
    for (int spare_kills = 1; spare_kills >= 0; spare_kills--)
        for (size_t i = 0; excess && i < runs->list.count;) {
            struct run *run = runs_at(runs, i);
            if (is_attached(run) || run_is_saved(run) ||
                (spare_kills && run_record(run)->oom_kill_count > 0)) {
                i++;
                continue;
            }
            runs->lost_job_count += !run_record_is_saved(run);
            runs->lost_point_count += (int64_t)sampler_ring(run_sampler(run))->count;
            runs_discard(runs, run);
            excess--;
        }
}

/* Calls `visit` on every run, though it may free earlier ones. */
static void visit_all(struct runs *runs, void (*visit)(struct runs *, struct run *))
{
    for (size_t left = runs->list.count; left; left--)
        visit(runs, runs_at(runs, runs->list.count - left));
}

void runs_tidy(struct runs *runs)
{
    runs->want_tidying = false;
    runs_read_exits(runs);
    visit_all(runs, runs_attend);

    /* Newest first, so that it is the oldest that go when there are too many. */
    int64_t now_ms = runs_now_ms(runs);
    size_t paused = 0, lingering = 0, unsaved = 0;
    for (size_t i = runs->list.count; i--;) {
        struct run *run = runs_at(runs, i);
        if (is_attached(run))
            continue;
        if (!run_is_saved(run))
            unsaved++;
        else if (run_phase(run) == RUN_PAUSED && ++paused > MAX_PAUSED)
            run_close(run, now_ms);
        else if (run_phase(run) != RUN_PAUSED && !known(runs->stalled_since_ms) &&
                 (++lingering > MAX_LINGERING || run_ms_in_phase(run, now_ms) > LINGER_MS))
            runs_discard(runs, run);
    }
    if (unsaved > MAX_UNSAVED)
        drop_unsaved(runs, unsaved - MAX_UNSAVED);
}

void runs_save_soon(struct runs *runs)
{
    runs->want_saving = true;
}

bool runs_want_saving(const struct runs *runs)
{
    return runs->want_saving;
}

bool runs_have_news(const struct runs *runs)
{
    RUNS_EACH (run, runs)
        if (run_is_sampled(run) || !run_is_saved(run))
            return true;
    return false;
}

bool runs_delay_saving(struct runs *runs)
{
    bool kills_wait = false;
    RUNS_EACH (run, runs)
        kills_wait |= sampler_has_kills_to_announce(run_sampler(run));
    if (kills_wait && !known(runs->saving_delayed_ms))
        runs->saving_delayed_ms = runs_now_ms(runs);
    return kills_wait && runs_now_ms(runs) - runs->saving_delayed_ms < MAX_SAVING_DELAY_MS;
}

static void force_kills(struct runs *runs, struct run *run)
{
    if (!sampler_has_kills_to_announce(run_sampler(run)))
        return;
    runs_settle(runs, run);
    announce_kills(runs, run, 0);
}

void runs_save(struct runs *runs, bool last, run_saver *take, void *context)
{
    if (last)
        visit_all(runs, runs_settle);
    visit_all(runs, force_kills);
    runs->want_saving = false;
    runs->saving_delayed_ms = UNKNOWN;
    int64_t now_ms = runs_now_ms(runs);
    RUNS_EACH (run, runs) {
        struct run_news news;
        if (!run_save(run, last, now_ms, &news))
            continue;
        runs->totals.job_count += news.first;
        if (!take(context, news.has_record ? runs_judge(runs, run) : run_record(run), &news))
            run_saved(run, false, false);
    }
}

void runs_saved(struct runs *runs, bool took_records, bool took_points)
{
    RUNS_EACH (run, runs)
        run_saved(run, took_records, took_points);
}

void runs_save_again(struct runs *runs)
{
    RUNS_EACH (run, runs)
        run_save_again(run);
    runs_save_soon(runs);
}

struct run_totals runs_totals(const struct runs *runs)
{
    return runs->totals;
}

int64_t runs_forgotten_until_ms(const struct runs *runs)
{
    return runs->forgotten_until_ms;
}

int64_t runs_warning_count(const struct runs *runs)
{
    return runs->warning_count;
}

struct run_losses runs_losses(const struct runs *runs)
{
    struct run_losses losses = {0, runs->lost_job_count, runs->lost_point_count};
    RUNS_EACH (run, runs) {
        losses.lost_point_count += sampler_ring(run_sampler(run))->lost_count;
        losses.unsaved_job_count += !run_is_sampled(run) && !run_record_is_saved(run);
    }
    return losses;
}
