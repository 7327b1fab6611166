#include "daemon/ticker.h"

#include "daemon/admin_group.h"
#include "daemon/flush.h"
#include "daemon/inputs/discovery.h"
#include "daemon/inputs/gpus.h"
#include "daemon/inputs/kernel_log.h"
#include "daemon/node_log.h"
#include "daemon/node_watch.h"
#include "daemon/reader/link.h"
#include "daemon/store/history.h"
#include "daemon/systemd.h"
#include "lib/base/clock.h"

enum {
    TICKS_PER_RESCAN = 10,
    LONGEST_RESCAN_MS = 10000, /* also the longest sleep, which the watchdog must allow for */
    EAGER_LOOK_MS = 10,
    TIDY_MS = 250,
    WATCHDOG_EVERY_MS = 5000,
    LOG_WAIT_MS = 5000, /* for the reader to hand over the kernel log */
    EARLY_MS = 2,       /* the two clocks round differently */
};

/* Deadlines are on the steady clock, and UNKNOWN while there is no call for them. */
struct ticker {
    const struct parts *parts;
    uv_timer_t timer;
    uv_prepare_t before_sleep;
    int64_t tick_ms, quick_ms, eager_ms, rescan_ms;
    int64_t timer_ms;    /* the deadline that the timer is set for */
    int64_t watchdog_ms; /* when it was last fed */
    bool ready_sent;
    int64_t tick_count, missed_tick_count;
};

/* The steady time at which the wall clock is next a multiple of `period_ms`. */
static int64_t next_multiple(int64_t period_ms)
{
    int64_t wait_ms = period_ms - (clock_wall_ms() + EARLY_MS) % period_ms + EARLY_MS;
    return clock_steady_ms() + wait_ms;
}

static int64_t rescan_period_ms(const struct parts *parts)
{
    int64_t interval_ms = parts->settings->config.interval_ms;
    int64_t ticks = discovery_is_prompt(parts->discovery)
                        ? min_of(TICKS_PER_RESCAN, LONGEST_RESCAN_MS / interval_ms)
                        : 1;
    return min_of(interval_ms * max_of(ticks, 1), LONGEST_RESCAN_MS);
}

static bool is_due(int64_t due_ms, int64_t steady_ms)
{
    return known(due_ms) && steady_ms + EARLY_MS >= due_ms;
}

static int64_t jobs_resident_bytes(const struct runs *runs)
{
    int64_t bytes = 0;
    RUNS_EACH (run, runs)
        if (run_is_sampled(run)) {
            struct point point = sampler_point(run_sampler(run), 0);
            bytes = min_of(bytes + or_zero(point_resident_bytes(&point)), NUMBER_MAX);
        }
    return bytes;
}

static void tick(struct ticker *ticker, int64_t steady_ms)
{
    const struct parts *parts = ticker->parts;
    if (known(ticker->tick_ms))
        ticker->missed_tick_count +=
            max_of(steady_ms - ticker->tick_ms, 0) / parts->settings->config.interval_ms;
    ticker->tick_ms = UNKNOWN;
    ticker->tick_count++;

    discovery_handle_events(parts->discovery, true);
    places_tick(parts->places);
    gpus_tick(parts->gpus);
    flusher_note_sample(parts->flusher, steady_ms);
    node_log_sample(parts->node_log, places_cap_bytes(parts->places),
                    jobs_resident_bytes(parts->runs));
    node_watch_take_sample(parts->node_watch);
    if (!parts->host->mount.live)
        kernel_log_read(parts->kernel_log);
}

/* Everything that happened during a stall is taken in before anything counts as new again. */
static void catch_up(struct ticker *ticker, int64_t steady_ms)
{
    const struct parts *parts = ticker->parts;
    int64_t since_ms = runs_stalled_since_ms(parts->runs);
    if (!known(since_ms))
        return;
    node_log_mark_unobserved(parts->node_log, since_ms + runs_clock_offset_ms(parts->runs));
    discovery_search(parts->discovery, NULL, UNKNOWN);
    discovery_rescan(parts->discovery, false);
    tick(ticker, steady_ms);
    kernel_log_read(parts->kernel_log);
    runs_caught_up(parts->runs);
}

static void rescan(struct ticker *ticker, int64_t steady_ms)
{
    const struct parts *parts = ticker->parts;
    discovery_rescan(parts->discovery, false);
    discovery_handle_events(parts->discovery, true);
    reader_link_connect(parts->reader);
    gpus_rescan(parts->gpus);
    admin_group_retry(parts->admin_group);
    if (runs_log(parts->runs) == LOG_AWAITED &&
        steady_ms - parts->host->started_steady_ms > LOG_WAIT_MS)
        runs_set_log(parts->runs, LOG_ABSENT);
    ticker->rescan_ms = next_multiple(rescan_period_ms(parts));
}

