#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/sched/parse.h"
#include "lib/sched/variables.h"
#include "tests/unit/test.h"

static const char *const keys[] = {"Name", "Size", NULL};

TEST(an_environment_gives_only_listed_names)
{
    static const char block[] = "Names=1\0SECRET=2\0\0junk\0name=3\0Name=a=b\nc\0Name=later\0Size";
    AUTO_JSON json_t *fields = json_object();
    variables_from_environ(block, sizeof block - 1, keys, fields);
    ck_assert_uint_eq(json_object_size(fields), 1);
    ck_assert_str_eq(field_text(fields, "Name"), "a=b?c");
}

TEST(ad_values_lose_their_quotes)
{
    static const char *const cases[][2] = {
        {"Name = \"a b\"", "a b"},
        {"\r\n  NAME\t=\t12 \r\nSecret = 1\r\n", "12"},
        {"Name=1\nName=2\nNames=3\nName 4\n= 5", "2"},
        {"Name = \"say \\\"hi\\\"\"", "say \"hi\""},
        {"Name = \"C:\\\"", "C:\\"},
        {"Name = \"", "\""},
        {"Name = \"\"", ""},
        {"Name =", ""},
        {"Name = \"\x1b]0;x\x07\xc3\"", "?]0;x??"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_JSON json_t *fields = json_object();
        variables_from_ad(cases[i][0], keys, fields);
        ck_assert_uint_eq(json_object_size(fields), 1);
        ck_assert_str_eq(field_text(fields, "Name"), cases[i][1]);
    }
}

TEST(long_values_are_cut)
{
    char text[4096];
    AUTO_JSON json_t *fields = json_object();
    snprintf(text, sizeof text, "Name = \"%03000d\"\nSize = %01000d", 0, 0);
    variables_from_ad(text, keys, fields);
    ck_assert_uint_eq(strlen(field_text(fields, "Name")), NAME_SIZE - 1);
    ck_assert_uint_eq(strlen(field_text(fields, "Size")), NAME_SIZE - 1);
}
