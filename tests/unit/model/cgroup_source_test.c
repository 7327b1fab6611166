#include <errno.h>

#include "tests/unit/model/job_tree.h"
#include "tests/unit/test.h"

static struct job_tree tree;

static struct source *refreshed(void)
{
    tree.source->refresh(tree.source);
    return tree.source;
}

static struct source_kills kills_now(void)
{
    struct source_kills kills;
    ck_assert_int_eq(tree.source->read_kills(refreshed(), &kills), 0);
    return kills;
}

TEST(a_group_kill_counts_its_first_victim_once)
{
    job_tree_open(&tree, 2);
    test_write("job/memory.events", "oom 1\noom_kill 1\noom_group_kill 1\n");
    ck_assert_int_eq(kills_now().victims, 1);
    test_write("job/memory.events", "oom 1\noom_kill 4\noom_group_kill 1\n");
    ck_assert_int_eq(kills_now().victims, 3);
    ck_assert(kills_now().counts_victims_once);
    test_write("job/memory.events", "oom 1\noom_kill 5\n");
    ck_assert_int_eq(kills_now().victims, 5);
    ck_assert(!kills_now().counts_victims_once);
    job_tree_close(&tree);
}

TEST(local_counters_tell_whose_limit_it_was_and_where_the_victim_lived)
{
    job_tree_open(&tree, 2);
    test_write("job/memory.events", "oom 5\noom_kill 1\n");
    test_write("job/memory.events.local", "oom 2\noom_kill 0\n");
    test_write("job/step_3/user/task_7/memory.events.local", "oom 0\noom_kill 1\n");
    struct source_kills kills = kills_now();
    ck_assert(kills.job_ooms == 2 && kills.step_ooms == 3);
    const struct kill_site *site =
        &tree.source->kill_sites.items[tree.source->kill_sites.count - 1];
    ck_assert_int_eq(site->task, 7);
    ck_assert_str_eq(site->step, "3");
    job_tree_close(&tree);
}

TEST(v1_kills_add_up_and_outlast_their_directory)
{
    job_tree_open(&tree, 1);
    test_write("job/memory.oom_control", "oom_kill 0\n");
    test_write("job/step_0/memory.oom_control", "oom_kill 1\n");
    ck_assert_int_eq(kills_now().victims, 1);
    test_write("job/step_0/memory.oom_control", "oom_kill 2\n");
    ck_assert_int_eq(kills_now().victims, 2);
    job_tree_remove("job/step_0/memory.oom_control");
    job_tree_remove("job/step_0");
    test_write("job/step_1/memory.oom_control", "oom_kill 1\n");
    ck_assert_int_eq(kills_now().victims, 3);
    ck_assert_int_eq(tree.source->removed_step_count, 1);
    job_tree_close(&tree);
}

TEST(v1_loses_the_count_of_a_directory_that_goes_before_it_was_read_empty)
{
    job_tree_open(&tree, 1);
    test_write("job/memory.oom_control", "oom_kill 0\n");
    const char *const pids[] = {"", "5\n"};
    for (size_t lost_count = 0; lost_count < COUNT_OF(pids); lost_count++) {
        test_write("job/step_0/memory.oom_control", "oom_kill 0\n");
        job_tree_set_pids("step_0", pids[lost_count]);
        AUTO_LIST source_process_list processes = {0};
        ck_assert_int_eq(tree.source->list_processes(refreshed(), &processes), 0);
        kills_now();
        job_tree_remove("job/step_0/memory.oom_control");
        job_tree_remove("job/step_0/cgroup.procs");
        job_tree_remove("job/step_0");
        ck_assert_int_eq(kills_now().lost_count, (int64_t)lost_count);
    }
    job_tree_close(&tree);
}

static int64_t limit_hits_now(void)
{
    struct strain_counters counters;
    tree.source->read_strain(refreshed(), &counters);
    return counters.limit_hits;
}

TEST(v1_limit_hits_add_up_over_steps_and_outlast_a_reset)
{
    job_tree_open(&tree, 1);
    ck_assert_int_eq(limit_hits_now(), UNKNOWN);
    test_write("job/memory.failcnt", "1\n");
    test_write("job/memory.memsw.failcnt", "20\n");
    test_write("job/step_0/memory.limit_in_bytes", "5000\n");
    test_write("job/step_0/memory.failcnt", "300\n");
    ck_assert_int_eq(limit_hits_now(), 321);
    test_write("job/step_0/memory.failcnt", "4\n");
    ck_assert_int_eq(limit_hits_now(), 325);
    job_tree_close(&tree);
}

TEST(a_limit_can_be_lifted_but_does_not_go_with_the_cgroup)
{
    job_tree_open(&tree, 2);
    test_write("job/memory.max", "max\n");
    ck_assert_int_eq(refreshed()->limits.hard_bytes, UNKNOWN);
    test_write("job/memory.max", "5000\n");
    ck_assert_int_eq(refreshed()->limits.hard_bytes, 5000);

    job_tree_remove("job/memory.max");
    job_tree_remove("job/memory.current");
    job_tree_remove("job/cgroup.procs");
    ck_assert_int_eq(refreshed()->limits.hard_bytes, 5000);
    int64_t bytes;
    ck_assert_int_eq(tree.source->read_total(tree.source, &bytes), -ENODEV);
    job_tree_close(&tree);
}

TEST(a_steps_limit_is_the_tighter_of_its_own_and_its_users)
{
    job_tree_open(&tree, 2);
    test_write("job/step_0/memory.max", "5000\n");
    test_write("job/step_0/user/memory.max", "4000\n");
    test_write("job/step_0/slurm/memory.max", "1000\n");
    ck_assert_uint_eq(refreshed()->steps.count, 1);
    ck_assert_int_eq(tree.source->steps.items->limit_bytes, 4000);
    test_write("job/step_0/user/memory.max", "6000\n");
    ck_assert_int_eq(refreshed()->steps.items->limit_bytes, 5000);
    job_tree_close(&tree);
}

TEST(processes_are_listed_six_directories_deep)
{
    job_tree_open(&tree, 2);
    job_tree_set_pids("1/2/3/4/5/6", "6\n");
    job_tree_set_pids("1/2/3/4/5/6/7", "7\n");
    AUTO_LIST source_process_list processes = {0};
    ck_assert_int_eq(tree.source->list_processes(refreshed(), &processes), 0);
    ck_assert_uint_eq(processes.count, 1);
    ck_assert_int_eq(processes.items->pid, 6);
    job_tree_close(&tree);
}
