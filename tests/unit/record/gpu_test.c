#include "lib/record/gpu.h"

#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/record/record_json.h"
#include "lib/record/series.h"
#include "tests/unit/test.h"

TEST(a_record_with_no_gpu_does_not_mention_one)
{
    AUTO_RECORD struct record record;
    record_init(&record);
    AUTO_JSON json_t *json = record_to_json(&record, FIELDS_LISTS | FIELDS_CURVE);
    AUTO_FREE char *text = json_dumps(json, 0);
    ck_assert_ptr_null(strstr(text, "gpu"));
}

TEST(a_gpus_series_may_have_a_gap)
{
    AUTO_JSON json_t *json = json_loads(
        "{\"schema\":1,\"job_id\":\"1\",\"start_ms\":1,\"series\":[{\"kind\":\"gpu\",\"key\":\"a\","
        "\"points\":[{\"time_ms\":5,\"bytes\":9},{\"time_ms\":7,\"bytes\":null}]}]}",
        0, NULL);
    AUTO_RECORD struct record record;
    struct error error;
    ck_assert_int_eq(record_from_json(&record, json, &error), 0);
    ck_assert_int_eq(series_at(series_find(&record.series, SERIES_GPU, "a"), 6), 9);
    ck_assert_int_eq(series_at(series_find(&record.series, SERIES_GPU, "a"), 8), UNKNOWN);
}

TEST(two_pieces_keep_each_devices_peak_and_its_largest_programs)
{
    AUTO_RECORD struct record earlier, later;
    record_init(&earlier);
    record_init(&later);
    gpu_find_or_add(&earlier.gpus, "first")->peak_held_bytes = 1;
    struct gpu *was = gpu_find_or_add(&earlier.gpus, "both");
    struct gpu *is = gpu_find_or_add(&later.gpus, "both");
    was->peak_held_bytes = 90, was->peak_time_ms = 10, was->held_bytes = 80, was->unobserved_ms = 2;
    is->peak_held_bytes = 50, is->peak_time_ms = 20, is->held_bytes = 40, is->unobserved_ms = 3;
    for (int i = 1; i <= 6; i++)
        gpu_offer_program(i % 2 ? was : is, &(struct gpu_program){{(char)('0' + i)}, i});
    gpu_offer_program(is, &(struct gpu_program){"1", 70});

    record_merge(&later, &earlier);
    ck_assert_uint_eq(later.gpus.count, 2);
    const struct gpu *gpu = &later.gpus.items[1];
    ck_assert(gpu->peak_held_bytes == 90 && gpu->peak_time_ms == 10);
    ck_assert(gpu->held_bytes == 40 && gpu->unobserved_ms == 5);
    char order[GPU_MAX_PROGRAMS + 1] = "";
    LIST_EACH (program, &gpu->programs)
        order[program - gpu->programs.items] = *program->label;
    ck_assert_str_eq(order, "1654");
}

TEST(thinning_keeps_a_gpus_peak_its_ends_and_a_gap)
{
    for (uint64_t round = 1; round <= 100; round++) {
        uint64_t seed = round;
        AUTO_SERIES series_list list = {0};
        int64_t gap_at = test_random(&seed, 0, 499), time_ms = 0;
        for (int64_t i = 0; i < 500; i++) {
            time_ms += test_random(&seed, 1, 1000);
            struct series_point point = {time_ms, test_random(&seed, 0, GIB)};
            point.bytes = i == gap_at ? UNKNOWN : point.bytes;
            series_add(&list, SERIES_GPU, "a", point);
        }
        const struct series *series = list.items;
        int64_t peak_bytes = series_peak_bytes(series), first_ms = series->points.items->time_ms;
        int64_t gap_ms = series->points.items[gap_at].time_ms;
        size_t most = (size_t)test_random(&seed, 4, 200);
        series_thin_gpus(&list, most);
        ck_assert_uint_le(series->points.count, most);
        ck_assert_int_eq(series_peak_bytes(series), peak_bytes);
        ck_assert_int_eq(series_at(series, gap_ms), UNKNOWN);
        ck_assert_int_eq(series->points.items->time_ms, first_ms);
        ck_assert_int_eq(series->points.items[series->points.count - 1].time_ms, time_ms);
    }
}
