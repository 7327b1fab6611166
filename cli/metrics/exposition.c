#include "cli/metrics/exposition.h"

#include <inttypes.h>
#include <stddef.h>

#include "lib/base/text.h"

static void print_header(FILE *out, const char *name, const char *help)
{
    fprintf(out, "# HELP jobmem_%s %s\n# TYPE jobmem_%s %s\n", name, help, name,
            text_ends_with(name, "_total") ? "counter" : "gauge");
}

static void print_series(FILE *out, const char *name, int64_t value, const char *help)
{
    if (!known(value))
        return;
    print_header(out, name, help);
    fprintf(out, "jobmem_%s %" PRId64 "\n", name, value);
}

/* The text is clean, so it has no newline to escape. */
static void print_label(FILE *out, char separator, const char *name, const char *value)
{
    fprintf(out, "%c%s=\"", separator, name);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            fputc('\\', out);
        fputc(*value, out);
    }
    fputc('"', out);
}

static int64_t seconds(int64_t time_ms)
{
    return known(time_ms) ? time_ms / SECOND_MS : UNKNOWN;
}

void exposition_print_up(FILE *out, bool up, int64_t now_ms)
{
    print_series(out, "up", up, "Whether jobmemd answered.");
    print_series(out, "metrics_timestamp_seconds", seconds(now_ms), "When this was written.");
}

static void print_memory(FILE *out, const struct node_state *node)
{
    print_series(out, "node_installed_bytes", node->total_bytes, "Memory of the node.");
    print_series(out, "node_available_bytes", node->available_bytes, "Memory that is available.");
    print_series(out, "node_cap_bytes", node->cap_bytes, "The limit that all jobs share.");
    print_series(out, "node_requested_bytes", node->requested_bytes, "Requests of running jobs.");
    print_series(out, "node_limit_bytes", node->limit_bytes, "Limits of running jobs.");
    print_series(out, "node_needed_bytes", node->needed_bytes,
                 "Memory of running jobs that cannot be dropped.");
    print_series(out, "node_cache_bytes", node->cache_bytes, "Page cache of running jobs.");
    print_series(out, "running_jobs", node->job_count, "Jobs that are running.");
    print_series(out, "unlimited_jobs", node->unlimited_job_count, "Running jobs with no limit.");
}

static void print_troubled_jobs(FILE *out, const record_list *jobs)
{
    int64_t tight = 0, wounded = 0;
    LIST_EACH (job, jobs) {
        if (job->state != STATE_RUNNING)
            continue;
        int64_t resident_bytes = job->needed_bytes - or_zero(job->swap_bytes);
        tight += known(job->limit_bytes) &&
                 resident_bytes >= percent_of(job->limit_bytes, job->rules.tight_percent);
        wounded += job->oom_kill_count > 0;
    }
    print_series(out, "near_limit_jobs", tight,
                 "Running jobs that need tight_percent of their limit or more.");
    print_series(out, "oom_killed_jobs", wounded, "Running jobs that have had an OOM kill.");
}

static void print_kills(FILE *out, const struct daemon_status *status)
{
    if (!known(status->oom_kill_total))
        return;
    int64_t limit = or_zero(status->oom_limit_kill_total);
    int64_t node = or_zero(status->oom_node_kill_total);
    print_header(out, "oom_kills_total", "Processes of jobs that the OOM killer has killed.");
    fprintf(out,
            "jobmem_oom_kills_total{cause=\"limit\"} %" PRId64 "\n"
            "jobmem_oom_kills_total{cause=\"node\"} %" PRId64 "\n"
            "jobmem_oom_kills_total{cause=\"unknown\"} %" PRId64 "\n",
            limit, node, max_of(status->oom_kill_total - limit - node, 0));
}

