#include "lib/node/fold.h"

#include "tests/unit/test.h"

static uint64_t seed = 5;

/* The available memory at a moment by the definition, or UNKNOWN in a gap. */
static int64_t truth_at(const node_point_list *points, int64_t time_ms)
{
    const struct node_point *held = NULL;
    LIST_EACH (point, points)
        held = point->time_ms <= time_ms ? point : held;
    return held && time_ms < held->time_ms + NODE_POINT_LIFE_MS ? held->available_bytes : UNKNOWN;
}

TEST(each_span_has_its_lowest_moment_and_its_gaps_on_any_page)
{
    for (int round = 0; round < 200; round++) {
        AUTO_LIST node_point_list points = {0};
        for (int64_t minute = test_random(&seed, 0, 30); minute < 300;
             minute += test_random(&seed, 1, 14)) {
            bool gap = test_random(&seed, 0, 9) == 0;
            *LIST_ADD(&points) =
                (struct node_point){.time_ms = minute * MINUTE_MS,
                                    .total_bytes = gap ? UNKNOWN : GIB,
                                    .available_bytes = gap ? UNKNOWN : test_random(&seed, 0, GIB),
                                    .jobs_bytes = minute};
        }
        int64_t span_minutes = test_random(&seed, 1, 30), first = test_random(&seed, 0, 9);
        struct node_window window = {20 * MINUTE_MS, (20 + 10 * span_minutes) * MINUTE_MS, 10};
        struct fold fold;
        ck_assert_int_eq(fold_init(&fold, &window, first), 0);
        LIST_EACH (point, &points)
            fold_add(&fold, point);
        fold_cut(&fold, (size_t)test_random(&seed, 1, 10 - first));
        fold_finish(&fold);

        int64_t gaps_ms = 0;
        LIST_EACH (span, &fold.result.spans) {
            int64_t lowest_bytes = UNKNOWN, unobserved_ms = 0;
            for (int64_t time_ms = span->start_ms; time_ms < span->end_ms; time_ms += MINUTE_MS) {
                lowest_bytes = min_known(lowest_bytes, truth_at(&points, time_ms));
                unobserved_ms += known(truth_at(&points, time_ms)) ? 0 : MINUTE_MS;
            }
            ck_assert_int_eq(span->available_bytes, lowest_bytes);
            ck_assert_int_eq(truth_at(&points, span->time_ms), lowest_bytes);
            ck_assert_int_eq(span->unobserved_ms, unobserved_ms);
            gaps_ms += unobserved_ms;
        }
        LIST_EACH (gap, &fold.result.gaps)
            gaps_ms -= gap->end_ms - gap->start_ms;
        ck_assert_int_eq(gaps_ms, 0);
        fold_free(&fold);
    }
}

TEST(a_time_lies_between_the_edges_of_its_span)
{
    struct node_window window = {1000, 2003, 240};
    for (int64_t time_ms = window.since_ms; time_ms < window.until_ms; time_ms++) {
        int64_t index = node_window_index(&window, time_ms);
        ck_assert(node_window_edge_ms(&window, index) <= time_ms &&
                  time_ms < node_window_edge_ms(&window, index + 1));
    }
}
