#include <string.h>

#include "cli/top/gauge.h"
#include "tests/unit/test.h"

TEST(a_bar_shows_any_use_and_fills_only_at_the_limit)
{
    ck_assert_int_eq(gauge_cells(0, GIB, 10), 0);
    ck_assert_int_eq(gauge_cells(1, GIB, 10), 1);
    ck_assert_int_eq(gauge_cells(GIB / 2, GIB, 10), 5);
    ck_assert_int_eq(gauge_cells(GIB - 1, GIB, 10), 9);
    ck_assert_int_eq(gauge_cells(3 * GIB, GIB, 10), 10);
    ck_assert_int_eq(gauge_cells(GIB, UNKNOWN, 10), 0);
    ck_assert_int_eq(gauge_cells(UNKNOWN, GIB, 10), 0);
}

TEST(a_young_job_has_its_sparkline_on_the_right)
{
    int64_t values[] = {0, UNKNOWN, 400, 700};
    struct record record = {.recent_needed_bytes = {.items = values, .count = COUNT_OF(values)}};
    const int levels[] = {SPARK_NONE, SPARK_NONE, 0, SPARK_NONE, 4, 7};
    for (int cell = 0; cell < 6; cell++)
        ck_assert_int_eq(gauge_spark_level(&record, cell, 6), levels[cell]);
}

TEST(no_width_loses_a_spike)
{
    for (size_t spike = 0; spike < 60; spike++)
        for (int width = 1; width <= 70; width++) {
            int64_t values[60] = {0};
            values[spike] = GIB;
            struct record record = {
                .recent_needed_bytes = {.items = values, .count = COUNT_OF(values)}};
            int tops = 0;
            for (int cell = 0; cell < width; cell++)
                tops += gauge_spark_level(&record, cell, width) == SPARK_LEVELS - 1;
            ck_assert_int_eq(tops, 1);
        }
}

TEST(a_short_size_fits_five_columns)
{
    static const struct {
        int64_t bytes;
        const char *text;
    } cases[] = {{UNKNOWN, "-"},         {0, "0"},
                 {200 * MIB, "200M"},    {1000 * MIB, "1.0G"},
                 {12600 * MIB, "12.3G"}, {100 * GIB - 1, "100G"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct label label = gauge_short_size(cases[i].bytes);
        ck_assert_str_eq(label.text, cases[i].text);
    }
    for (int64_t bytes = 1; bytes < NUMBER_MAX; bytes += bytes / 50 + 1)
        ck_assert_uint_le(strlen(gauge_short_size(bytes).text), 5);
}
