#include "cli/node/past.h"

#include "tests/unit/test.h"

/* One job of 2 GiB ends at the hour, while the node's last sample has the jobs at `jobs_bytes`. */
static struct span_shares shares_after_end(int64_t after_ms, int64_t jobs_bytes)
{
    struct point point;
    point_init(&point);
    point.time_ms = 0;
    point.needed_bytes = 2 * GIB;
    struct record job = {.end_ms = HOUR_MS, .curve = {.items = &point, .count = 1}};
    struct node_past past = {.jobs = {.items = &job, .count = 1}};
    struct node_span span = {.time_ms = HOUR_MS + after_ms,
                             .total_bytes = 16 * GIB,
                             .available_bytes = 8 * GIB,
                             .jobs_bytes = jobs_bytes};
    return node_past_shares(&past, &span);
}

TEST(a_job_that_has_just_ended_is_not_drawn_as_other_jobs)
{
    struct span_shares shares = shares_after_end(SECOND_MS, 2 * GIB);
    ck_assert_int_eq(shares.job_bytes[0], 2 * GIB);
    ck_assert_int_eq(shares.other_jobs_bytes, 0);
}

TEST(other_jobs_are_not_drawn_as_one_that_has_ended)
{
    ck_assert_int_eq(shares_after_end(MINUTE_MS, 2 * GIB).other_jobs_bytes, 2 * GIB);
    ck_assert_int_eq(shares_after_end(SECOND_MS, 5 * GIB).other_jobs_bytes, 5 * GIB);
    ck_assert_int_eq(shares_after_end(SECOND_MS, GIB).other_jobs_bytes, GIB);
}
