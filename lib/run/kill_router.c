#include "lib/run/kill_router.h"

#include <stdlib.h>

#include "lib/base/text.h"

enum {
    /* The kernel's buffer is small, and holds few kills with their long reports. */
    MAX_OLD_LINES = 512,
    /* A line that is read at once is at most this old. */
    LINE_DELAY_MS = 250,
    /* NTP steers our clock by at most 500 parts in a million, and never the log's. */
    DRIFT_DIVISOR = 2000,
    CLOCK_SLACK_MS = 2000,
    /* A flood of kills outside any job must not have every job's counters read for each. */
    RECOUNT_PAUSE_MS = 100,
};

struct kill_router {
    struct runs *runs;
    struct places *places;
    cgroup_search *search;
    stray_kill_taker *take_stray;
    void *context;

    bool reading_old_lines;
    int64_t stamp_offset_ms; /* added to a stamp, it gives our time */
    int64_t opened_ms, recounted_ms;
    struct run_past past;
    int64_t sequence, stored_sequence;
    LIST_OF(struct logged_kill) old_lines;
    int64_t lost_until_ms; /* of the old lines, until the runs are loaded */
};

/* When a kill happened, on the steady clock. */
struct dating {
    int64_t time_ms, earliest_ms, latest_ms;
    bool late;  /* it was not read as it was written */
    bool stale; /* its run may have been recorded already, or be older than the history */
};

struct kill_router *kill_router_new(struct runs *runs, struct places *places, cgroup_search *search,
                                    stray_kill_taker *take_stray, void *context)
{
    struct kill_router *router = malloc(sizeof *router);
    if (router)
        *router = (struct kill_router){.runs = runs,
                                       .places = places,
                                       .search = search,
                                       .take_stray = take_stray,
                                       .context = context,
                                       .sequence = UNKNOWN,
                                       .stored_sequence = UNKNOWN,
                                       .lost_until_ms = UNKNOWN};
    return router;
}

void kill_router_free(struct kill_router *router)
{
    list_free(&router->old_lines);
    free(router);
}

void kill_router_open(struct kill_router *router, int64_t uptime_ms)
{
    router->reading_old_lines = true;
    router->opened_ms = runs_now_ms(router->runs);
    router->stamp_offset_ms = router->opened_ms - or_zero(uptime_ms);
    runs_set_log(router->runs, LOG_WATCHED);
}

static int64_t clamp(int64_t value, int64_t least, int64_t most)
{
    return max_of(min_of(value, most), least);
}

static struct dating date_new_line(struct kill_router *router, int64_t stamp_ms)
{
    int64_t now_ms = runs_now_ms(router->runs), since_ms = runs_stalled_since_ms(router->runs);
    if (!known(since_ms)) {
        router->stamp_offset_ms = now_ms - stamp_ms;
        return (struct dating){now_ms, now_ms - LINE_DELAY_MS, now_ms, .late = false};
    }
    int64_t time_ms = clamp(stamp_ms + router->stamp_offset_ms, since_ms, now_ms);
    return (struct dating){time_ms, since_ms, now_ms, .late = true};
}

static struct dating date_old_line(const struct kill_router *router, int64_t stamp_ms)
{
    int64_t error_ms = CLOCK_SLACK_MS + stamp_ms / DRIFT_DIVISOR;
    int64_t time_ms = min_of(stamp_ms + router->stamp_offset_ms, router->opened_ms);
    int64_t since_ms = router->past.same_boot ? router->past.alive_ms : 0;
    int64_t forgotten_until_ms = runs_forgotten_until_ms(router->runs);
    bool may_be_counted = forgotten_until_ms && time_ms - error_ms <= forgotten_until_ms;
    if (!router->past.exists || time_ms + error_ms < since_ms || may_be_counted)
        return (struct dating){time_ms, time_ms - error_ms, time_ms + error_ms, .late = true,
                               .stale = true};
    return (struct dating){max_of(time_ms, since_ms), max_of(time_ms - error_ms, since_ms),
                           min_of(time_ms + error_ms, router->opened_ms), .late = true};
}

static bool was_alive(const struct run *run, const struct dating *when)
{
    const struct record *record = run_record(run);
    /* A job that was found running may have begun at any time, but a slot had others before it. */
    bool begun = run_time_ms(run, when->latest_ms) >= record->start_ms ||
                 (!record->seen_from_start && !run_is_in_slot(run));
    return begun && (!known(record->end_ms) || run_phase(run) == RUN_DRAINING ||
                     run_time_ms(run, when->earliest_ms) <= record->end_ms + CLOCK_SLACK_MS);
}

