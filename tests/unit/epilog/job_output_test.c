#include "cli/epilog/job_output.h"
#include "lib/base/text.h"
#include "tests/unit/test.h"

static const char *slurm_variable(const char *name)
{
    if (text_equal(name, "SLURM_JOB_WORK_DIR"))
        return "/home/100%j";
    return text_equal(name, "SLURMD_NODENAME") ? "wn16" : NULL;
}

static void expect_path(const struct record *record, const char *name, const char *expected)
{
    struct hook_input input = {.variable = slurm_variable};
    struct hook_facts facts = {.restart_count = UNKNOWN};
    TEXT_SET(facts.output_path, name);
    char path[64];
    bool found = job_output_path(&input, &facts, record, "ann", path, sizeof path);
    ck_assert_pstr_eq(found ? path : NULL, expected);
}

TEST(slurms_patterns_are_expanded)
{
    AUTO_RECORD struct record record;
    record_init(&record);
    TEXT_SET(record.scheduler, "slurm");
    TEXT_SET(record.job_id, "815");
    TEXT_SET(record.name, "align");
    expect_path(&record, "", "/home/100%j/slurm-815.out");
    expect_path(&record, "/o/%u/%x-%j.%N", "/o/ann/align-815.wn16");
    expect_path(&record, "/o/%6j.%2j.%9x.%99j", "/o/000815.815.align.0000000815");
    expect_path(&record, "/o/%A_%a", "/o/815_4294967294");
    expect_path(&record, "/o/%%j %q 5%", "/o/%j %q 5%");
    expect_path(&record, "/o/\\%j-%j", "/o/%j-%j");
    expect_path(&record, "/%x%x%x%x%x%x%x%x%x%x%x%x%x", NULL);
    expect_path(&record, "/o/%j-%r", "/o/815-0");
    record.restart_count = 2;
    expect_path(&record, "/o/%r.%3r", "/o/2.002");

    TEXT_SET(record.array_job_id, "812");
    record_add_alias(&record, "812_13");
    expect_path(&record, "", "/home/100%j/slurm-812_13.out");
    expect_path(&record, "/o/%A/%3a/%b/%j", "/o/812/013/3/815");
}

TEST(other_schedulers_give_a_whole_path_or_none)
{
    AUTO_RECORD struct record record;
    record_init(&record);
    TEXT_SET(record.scheduler, "gridengine");
    expect_path(&record, "/o/%j", "/o/%j");
    expect_path(&record, "out", NULL);
    expect_path(&record, "", NULL);
}
