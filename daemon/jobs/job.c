#include "daemon/jobs/job.h"

#include <errno.h>
#include <string.h>
#include <utlist.h>

#include "daemon/jobs/flush.h"
#include "daemon/jobs/identity.h"
#include "daemon/jobs/kernel_log.h"
#include "daemon/jobs/resume.h"
#include "daemon/log.h"
#include "lib/advice/advice.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

enum {
    EMPTY_GRACE_MS = 2000, /* a cgroup is empty for a moment between steps, too */
    LINGER_MS = 10000,     /* the kernel log, the reader and the epilog speak after the end */
    LOG_PATIENCE_MS = 500,
    MIN_RING_POINTS = 64,
    MAX_RING_POINTS = 8192,
    MAX_LINGERING = 256,
    MAX_UNSAVED = 2048,
};

int64_t job_now_ms(const struct job *job)
{
    return clock_steady_ms() + job->clock_offset_ms;
}

/* Room for a new job's quick looks, and for several flushes to fail. */
static size_t ring_points(const struct config *config)
{
    int64_t points = MIN_RING_POINTS + 4 * config->flush_interval_ms / config->interval_ms;
    if (known(config->quick_interval_ms))
        points += 5 * SECOND_MS / config->quick_interval_ms;
    return (size_t)min_of(points, MAX_RING_POINTS);
}

struct job *job_new(struct daemon *daemon, struct source *source, int64_t clock_offset_ms,
                    bool from_start)
{
    const struct config *config = daemon_config(daemon);
    struct job *job = calloc(1, sizeof *job);
    if (!job)
        return NULL;
    job->daemon = daemon;
    job->clock_offset_ms = clock_offset_ms;
    job->began_steady_ms = clock_steady_ms();
    job->ended_steady_ms = job->empty_steady_ms = UNKNOWN;
    DL_APPEND(daemon->jobs, job);
    if (sampler_init(&job->sampler, source, &daemon->node, config->interval_ms,
                     source ? ring_points(config) : 0, job->began_steady_ms + clock_offset_ms,
                     from_start) < 0) {
        job_free(job);
        return NULL;
    }
    return job;
}

void job_free(struct job *job)
{
    job_set_restless(job, false);
    DL_DELETE(job->daemon->jobs, job);
    job->daemon->status.lost_point_count += job->sampler.trace.ring.lost_count;
    sampler_free(&job->sampler);
    free(job->path);
    free(job);
}

void job_name(struct job *job, const char *scheduler_name, const struct job_match *match)
{
    struct daemon *daemon = job->daemon;
    struct record *record = job_record(job);
    /* From the clock, so that ids stay unique even if the store could not be read at the start. */
    record->run_id = daemon->meta.last_run_id =
        max_of(daemon->meta.last_run_id + 1, record->start_ms);
    record->uid = match->uid;
    TEXT_SET(record->host, daemon->host);
    TEXT_SET(record->cluster, daemon_config(daemon)->cluster);
    TEXT_SET(record->scheduler, scheduler_name);
    TEXT_SET(record->job_id, match->job_id);
    TEXT_SET(record->array_job_id, match->array_job_id);
    record_add_alias(record, match->alias);
    job->scheduler = scheduler_find(scheduler_name);
}

void job_attach(struct job *job, struct job_dir *dir)
{
    const struct delegation *delegation = &job->daemon->settings.delegation;
    job->dir = dir;
    job->scheduler = dir->scheduler;
    job->path = strdup(dir->path);
    job->inode = dir->inode;
    if (dir->scheduler && dir->scheduler == delegation->scheduler)
        job->sampler.members.scheduler_uid = delegation->uid;
    dir->job = job;
    dir->served = true;
    job->daemon->running_count++;
}

void job_begin(struct daemon *daemon, struct job_dir *dir, int64_t uid)
{
    const struct job *earlier = resume_find_earlier(daemon, dir->path, NULL);
    int64_t offset_ms = earlier ? earlier->clock_offset_ms : clock_wall_ms() - clock_steady_ms();
    bool inherited = dir->served || dir->leftover;
    struct job *job = job_new(daemon, dir->source, offset_ms, dir->appeared || inherited);
    if (!job)
        return;
    job->provisional = earlier;
    job_name(job, dir->scheduler_name, &dir->match);
    if (known(uid))
        job_record(job)->uid = uid;
    job_attach(job, dir);
    if (inherited)
        sampler_disown_past(&job->sampler);
    flush_soon(daemon);
    job_look(job, LOOK_THOROUGH);
}

