#include <jansson.h>

#include "lib/base/number.h"
#include "lib/base/text.h"
#include "tests/unit/test.h"

TEST(control_characters_and_broken_utf8_become_question_marks)
{
    static const char *const cases[][2] = {
        {"plain näme 作业", "plain näme 作业"},
        {"\x1b[2J\n\t\x7f", "?[2J???"},
        {"\xc2\x9b"
         "31m",
         "?31m"},
        {"a\xff\xc0\xaf"
         "b",
         "a???b"},
        {"\xed\xa0\x80", "???"},
        {"\xe2\x80\xa8x", "?x"},
        {"cut\xe4\xbd", "cut??"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char clean[32];
        TEXT_SET(clean, cases[i][0]);
        ck_assert_str_eq(clean, cases[i][1]);
    }
}

TEST(text_is_cut_between_characters)
{
    char clean[6];
    TEXT_SET(clean, "作业");
    ck_assert_str_eq(clean, "作");
}

TEST(any_bytes_clean_to_a_json_string)
{
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        char raw[12], clean[10];
        for (size_t i = 0; i < sizeof raw; i++)
            raw[i] = (char)test_random(&seed, 1, 255);
        text_clean(clean, sizeof clean, raw, sizeof raw);
        json_t *string = json_string(clean);
        ck_assert_ptr_nonnull(string);
        json_decref(string);
    }
}

TEST(numbers_are_digits_only_and_cannot_overflow)
{
    ck_assert_int_eq(text_number("4711"), 4711);
    static const char *const wrong[] = {"", "-1", "1x", " 1", "99999999999999999999999", NULL};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        ck_assert_int_eq(text_number(wrong[i]), UNKNOWN);
}

TEST(a_path_lies_below_whole_names_only)
{
    ck_assert_str_eq(text_below("job_1/step_0", "job_1"), "step_0");
    ck_assert_str_eq(text_below("job_1", "job_1"), "");
    ck_assert_str_eq(text_below("job_1", ""), "job_1");
    ck_assert_ptr_null(text_below("job_12/step_0", "job_1"));
}
