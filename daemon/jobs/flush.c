#include "daemon/jobs/flush.h"

#include <utlist.h>

#include "daemon/jobs/job.h"
#include "daemon/jobs/resume.h"
#include "daemon/jobs/ticker.h"
#include "daemon/log.h"
#include "lib/base/clock.h"

enum {
    RESAVE_MS =
        5 * 60 * 1000, /* of a running record without news, for its mean and latest sample */
    IDLE_FLUSH_MS = 10 * 60 * 1000,
    POINTS_BETWEEN_THINNINGS = 4096,
};

struct flush {
    struct task task;
    struct daemon *daemon;
    struct store_batch batch;
    enum store_outcome outcome;
    struct store_health health;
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

static void run_flush(struct task *task)
{
    struct flush *flush = (struct flush *)task;
    flush->outcome = store_write(flush->daemon->store, &flush->batch);
    flush->health = store_health(flush->daemon->store);
}

static void prepare(struct flush *flush, struct daemon *daemon)
{
    const struct config *config = daemon_config(daemon);
    struct store_batch *batch = &flush->batch;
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

static void report_health(struct daemon *daemon, const struct store_health *health)
{
    const char *before = daemon->store_health.error.text, *now = health->error.text;
    if (*now && !*before)
        log_print(LOG_ERR, "cannot write the history (%s): answering from memory, and trying again",
                  now);
    else if (*before && !*now)
        log_print(LOG_INFO, "the history is being written again");
    daemon->store_health = *health;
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

static void finish(struct flush *flush)
{
    struct daemon *daemon = flush->daemon;
    bool begun_anew = flush->health.set_aside_count != daemon->store_health.set_aside_count;
    report_health(daemon, &flush->health);
    struct job *job;
    DL_FOREACH (daemon->jobs, job) {
        if (job->in_flush)
            settle_job(job, flush->outcome);
        job->sampler.changed |= begun_anew;
    }
    if (flush->outcome == STORE_WROTE_ALL)
        for (size_t i = 0; i < flush->batch.node_points.count && daemon->node_points.count; i++)
            LIST_REMOVE(&daemon->node_points, 0);
    store_batch_free(&flush->batch);
}

static void on_flushed(struct task *task)
{
    struct flush *flush = (struct flush *)task;
    struct daemon *daemon = flush->daemon;
    finish(flush);
    free(flush);
    daemon->flushing = false;
    if (!daemon->stopping)
        ticker_schedule(daemon);
}

static bool has_news(const struct daemon *daemon)
{
    const struct job *job;
    DL_FOREACH (daemon->jobs, job)
        if (job->dir || job->sampler.changed || job->sampler.trace.ring.count)
            return true;
    return daemon->node_points.count || daemon->store_health.has_chores ||
           *daemon->store_health.error.text;
}

void flush_if_due(struct daemon *daemon)
{
    const struct config *config = daemon_config(daemon);
    /* Flushes follow ticks, so one that falls due before the next tick is made now. */
    int64_t waited_ms = clock_steady_ms() - daemon->flushed_steady_ms;
    bool due = waited_ms + min_of(config->interval_ms, config->flush_interval_ms) / 2 >=
               config->flush_interval_ms;
    bool urgent = daemon->flush_wanted && !*daemon->store_health.error.text;
    if (daemon->flushing || !(urgent || (due && (waited_ms > IDLE_FLUSH_MS || has_news(daemon)))))
        return;
    struct flush *flush = malloc(sizeof *flush);
    if (!flush)
        return;
    *flush = (struct flush){.task = {run_flush, on_flushed, NULL, NULL}, .daemon = daemon};
    prepare(flush, daemon);
    daemon->flushing = true;
    worker_submit(&daemon->store_worker, &flush->task, true);
}

void flush_finally(struct daemon *daemon)
{
    struct flush flush = {.daemon = daemon};
    prepare(&flush, daemon);
    run_flush(&flush.task);
    finish(&flush);
}