static void close_record(struct job *job, int64_t end_ms)
{
    job->ended_steady_ms = clock_steady_ms();
    sampler_end(&job->sampler, end_ms, kernel_log_is_watched(job->daemon));
    flush_soon(job->daemon);
}

void job_record_unseen(struct daemon *daemon, const struct found_job *found)
{
    if (resume_find_earlier(daemon, found->path, NULL))
        return;
    struct job *job = job_new(daemon, NULL, clock_wall_ms() - clock_steady_ms(), false);
    if (!job)
        return;
    job_name(job, found->scheduler_name, &found->match);
    job->path = strdup(found->path);
    job_record(job)->cgroup_version = daemon->mount.version;
    close_record(job, job_now_ms(job));
}

/* Until the job's environment says more, its limits tell what it asked for. */
static void take_request_from_limits(struct job *job)
{
    struct record *record = job_record(job);
    const struct memory_limits *limits = &job->dir->source->limits;
    enum request_source from =
        job->scheduler ? job->scheduler->request_source : REQUEST_NOT_IN_CGROUP;
    if (from != REQUEST_NOT_IN_CGROUP && record->request_form == REQUEST_UNKNOWN)
        record->requested_bytes = from == REQUEST_IS_LIMIT && known(limits->hard_bytes)
                                      ? limits->hard_bytes
                                      : limits->soft_bytes;
}

bool job_is_restless(const struct job *job, int64_t steady_ms)
{
    return job->provisional || sampler_has_kills_to_announce(&job->sampler) ||
           (job->dir &&
            (sampler_wants_quick_looks(&job->sampler, steady_ms + job->clock_offset_ms) ||
             (!job->described && steady_ms - job->dir->changed_steady_ms < IDENTITY_EAGER_MS)));
}

void job_set_restless(struct job *job, bool restless)
{
    if (restless && !job->restless_prev) {
        DL_APPEND2(job->daemon->restless, job, restless_prev, restless_next);
    } else if (!restless && job->restless_prev) {
        DL_DELETE2(job->daemon->restless, job, restless_prev, restless_next);
        job->restless_prev = NULL;
    }
}

void job_look(struct job *job, enum look look)
{
    struct sampler *sampler = &job->sampler;
    int64_t steady_ms = clock_steady_ms(), swept_ms = sampler->swept_ms;
    int64_t kill_count = or_zero(job_record(job)->oom_kill_count);
    int result = sampler_look(sampler, look, steady_ms + job->clock_offset_ms);
    if (job_is_restless(job, steady_ms))
        job_set_restless(job, true);
    if (result == -ENODEV) {
        job_dir_vanished(job->dir);
        return;
    }
    if (job_record(job)->oom_kill_count > kill_count)
        flush_soon(job->daemon);
    /* A cgroup whose memory cannot be read is still over once it has no processes. */
    if (result < 0 && look != LOOK_QUICK)
        members_list(&sampler->members, sampler->source);
    else if (sampler->swept_ms == swept_ms && look < LOOK_PROCESSES)
        return;
    take_request_from_limits(job);

    if (sampler->members.list.count) {
        job->empty_steady_ms = UNKNOWN;
        job_dir_watch_leader(job->dir);
        identity_pursue(job);
        return;
    }
    if (!known(job->empty_steady_ms))
        job->empty_steady_ms = steady_ms;
    bool next_job_may_come = job->scheduler && job->scheduler->reuses_cgroup && sampler->saw_work;
    if (next_job_may_come || steady_ms - job->empty_steady_ms >= EMPTY_GRACE_MS)
        job_end(job);
}

