#include <stdio.h>
#include <string.h>

#include "cli/dumps/parse.h"
#include "tests/unit/test.h"

#define DUMP(id)                                                                                   \
    "{\"schema\":1,\"job_id\":\"" id "\",\"name\":\"}\\\"curve\\\":[{\\\\\",\"start_ms\":5,"       \
    "\"curve\":[{\"time_ms\":5,\"needed_bytes\":7},{\"time_ms\":6}],\"uid\":3}"

static void assert_read(const char *text, const char *ids, size_t damaged_count)
{
    record_list records = {0};
    struct error error;
    ck_assert_msg(dump_parse(text, strlen(text), &records, &error) == damaged_count, "%s", text);
    ck_assert_msg(records.count == strlen(ids), "%s", text);
    LIST_EACH (record, &records) {
        ck_assert_int_eq(*record->job_id, *ids++);
        ck_assert_int_eq(record->uid, 3);
        ck_assert_uint_eq(record->curve.count, 2);
        ck_assert_int_eq(record->curve.items->needed_bytes, 7);
    }
    record_list_free(&records);
}

TEST(dumps_are_found_however_they_are_joined)
{
    assert_read(DUMP("1") DUMP("2"), "12", 0);
    assert_read("\xef\xbb\xbf" DUMP("1") "\r\n\r\n\xef\xbb\xbf" DUMP("2") "\r\n", "12", 0);
    assert_read("[\n " DUMP("1") ",\n " DUMP("2") "\n]\n", "12", 0);
    assert_read("wn-1.example.org: " DUMP("1") "\n  7: " DUMP("2") "\n", "12", 0);
}

TEST(other_lines_cost_only_themselves)
{
    assert_read("wn-3: jobmem: no job 1 {\nsrun: error\nwn-4: " DUMP("2") "\n", "2", 1);
    assert_read("{\"a\":1}\n" DUMP("2"), "2", 1);
    assert_read("[[[{\"a\":[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[\n" DUMP("2"), "2", 1);
}

TEST(a_dump_cut_anywhere_costs_only_itself)
{
    static const char whole[] = DUMP("1");
    static const char *const joints[] = {"\n", "\nwn-2: ", ""};
    for (size_t joint = 0; joint < COUNT_OF(joints); joint++) {
        for (int cut = 1; cut < (int)strlen(whole); cut++) {
            char text[1024];
            snprintf(text, sizeof text, "%.*s%s%s\n", cut, whole, joints[joint], DUMP("2"));
            assert_read(text, "2", 1);
        }
    }
}

TEST(a_scan_waits_for_the_rest_of_a_dump)
{
    static const char whole[] = "wn-1: " DUMP("1");
    for (size_t length = 1; length < strlen(whole); length++)
        ck_assert_int_eq(dump_scan(whole, length, false).kind, PIECE_PARTIAL);
    ck_assert_uint_eq(dump_scan(whole, strlen(whole), false).end, strlen(whole));
}

TEST(a_faulty_curve_names_its_point)
{
    static const char *const cases[][2] = {
        {"{\"time_ms\":2},{\"time_ms\":2}", "does not rise at point 2"},
        {"{\"time_ms\":1,\"needed_bytes\":\"3\"}", "point 1 of the curve: needed_bytes"},
        {"{\"time_ms\":1},nonsense", "point 2 of the curve"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_RECORD struct record record = {0};
        struct error error;
        ck_assert_int_lt(dump_parse_curve(cases[i][0], strlen(cases[i][0]), &record, &error), 0);
        ck_assert_msg(strstr(error.text, cases[i][1]), "%s", error.text);
        ck_assert_uint_eq(record.curve.count, 0);
    }
}