static void on_timer(uv_timer_t *timer)
{
    struct ticker *ticker = timer->data;
    const struct parts *parts = ticker->parts;
    int64_t steady_ms = clock_steady_ms();
    catch_up(ticker, steady_ms);
    bool rescans = is_due(ticker->rescan_ms, steady_ms),
         quick = is_due(ticker->quick_ms, steady_ms);
    if (quick)
        ticker->quick_ms = UNKNOWN;
    if (rescans)
        rescan(ticker, steady_ms);

    bool ticks = is_due(ticker->tick_ms, steady_ms) || (rescans && !known(ticker->tick_ms));
    if (ticks)
        tick(ticker, steady_ms);
    else
        places_look_between(parts->places, quick);
    if (ticks || rescans || runs_want_tidying(parts->runs))
        runs_tidy(parts->runs);

    /* The watchdog is fed only after a whole pass, so a loop that spins elsewhere is restarted. */
    if ((ticks || rescans) && steady_ms - ticker->watchdog_ms >= WATCHDOG_EVERY_MS &&
        systemd_notify("WATCHDOG=1"))
        ticker->watchdog_ms = steady_ms;
    ticker->ready_sent = ticker->ready_sent || systemd_notify("READY=1");
    ticker->eager_ms = ticker->timer_ms = UNKNOWN;
}

/* Starts a deadline if it is wanted and not yet running, and stops it if it is not wanted. */
static void keep_deadline(int64_t *due_ms, bool wanted, int64_t period_ms)
{
    if (!wanted)
        *due_ms = UNKNOWN;
    else if (!known(*due_ms))
        *due_ms = next_multiple(period_ms);
}

static void schedule(uv_prepare_t *handle)
{
    struct ticker *ticker = handle->data;
    const struct parts *parts = ticker->parts;
    const struct config *config = &parts->settings->config;
    flusher_flush_if_due(parts->flusher);
    gpus_rest_if_idle(parts->gpus);

    struct wanted_looks wanted = places_want(parts->places);
    bool tidy = runs_want_tidying(parts->runs);
    wanted.ticks |= node_watch_wants_ticks(parts->node_watch);
    if (node_watch_take_urgency(parts->node_watch))
        ticker->tick_ms = min_known(ticker->tick_ms, clock_steady_ms());
    keep_deadline(&ticker->tick_ms, wanted.ticks || history_health(parts->history)->has_chores,
                  config->interval_ms);
    keep_deadline(&ticker->quick_ms,
                  wanted.quick && known(config->quick_interval_ms) &&
                      config->quick_interval_ms < config->interval_ms,
                  config->quick_interval_ms);
    if (wanted.eager && ticker->eager_ms > clock_steady_ms() + EAGER_LOOK_MS + EARLY_MS)
        ticker->eager_ms = UNKNOWN;
    keep_deadline(&ticker->eager_ms, wanted.eager || tidy, wanted.eager ? EAGER_LOOK_MS : TIDY_MS);
    int64_t due_ms = min_known(min_known(ticker->tick_ms, ticker->quick_ms),
                               min_known(ticker->eager_ms, ticker->rescan_ms));
    if (known(runs_stalled_since_ms(parts->runs)))
        due_ms = 0;
    /* Setting it anew on every turn of a busy loop would put it off for good. */
    if (due_ms == ticker->timer_ms)
        return;
    ticker->timer_ms = due_ms;
    runs_expect(parts->runs, due_ms);
    uv_update_time(parts->loop);
    uv_timer_start(&ticker->timer, on_timer, (uint64_t)max_of(due_ms - clock_steady_ms(), 0), 0);
}

void ticker_reset(struct ticker *ticker)
{
    ticker->tick_ms = ticker->quick_ms = ticker->eager_ms = ticker->timer_ms = UNKNOWN;
    ticker->rescan_ms = next_multiple(rescan_period_ms(ticker->parts));
}

struct ticker *ticker_start(const struct parts *parts)
{
    struct ticker *ticker = calloc(1, sizeof *ticker);
    if (!ticker)
        return NULL;
    ticker->parts = parts;
    uv_timer_init(parts->loop, &ticker->timer);
    uv_prepare_init(parts->loop, &ticker->before_sleep);
    ticker->timer.data = ticker->before_sleep.data = ticker;
    uv_prepare_start(&ticker->before_sleep, schedule);
    ticker_reset(ticker);
    tick(ticker, clock_steady_ms());
    ticker->ready_sent = systemd_notify("READY=1");
    return ticker;
}

void ticker_stop(struct ticker *ticker)
{
    const struct parts *parts = ticker->parts;
    catch_up(ticker, clock_steady_ms());
    tick(ticker, clock_steady_ms());
    kernel_log_read(parts->kernel_log);
    node_log_mark_unobserved(parts->node_log, clock_wall_ms());
    uv_prepare_stop(&ticker->before_sleep);
    uv_timer_stop(&ticker->timer);
}

void ticker_free(struct ticker *ticker)
{
    free(ticker);
}

void ticker_report(const struct ticker *ticker, struct daemon_status *status)
{
    status->tick_count = ticker->tick_count;
    status->missed_tick_count = ticker->missed_tick_count;
}
