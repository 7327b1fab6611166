#include "lib/model/steps.h"
#include "tests/unit/model/job_tree.h"
#include "tests/unit/test.h"

static struct job_tree tree;
static struct steps steps;

static void follow(bool blind)
{
    tree.source->refresh(tree.source);
    steps_sync(&steps, tree.source, blind);
}

static void read_with_job_at(int64_t bytes)
{
    struct peak job;
    peak_init(&job);
    peak_observe(&job, &(struct reading){bytes, UNKNOWN, {.anon_bytes = bytes}, UNKNOWN}, UNKNOWN,
                 0);
    steps_read(&steps, tree.source, &job, 0);
}

static int64_t peak_mib(const char *name)
{
    return steps_find(&steps, name)->peak.estimate.bytes / MIB;
}

static void finish(void)
{
    steps_free(&steps);
    job_tree_close(&tree);
}

TEST(a_sole_step_takes_the_jobs_figures_until_another_comes)
{
    job_tree_open(&tree, 2);
    job_tree_set_memory("step_batch", 10, 10);
    follow(false);
    read_with_job_at(12 * MIB);
    ck_assert_int_eq(peak_mib("batch"), 12);
    job_tree_set_memory("step_0", 80, 80);
    follow(false);
    read_with_job_at(92 * MIB);
    ck_assert(peak_mib("batch") == 12 && peak_mib("0") == 80);
    finish();
}

TEST(a_step_found_late_is_read_itself_whenever_the_job_has_risen_by_2_mib)
{
    job_tree_open(&tree, 2);
    job_tree_set_memory("step_batch", 10, 10);
    follow(true);
    read_with_job_at(50 * MIB);
    job_tree_set_memory("step_batch", 12, 12);
    read_with_job_at(52 * MIB);
    ck_assert_int_eq(peak_mib("batch"), 10);
    read_with_job_at(52 * MIB + 1);
    ck_assert_int_eq(peak_mib("batch"), 12);
    finish();
}

TEST(a_step_is_credited_with_what_the_others_did_not_hold)
{
    job_tree_open(&tree, 2);
    job_tree_set_memory("step_batch", 30, 30);
    job_tree_set_memory("step_0", 10, 10);
    follow(false);
    read_with_job_at(40 * MIB);
    steps_credit(&steps, steps_find(&steps, "0")->source.key,
                 &(struct peak_value){.bytes = 200 * MIB});
    ck_assert(peak_mib("batch") == 30 && peak_mib("0") == 170);
    finish();
}

TEST(a_step_keeps_its_limit_when_the_directory_with_it_goes)
{
    job_tree_open(&tree, 2);
    test_write("job/step_0/user/memory.max", "4000\n");
    follow(false);
    job_tree_remove("job/step_0/user/memory.max");
    job_tree_remove("job/step_0/user");
    follow(false);
    ck_assert_int_eq(steps_find(&steps, "0")->source.limit_bytes, 4000);
    finish();
}
