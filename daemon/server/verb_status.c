/* "status": the daemon's health. It names no job and no user. */
#include "daemon/admin_group.h"
#include "daemon/inputs/discovery.h"
#include "daemon/inputs/exits.h"
#include "daemon/inputs/gpus.h"
#include "daemon/inputs/kernel_log.h"
#include "daemon/node_watch.h"
#include "daemon/reader/link.h"
#include "daemon/server/answer.h"
#include "daemon/ticker.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/run/owed.h"

static void report_runs(const struct runs *runs, struct daemon_status *status)
{
    RUNS_EACH (run, runs) {
        const struct record *record = run_record(run);
        if (!run_is_sampled(run))
            continue;
        status->job_count++;
        status->kernel_peak_job_count += sampler_has_kernel_peak(run_sampler(run));
        status->unlimited_job_count += !known(record->limit_bytes);
        status->ownerless_job_count += !known(record->uid);
        /* One that has just exited is unreadable too, but not all of a job's at once. */
        if (!known(record->rss_bytes))
            status->unreadable_process_count += sampler_members(run_sampler(run))->hidden_count;
    }
    struct run_losses losses = runs_losses(runs);
    status->unsaved_job_count = losses.unsaved_job_count;
    status->lost_job_count = losses.lost_job_count;
    status->lost_point_count = losses.lost_point_count;
    status->warning_count = runs_warning_count(runs);
    status->kernel_log = runs_log(runs) == LOG_WATCHED;

    /* Until the stored totals have been read, these would seem to have fallen. */
    struct run_totals totals =
        runs_are_loaded(runs) ? runs_totals(runs)
                              : (struct run_totals){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, 0};
    status->job_total = totals.job_count;
    status->oom_kill_total = totals.kill_count;
    status->oom_limit_kill_total = totals.limit_kill_count;
    status->oom_node_kill_total = totals.node_kill_count;
}

static void report_store(const struct parts *parts, struct daemon_status *status)
{
    const struct store_health *health = history_health(parts->history);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/jobmem.db", parts->settings->config.state_dir);
    TEXT_SET(status->store_path, path);
    TEXT_SET(status->store_error, health->error.text);
    status->store_on_tmpfs = health->on_tmpfs;
    status->store_bytes = health->bytes;
    status->store_max_bytes = health->max_bytes;
    status->store_set_aside_count = health->set_aside_count;
    status->store_state = health->state;
    status->store_replaced_count = health->replaced_count;
    status->store_damaged_count = health->damaged_count;
    status->store_cut_until_ms = health->cut_until_ms;
}

/* An idle daemon seldom touches its store, and would not know that it is locked or gone. */
static int search(struct store *store, const struct answer *answer, struct store_found *found)
{
    (void)answer, (void)found;
    return store_check(store);
}

static json_t *join(struct answer *answer)
{
    const struct parts *parts = answer->parts;
    const struct config *config = &parts->settings->config;
    struct daemon_status status = {.started_ms = parts->host->started_ms,
                                   .refused_client_count = *answer->refused_count};
    status.waiter_count = (int64_t)waiters_count(answer->waiters);
    report_runs(parts->runs, &status);
    bool sees_outside = runs_are_loaded(parts->runs) && runs_log(parts->runs) != LOG_ABSENT;
    status.outside_oom_kill_total =
        sees_outside ? node_watch_outside_kill_count(parts->node_watch) : UNKNOWN;
    struct owed_sum owed = owed_sum(parts->owed, config, clock_wall_ms());
    status.missing_dump_count = owed.count;
    status.failed_dump_count = owed.failed_count;
    status.oldest_missing_dump_ms = owed.oldest_end_ms;
    discovery_report(parts->discovery, &status);
    exits_report(parts->exits, &status);
    gpus_report(parts->gpus, &status);
    reader_link_report(parts->reader, &status);
    report_store(parts, &status);
    ticker_report(parts->ticker, &status);
    TEXT_SET(status.version, JOBMEM_VERSION);
    TEXT_SET(status.host, parts->host->name);
    status.interval_ms = config->interval_ms;
    status.quick_interval_ms = config->quick_interval_ms;
    status.admin = answer->caller.sees_all;
    status.admin_group_state = admin_group_state(parts->admin_group);
    status.cgroup_version = parts->host->mount.fd >= 0 ? parts->host->mount.version : UNKNOWN;
    TEXT_SET(status.cgroup_mount, parts->host->mount.path);
    TEXT_SET(status.kernel_log_error, kernel_log_error(parts->kernel_log));

    json_t *json = fields_to_json(&daemon_status_shape, &status, FIELDS_SUMMARY);
    list_free(&status.gpu_sources);
    return reply_ok(json_pack("{so}", "status", json));
}

const struct verb_handler status_handler = {NULL, search, join};
