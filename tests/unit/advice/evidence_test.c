#include "tests/unit/advice/judged.h"

TEST(shared_memory_is_heavy_from_a_quarter_of_the_peak_unless_it_is_a_trifle)
{
    struct record record = sample_record(400 * MIB, GIB);
    record.peak_shmem_bytes = 100 * MIB;
    ck_assert(record_shmem_heavy(&record));
    record.peak_shmem_bytes--;
    ck_assert(!record_shmem_heavy(&record));
    record.peak_needed_bytes = record.peak_shmem_bytes = 16 * MIB;
    ck_assert(record_shmem_heavy(&record));
    record.peak_shmem_bytes--;
    ck_assert(!record_shmem_heavy(&record));
}

TEST(a_kill_at_a_limit_is_dirty_from_a_quarter_of_that_limit)
{
    AUTO_RECORD struct record record = sample_record(100 * MIB, 400 * MIB);
    struct oom_kill *kill = sample_kill(&record, SCOPE_JOB, 400 * MIB);
    kill->dirty_bytes = 100 * MIB - 1;
    ck_assert(!kill_was_dirty(&record, kill));
    kill->dirty_bytes++;
    ck_assert(kill_was_dirty(&record, kill));
    kill->scope = SCOPE_NODE;
    ck_assert(!kill_was_dirty(&record, kill));
}

TEST(a_job_shorter_than_one_interval_was_barely_seen)
{
    struct record record = sample_record(GIB, GIB);
    record.interval_ms = record_duration_ms(&record);
    ck_assert(!record_barely_seen(&record));
    record.interval_ms++;
    ck_assert(record_barely_seen(&record));
}

TEST(of_two_verdicts_or_sizings_the_worse_stands)
{
    static const enum verdict verdicts[] = {VERDICT_NO_OOM,   VERDICT_UNKNOWN,  VERDICT_OOM_UNKNOWN,
                                            VERDICT_OOM_NODE, VERDICT_OOM_NUMA, VERDICT_OOM_LIMIT};
    static const enum sizing sizings[] = {SIZING_UNKNOWN,  SIZING_OVERSIZED,    SIZING_OK,
                                          SIZING_TIGHT,    SIZING_OVER_REQUEST, SIZING_STARVED,
                                          SIZING_TOO_SMALL};
    for (size_t i = 1; i < COUNT_OF(verdicts); i++) {
        ck_assert_int_eq(verdict_worse(verdicts[i - 1], verdicts[i]), verdicts[i]);
        ck_assert_int_eq(verdict_worse(verdicts[i], verdicts[i - 1]), verdicts[i]);
    }
    for (size_t i = 1; i < COUNT_OF(sizings); i++) {
        ck_assert_int_eq(sizing_worse(sizings[i - 1], sizings[i]), sizings[i]);
        ck_assert_int_eq(sizing_worse(sizings[i], sizings[i - 1]), sizings[i]);
    }
}
