#include "lib/record/series.h"

#include <stdio.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/record/record_json.h"
#include "tests/unit/test.h"

enum { LAST_MS = 200 };

static series_list random_programs(uint64_t *seed)
{
    series_list list = {0};
    for (int64_t time_ms = 1; time_ms <= LAST_MS; time_ms++)
        for (int64_t changes = test_random(seed, 0, 2); changes--;) {
            int64_t program = test_random(seed, 0, 9);
            char key[LABEL_SIZE] = SERIES_OTHERS;
            if (program)
                snprintf(key, sizeof key, "p%d", (int)program);
            struct series_point point = {time_ms, test_random(seed, 0, 1000)};
            ck_assert_int_eq(series_add(&list, SERIES_PROGRAM, key, point), 0);
        }
    return list;
}

static int64_t sum_at(const series_list *list, int64_t time_ms)
{
    int64_t bytes = 0;
    LIST_EACH (series, list)
        bytes += series_at(series, time_ms);
    return bytes;
}

TEST(folding_keeps_the_largest_and_the_sum_at_every_time)
{
    for (uint64_t round = 1; round <= 50; round++) {
        uint64_t seed = round, same = round;
        AUTO_SERIES series_list whole = random_programs(&seed), folded = random_programs(&same);
        ck_assert_int_eq(series_fold(&folded, 3), 0);
        ck_assert_uint_eq(folded.count, 4);
        ck_assert_str_eq(folded.items[3].key, SERIES_OTHERS);
        LIST_EACH (series, &whole)
            if (!series_find(&folded, SERIES_PROGRAM, series->key))
                ck_assert_int_le(series_peak_bytes(series), series_peak_bytes(&folded.items[2]));
        for (int64_t time_ms = 0; time_ms <= LAST_MS; time_ms++)
            ck_assert_int_eq(sum_at(&folded, time_ms), sum_at(&whole, time_ms));
    }
}

TEST(series_that_follow_a_thinned_curve_keep_their_values_at_its_times)
{
    uint64_t seed = 7, same = 7;
    AUTO_SERIES series_list whole = random_programs(&seed), thinned = random_programs(&same);
    AUTO_LIST point_list curve = {0};
    for (int64_t time_ms = 10; time_ms < LAST_MS; time_ms += 10)
        LIST_ADD(&curve)->time_ms = time_ms;
    series_follow(&thinned, &curve);
    LIST_EACH (series, &whole)
        LIST_EACH (point, &curve)
            ck_assert_int_eq(
                series_at(series_find(&thinned, SERIES_PROGRAM, series->key), point->time_ms),
                series_at(series, point->time_ms));
    LIST_EACH (series, &thinned)
        LIST_EACH (point, &series->points)
            ck_assert_int_eq(point->time_ms % 10, 0);
}

static int read_with(struct record *record, const char *points, struct error *error)
{
    char text[512];
    snprintf(text, sizeof text,
             "{\"schema\":1,\"job_id\":\"1\",\"start_ms\":1,"
             "\"series\":[{\"kind\":\"program\",\"key\":null,\"points\":%s}]}",
             points);
    AUTO_JSON json_t *json = json_loads(text, 0, NULL);
    return record_from_json(record, json, error);
}

TEST(series_come_only_with_the_curve_and_must_run_forwards)
{
    AUTO_RECORD struct record record;
    struct error error;
    ck_assert_int_lt(read_with(&record, "[{\"time_ms\":5}]", &error), 0);
    ck_assert_str_eq(error.text, "point 1 of series 1 has no bytes");
    ck_assert_int_lt(
        read_with(&record, "[{\"time_ms\":5,\"bytes\":1},{\"time_ms\":5,\"bytes\":2}]", &error), 0);
    ck_assert_str_eq(error.text, "point 2 of series 1 is not later than the one before");

    ck_assert_int_eq(read_with(&record, "[{\"time_ms\":5,\"bytes\":9}]", &error), 0);
    const struct series *others = series_find(&record.series, SERIES_PROGRAM, SERIES_OTHERS);
    ck_assert_int_eq(series_at(others, 4), 0);
    ck_assert_int_eq(series_at(others, 50), 9);
    AUTO_JSON json_t *without = record_to_json(&record, FIELDS_LISTS);
    AUTO_JSON json_t *with = record_to_json(&record, FIELDS_CURVE);
    ck_assert_ptr_null(json_object_get(without, "series"));
    ck_assert_uint_eq(json_array_size(json_object_get(with, "series")), 1);
}
