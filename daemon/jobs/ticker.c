#include "daemon/jobs/ticker.h"

#include "daemon/jobs/discovery.h"
#include "daemon/jobs/flush.h"
#include "daemon/jobs/identity.h"
#include "daemon/jobs/job.h"
#include "daemon/jobs/kernel_log.h"
#include "daemon/jobs/node.h"
#include "daemon/notify.h"
#include "lib/base/clock.h"

enum {
    TICKS_PER_RESCAN = 10,
    LONGEST_RESCAN_MS = 10000, /* also the longest sleep, which the watchdog must allow for */
    EAGER_LOOK_MS = 10,
    KILL_WAIT_MS = 250,
    WATCHDOG_EVERY_MS = 5000,
    EARLY_MS = 2, /* the two clocks round differently */
};

/* The steady time at which the wall clock is next a multiple of `period_ms`. */
static int64_t next_multiple(int64_t period_ms)
{
    int64_t wait_ms = period_ms - (clock_wall_ms() + EARLY_MS) % period_ms + EARLY_MS;
    return clock_steady_ms() + wait_ms;
}

static int64_t rescan_period_ms(const struct daemon *daemon)
{
    int64_t interval_ms = daemon_config(daemon)->interval_ms;
    int64_t ticks = daemon->status.unwatched_dir_count
                        ? 1
                        : min_of(TICKS_PER_RESCAN, LONGEST_RESCAN_MS / interval_ms);
    return min_of(interval_ms * max_of(ticks, 1), LONGEST_RESCAN_MS);
}

static bool is_due(int64_t due_ms, int64_t steady_ms)
{
    return known(due_ms) && steady_ms + EARLY_MS >= due_ms;
}

static void tick(struct daemon *daemon, int64_t steady_ms)
{
    struct ticker *ticker = &daemon->ticker;
    int64_t interval_ms = daemon_config(daemon)->interval_ms;
    if (known(ticker->tick_ms))
        daemon->status.missed_tick_count += max_of(steady_ms - ticker->tick_ms, 0) / interval_ms;
    ticker->tick_ms = UNKNOWN;
    daemon->status.tick_count++;

    discovery_handle_events(daemon, true);
    struct job_dir *dir, *next;
    HASH_ITER (hh, daemon->dirs, dir, next)
        if (dir->job)
            job_look(dir->job, LOOK_TICK);
    daemon->sampled_steady_ms = steady_ms;
    node_sample(daemon);
    if (!daemon->mount.live)
        kernel_log_read(daemon);
}

/* A look can free another job, but never a directory: so it is the directories that are listed. */
static void look_between_ticks(struct daemon *daemon, int64_t steady_ms, bool quick)
{
    LIST_OF(struct job_dir *) dirs = {0};
    for (struct job *job = daemon->restless; job; job = job->restless_next) {
        struct job_dir **added = job->dir ? LIST_ADD(&dirs) : NULL;
        if (added)
            *added = job->dir;
    }
    LIST_EACH (dir, &dirs) {
        struct job *job = (*dir)->job;
        if (job && identity_is_eager(job, steady_ms))
            job_look(job, LOOK_PROCESSES);
        else if (job && quick &&
                 sampler_wants_quick_looks(&job->sampler, steady_ms + job->clock_offset_ms))
            job_look(job, LOOK_QUICK);
    }
    list_free(&dirs);
}

static void on_timer(uv_timer_t *timer)
{
    struct daemon *daemon = timer->data;
    struct ticker *ticker = &daemon->ticker;
    int64_t steady_ms = clock_steady_ms();
    bool rescan = is_due(ticker->rescan_ms, steady_ms), quick = is_due(ticker->quick_ms, steady_ms);
    if (quick)
        ticker->quick_ms = UNKNOWN;
    if (rescan) {
        discovery_rescan(daemon, false);
        reader_link_connect(&daemon->reader);
        ticker->rescan_ms = next_multiple(rescan_period_ms(daemon));
    }

    bool full_pass = is_due(ticker->tick_ms, steady_ms) || (rescan && !known(ticker->tick_ms));
    if (full_pass) {
        tick(daemon, steady_ms);
    } else {
        if (rescan)
            discovery_handle_events(daemon, true);
        look_between_ticks(daemon, steady_ms, quick);
    }
    if (full_pass || rescan || ticker->kills_wait)
        jobs_tidy(daemon);

    /* Only here, with a pass finished: a loop that spins or hangs elsewhere is restarted. */
    if ((full_pass || rescan) && steady_ms - ticker->watchdog_ms >= WATCHDOG_EVERY_MS &&
        notify_send("WATCHDOG=1"))
        ticker->watchdog_ms = steady_ms;
    ticker->ready_sent = ticker->ready_sent || notify_send("READY=1");
    ticker->eager_ms = UNKNOWN;
    ticker_schedule(daemon);
}

/* Starts a deadline if it is wanted and not yet running, and stops it if it is not wanted. */
static void keep_deadline(int64_t *due_ms, bool wanted, int64_t period_ms)
{
    if (!wanted)
        *due_ms = UNKNOWN;
    else if (!known(*due_ms))
        *due_ms = next_multiple(period_ms);
}

void ticker_schedule(struct daemon *daemon)
{
    struct ticker *ticker = &daemon->ticker;
    const struct config *config = daemon_config(daemon);
    if (daemon->stopping)
        return;
    flush_if_due(daemon);

    int64_t steady_ms = clock_steady_ms();
    bool quick = false, eager = false,
         busy = daemon->running_count || history_health(daemon->history)->has_chores;
    ticker->kills_wait = false;
    for (struct job *job = daemon->restless, *next; job; job = next) {
        next = job->restless_next;
        job_set_restless(job, job_is_restless(job, steady_ms));
        ticker->kills_wait |= sampler_has_kills_to_announce(&job->sampler);
        busy |= job->provisional;
        if (!job->dir)
            continue;
        quick = quick || sampler_wants_quick_looks(&job->sampler, steady_ms + job->clock_offset_ms);
        eager = eager || identity_is_eager(job, steady_ms);
    }
    for (struct job_dir *dir = daemon->dirs; dir && !busy; dir = dir->hh.next)
        busy = job_dir_is_expectant(dir, steady_ms) || dir->event != EVENT_NONE;

    quick &= known(config->quick_interval_ms) && config->quick_interval_ms < config->interval_ms;
    keep_deadline(&ticker->tick_ms, busy, config->interval_ms);
    keep_deadline(&ticker->quick_ms, quick, config->quick_interval_ms);
    keep_deadline(&ticker->eager_ms, eager || ticker->kills_wait,
                  eager ? EAGER_LOOK_MS : KILL_WAIT_MS);
    int64_t due_ms = min_known(min_known(ticker->tick_ms, ticker->quick_ms),
                               min_known(ticker->eager_ms, ticker->rescan_ms));
    uv_update_time(&daemon->loop);
    /* Never 0: libuv would run the timer again before it polls. */
    uv_timer_start(&ticker->timer, on_timer, (uint64_t)max_of(due_ms - clock_steady_ms(), 1), 0);
}

void ticker_reset(struct daemon *daemon)
{
    struct ticker *ticker = &daemon->ticker;
    ticker->tick_ms = ticker->quick_ms = ticker->eager_ms = UNKNOWN;
    ticker->rescan_ms = next_multiple(rescan_period_ms(daemon));
    ticker_schedule(daemon);
}

void ticker_start(struct daemon *daemon)
{
    uv_timer_init(&daemon->loop, &daemon->ticker.timer);
    daemon->ticker.timer.data = daemon;
    ticker_reset(daemon);
}
