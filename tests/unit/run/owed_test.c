#include "lib/run/owed.h"
#include "tests/unit/test.h"

static struct record ended(int64_t run_id)
{
    struct record record;
    record_init(&record);
    record.run_id = run_id;
    record.uid = 1001;
    record.start_ms = 0;
    record.end_ms = DAY_MS + run_id;
    return record;
}

TEST(a_full_ledger_forgets_saved_runs_and_keeps_the_oldest_debt)
{
    struct config config;
    config_init(&config);
    struct owed owed = {0};
    for (int64_t id = 1; id <= 4 * (int64_t)OWED_MAX_RUNS; id++) {
        struct record record = ended(id);
        owed_note(&owed, &config, &record);
        if (id > 1 && id <= 2 * (int64_t)OWED_MAX_RUNS)
            owed_take_result(&owed, &record, true);
        if (id == 2 * (int64_t)OWED_MAX_RUNS)
            ck_assert_int_eq(owed_sum(&owed, &config, 2 * DAY_MS).count, 1);
    }
    struct owed_sum sum = owed_sum(&owed, &config, 2 * DAY_MS);
    ck_assert_int_eq(sum.count, OWED_MAX_RUNS);
    ck_assert_int_eq(sum.oldest_end_ms, DAY_MS + 1);
    owed_free(&owed);
}

TEST(a_ledger_full_of_expired_runs_counts_a_new_one)
{
    struct config config;
    config_init(&config);
    struct owed owed = {0};
    for (int64_t id = 1; id <= OWED_MAX_RUNS; id++) {
        struct record record = ended(id);
        owed_note(&owed, &config, &record);
    }
    struct record record = ended(OWED_MAX_RUNS + 1);
    record.end_ms += config.retention_ms + DAY_MS;
    owed_note(&owed, &config, &record);
    ck_assert_int_eq(owed_sum(&owed, &config, record.end_ms).count, 1);
    owed_free(&owed);
}

TEST(nothing_is_owed_for_a_run_that_returns_or_has_expired)
{
    struct config config;
    config_init(&config);
    config.dump_retention_ms = HOUR_MS;
    struct owed owed = {0};
    struct record record = ended(1);
    owed_note(&owed, &config, &record);
    ck_assert_int_eq(owed_sum(&owed, &config, DAY_MS + MINUTE_MS).count, 1);
    ck_assert_int_eq(owed_sum(&owed, &config, DAY_MS + 2 * HOUR_MS).count, 0);
    record.state = STATE_RUNNING;
    owed_note(&owed, &config, &record);
    ck_assert_int_eq(owed_sum(&owed, &config, DAY_MS + MINUTE_MS).count, 0);
    owed_free(&owed);
}
