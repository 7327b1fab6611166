#include "lib/base/number.h"
#include "lib/base/units.h"
#include "tests/unit/test.h"

TEST(sizes_parse_as_people_type_them)
{
    ck_assert_int_eq(size_parse("512M", 1), 512 * MIB);
    ck_assert_int_eq(size_parse(" 1.5 gib ", 1), 1536 * MIB);
    ck_assert_int_eq(size_parse("300", MIB), 300 * MIB);
    static const char *const wrong[] = {"", "M", "-1M", "1X", "1M2", "1,5G", "99999999999T"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        ck_assert_int_eq(size_parse(wrong[i], 1), UNKNOWN);
}

TEST(durations_parse_as_people_type_them)
{
    ck_assert_int_eq(duration_parse("100ms"), 100);
    ck_assert_int_eq(duration_parse("0.25"), 250);
    ck_assert_int_eq(duration_parse("1h 30MIN"), 90 * MINUTE_MS);
    ck_assert_int_eq(duration_parse("30 days"), 30 * DAY_MS);
    static const char *const wrong[] = {"", "s", "1h30", "1 fortnight", "-5s"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        ck_assert_int_eq(duration_parse(wrong[i]), UNKNOWN);
}

TEST(sizes_and_durations_print_briefly)
{
    const struct {
        struct label label;
        const char *expected;
    } cases[] = {
        {size_text(UNKNOWN), "-"},         {size_text(0), "0 B"},
        {size_text(GIB - 1), "1.0 GiB"},   {size_text(1536 * KIB), "1.5 MiB"},
        {duration_text(UNKNOWN), "-"},     {duration_text(40), "40ms"},
        {duration_text(450), "0.4s"},      {duration_text(2790 * SECOND_MS), "46m 30s"},
        {duration_text(2 * DAY_MS), "2d"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(cases[i].label.text, cases[i].expected);
}
