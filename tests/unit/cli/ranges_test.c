#include "cli/base/ranges.h"
#include "lib/base/number.h"
#include "tests/unit/test.h"

TEST(a_pattern_stands_for_the_names_in_its_ranges)
{
    static const struct {
        const char *pattern, *name;
        bool fits;
    } cases[] = {
        {"wn-1", "wn-1", true},
        {"wn-1", "wn-16", false},
        {"wn-16", "wn-1", false},
        {"wn-[1-16]", "wn-16", true},
        {"wn-[1-16]", "wn-17", false},
        {"wn-[2-16]", "wn-1", false},
        {"wn-[1-16]", "wn-07", false},
        {"wn-[01-16]", "wn-07", true},
        {"wn-[01-16]", "wn-7", false},
        {"wn-[01-16]", "wn-007", false},
        {"wn-[01-120]", "wn-100", true},
        {"wn-[0-3]", "wn-0", true},
        {"wn-[1,5-6,20]", "wn-20", true},
        {"wn-[1,5-6,20]", "wn-4", false},
        {"r[1-2]n[1-4]-ib", "r2n3-ib", true},
        {"r[1-2]n[1-4]-ib", "r2n3", false},
        {"n[1-2]0", "n20", true},
        {"n[1-999999999999]", "n99999999999999999999999", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert(ranges_valid(cases[i].pattern));
        ck_assert_msg(ranges_match(cases[i].pattern, cases[i].name) == cases[i].fits, "%s and %s",
                      cases[i].pattern, cases[i].name);
    }
}

TEST(broken_brackets_are_refused)
{
    static const char *const wrong[] = {"n[",     "n]",   "n[]",   "n[1",    "n[1-]",
                                        "n[3-1]", "n[a]", "n[1,]", "n[[1]]", "[1][1][1][1][1]"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        ck_assert_msg(!ranges_valid(wrong[i]), "%s", wrong[i]);
}

TEST(a_list_is_not_split_inside_brackets)
{
    char list[] = ",a[1,2] b,,c[,d";
    char *rest = list;
    ck_assert_pstr_eq(ranges_next_item(&rest), "a[1,2]");
    ck_assert_pstr_eq(ranges_next_item(&rest), "b");
    ck_assert_pstr_eq(ranges_next_item(&rest), "c[");
    ck_assert_pstr_eq(ranges_next_item(&rest), "d");
    ck_assert_ptr_null(ranges_next_item(&rest));
}
