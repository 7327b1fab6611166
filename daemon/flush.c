#include "daemon/flush.h"

#include "daemon/node_log.h"
#include "daemon/node_watch.h"
#include "daemon/store/history.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/record/series.h"
#include "lib/run/owed.h"

/* Even an idle daemon has old history to prune. */
enum { IDLE_FLUSH_MS = 10 * 60 * 1000 };

struct flusher {
    const struct parts *parts;
    struct kill_router *router;
    bool busy;
    int64_t flushed_steady_ms, sampled_steady_ms;
    int64_t anew_count; /* that of the store when the runs were last saved */
};

struct filling {
    const struct parts *parts;
    struct store_batch *batch;
};

static bool add_run(void *context, const struct record *record, struct run_news *news)
{
    const struct filling *filling = context;
    if (news->has_record)
        owed_note(filling->parts->owed, &filling->parts->settings->config, record);
    struct run_update *update = LIST_ADD(&filling->batch->runs);
    if (!update) {
        json_decref(news->notes);
        list_free(&news->points);
        series_list_free(&news->series);
        return false;
    }
    *update = (struct run_update){.run_id = record->run_id,
                                  .row = news->has_record ? run_row_new(record, news->notes) : NULL,
                                  .shift_ms = news->shift_ms,
                                  .points = news->points,
                                  .series = news->series,
                                  .thin = news->thin};
    return update->row || !news->has_record;
}

static void on_written(void *context, const struct store_batch *batch, enum store_outcome outcome)
{
    struct flusher *flusher = context;
    runs_saved(flusher->parts->runs, outcome != STORE_WROTE_NOTHING, outcome == STORE_WROTE_ALL);
    if (outcome == STORE_WROTE_ALL)
        node_log_release(flusher->parts->node_log, batch->node_points.count);
    if (outcome != STORE_WROTE_NOTHING)
        node_watch_release(flusher->parts->node_watch, &batch->node_news);
    flusher->busy = false;
}

/* A wall clock that has jumped ahead must not expire the whole history. */
static int64_t retention_now_ms(const struct host *host)
{
    return min_of(clock_wall_ms(),
                  host->started_ms + clock_steady_ms() - host->started_steady_ms + HOUR_MS);
}

static void write_news(struct flusher *flusher, bool last)
{
    const struct parts *parts = flusher->parts;
    struct store_batch batch = {.now_ms = retention_now_ms(parts->host),
                                .retention_ms = parts->settings->config.retention_ms,
                                .max_size_bytes = parts->settings->config.max_size_bytes};
    runs_save(parts->runs, last, add_run, &(struct filling){parts, &batch});
    /* What there is no memory to copy waits for the next flush. */
    node_log_keep_dip(parts->node_log);
    node_log_copy_unsaved(parts->node_log, &batch.node_points);
    node_news_copy(&batch.node_news, node_watch_unsaved(parts->node_watch));
    struct run_totals totals = runs_totals(parts->runs);
    batch.meta = (struct store_meta){.alive_steady_ms = flusher->sampled_steady_ms,
                                     .alive_ms = node_log_latest(parts->node_log)->time_ms,
                                     .log_sequence = kill_router_sequence(flusher->router),
                                     .unlogged_until_steady_ms = totals.unlogged_until_ms,
                                     .last_run_id = totals.last_run_id,
                                     .job_total = totals.job_count,
                                     .oom_kill_total = totals.kill_count,
                                     .oom_limit_kill_total = totals.limit_kill_count,
                                     .oom_node_kill_total = totals.node_kill_count};
    batch.meta.outside_oom_kill_total = node_watch_outside_kill_count(parts->node_watch);
    TEXT_SET(batch.meta.boot_id, parts->host->boot_id);
    flusher->flushed_steady_ms = clock_steady_ms();
    flusher->busy = history_write(parts->history, &batch, on_written, flusher) == 0;
    if (!flusher->busy)
        runs_saved(parts->runs, false, false);
}

