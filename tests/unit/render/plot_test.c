#include <string.h>

#include "cli/render/job_stack.h"
#include "cli/render/plot.h"
#include "lib/base/cleanup.h"
#include "tests/unit/records.h"
#include "tests/unit/test.h"

static char *print_ascii(const struct record *record, int rows, int columns)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    AUTO_STACK struct stack stack = job_stack(record);
    struct plot plot = plot_draw(&stack, rows, columns, false);
    plot_print(out, &plot, false);
    plot_free(&plot);
    fclose(out);
    return text;
}

TEST(each_kind_of_value_has_its_own_mark)
{
    setenv("TZ", "UTC", 1);
    AUTO_RECORD struct record record = sample_record(4 * GIB, 4 * GIB);
    sample_point(&record, 0, GIB)->cache_bytes = GIB;
    sample_point(&record, 2 * MINUTE_MS, 3 * GIB)->inferred = true;
    sample_point(&record, 2 * MINUTE_MS + 1, GIB);
    record_add_gap(&record, record.start_ms + 4 * MINUTE_MS, record.start_ms + 6 * MINUTE_MS);
    sample_point(&record, 6 * MINUTE_MS, 2 * GIB);
    sample_point(&record, 9 * MINUTE_MS, 4 * GIB);
    sample_kill(&record, SCOPE_JOB, 4 * GIB);
    AUTO_FREE char *text = print_ascii(&record, 6, 45);
    ck_assert_str_eq(text, "    4.0 GiB +---------   ------#X  X kill\n"
                           "            |    !             ##  - limit\n"
                           "            |....!       ########  ! inferred\n"
                           "            |#########???########  . cache\n"
                           "          0 +--------------------  # needed\n"
                           "             11:52  11:57   12:02  ? unseen\n");
}

TEST(one_high_sample_in_a_week_reaches_the_top)
{
    AUTO_RECORD struct record record = sample_record(8 * GIB, UNKNOWN);
    record.end_ms = record.start_ms + 7 * DAY_MS;
    sample_point(&record, 0, GIB);
    sample_point(&record, 3 * DAY_MS, 8 * GIB);
    sample_point(&record, 3 * DAY_MS + 100, GIB);
    AUTO_FREE char *text = print_ascii(&record, 10, 80);
    ck_assert_ptr_nonnull(text_after(text, "    8.0 GiB +                       #  "));
}

TEST(a_gap_of_a_minute_in_a_week_is_marked_on_the_axis)
{
    AUTO_RECORD struct record record = sample_record(GIB, UNKNOWN);
    record.end_ms = record.start_ms + 7 * DAY_MS;
    sample_point(&record, 0, GIB);
    record_add_gap(&record, record.start_ms + DAY_MS, record.start_ms + DAY_MS + MINUTE_MS);
    sample_point(&record, DAY_MS + MINUTE_MS, GIB);
    AUTO_FREE char *text = print_ascii(&record, 10, 80);
    ck_assert_ptr_nonnull(strstr(text, "0 +-------?---"));
}

TEST(any_curve_stays_inside_its_cells)
{
    uint64_t seed = 5;
    for (int round = 0; round < 300; round++) {
        AUTO_RECORD struct record record =
            sample_record(0, max_of(test_random(&seed, -1, 4) * GIB, UNKNOWN));
        record.end_ms = round % 7 ? record.start_ms + test_random(&seed, 0, DAY_MS) : UNKNOWN;
        for (int64_t after_ms = -5, left = test_random(&seed, 1, 30); left--;) {
            after_ms += test_random(&seed, 1, INT64_C(1) << test_random(&seed, 0, 30));
            int64_t bytes = test_random(&seed, -1, INT64_C(1) << test_random(&seed, 0, 43));
            sample_point(&record, after_ms, bytes)->inferred = test_random(&seed, 0, 5) == 0;
        }
        int rows = (int)test_random(&seed, PLOT_MIN_ROWS, 50);
        int columns = (int)test_random(&seed, PLOT_MIN_COLUMNS, 200), lines = 0;
        AUTO_FREE char *text = print_ascii(&record, rows, columns);
        for (const char *line = text; *line; line = strchr(line, '\n') + 1, lines++)
            ck_assert_int_le((int)strcspn(line, "\n"), columns);
        ck_assert_int_eq(lines, rows);
    }
}
