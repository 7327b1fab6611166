#include <fcntl.h>
#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/outcome/runtime.h"
#include "lib/outcome/survey.h"
#include "tests/unit/records.h"
#include "tests/unit/test.h"

/* Commas stand for the NULs. */
static int64_t heap(const char *runtime, const char *arguments, const char *environment)
{
    AUTO_FREE char *words = strdup(arguments), *variables = strdup(environment);
    for (char *rest = words; rest;)
        strsep(&rest, ",");
    for (char *rest = variables; rest;)
        strsep(&rest, ",");
    return runtime_heap_bytes(runtime, (struct word_block){words, strlen(arguments)},
                              (struct word_block){variables, strlen(environment)});
}

TEST(the_jvms_last_setting_counts_and_the_programs_arguments_do_not)
{
    ck_assert_int_eq(heap("jvm", "java,-Xint,J", ""), UNKNOWN);
    ck_assert_int_eq(heap("jvm", "java,-Xmx1g,-cp,lib,-Xmx400m,J", ""), 400 * MIB);
    ck_assert_int_eq(heap("jvm", "java,-XX:MaxHeapSize=1073741824,J", ""), GIB);
    ck_assert_int_eq(heap("jvm", "java,-jar,a.jar,-Xmx1g", ""), UNKNOWN);
    ck_assert_int_eq(heap("jvm", "java,-XX:MaxRAMPercentage=75,J", ""), UNKNOWN);
    ck_assert_int_eq(heap("jvm", "java,J", "JAVA_TOOL_OPTIONS=-Da=b  -Xmx2G -ea"), 2 * GIB);
    ck_assert_int_eq(heap("jvm", "java,-Xmx1g,J", "JAVA_TOOL_OPTIONS=-Xmx2G"), GIB);
    ck_assert_int_eq(heap("jvm", "java,-Xmx1g,J", "_JAVA_OPTIONS=-Xmx2G"), 2 * GIB);
    ck_assert_int_eq(heap("jvm", "java,-Xmx99999999999t,-Xmx,-Xmx-1,-Xmxinf,J", ""), UNKNOWN);
}

TEST(each_runtime_has_its_own_way_to_set_a_heap)
{
    ck_assert_int_eq(heap("node", "node,--max-old-space-size=512,a.js", ""), 512 * MIB);
    ck_assert_int_eq(heap("node", "node,a.js", "NODE_OPTIONS=--max_old_space_size=64"), 64 * MIB);
    ck_assert_int_eq(heap("dotnet", "app", "DOTNET_GCHeapHardLimit=0xC800000"), 200 * MIB);
    ck_assert_int_eq(heap("dotnet", "app", "DOTNET_GCHeapHardLimit=C800000"), 200 * MIB);
    ck_assert_int_eq(heap("julia", "julia,-t,4,--heap-size-hint=1.5G,a.jl", ""), 1536 * MIB);
    ck_assert_int_eq(heap("julia", "julia,--heap-size-hint=50%,a.jl", ""), UNKNOWN);
}

TEST(a_probe_knows_a_runtime_by_its_library_and_reads_the_soft_limit)
{
    test_write("maps", "5600-5700 r-xp 0 fe:00 1   /usr/bin/python3.13\n5800-5900 rw-p 0 00:00 0\n"
                       "7f00-7f10 r-xp 0 fe:00 2   /opt/my jdk/lib/server/libjvm.so (deleted)\n");
    test_write("limits",
               "Limit                     Soft Limit           Hard Limit           Units\n"
               "Max address space         307200000            unlimited            bytes\n");
    test_write("cmdline", "python3");
    test_write("environ", "JAVA_TOOL_OPTIONS=-Xmx1g");
    AUTO_CLOSE int dir_fd = open(test_dir(), O_PATH);
    struct probe probe = probe_process(dir_fd, "python3");
    ck_assert_str_eq(probe.runtime, "jvm");
    ck_assert(probe.heap_bytes == GIB && probe.address_limit_bytes == 307200000);

    test_write("maps", "5600-5700 r-xp 0 fe:00 1   /opt/java/bin/bwa\n");
    test_write("limits", "Limit\nMax address space         unlimited            unlimited\n");
    probe = probe_process(dir_fd, "python3");
    ck_assert(!probe.runtime && !known(probe.heap_bytes) && !known(probe.address_limit_bytes));
}

static struct survey survey;
static struct record record;

static void note(int64_t pid, const char *command, int64_t mib)
{
    struct process_status status = {.pid = pid, .peak_rss_bytes = mib * MIB};
    TEXT_SET(status.command, command);
    survey_note(&survey, &status);
}

static const char *surveyed_runtime(void)
{
    record_init(&record);
    survey_write(&survey, &record);
    return record.runtime;
}

TEST(a_runtime_has_a_say_from_a_tenth_of_the_largest_process)
{
    note(1, "java", 100);
    note(2, "bwa", 1000);
    ck_assert_str_eq(surveyed_runtime(), "jvm");
    note(2, "bwa", 1001);
    ck_assert_str_eq(surveyed_runtime(), "");
}

TEST(a_heap_that_follows_the_limit_outranks_one_that_is_set)
{
    note(1, "java", 300);
    survey_take_answer(&survey, 1, &(struct probe){"jvm", GIB, 4 * GIB});
    surveyed_runtime();
    ck_assert(record.runtime_heap_bytes == GIB && record.address_limit_bytes == 4 * GIB);
    note(2, "tool", 100);
    survey_take_answer(&survey, 2, &(struct probe){"dotnet", UNKNOWN, UNKNOWN});
    ck_assert_str_eq(surveyed_runtime(), "dotnet");
    ck_assert(!known(record.runtime_heap_bytes) && record.address_limit_bytes == 4 * GIB);

    survey = (struct survey){0};
    survey_resume(&survey, &record);
    note(3, "sort", 20);
    ck_assert_str_eq(surveyed_runtime(), "dotnet");
}

TEST(a_process_is_asked_about_when_it_has_doubled)
{
    note(1, "python3", 7);
    ck_assert_ptr_null(survey_next_question(&survey, 0));
    note(1, "python3", 20);
    ck_assert_int_eq(survey_next_question(&survey, 0)->pid, 1);
    note(1, "python3", 40);
    ck_assert_ptr_null(survey_next_question(&survey, HOUR_MS));
    note(1, "python3", 41);
    ck_assert_ptr_nonnull(survey_next_question(&survey, HOUR_MS));
}

TEST(many_ranks_or_an_endless_row_of_programs_cost_few_questions)
{
    int question_count = 0;
    for (int64_t now_ms = 0; now_ms < DAY_MS; now_ms += 10 * SECOND_MS) {
        survey_begin_listing(&survey);
        for (int64_t rank = 1; rank <= 32; rank++)
            note(now_ms + rank, "solver", 500 + rank);
        question_count += survey_next_question(&survey, now_ms) != NULL;
    }
    ck_assert_int_le(question_count, 2 * DAY_MS / MINUTE_MS);
    ck_assert_int_ge(question_count, DAY_MS / MINUTE_MS / 4);
}