void job_end(struct job *job)
{
    const struct scheduler *scheduler = job->scheduler;
    int64_t end_steady_ms = known(job->empty_steady_ms) ? job->empty_steady_ms : clock_steady_ms();
    bool only_empty = !job->dir->vanished && !(scheduler && scheduler->reuses_cgroup);
    job->dir->job = NULL;
    job->dir = NULL;
    job->daemon->running_count--;
    close_record(job, end_steady_ms + job->clock_offset_ms);
    identity_settle_owner(job);
    job->may_return = !job->finished && (only_empty || resume_outlives_cgroup(job));
    if (!job->question_id)
        resume_settle(job);
}

struct record *job_summarize(struct job *job)
{
    struct record *record = job_record(job);
    sampler_summarize(&job->sampler);
    record->rules = daemon_config(job->daemon)->rules;
    record_judge(record);
    return record;
}

void job_announce_kills(struct job *job)
{
    struct daemon *daemon = job->daemon;
    if (!sampler_has_kills_to_announce(&job->sampler))
        return;
    int64_t patience_ms = kernel_log_is_watched(daemon) && !daemon->stopping ? LOG_PATIENCE_MS : 0;
    const struct oom_kill *kill;
    while ((kill = sampler_next_kill(&job->sampler, job_now_ms(job), patience_ms))) {
        log_kill(job_record(job), kill);
        daemon->meta.oom_kill_total++;
        daemon->meta.oom_node_kill_total += kill->scope == SCOPE_NODE;
        daemon->meta.oom_limit_kill_total += kill->scope == SCOPE_JOB || kill->scope == SCOPE_STEP;
        flush_soon(daemon);
    }
}

static bool is_saved(const struct job *job)
{
    return !job->sampler.changed && !job->sampler.trace.ring.count && !job->in_flush;
}

/* With the store out of order, ended runs pile up. Those with a kill are the last to be dropped. */
static void drop_unsaved(struct daemon *daemon, size_t excess)
{
    for (int spare_kills = 1; spare_kills >= 0; spare_kills--) {
        struct job *job, *next;
        DL_FOREACH_SAFE (daemon->jobs, job, next) {
            if (!excess || job->dir || is_saved(job) ||
                (spare_kills && job_record(job)->oom_kill_count > 0))
                continue;
            daemon->status.lost_job_count += job->sampler.changed;
            daemon->status.lost_point_count += (int64_t)job->sampler.trace.ring.count;
            job_free(job);
            excess--;
        }
    }
}

void jobs_tidy(struct daemon *daemon)
{
    int64_t steady_ms = clock_steady_ms();
    size_t lingering = 0, unsaved = 0;
    struct job *job, *next;
    for (bool settled = true; settled;) {
        settled = false;
        /* Settling frees another job, so the walk starts over. */
        DL_FOREACH (daemon->jobs, job)
            if (job->provisional && resume_is_overdue(job)) {
                resume_settle(job);
                settled = true;
                break;
            }
    }
    DL_FOREACH (daemon->jobs, job) {
        job_announce_kills(job);
        lingering += !job->dir && is_saved(job);
        unsaved += !job->dir && !is_saved(job);
    }

    size_t returning = 0;
    DL_FOREACH (daemon->jobs, job)
        returning += !job->dir && job->may_return && is_saved(job);
    DL_FOREACH_SAFE (daemon->jobs, job, next) {
        if (job->dir || !is_saved(job) || sampler_has_kills_to_announce(&job->sampler))
            continue;
        if (job->may_return) {
            /* Saved once more, so that the store does not offer it for resuming either. */
            job->may_return = returning-- <= MAX_LINGERING;
            job->sampler.changed = !job->may_return;
        } else if (lingering-- > MAX_LINGERING || steady_ms - job->ended_steady_ms > LINGER_MS) {
            job_free(job);
        }
    }
    if (unsaved > MAX_UNSAVED)
        drop_unsaved(daemon, unsaved - MAX_UNSAVED);
}

struct job *jobs_find_run(const struct daemon *daemon, int64_t run_id)
{
    struct job *job;
    DL_FOREACH (daemon->jobs, job)
        if (job_record(job)->run_id == run_id)
            return job;
    return NULL;
}

const char *job_path_below(const struct job *job, const char *path)
{
    const char *rest = job->path ? text_after(path, job->path) : NULL;
    if (!rest || (*rest && *rest != '/' && *job->path))
        return NULL;
    return rest + (*rest == '/');
}