static void print_health(FILE *out, const struct daemon_status *status)
{
    print_header(out, "build_info", "The daemon's version.");
    fputs("jobmem_build_info", out);
    print_label(out, '{', "version", status->version);
    fputs("} 1\n", out);
    print_series(out, "start_time_seconds", seconds(status->started_ms), "When jobmemd started.");
    print_series(out, "ticks_total", status->tick_count, "Sampling passes made.");
    print_series(out, "missed_ticks_total", status->missed_tick_count, "Sampling passes missed.");
    print_series(out, "untracked_jobs", status->untracked_job_count,
                 "Running jobs that are not sampled.");
    print_series(out, "reader_up", status->reader_connected, "Whether the reader helper answers.");
    print_series(out, "kernel_log_up", status->kernel_log, "Whether the kernel log is read.");
    print_series(out, "exit_records_up", status->exit_records,
                 "Whether the kernel's exit records are read.");
    print_series(out, "store_up", !*status->store_error,
                 "Whether the store can be read and written.");
    print_series(out, "store_damaged_records", status->store_damaged_count,
                 "Stored records that could not be read.");
    print_series(out, "store_bytes", status->store_bytes, "Size of the database.");
    print_series(out, "store_max_bytes", status->store_max_bytes, "Its largest allowed size.");
    print_series(out, "lost_points_total", status->lost_point_count, "Samples never stored.");
    print_series(out, "lost_jobs_total", status->lost_job_count, "Records never stored.");
    print_series(out, "refused_clients_total", status->refused_client_count,
                 "Connections turned away.");
}

static int64_t number_at(const void *object, size_t offset)
{
    return *(const int64_t *)((const char *)object + offset);
}

/* Ends a sample's labels, and prints its value. */
static void print_value(FILE *out, int64_t value)
{
    fprintf(out, "} %" PRId64 "\n", value);
}

static const struct gpu_series {
    const char *name, *help;
    size_t offset;
} node_gpu_series[] = {
    {"gpu_installed_bytes", "Memory of a card or MIG slice.",
     offsetof(struct node_gpu, total_bytes)},
    {"gpu_used_bytes", "What is in use on it, by anyone.", offsetof(struct node_gpu, used_bytes)},
    {"gpu_held_bytes", "What running jobs hold on it.", offsetof(struct node_gpu, held_bytes)},
    {"gpu_jobs", "Running jobs that are on it.", offsetof(struct node_gpu, job_count)},
};
static const struct gpu_series job_gpu_held = {"job_gpu_held_bytes", "What the job holds on a GPU.",
                                               offsetof(struct gpu, held_bytes)};
static const struct gpu_series job_gpu_peak = {"job_gpu_peak_held_bytes", "The most so far.",
                                               offsetof(struct gpu, peak_held_bytes)};

static void print_node_gpu_series(FILE *out, const struct gpu_series *series,
                                  const struct node_state *node)
{
    bool started = false;
    LIST_EACH (gpu, &node->gpus) {
        if (!known(number_at(gpu, series->offset)))
            continue;
        if (!started)
            print_header(out, series->name, series->help);
        started = true;
        fprintf(out, "jobmem_%s", series->name);
        print_label(out, '{', "uuid", gpu->uuid);
        print_label(out, ',', "model", gpu->name);
        print_value(out, number_at(gpu, series->offset));
    }
}

static void print_gpus(FILE *out, const struct daemon_status *status, const struct node_state *node)
{
    for (size_t i = 0; i < COUNT_OF(node_gpu_series); i++)
        print_node_gpu_series(out, &node_gpu_series[i], node);
    if (status->gpu_sources.count)
        print_header(out, "gpu_source_up", "Whether a vendor's GPUs can be read.");
    LIST_EACH (source, &status->gpu_sources) {
        fputs("jobmem_gpu_source_up", out);
        print_label(out, '{', "vendor", source->vendor);
        print_value(out, !*source->error);
    }
}

void exposition_print_node(FILE *out, const struct daemon_status *status,
                           const struct node_state *node, const record_list *jobs)
{
    print_memory(out, node);
    if (status->admin) /* otherwise some jobs are hidden, and a count would mislead */
        print_troubled_jobs(out, jobs);
    print_series(out, "recorded_jobs_total", status->job_total, "Jobs recorded on this node.");
    print_kills(out, status);
    print_series(out, "outside_oom_kills_total", status->outside_oom_kill_total,
                 "Processes outside any job that the OOM killer has killed.");
    print_series(out, "limit_warnings_total", status->warning_count,
                 "Runs that came near their limit or headed for it.");
    print_series(out, "waiters", status->waiter_count, "Clients that wait for such a warning.");
    print_health(out, status);
    print_gpus(out, status, node);
}

