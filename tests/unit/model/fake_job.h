/* A simulated cgroup with a clock of its own, and a sampler on it. It follows the kernel's rules:
 * cache gives way at the limit, then memory goes to swap, and the peaks count cache too. */
#pragma once

#include "lib/model/sampler.h"

enum { FAKE_PID = 100, FAKE_UID = 1001 };

struct fake_kernel {
    int cgroup_version;
    bool has_peak, has_swap_peak, huge_pages;
    int64_t limit_bytes, swap_bytes; /* UNKNOWN is no limit; 0 is no swap */
    bool quick_looks;
    bool reports; /* each hit of the limit, as inotify does on v2 */
};

struct fake_job {
    struct source source;
    struct fake_kernel kernel;
    struct memory_parts parts;
    int64_t unlisted_bytes; /* charged, and in no part */
    int64_t peak_bytes, peak_with_swap_bytes, peak_rss_bytes;
    bool exited, mapped;
    struct source_kills kills;
    int64_t stat_reads, listings;

    int64_t true_peak_bytes;
    int64_t now_ms;
    struct node_view node;
    struct sampler *sampler;
    point_list curve;
};

/* cgroup v2 with memory.peak, a limit of 300 MiB and no swap. */
struct fake_kernel fake_usual_kernel(void);

void fake_start(struct fake_job *job, struct fake_kernel kernel);
void fake_free(struct fake_job *job);

/* These take no time. */
void fake_allocate(struct fake_job *job, int64_t bytes);
void fake_release(struct fake_job *job, int64_t bytes);
void fake_spike(struct fake_job *job, int64_t bytes);
void fake_write_file(struct fake_job *job, int64_t bytes);
void fake_delete_files(struct fake_job *job);
void fake_map_file(struct fake_job *job, int64_t bytes);
void fake_write_shmem(struct fake_job *job, int64_t bytes);

/* Lets time pass, with a tick each second and quick looks when the sampler wants them. */
void fake_wait(struct fake_job *job, int64_t duration_ms);

/* The process exits. Without a last read the cgroup is gone before anyone looks. */
const struct record *fake_end(struct fake_job *job, bool last_read);

const struct record *fake_record(struct fake_job *job);
