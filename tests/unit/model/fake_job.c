#include "tests/unit/model/fake_job.h"

#include <errno.h>

#include "lib/kernel/page.h"
#include "tests/unit/test.h"

#define START_MS INT64_C(1700000000000)

static struct fake_job *self_of(struct source *source)
{
    return (struct fake_job *)source;
}

static int64_t total_of(const struct fake_job *job)
{
    return parts_resident_bytes(&job->parts) + job->parts.cache_bytes + job->unlisted_bytes;
}

static int read_total(struct source *source, int64_t *bytes)
{
    *bytes = total_of(self_of(source));
    return 0;
}

static int64_t read_peak(struct source *source)
{
    return self_of(source)->kernel.has_peak ? self_of(source)->peak_bytes : UNKNOWN;
}

static int64_t read_peak_with_swap(struct source *source, int64_t peak_bytes)
{
    const struct fake_job *job = self_of(source);
    return known(peak_bytes) && job->kernel.has_swap_peak ? job->peak_with_swap_bytes : UNKNOWN;
}

static int read_parts(struct source *source, struct memory_parts *parts)
{
    struct fake_job *job = self_of(source);
    job->stat_reads++;
    *parts = job->parts;
    if (job->kernel.cgroup_version == 1)
        parts->huge_faults = parts->reclaimed_pages = UNKNOWN;
    else
        parts->charges = UNKNOWN;
    return 0;
}

static int read_kills(struct source *source, struct source_kills *kills)
{
    *kills = self_of(source)->kills;
    return 0;
}

static int list_processes(struct source *source, source_process_list *processes)
{
    self_of(source)->listings++;
    source->relist_all = false;
    if (!self_of(source)->exited)
        LIST_ADD(processes)->pid = FAKE_PID;
    return 0;
}

static int read_process(struct source *source, int64_t pid, struct process_status *status)
{
    const struct fake_job *job = self_of(source);
    *status = (struct process_status){.pid = pid,
                                      .uid = FAKE_UID,
                                      .command = "solver",
                                      .rss_bytes = job->parts.anon_bytes,
                                      .anon_bytes = job->parts.anon_bytes,
                                      .peak_rss_bytes = job->peak_rss_bytes};
    return job->exited ? -ESRCH : 0;
}

static void refresh(struct source *source)
{
    (void)source;
}

struct fake_kernel fake_usual_kernel(void)
{
    return (struct fake_kernel){
        .cgroup_version = 2, .has_peak = true, .limit_bytes = 300 * MIB, .quick_looks = true};
}

static void look(struct fake_job *job, enum look kind)
{
    ck_assert_int_eq(sampler_look(job->sampler, kind, job->now_ms), 0);
}

static void drain(struct fake_job *job)
{
    ring_copy(sampler_ring(job->sampler), UNKNOWN, &job->curve);
    ring_release(sampler_ring(job->sampler), NUMBER_MAX);
}

void fake_start(struct fake_job *job, struct fake_kernel kernel)
{
    int64_t ooms = kernel.cgroup_version == 1 ? UNKNOWN : 0;
    *job = (struct fake_job){
        .source = {.read_total = read_total,
                   .read_peak = read_peak,
                   .read_parts = read_parts,
                   .read_kills = read_kills,
                   .list_processes = list_processes,
                   .read_process = read_process,
                   .refresh = refresh,
                   .read_peak_with_swap = read_peak_with_swap,
                   .limits = {kernel.limit_bytes, UNKNOWN, UNKNOWN},
                   .cap_bytes = UNKNOWN,
                   .cgroup_version = kernel.cgroup_version,
                   .reports_changes = kernel.reports,
                   .reports_counters = kernel.reports},
        .kernel = kernel,
        .kills = {.job_ooms = ooms, .step_ooms = ooms},
        .now_ms = START_MS,
        .node = {{64 * GIB, 60 * GIB, kernel.swap_bytes, kernel.swap_bytes}, 0, 0},
    };
    job->sampler = sampler_new(
        &(struct sampler_setup){&job->source, &job->node, SECOND_MS, 64, true, 0}, job->now_ms);
    look(job, LOOK_THOROUGH);
}