static bool has_victims_step(const struct run *run, const struct logged_kill *kill)
{
    struct job_part part;
    scheduler_classify(run_scheduler(run), run_path_below(run, kill->victim_path), &part);
    LIST_EACH (step, &sampler_summarize(run_sampler(run))->steps)
        if (text_equal(step->name, part.step))
            return true;
    return false;
}

/* How strongly the kill is known to be the run's: 0 if it cannot be. A path can serve one run after
 * another, and in a burst the log gives none. */
static int fit(const struct run *run, const struct logged_kill *kill, const struct dating *when)
{
    enum { BY_TIME = 1, BY_COUNTERS = 2, BY_STEP = 2, BY_PID = 5 };
    if (*kill->victim_path && !run_path_below(run, kill->victim_path))
        return 0;
    struct job_part part;
    if (sampler_had_process(run_sampler(run), kill->pid, run_time_ms(run, when->time_ms), &part))
        return *kill->victim_path || !when->stale ? BY_PID : 0;
    enum counters_view counters = sampler_counters_view(run_sampler(run));
    if (!was_alive(run, when))
        return 0;
    /* A job's descendant can have left its cgroup, which whole counters would show. */
    if (!*kill->victim_path)
        return counters != COUNTERS_DENY && fate_had_victim(run_fate(run), kill->pid) ? BY_COUNTERS
                                                                                      : 0;
    bool denied = when->late && (counters == COUNTERS_DENY || (run_is_in_slot(run) && when->stale));
    if (denied && counters != COUNTERS_AWAIT_NAME)
        return 0;
    return (counters == COUNTERS_AWAIT_NAME ? BY_COUNTERS : BY_TIME) +
           (has_victims_step(run, kill) ? BY_STEP : 0);
}

static struct run *find_run(const struct kill_router *router, const struct logged_kill *kill,
                            const struct dating *when)
{
    struct run *found = NULL;
    int best = 1;
    RUNS_EACH (run, router->runs) {
        int score = fit(run, kill, when);
        /* Of two runs that fit alike, one that ended unseen has had no chance to count it. */
        if (score > best || (score == best && (!found || !when->late))) {
            found = run;
            best = score;
        }
    }
    return found;
}

/* The counters rise before the log is written, so this look has them up to date. */
static void look_at_path(struct kill_router *router, const char *path)
{
    struct run *sampled = NULL;
    RUNS_EACH (run, router->runs)
        if (run_is_sampled(run) && run_path_below(run, path))
            sampled = run;
    if (sampled)
        places_look_at(router->places, sampled, LOOK_PROCESSES);
}

/* Whether the kill's cgroup can be one that we know of, and not a later one at the same path. */
static bool any_run_holds(const struct kill_router *router, const char *path,
                          const struct dating *when)
{
    RUNS_EACH (run, router->runs) {
        int64_t time_ms = run_phase(run) == RUN_PAUSED ? when->time_ms : when->earliest_ms;
        if (run_path_below(run, path) &&
            (run_is_sampled(run) || run_phase(run) == RUN_DRAINING || !when->late ||
             run_time_ms(run, time_ms) <= run_record(run)->end_ms + CLOCK_SLACK_MS))
            return true;
    }
    return false;
}

/* Records the job that the kill shows to have come and gone unseen. */
static struct run *recall_run(struct kill_router *router, const char *path,
                              const struct dating *when)
{
    int64_t last_run_id = runs_totals(router->runs).last_run_id;
    if (!places_recall(router->places, path, when->earliest_ms))
        router->search(router->context, path, when->earliest_ms);
    struct run *latest = NULL;
    RUNS_EACH (run, router->runs)
        latest = run_path_below(run, path) ? run : latest;
    return runs_totals(router->runs).last_run_id > last_run_id ? latest : NULL;
}

static struct run *search_run(struct kill_router *router, const struct logged_kill *kill,
                              const struct dating *when)
{
    if (*kill->victim_path) {
        struct run *unseen = when->stale || any_run_holds(router, kill->victim_path, when)
                                 ? NULL
                                 : recall_run(router, kill->victim_path, when);
        if (unseen)
            return unseen;
        look_at_path(router, kill->victim_path);
        return find_run(router, kill, when);
    }
    runs_read_exits(router->runs);
    struct run *run = find_run(router, kill, when);
    if (run) {
        places_look_at(router->places, run, LOOK_PROCESSES);
        return run;
    }
    if (runs_now_ms(router->runs) - router->recounted_ms < RECOUNT_PAUSE_MS)
        return NULL;
    places_count_kills(router->places);
    router->recounted_ms = runs_now_ms(router->runs);
    return find_run(router, kill, when);
}

