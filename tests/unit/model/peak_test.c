#include <stdlib.h>

#include "tests/unit/model/fake_job.h"
#include "tests/unit/test.h"

#define assert_near(bytes, mib)                                                                    \
    ck_assert_msg(llabs((bytes) - (mib)*MIB) <= 4 * MIB, "%s is %lld MiB, not %d, on kernel %d",   \
                  #bytes, (long long)((bytes) / MIB), (int)(mib), variant)

/* v1 and v2, with small and with huge pages. */
enum { VARIANTS = 4 };

static void start_variant(struct fake_job *job, int variant, int64_t anon_mib)
{
    struct fake_kernel kernel = fake_usual_kernel();
    kernel.cgroup_version = 1 + variant % 2;
    kernel.huge_pages = variant / 2;
    fake_start(job, kernel);
    fake_allocate(job, anon_mib * MIB);
    fake_wait(job, 20 * SECOND_MS);
}

static const struct point *highest_point(const point_list *curve)
{
    const struct point *highest = curve->items;
    LIST_EACH (point, curve)
        highest = point->needed_bytes > highest->needed_bytes ? point : highest;
    return highest;
}

TEST(a_spike_between_samples_is_inferred_and_dated)
{
    for (int variant = 0; variant < VARIANTS; variant++) {
        struct fake_job job;
        start_variant(&job, variant, 50);
        int64_t spike_ms = job.now_ms;
        fake_spike(&job, 150 * MIB);
        fake_wait(&job, 20 * SECOND_MS);
        const struct record *record = fake_end(&job, true);
        assert_near(record->peak_needed_bytes, 200);
        assert_near(record->peak_needed_min_bytes, 50);
        assert_near(record->peak_needed_max_bytes, 200);
        ck_assert_int_le(llabs(record->peak_time_ms - spike_ms), SECOND_MS);
        ck_assert(highest_point(&job.curve)->inferred);
        ck_assert_int_eq(highest_point(&job.curve)->needed_bytes, record->peak_needed_bytes);
        ck_assert_int_eq(highest_point(&job.curve)[1].needed_bytes, 50 * MIB);
        fake_free(&job);
    }
}

TEST(cache_that_fills_the_limit_is_not_needed)
{
    for (int variant = 0; variant < VARIANTS; variant++) {
        struct fake_job job;
        start_variant(&job, variant, 50);
        for (int i = 0; i < 10; i++) {
            fake_write_file(&job, 40 * MIB);
            fake_wait(&job, 300);
        }
        const struct record *record = fake_end(&job, true);
        assert_near(record->peak_needed_bytes, 50);
        assert_near(record->peak_total_bytes, 300);
        ck_assert_int_eq(record->peak_doubt, DOUBT_NONE);
        fake_free(&job);
    }
}

TEST(a_spike_under_an_earlier_cache_peak_is_found)
{
    for (int variant = 0; variant < 2 * VARIANTS; variant++) {
        struct fake_job job;
        start_variant(&job, variant % VARIANTS, 20);
        fake_write_file(&job, 400 * MIB);
        fake_wait(&job, 5 * SECOND_MS);
        if (variant >= VARIANTS)
            fake_delete_files(&job);
        fake_wait(&job, 30 * SECOND_MS);
        fake_spike(&job, 180 * MIB);
        fake_wait(&job, 11 * SECOND_MS);
        assert_near(fake_end(&job, true)->peak_needed_bytes, 200);
        fake_free(&job);
    }
}

TEST(a_file_written_and_deleted_leaves_a_doubt_and_no_more)
{
    for (int variant = 0; variant < VARIANTS; variant++) {
        struct fake_job job;
        start_variant(&job, variant, 30);
        fake_write_file(&job, 200 * MIB);
        fake_delete_files(&job);
        fake_wait(&job, 20 * SECOND_MS);
        const struct record *record = fake_end(&job, true);
        assert_near(record->peak_needed_bytes, 30);
        assert_near(record->peak_needed_max_bytes, 230);
        ck_assert_int_eq(record->peak_doubt, DOUBT_BRIEF_RISE);
        assert_near(record->peak_doubt_bytes, 230);
        fake_free(&job);
    }
}

TEST(a_file_mapped_and_unmapped_is_no_spike)
{
    for (int variant = 0; variant < 2 * VARIANTS; variant++) {
        struct fake_job job;
        bool at_limit = variant >= VARIANTS;
        start_variant(&job, variant % VARIANTS, 30);
        fake_write_file(&job, (at_limit ? 400 : 200) * MIB);
        fake_wait(&job, 20 * SECOND_MS);
        fake_map_file(&job, 200 * MIB);
        fake_wait(&job, 20 * SECOND_MS);
        const struct record *record = fake_end(&job, true);
        assert_near(record->peak_needed_bytes, 30);
        /* Below the limit the kernel's peak leaves no room for a spike beside the cache. */
        ck_assert_int_eq(record->peak_doubt, at_limit ? DOUBT_BRIEF_MAPPING : DOUBT_NONE);
        fake_free(&job);
    }
}

TEST(a_mapping_that_streams_through_the_limit_is_no_spike)
{
    for (int variant = 0; variant < VARIANTS; variant++) {
        struct fake_job job;
        start_variant(&job, variant, 30);
        fake_write_file(&job, 400 * MIB);
        fake_wait(&job, 20 * SECOND_MS);
        fake_write_file(&job, 400 * MIB);
        job.parts.faults += 400 * MIB / (64 * KIB);
        job.parts.cache_bytes -= 20 * MIB; /* reclaim overshoots */
        fake_wait(&job, 20 * SECOND_MS);
        assert_near(fake_end(&job, true)->peak_needed_bytes, 30);
        fake_free(&job);
    }
}

TEST(without_a_kernel_peak_the_process_tells_and_the_limit_bounds)
{
    int variant = 0;
    struct fake_kernel kernel = fake_usual_kernel();
    kernel.has_peak = false;
    struct fake_job job;
    fake_start(&job, kernel);
    fake_allocate(&job, 50 * MIB);
    fake_wait(&job, 20 * SECOND_MS);
    fake_spike(&job, 150 * MIB);
    fake_wait(&job, 11 * SECOND_MS);
    const struct record *record = fake_end(&job, true);
    assert_near(record->peak_needed_bytes, 200);
    ck_assert_int_eq(record->peak_needed_source, PEAK_PROCESS_PEAK);
    ck_assert_int_eq(record->peak_needed_max_bytes, 300 * MIB);
    ck_assert_int_eq(record->peak_total_source, TOTAL_SAMPLED);
    fake_free(&job);
}

TEST(without_a_last_read_or_a_limit_there_is_no_ceiling)
{
    struct fake_kernel kernel = fake_usual_kernel();
    kernel.limit_bytes = UNKNOWN;
    struct fake_job job;
    fake_start(&job, kernel);
    fake_allocate(&job, 50 * MIB);
    fake_wait(&job, 3 * SECOND_MS);
    ck_assert_int_eq(fake_record(&job)->peak_needed_max_bytes, 50 * MIB);
    const struct record *record = fake_end(&job, false);
    ck_assert_int_eq(record->peak_needed_max_bytes, UNKNOWN);
    ck_assert_int_eq(record->oom_kill_count, UNKNOWN);
    fake_free(&job);
}

TEST(switching_swap_off_does_not_lower_the_ceiling)
{
    struct fake_kernel kernel = fake_usual_kernel();
    kernel.swap_bytes = 256 * MIB;
    kernel.has_swap_peak = true;
    struct fake_job job;
    fake_start(&job, kernel);
    fake_wait(&job, SECOND_MS);
    fake_write_file(&job, 250 * MIB);
    job.node.memory.swap_total_bytes = 0;
    fake_wait(&job, SECOND_MS);
    ck_assert_int_eq(fake_end(&job, true)->peak_needed_max_bytes, 250 * MIB);
    fake_free(&job);
}

static void act_at_random(struct fake_job *job, uint64_t *seed)
{
    const struct memory_parts *parts = &job->parts;
    int64_t limit_bytes = known(job->kernel.limit_bytes) ? job->kernel.limit_bytes : 2 * GIB;
    int64_t room_bytes =
        limit_bytes + job->kernel.swap_bytes - parts_resident_bytes(parts) - parts->swap_bytes;
    int64_t bytes = test_random(seed, 0, room_bytes / MIB) * MIB;
    switch (test_random(seed, 0, 9)) {
    case 0:
        fake_allocate(job, bytes / 2);
        break;
    case 1:
        fake_release(job,
                     test_random(seed, 0, (parts->anon_bytes + parts->swap_bytes) / MIB) * MIB);
        break;
    case 2:
        fake_spike(job, bytes);
        break;
    case 3:
        fake_write_file(job, test_random(seed, 1, 600) * MIB);
        break;
    case 4:
        fake_delete_files(job);
        break;
    case 5:
        fake_map_file(job, test_random(seed, 1, 600) * MIB);
        break;
    case 6:
        fake_write_shmem(job, min_of(bytes, limit_bytes - parts->shmem_bytes) / 4 / MIB * MIB);
        break;
    default:
        fake_wait(job, test_random(seed, 1, 1 << test_random(seed, 4, 14)));
    }
}

static void assert_truth_in_range(const struct fake_job *job, const struct record *record,
                                  int round)
{
    int64_t truth = job->true_peak_bytes, most = known(record->peak_needed_max_bytes)
                                                     ? record->peak_needed_max_bytes
                                                     : NUMBER_MAX;
    ck_assert_msg(record->peak_needed_min_bytes <= truth && truth <= most,
                  "round %d: the truth, %lld, is outside %lld to %lld", round, (long long)truth,
                  (long long)record->peak_needed_min_bytes, (long long)most);
    ck_assert(record->peak_needed_min_bytes <= record->peak_needed_bytes &&
              record->peak_needed_bytes <= most);
}

static struct fake_kernel random_kernel(uint64_t *seed)
{
    struct fake_kernel kernel = {.cgroup_version = (int)test_random(seed, 1, 2)};
    kernel.has_peak = test_random(seed, 0, 1);
    kernel.has_swap_peak = test_random(seed, 0, 1);
    kernel.huge_pages = test_random(seed, 0, 1);
    kernel.limit_bytes = test_random(seed, 0, 3) ? test_random(seed, 100, 1000) * MIB : UNKNOWN;
    kernel.swap_bytes = test_random(seed, 0, 1) * 256 * MIB;
    kernel.quick_looks = test_random(seed, 0, 1);
    return kernel;
}

TEST(the_truth_is_never_outside_the_range)
{
    enum { ROUNDS = 3000 };
    uint64_t seed = 20261225;
    int bounded = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct fake_job job;
        fake_start(&job, random_kernel(&seed));
        for (int64_t steps = test_random(&seed, 1, 30); steps > 0; steps--)
            act_at_random(&job, &seed);
        const struct record *record = fake_end(&job, test_random(&seed, 0, 3));
        assert_truth_in_range(&job, record, round);
        ck_assert_int_eq(highest_point(&job.curve)->needed_bytes, record->peak_needed_bytes);
        bounded += known(record->peak_needed_max_bytes);
        fake_free(&job);
    }
    /* A range with no top would pass too. */
    ck_assert_int_gt(bounded, ROUNDS * 3 / 4);
}

TEST(the_estimate_is_close_when_one_thing_happens_at_a_time)
{
    enum { ROUNDS = 1000 };
    uint64_t seed = 4711;
    int judged = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct fake_kernel kernel = random_kernel(&seed);
        kernel.swap_bytes = 0;
        kernel.has_peak = true;
        struct fake_job job;
        fake_start(&job, kernel);
        for (int64_t steps = test_random(&seed, 1, 12); steps > 0; steps--) {
            act_at_random(&job, &seed);
            fake_wait(&job, 11 * SECOND_MS);
        }
        int64_t error_bytes = llabs(fake_end(&job, true)->peak_needed_bytes - job.true_peak_bytes);
        /* A mapping can raise VmHWM so far that it shows no later spike. */
        judged += !job.mapped;
        ck_assert_msg(job.mapped || error_bytes <= max_of(job.true_peak_bytes / 10, 8 * MIB),
                      "round %d is off by %lld MiB", round, (long long)(error_bytes / MIB));
        fake_free(&job);
    }
    ck_assert_int_gt(judged, ROUNDS / 3);
}
