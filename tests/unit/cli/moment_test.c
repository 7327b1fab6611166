#include <stdlib.h>
#include <time.h>

#include "cli/base/moment.h"
#include "tests/unit/records.h"
#include "tests/unit/test.h"

TEST(times_are_read_as_people_type_them)
{
    setenv("TZ", "CET-1", 1);
    tzset();
    static const char *const cases[][2] = {
        {"2025-12-24", "2025-12-24 00:00:00"},
        {"2025-12-24T18:30", "2025-12-24 18:30:00"},
        {" 2025-12-24 18:30:05 ", "2025-12-24 18:30:05"},
        {"2025-12-24t18:30:05.250z", "2025-12-24 19:30:05"},
        {"2025-12-24T18:30:00-05:00", "2025-12-25 00:30:00"},
        {"9:15", "2026-01-01 09:15:00"},
        {"now", "2026-01-01 12:52:00"},
        {"now-2hours", "2026-01-01 10:52:00"},
        {"-1h30m", "2026-01-01 11:22:00"},
        {"3 days ago", "2025-12-29 12:52:00"},
        {"Today", "2026-01-01 00:00:00"},
        {"yesterday 23:00", "2025-12-31 23:00:00"},
        {"@1767268320", "2026-01-01 12:52:00"},
        {"1767268320000", "2026-01-01 12:52:00"},
        {"uts1767268320", "2026-01-01 12:52:00"},
        {"12/24", "2025-12-24 00:00:00"},
        {"1/24", "2026-01-24 00:00:00"},
        {"1224", "2025-12-24 00:00:00"},
        {"122426", "2026-12-24 00:00:00"},
        {"12.24.26", "2026-12-24 00:00:00"},
        {"12/24-10:00", "2025-12-24 10:00:00"},
        {"02/29/24-10:00:07", "2024-02-29 10:00:07"},
        {"2025-12-24-10:00", "2025-12-24 10:00:00"},
        {"midnight", "2026-01-01 00:00:00"},
        {"elevenses", "2026-01-01 11:00:00"},
        {"noon", "2026-01-01 12:00:00"},
        {"fika", "2026-01-01 15:00:00"},
        {"teatime", "2026-01-01 16:00:00"},
        {"noon tomorrow", "2026-01-02 12:00:00"},
        {"3:00 PM", "2026-01-01 15:00:00"},
        {"3pm", "2026-01-01 15:00:00"},
        {"12:30 pm", "2026-01-01 12:30:00"},
        {"12:30:01AM", "2026-01-01 00:30:01"},
        {"now-3600", "2026-01-01 11:52:00"},
        {"now+2weeks", "2026-01-15 12:52:00"},
        {"1.5 hours ago", "2026-01-01 11:22:00"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct label read = moment_text(moment_parse(cases[i][0], SAMPLE_START_MS), MOMENT_FULL);
        ck_assert_msg(text_equal(read.text, cases[i][1]), "%s is %s", cases[i][0], read.text);
    }
}

TEST(what_is_no_time_or_could_be_two_is_refused)
{
    static const char *const wrong[] = {
        "",        "soon",     "01/02/2026", "2026-02-30", "25:00",   "123",           "2h",
        "now-",    "13:30 pm", "today!",     "24/12",      "02/30",   "1330",          "12/24.26",
        "12/24/6", "12/",      "12/24-",     "20261224",   "2026-12", "2026-12-24T10", "12"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        ck_assert_msg(!known(moment_parse(wrong[i], SAMPLE_START_MS)), "%s", wrong[i]);
}

TEST(a_time_that_comes_twice_starts_at_the_first_and_ends_at_the_second)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    const int64_t first_ms = INT64_C(1792888200000);
    ck_assert_int_eq(moment_parse("2026-10-25T02:30", SAMPLE_START_MS), first_ms);
    ck_assert_int_eq(moment_parse_end("2026-10-25T02:30", SAMPLE_START_MS), first_ms + HOUR_MS);
    ck_assert_int_eq(moment_parse_end("2026-10-25T01:30", SAMPLE_START_MS), first_ms - HOUR_MS);
    ck_assert_int_eq(moment_parse("2026-10-25T03:30", SAMPLE_START_MS), first_ms + 2 * HOUR_MS);
    ck_assert_int_eq(moment_parse_end("2026-10-25T02:30+02:00", SAMPLE_START_MS), first_ms);
    ck_assert(known(moment_parse("2026-03-29T02:30", SAMPLE_START_MS)));
}
