#include "daemon/jobs/flush.h"

#include <utlist.h>

#include "daemon/jobs/job.h"
#include "daemon/jobs/resume.h"
#include "daemon/jobs/ticker.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

enum {
    RESAVE_MS =
        5 * 60 * 1000, /* of a running record without news, for its mean and latest sample */
    IDLE_FLUSH_MS = 10 * 60 * 1000,
    POINTS_BETWEEN_THINNINGS = 4096,
};

void flush_soon(struct daemon *daemon)
{
    daemon->flush_wanted = true;
}

static void add_job(struct store_batch *batch, struct job *job, bool with_record)
{
    struct ring *ring = &job->sampler.trace.ring;
    struct run_update *update = with_record || ring->count ? LIST_ADD(&batch->runs) : NULL;
    if (!update)
        return;
    update->run_id = job_record(job)->run_id;
    ring_copy(ring, UNKNOWN, &update->points);
    update->thin = job->points_since_thinning >= POINTS_BETWEEN_THINNINGS;
    job->in_flush = true;
    job->flush_until_ms =
        update->points.count ? update->points.items[update->points.count - 1].time_ms : UNKNOWN;
    if (!with_record)
        return;
    const struct record *record = job_summarize(job);
    update->row = run_row_new(record, resume_notes(job));
    job->record_in_flush = update->row;
    job->sampler.changed = !update->row;
    job->saved_steady_ms = clock_steady_ms();
    job->daemon->meta.job_total += !job->counted;
    job->counted = true;
}

/* A wall clock that has jumped ahead must not expire the whole history. */
static int64_t retention_now_ms(const struct daemon *daemon)
{
    return min_of(clock_wall_ms(), daemon->status.started_ms + clock_steady_ms() -
                                       daemon->started_steady_ms + HOUR_MS);
}

static void prepare(struct store_batch *batch, struct daemon *daemon)
{
    const struct config *config = daemon_config(daemon);
    int64_t steady_ms = clock_steady_ms();
    daemon->flush_wanted = false;
    daemon->flushed_steady_ms = steady_ms;
    struct job *job;
    DL_FOREACH (daemon->jobs, job) {
        bool stale =
            job->dir && (daemon->stopping || steady_ms - job->saved_steady_ms >
                                                 RESAVE_MS + job_record(job)->run_id % MINUTE_MS);
        if (!job->provisional)
            add_job(batch, job, job->sampler.changed || stale);
    }
    LIST_EACH (point, &daemon->node_points) {
        struct node_point *copy = LIST_ADD(&batch->node_points);
        if (copy)
            *copy = *point;
    }
    daemon->meta.alive_steady_ms = daemon->sampled_steady_ms;
    batch->meta = daemon->meta;
    batch->now_ms = retention_now_ms(daemon);
    batch->retention_ms = config->retention_ms;
    batch->max_size_bytes = config->max_size_bytes;
}

static void settle_job(struct job *job, enum store_outcome outcome)
{
    struct ring *ring = &job->sampler.trace.ring;
    job->sampler.changed |= job->record_in_flush && outcome == STORE_WROTE_NOTHING;
    job->in_flush = job->record_in_flush = false;
    if (outcome != STORE_WROTE_ALL)
        return;
    size_t count = ring->count;
    ring_release(ring, job->flush_until_ms);
    if (job->points_since_thinning >= POINTS_BETWEEN_THINNINGS)
        job->points_since_thinning = 0;
    job->points_since_thinning += count - ring->count;
}

static void on_flushed(void *context, const struct store_batch *batch, enum store_outcome outcome)
{
    struct daemon *daemon = context;
    struct job *job;
    DL_FOREACH (daemon->jobs, job)
        if (job->in_flush)
            settle_job(job, outcome);
    if (outcome == STORE_WROTE_ALL)
        for (size_t i = 0; i < batch->node_points.count && daemon->node_points.count; i++)
            LIST_REMOVE(&daemon->node_points, 0);
    daemon->flushing = false;
    ticker_schedule(daemon);
}

static void start_flush(struct daemon *daemon)
{
    struct store_batch batch = {0};
    prepare(&batch, daemon);
    daemon->flushing = history_write(daemon->history, &batch, on_flushed, daemon) == 0;
    struct job *job;
    DL_FOREACH (daemon->jobs, job)
        if (job->in_flush && !daemon->flushing)
            settle_job(job, STORE_WROTE_NOTHING);
}

/* What was counted while the store could not be read is added to what it holds. */
static void on_loaded(void *context, const struct store_past *past)
{
    struct daemon *daemon = context;
    daemon->flushing = false;
    if (!past)
        return;
    struct store_meta *meta = &daemon->meta;
    if (text_equal(meta->boot_id, past->meta.boot_id))
        meta->log_sequence = max_of(meta->log_sequence, past->meta.log_sequence);
    meta->last_run_id = max_of(meta->last_run_id, past->meta.last_run_id);
    meta->job_total += past->meta.job_total;
    meta->oom_kill_total += past->meta.oom_kill_total;
    meta->oom_limit_kill_total += past->meta.oom_limit_kill_total;
    meta->oom_node_kill_total += past->meta.oom_node_kill_total;
    resume_all(daemon, past);
    daemon->past_loaded = true;
    flush_soon(daemon);
}

void flush_load_past(struct daemon *daemon)
{
    daemon->flushed_steady_ms = clock_steady_ms();
    daemon->flushing = history_load(daemon->history, on_loaded, daemon) == 0;
}

/* A database that has been begun anew lacks the runs that were saved in the old one. */
static void notice_new_database(struct daemon *daemon, const struct store_health *health)
{
    if (daemon->anew_count == health->anew_count)
        return;
    daemon->anew_count = health->anew_count;
    struct job *job;
    DL_FOREACH (daemon->jobs, job)
        job->sampler.changed = true;
    flush_soon(daemon);
}

static bool has_news(const struct daemon *daemon, const struct store_health *health)
{
    const struct job *job;
    DL_FOREACH (daemon->jobs, job)
        if (job->dir || job->sampler.changed || job->sampler.trace.ring.count)
            return true;
    return daemon->node_points.count || health->has_chores || health->state != STORE_OK ||
           !daemon->past_loaded;
}

void flush_if_due(struct daemon *daemon)
{
    const struct config *config = daemon_config(daemon);
    const struct store_health *health = history_health(daemon->history);
    notice_new_database(daemon, health);
    /* Flushes follow ticks, so one that falls due before the next tick is made now. */
    int64_t waited_ms = clock_steady_ms() - daemon->flushed_steady_ms;
    bool due = waited_ms + min_of(config->interval_ms, config->flush_interval_ms) / 2 >=
               config->flush_interval_ms;
    bool urgent = daemon->flush_wanted && health->state == STORE_OK;
    if (daemon->flushing ||
        !(urgent || (due && (waited_ms > IDLE_FLUSH_MS || has_news(daemon, health)))))
        return;
    if (daemon->past_loaded)
        start_flush(daemon);
    else
        flush_load_past(daemon);
}

void flush_finally(struct daemon *daemon)
{
    if (!daemon->flushing && !daemon->past_loaded) {
        flush_load_past(daemon);
        history_wait(daemon->history);
    }
    /* The first write may find the database gone, and the second then saves all the runs. */
    flush_soon(daemon);
    for (int try = 0; try < 2 && daemon->flush_wanted && !daemon->flushing; try++) {
        start_flush(daemon);
        history_wait(daemon->history);
        notice_new_database(daemon, history_health(daemon->history));
    }
}
