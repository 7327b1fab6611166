#include <stdlib.h>
#include <time.h>

#include "cli/moment.h"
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
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct label read = moment_text(moment_parse(cases[i][0], SAMPLE_START_MS), MOMENT_FULL);
        ck_assert_msg(text_equal(read.text, cases[i][1]), "%s is %s", cases[i][0], read.text);
    }
}

TEST(what_is_no_time_or_could_be_two_is_refused)
{
    static const char *const wrong[] = {"",     "soon", "01/02/2026", "2026-02-30", "25:00",
                                        "1230", "2h",   "now-",       "12:30 pm",   "today!"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        ck_assert_msg(!known(moment_parse(wrong[i], SAMPLE_START_MS)), "%s", wrong[i]);
}
