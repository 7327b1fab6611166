#include "cli/dumps/directory.h"
#include "tests/unit/test.h"

TEST(an_id_is_always_one_visible_name_in_a_path)
{
    static const char *const cases[][2] = {
        {"4711", "4711"}, {"42[2].pbs", "42[2].pbs"},
        {"..", "_."},     {"../../etc", "_._.._etc"},
        {"/a", "_a"},     {"a\nb", "a?b"},
        {"", "_"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct dump_name name = dump_name_of(cases[i][0]);
        ck_assert_str_eq(name.text, cases[i][1]);
    }
}