static enum kill_scope scope_of(const struct run *run, const struct logged_kill *kill)
{
    if (!kill->at_limit)
        return kill->numa ? SCOPE_NUMA : SCOPE_NODE;
    if (!*kill->victim_path)
        return SCOPE_UNKNOWN;
    const char *below = run_path_below(run, kill->limit_path);
    return below ? scheduler_limit_scope(run_scheduler(run), below) : SCOPE_NODE;
}

static void route(struct kill_router *router, const struct logged_kill *kill, struct dating when)
{
    router->sequence = max_of(router->sequence, kill->sequence);
    struct run *run = search_run(router, kill, &when);
    if (!run) {
        /* It could have been any job's. */
        if (!*kill->victim_path && !kill->path_is_whole)
            runs_doubt_kills(router->runs, when.earliest_ms, when.latest_ms);
        struct stray_kill stray = {kill, when.time_ms, when.stale && router->past.exists};
        if (!kill->repeat)
            router->take_stray(router->context, &stray);
        return;
    }
    struct kill_place place = {.scope = scope_of(run, kill),
                               .time_ms = max_of(run_time_ms(run, when.time_ms), 0)};
    if (*kill->victim_path)
        scheduler_classify(run_scheduler(run), run_path_below(run, kill->victim_path), &place.part);
    else
        sampler_had_process(run_sampler(run), kill->pid, place.time_ms, &place.part);
    /* With no owner, a job that came and went unseen would be hidden from its user, and have no
     * dump. A victim of root's may have been the scheduler's. */
    struct record *record = run_record(run);
    if (!known(record->uid) && !record->sample_count && kill->uid > 0)
        record->uid = kill->uid;
    sampler_log_kill(run_sampler(run), kill, &place, run_time_ms(run, runs_now_ms(router->runs)));
    runs_save_soon(router->runs);
    runs_attend(router->runs, run);
}

void kill_router_take(struct kill_router *router, const struct logged_kill *kill)
{
    if (kill->sequence <= router->stored_sequence)
        return;
    if (!router->reading_old_lines) {
        router->search(router->context, NULL, UNKNOWN);
        route(router, kill, date_new_line(router, kill->uptime_ms));
        return;
    }
    if (router->old_lines.count == MAX_OLD_LINES) {
        kill_router_lost(router, router->old_lines.items->uptime_ms);
        LIST_REMOVE(&router->old_lines, 0);
    }
    struct logged_kill *held = LIST_ADD(&router->old_lines);
    if (held)
        *held = *kill;
}

void kill_router_lost(struct kill_router *router, int64_t uptime_ms)
{
    if (!router->reading_old_lines) {
        struct dating when = date_new_line(router, uptime_ms);
        runs_doubt_kills(router->runs, when.earliest_ms, when.latest_ms);
    } else if (uptime_ms) {
        router->lost_until_ms = min_of(uptime_ms + router->stamp_offset_ms, router->opened_ms);
    }
}

/* Newest first: the kills that a cgroup has counted are the last ones at its path. */
static void route_old_lines(struct kill_router *router)
{
    if (router->reading_old_lines || !runs_are_loaded(router->runs))
        return;
    if (known(router->lost_until_ms))
        runs_doubt_kills(router->runs, 0, router->lost_until_ms);
    router->lost_until_ms = UNKNOWN;
    router->search(router->context, NULL, UNKNOWN);
    for (size_t i = router->old_lines.count; i--;) {
        const struct logged_kill *kill = &router->old_lines.items[i];
        if (kill->sequence > router->stored_sequence)
            route(router, kill, date_old_line(router, kill->uptime_ms));
    }
    list_free(&router->old_lines);
}

void kill_router_drained(struct kill_router *router)
{
    router->reading_old_lines = false;
    route_old_lines(router);
}

void kill_router_take_past(struct kill_router *router, const struct run_past *past,
                           int64_t sequence)
{
    router->past = *past;
    router->stored_sequence = past->same_boot ? sequence : UNKNOWN;
    router->sequence = max_of(router->sequence, router->stored_sequence);
    route_old_lines(router);
}

int64_t kill_router_sequence(const struct kill_router *router)
{
    return router->sequence;
}