void fake_free(struct fake_job *job)
{
    sampler_free(job->sampler);
    list_free(&job->curve);
}

/* Makes room at the limit, and moves the peaks. */
static void settle(struct fake_job *job)
{
    struct memory_parts *parts = &job->parts;
    int64_t excess =
        known(job->kernel.limit_bytes) ? max_of(total_of(job) - job->kernel.limit_bytes, 0) : 0;
    int64_t dropped = min_of(excess, parts->cache_bytes);
    if (excess && job->kernel.reports)
        sampler_note_report(job->sampler, job->now_ms);
    parts->cache_bytes -= dropped;
    parts->anon_bytes -= excess - dropped;
    parts->swap_bytes += excess - dropped;
    parts->reclaimed_pages += excess / page_sizes().base_bytes;
    job->peak_bytes = max_of(job->peak_bytes, total_of(job));
    job->peak_with_swap_bytes =
        max_of(job->peak_with_swap_bytes, total_of(job) + parts->swap_bytes);
    job->peak_rss_bytes = max_of(job->peak_rss_bytes, parts->anon_bytes);
    job->true_peak_bytes =
        max_of(job->true_peak_bytes, parts_resident_bytes(parts) + parts->swap_bytes);
}

void fake_allocate(struct fake_job *job, int64_t bytes)
{
    int64_t page = page_sizes().base_bytes, huge_page = page_sizes().huge_bytes;
    int64_t huge = job->kernel.huge_pages ? bytes / huge_page : 0;
    int64_t faults = huge + (bytes - huge * huge_page) / page;
    job->parts.anon_bytes += bytes;
    job->parts.huge_faults += huge;
    job->parts.faults += faults;
    job->parts.charges += faults;
    settle(job);
}

void fake_release(struct fake_job *job, int64_t bytes)
{
    int64_t from_swap = min_of(bytes, job->parts.swap_bytes);
    job->parts.swap_bytes -= from_swap;
    job->parts.anon_bytes -= bytes - from_swap;
}

void fake_spike(struct fake_job *job, int64_t bytes)
{
    fake_allocate(job, bytes);
    fake_release(job, bytes);
}

void fake_write_file(struct fake_job *job, int64_t bytes)
{
    job->parts.cache_bytes += bytes;
    job->parts.charges += bytes / page_sizes().base_bytes;
    settle(job);
}

void fake_delete_files(struct fake_job *job)
{
    job->parts.cache_bytes = 0;
}

void fake_map_file(struct fake_job *job, int64_t bytes)
{
    job->mapped = true;
    job->parts.faults += bytes / (64 * KIB);
    job->peak_rss_bytes = max_of(job->peak_rss_bytes, job->parts.anon_bytes + bytes);
}

void fake_write_shmem(struct fake_job *job, int64_t bytes)
{
    job->parts.shmem_bytes += bytes;
    job->parts.charges += bytes / page_sizes().base_bytes;
    settle(job);
}

void fake_wait(struct fake_job *job, int64_t duration_ms)
{
    for (int64_t end_ms = job->now_ms + duration_ms; job->now_ms < end_ms;) {
        bool quick =
            job->kernel.quick_looks && sampler_wants_quick_looks(job->sampler, job->now_ms);
        int64_t period_ms = quick ? 100 : SECOND_MS,
                next_ms = (job->now_ms / period_ms + 1) * period_ms;
        job->now_ms = min_of(next_ms, end_ms);
        if (job->now_ms == next_ms)
            look(job, next_ms % SECOND_MS ? LOOK_QUICK : LOOK_TICK);
        drain(job);
    }
}

const struct record *fake_end(struct fake_job *job, bool last_read)
{
    job->now_ms += 10;
    job->exited = true;
    job->parts.anon_bytes = job->parts.swap_bytes = 0;
    if (last_read)
        look(job, LOOK_THOROUGH);
    sampler_end(job->sampler, job->now_ms, false);
    drain(job);
    return sampler_record(job->sampler);
}

const struct record *fake_record(struct fake_job *job)
{
    sampler_summarize(job->sampler);
    return sampler_record(job->sampler);
}
