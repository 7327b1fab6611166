#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/record/record.h"
#include "tests/unit/test.h"

TEST(aliases_are_clean_distinct_and_capped)
{
    AUTO_RECORD struct record record;
    record_init(&record);
    TEXT_SET(record.job_id, "815");
    static const char *const aliases[] = {"", "815", "812_3", "812_3", "a\nb"};
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        record_add_alias(&record, aliases[i]);
    ck_assert_uint_eq(record.aliases.count, 2);
    ck_assert_str_eq(record.aliases.items[1].text, "a?b");
    ck_assert_int_eq(record_match_id(&record, ""), ID_NO_MATCH);
    ck_assert_int_eq(record_match_id(&record, "81"), ID_NO_MATCH);

    for (int letter = 'a'; letter <= 'z'; letter++)
        record_add_alias(&record, (char[]){(char)letter, '\0'});
    ck_assert_uint_eq(record.aliases.count, RECORD_MAX_ALIASES);
}

TEST(gaps_past_the_cap_are_still_covered)
{
    AUTO_RECORD struct record record;
    record_init(&record);
    for (int64_t i = 0; i < 100; i++)
        record_add_gap(&record, 10 * i, 10 * i + 1);
    ck_assert_uint_eq(record.gaps.count, RECORD_MAX_GAPS);
    ck_assert_int_eq(record.gaps.items[RECORD_MAX_GAPS - 1].start_ms, 10 * (RECORD_MAX_GAPS - 1));
    ck_assert_int_eq(record.gaps.items[RECORD_MAX_GAPS - 1].end_ms, 991);
}

static int larger_first(const void *a, const void *b)
{
    return (int)(*(const int64_t *)b - *(const int64_t *)a);
}

TEST(the_process_list_keeps_the_largest_peak_of_the_largest_processes)
{
    for (uint64_t round = 0, seed = 1; round < 200; round++) {
        process_list list = {0};
        int64_t peaks[20] = {0};
        for (int i = 0; i < 100; i++) {
            struct process process = {test_random(&seed, 1, 20), "a", test_random(&seed, 1, 999)};
            peaks[process.pid - 1] = max_of(peaks[process.pid - 1], process.peak_rss_bytes);
            process_list_offer(&list, 5, &process);
        }
        LIST_EACH (process, &list)
            ck_assert_int_eq(process->peak_rss_bytes, peaks[process->pid - 1]);
        qsort(peaks, COUNT_OF(peaks), sizeof *peaks, larger_first);
        ck_assert_uint_eq(list.count, 5);
        for (size_t i = 0; i < list.count; i++)
            ck_assert_int_eq(list.items[i].peak_rss_bytes, peaks[i]);
        list_free(&list);
    }
}

TEST(a_duration_runs_to_the_end_or_the_last_sample)
{
    AUTO_RECORD struct record record;
    record_init(&record);
    ck_assert_int_eq(record_duration_ms(&record), UNKNOWN);
    record.start_ms = 1000;
    ck_assert_int_eq(record_duration_ms(&record), UNKNOWN);
    record.last_sample_ms = 1500;
    ck_assert_int_eq(record_duration_ms(&record), 500);
    record.end_ms = 1700;
    ck_assert_int_eq(record_duration_ms(&record), 700);
}