static void on_loaded(void *context, const struct store_past *stored)
{
    struct flusher *flusher = context;
    const struct parts *parts = flusher->parts;
    flusher->busy = false;
    if (!stored)
        return;
    const struct store_meta *meta = &stored->meta;
    struct run_past past = {.exists = *meta->boot_id || meta->alive_steady_ms > 0,
                            .same_boot = text_equal(meta->boot_id, parts->host->boot_id),
                            .alive_ms = meta->alive_steady_ms};
    /* A daemon that died could not say that it had stopped looking. */
    if (meta->alive_ms > 0 && meta->alive_ms < parts->host->started_ms)
        node_log_mark_unobserved(parts->node_log, meta->alive_ms);
    LIST_EACH (run, &stored->runs)
        places_resume(parts->places, &run->record, run->resume, &past);
    runs_loaded(parts->runs,
                &(struct run_totals){meta->last_run_id, meta->job_total, meta->oom_kill_total,
                                     meta->oom_limit_kill_total, meta->oom_node_kill_total,
                                     past.same_boot ? or_zero(meta->unlogged_until_steady_ms) : 0});
    node_watch_take_past(parts->node_watch, meta->outside_oom_kill_total);
    kill_router_take_past(flusher->router, &past, meta->log_sequence);
}

static void load(struct flusher *flusher)
{
    flusher->flushed_steady_ms = clock_steady_ms();
    flusher->busy = history_load(flusher->parts->history, on_loaded, flusher) == 0;
}

struct flusher *flusher_start(const struct parts *parts, struct kill_router *router)
{
    struct flusher *flusher = malloc(sizeof *flusher);
    if (!flusher)
        return NULL;
    *flusher = (struct flusher){.parts = parts, .router = router};
    load(flusher);
    return flusher;
}

void flusher_free(struct flusher *flusher)
{
    free(flusher);
}

void flusher_note_sample(struct flusher *flusher, int64_t steady_ms)
{
    flusher->sampled_steady_ms = steady_ms;
}

/* A database that has been begun anew lacks the runs that were saved in the old one. */
static void notice_new_database(struct flusher *flusher, const struct store_health *health)
{
    if (flusher->anew_count != health->anew_count)
        runs_save_again(flusher->parts->runs);
    flusher->anew_count = health->anew_count;
}

static bool has_work(const struct parts *parts, const struct store_health *health)
{
    const struct node_news *news = node_watch_unsaved(parts->node_watch);
    return runs_have_news(parts->runs) || news->kills.count || news->shortages.count ||
           node_log_unsaved(parts->node_log)->count || health->has_chores ||
           health->state != STORE_OK || !runs_are_loaded(parts->runs);
}

void flusher_flush_if_due(struct flusher *flusher)
{
    const struct parts *parts = flusher->parts;
    const struct config *config = &parts->settings->config;
    const struct store_health *health = history_health(parts->history);
    notice_new_database(flusher, health);
    /* Flushes follow ticks, so one that falls due before the next tick is made now. */
    int64_t waited_ms = clock_steady_ms() - flusher->flushed_steady_ms;
    bool due = waited_ms + min_of(config->interval_ms, config->flush_interval_ms) / 2 >=
               config->flush_interval_ms;
    bool urgent = runs_want_saving(parts->runs) && health->state == STORE_OK;
    if (flusher->busy ||
        !(urgent || (due && (waited_ms > IDLE_FLUSH_MS || has_work(parts, health)))))
        return;
    if (!runs_are_loaded(parts->runs))
        load(flusher);
    else if (!runs_delay_saving(parts->runs))
        write_news(flusher, false);
}

void flusher_finish(struct flusher *flusher)
{
    const struct parts *parts = flusher->parts;
    if (!flusher->busy && !runs_are_loaded(parts->runs)) {
        load(flusher);
        history_wait(parts->history);
    }
    /* The first write may find the database gone, and the second then saves all the runs. */
    runs_save_soon(parts->runs);
    for (int try = 0; try < 2 && runs_want_saving(parts->runs) && !flusher->busy; try++) {
        write_news(flusher, true);
        history_wait(parts->history);
        notice_new_database(flusher, history_health(parts->history));
    }
}
