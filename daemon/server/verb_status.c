/* "status": the daemon's health. It names no job and no user. */
#include <utlist.h>

#include "daemon/jobs/kernel_log.h"
#include "daemon/server/answer.h"
#include "lib/base/text.h"

static void count_in_layout(struct daemon_status *status, const struct job_dir *dir)
{
    char parent[PATH_MAX], path[NAME_SIZE];
    const char *slash = strrchr(dir->path, '/');
    snprintf(parent, sizeof parent, "%.*s", slash ? (int)(slash - dir->path) : 0, dir->path);
    job_dir_layout(parent, path);
    LIST_EACH (layout, &status->layouts)
        layout->job_count +=
            text_equal(layout->scheduler, dir->scheduler_name) && text_equal(layout->path, path);
}

static void count_jobs(struct daemon *daemon, struct daemon_status *status)
{
    LIST_EACH (layout, &status->layouts)
        layout->job_count = 0;
    struct job *job;
    DL_FOREACH (daemon->jobs, job) {
        const struct sampler *sampler = &job->sampler;
        status->lost_point_count += sampler->trace.ring.lost_count;
        status->unsaved_job_count += !job->dir && (sampler->changed || job->record_in_flush);
        if (!job->dir)
            continue;
        status->job_count++;
        status->kernel_peak_job_count += known(sampler->now.kernel_peak_bytes);
        status->unlimited_job_count += !known(sampler->record.limit_bytes);
        status->ownerless_job_count += !known(sampler->record.uid);
        /* One that has just exited is unreadable too, but not all of a job's at once. */
        if (!known(sampler->record.rss_bytes))
            status->unreadable_process_count += sampler->members.hidden_count;
        count_in_layout(status, job->dir);
    }
}

/* An idle daemon seldom touches its store, and would not know that it is locked or gone. */
static int search(struct store *store, const struct answer *answer, struct store_found *found)
{
    (void)answer, (void)found;
    return store_check(store);
}

static json_t *join(struct answer *answer)
{
    struct daemon *daemon = answer->daemon;
    const struct config *config = daemon_config(daemon);
    const struct store_health *health = history_health(daemon->history);
    struct daemon_status status = daemon->status;
    count_jobs(daemon, &status);
    TEXT_SET(status.version, JOBMEM_VERSION);
    TEXT_SET(status.host, daemon->host);
    status.interval_ms = config->interval_ms;
    status.quick_interval_ms = config->quick_interval_ms;
    status.admin = answer->caller.sees_all;
    status.cgroup_version = daemon->mount.fd >= 0 ? daemon->mount.version : UNKNOWN;
    TEXT_SET(status.cgroup_mount, daemon->mount.path);
    status.reader_connected = daemon->reader.answering;
    TEXT_SET(status.reader_error, daemon->reader.error.text);
    status.kernel_log = kernel_log_is_watched(daemon);

    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/jobmem.db", config->state_dir);
    TEXT_SET(status.store_path, path);
    TEXT_SET(status.store_error, health->error.text);
    status.store_on_tmpfs = health->on_tmpfs;
    status.store_bytes = health->bytes;
    status.store_max_bytes = health->max_bytes;
    status.store_set_aside_count = health->set_aside_count;
    status.store_state = health->state;
    status.store_replaced_count = health->replaced_count;
    status.store_damaged_count = health->damaged_count;
    status.store_cut_until_ms = health->cut_until_ms;
    status.job_total = daemon->meta.job_total;
    status.oom_kill_total = daemon->meta.oom_kill_total;
    status.oom_limit_kill_total = daemon->meta.oom_limit_kill_total;
    status.oom_node_kill_total = daemon->meta.oom_node_kill_total;
    /* Until the stored totals have been read, these would seem to have fallen. */
    if (!daemon->past_loaded)
        status.job_total = status.oom_kill_total = status.oom_limit_kill_total =
            status.oom_node_kill_total = UNKNOWN;
    return reply_ok(
        json_pack("{so}", "status", fields_to_json(&daemon_status_shape, &status, FIELDS_SUMMARY)));
}

const struct verb_handler status_handler = {NULL, search, join};