void exposition_print_leftovers(FILE *out, const struct node_state *node, int64_t left_bytes)
{
    print_series(out, "node_outside_shmem_bytes", node->outside_shmem_bytes,
                 "Shared memory and tmpfs files that belong to no running job.");
    print_series(out, "node_left_behind_bytes", left_bytes,
                 "The part of that which ended jobs may have left.");
}

void exposition_print_delivery(FILE *out, const struct daemon_status *status, int64_t now_ms)
{
    if (!known(status->missing_dump_count))
        return;
    int64_t oldest_ms = min_known(status->oldest_missing_dump_ms, now_ms);
    print_series(out, "dumps_missing", status->missing_dump_count,
                 "Ended jobs that should have a dump, and have none.");
    print_series(out, "dumps_waiting_seconds", seconds(now_ms - oldest_ms),
                 "How long ago the first of them ended.");
}

/* Two jobs can claim one id, and one repeated series fails a whole scrape: hence the run. */
static void print_job_name(FILE *out, const char *name, const struct record *job)
{
    fprintf(out, "jobmem_%s", name);
    print_label(out, '{', "scheduler", job->scheduler);
    print_label(out, ',', "job_id", job->job_id);
    fprintf(out, ",run=\"%" PRId64 "\"", job->run_id);
    if (known(job->uid))
        fprintf(out, ",uid=\"%" PRId64 "\"", job->uid);
}

#define JOB_SERIES(name, member, while_running, help)                                              \
    {                                                                                              \
        (name), (help), offsetof(struct record, member), (while_running)                           \
    }

static const struct job_series {
    const char *name, *help;
    size_t offset;
    bool while_running;
} job_series[] = {
    JOB_SERIES("job_needed_bytes", needed_bytes, true, "Memory that cannot be dropped."),
    JOB_SERIES("job_cache_bytes", cache_bytes, true, "Page cache."),
    JOB_SERIES("job_peak_needed_bytes", peak_needed_bytes, false, "The highest need so far."),
    JOB_SERIES("job_peak_total_bytes", peak_total_bytes, false, "The same with page cache."),
    JOB_SERIES("job_limit_bytes", limit_bytes, false, "The hard limit."),
    JOB_SERIES("job_requested_bytes", requested_bytes, false, "The request on this node."),
    JOB_SERIES("job_left_behind_bytes", left_behind_bytes, false,
               "Shared memory and tmpfs files that outlived it."),
    JOB_SERIES("job_oom_kills_total", oom_kill_count, false, "Processes killed so far."),
};

static void print_job_series(FILE *out, const struct job_series *series, const record_list *jobs)
{
    bool started = false;
    LIST_EACH (job, jobs) {
        int64_t value = number_at(job, series->offset);
        if (!known(value) || (series->while_running && job->state != STATE_RUNNING))
            continue;
        if (!started)
            print_header(out, series->name, series->help);
        started = true;
        print_job_name(out, series->name, job);
        print_value(out, value);
    }
}

static void print_job_gpu_series(FILE *out, const struct gpu_series *series, bool while_running,
                                 const record_list *jobs)
{
    bool started = false;
    LIST_EACH (job, jobs)
        LIST_EACH (gpu, &job->gpus) {
            int64_t value = number_at(gpu, series->offset);
            if (!known(value) || (while_running && job->state != STATE_RUNNING))
                continue;
            if (!started)
                print_header(out, series->name, series->help);
            started = true;
            print_job_name(out, series->name, job);
            print_label(out, ',', "uuid", gpu->uuid);
            print_value(out, value);
        }
}

void exposition_print_jobs(FILE *out, const record_list *jobs)
{
    if (jobs->count)
        print_header(out, "job_info", "A job that is running or has just ended.");
    LIST_EACH (job, jobs) {
        print_job_name(out, "job_info", job);
        print_label(out, ',', "name", job->name);
        fputs("} 1\n", out);
    }
    for (size_t i = 0; i < COUNT_OF(job_series); i++)
        print_job_series(out, &job_series[i], jobs);
    print_job_gpu_series(out, &job_gpu_held, true, jobs);
    print_job_gpu_series(out, &job_gpu_peak, false, jobs);
}
