#include <locale.h>
#include <string.h>
#include <wchar.h>

#include "cli/render/html_stack.h"
#include "cli/render/plot.h"
#include "lib/base/cleanup.h"
#include "tests/unit/test.h"

static char *print(const struct stack *stack, int rows, int columns, bool unicode)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    struct plot plot = plot_draw(stack, rows, columns, unicode);
    plot_print(out, &plot, false);
    plot_free(&plot);
    fclose(out);
    return text;
}

TEST(each_layer_has_a_pattern_and_a_key)
{
    setenv("TZ", "UTC", 1);
    AUTO_STACK struct stack stack = {.span_ms = 27 * MINUTE_MS, .end_ms = 27 * MINUTE_MS};
    stack_curve *bwa = stack_add_layer(&stack, "bwa mem");
    stack_curve *sort = stack_add_layer(&stack, "samtools sort");
    stack_add_point(stack_add_layer(&stack, "too small to see"), 0, MIB);
    stack_add_point(stack_add_rest(&stack, "other"), 0, GIB);
    stack_add_point(bwa, 0, GIB);
    stack_add_point(sort, 5 * MINUTE_MS + 1, GIB);
    stack_add_gap(&stack, 10 * MINUTE_MS + 1, 14 * MINUTE_MS);
    stack_add_point(sort, 14 * MINUTE_MS + 1, 2 * GIB);
    stack_add_point(bwa, 20 * MINUTE_MS + 2, 0);
    stack_add_point(&stack.limit, 0, 4 * GIB);
    stack_add_kill(&stack, 20 * MINUTE_MS + 1);
    AUTO_FREE char *text = print(&stack, 6, 40, false);
    ck_assert_str_eq(text, "    4.0 GiB +-----------   ::::::X------\n"
                           "            |     ::::::   ooooooo::::::\n"
                           "            |:::::oooooo   ooooooooooooo\n"
                           "            |###########???#######oooooo\n"
                           "          0 +---------------------------\n"
                           "             00:00      00:13      00:27\n"
                           "  # bwa mem   o samtools sort   : other\n"
                           "  - limit   X kill   ? unseen\n");
}

TEST(a_slice_shows_its_highest_moment_and_no_sum_of_peaks)
{
    AUTO_STACK struct stack stack = {.span_ms = DAY_MS, .end_ms = DAY_MS};
    stack_curve *first = stack_add_layer(&stack, "first");
    stack_curve *second = stack_add_layer(&stack, "second");
    stack_add_point(first, 0, 5 * GIB);
    stack_add_point(first, 100, GIB);
    stack_add_point(second, 100, 6 * GIB);
    stack_add_point(second, 200, UNKNOWN);
    AUTO_FREE struct slice *slices = stack_cut(&stack, 2);
    ck_assert_int_eq(slices[0].total_bytes, 7 * GIB);
    ck_assert_int_eq(slices[0].layer_bytes[0], GIB);
    ck_assert_int_eq(slices[0].layer_bytes[1], 6 * GIB);
    ck_assert_int_eq(slices[1].total_bytes, GIB);
    ck_assert_int_eq(stack_top_bytes(&stack), 7 * GIB);
}

TEST(layers_past_the_cap_are_refused)
{
    AUTO_STACK struct stack stack = {0};
    ck_assert_ptr_nonnull(stack_add_rest(&stack, "outside"));
    for (int i = 0; i < STACK_MAX_NAMED; i++)
        ck_assert_ptr_nonnull(stack_add_layer(&stack, "job"));
    ck_assert_ptr_null(stack_add_layer(&stack, "job"));
    ck_assert_ptr_nonnull(stack_add_rest(&stack, "other jobs"));
    ck_assert_ptr_null(stack_add_rest(&stack, "more"));
}

TEST(any_name_stays_inside_the_columns)
{
    static const char *const pieces[] = {"a", " ", "字", "😀", "e\u0301", "\u0301", "\xff", "é"};
    ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
    uint64_t seed = 11;
    for (int round = 0; round < 200; round++) {
        AUTO_STACK struct stack stack = {.span_ms = 1000, .end_ms = 1000};
        for (int64_t left = test_random(&seed, 2, STACK_MAX_NAMED); left--;) {
            char name[STACK_NAME_SIZE] = "", *end = name;
            for (int64_t length = test_random(&seed, 0, 60); length--;)
                end = stpcpy(end, pieces[test_random(&seed, 0, COUNT_OF(pieces) - 1)]);
            stack_add_point(stack_add_layer(&stack, name), 0, GIB);
        }
        int columns = (int)test_random(&seed, PLOT_MIN_COLUMNS, 100);
        AUTO_FREE char *text = print(&stack, 12, columns, true);
        for (char *rest = text; rest;) {
            wchar_t line[1024];
            size_t length = mbstowcs(line, strsep(&rest, "\n"), COUNT_OF(line));
            ck_assert_uint_lt(length, COUNT_OF(line));
            ck_assert_int_le(wcswidth(line, length), columns);
        }
    }
    setlocale(LC_CTYPE, "C");
}

TEST(a_name_stays_text_on_a_page)
{
    AUTO_STACK struct stack stack = {.span_ms = 1000, .end_ms = 1000};
    stack_add_point(stack_add_layer(&stack, "<b>"), 0, GIB);
    stack_add_point(stack_add_rest(&stack, "other"), 0, GIB);
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    html_print_stack(out, &stack);
    fclose(out);
    ck_assert_ptr_null(strstr(text, "<b>"));
    ck_assert_ptr_nonnull(strstr(text, "&#60;b&#62;</li>"));
    ck_assert_ptr_nonnull(strstr(text, "&#60;b&#62; 1.0 GiB   other 1.0 GiB"));
}
