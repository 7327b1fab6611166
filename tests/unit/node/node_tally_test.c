#include "lib/node/node_tally.h"

#include "tests/unit/test.h"

TEST(a_record_counts_once_and_a_kill_without_a_time_is_not_placed_in_the_window)
{
    AUTO_RECORD struct record record;
    record_init(&record);
    record.run_id = record.uid = 1;
    record.start_ms = 100;
    record.end_ms = 900;
    record.oom_kill_count = 3;
    struct oom_kill *kill = LIST_ADD(&record.oom_kills);
    oom_kill_init(kill);
    kill->time_ms = 600;
    kill->scope = SCOPE_NODE;
    kill->limit_bytes = GIB;
    for (int64_t since_ms = 0; since_ms <= 500; since_ms += 500) {
        struct node_tally tally;
        node_tally_init(&tally, &(struct node_window){since_ms, 1000, 1},
                        (struct node_tally_view){2, false});
        node_tally_add_record(&tally, &record);
        node_tally_add_record(&tally, &record);
        ck_assert_int_eq(tally.result.job_kill_count, since_ms ? 1 : 3);
        ck_assert_int_eq(tally.result.undated_kill_count, since_ms ? 2 : 0);
        /* It is another user's, and at the cap on all jobs. */
        ck_assert(!tally.result.oom_kills.count && !known(tally.result.last_node_kill_ms));
        node_tally_free(&tally);
    }
}
