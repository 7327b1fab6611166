/* Whose limit a kill was for, from the real source's files. */
#include <inttypes.h>

#include "lib/model/sampler.h"
#include "tests/unit/model/job_tree.h"
#include "tests/unit/test.h"

#define BOX "job/step_0/user/task_0/box"

static struct job_tree tree;
static struct sampler *sampler;
static int64_t now_ms = HOUR_MS;

static const struct record *look(enum look kind)
{
    ck_assert_int_eq(sampler_look(sampler, kind, now_ms += SECOND_MS), 0);
    return sampler_summarize(sampler);
}

static void hold_on_v1(int64_t anon_mib)
{
    test_write("job/memory.usage_in_bytes", "%" PRId64 "\n", anon_mib * MIB);
    test_write("job/memory.max_usage_in_bytes", "%" PRId64 "\n", anon_mib * MIB);
    test_write("job/memory.stat", "total_rss %" PRId64 "\ntotal_cache 0\n", anon_mib * MIB);
}

static void start(int cgroup_version)
{
    static const struct node_view node = {.memory = {GIB, GIB, 0, 0}};
    job_tree_open(&tree, cgroup_version);
    job_tree_set_process(5, 1, 1001, 1024);
    job_tree_set_pids(".", "5\n");
    if (cgroup_version == 1) {
        hold_on_v1(50);
        test_write("job/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 0\n");
    } else {
        job_tree_set_memory(".", 50, 50);
        test_write("job/memory.events", "oom 0\noom_kill 0\n");
        test_write("job/memory.events.local", "oom 0\noom_kill 0\n");
    }
    sampler =
        sampler_new(&(struct sampler_setup){tree.source, &node, SECOND_MS, 64, true, 0}, now_ms);
    look(LOOK_THOROUGH);
}

static void finish(void)
{
    sampler_free(sampler);
    job_tree_close(&tree);
}

static void assert_latest_kill(int64_t count, enum kill_scope scope, int64_t limit_bytes)
{
    const struct record *record = look(LOOK_THOROUGH);
    ck_assert_int_eq(record->oom_kill_count, count);
    ck_assert_int_eq(record->oom_kills.items[count - 1].scope, scope);
    ck_assert_int_eq(record->oom_kills.items[count - 1].limit_bytes, limit_bytes);
}

static void kill_in_box(int64_t limit_mib)
{
    test_write(BOX "/memory.max", "%" PRId64 "\n", limit_mib * MIB);
    test_write(BOX "/memory.events.local", "oom 1\noom_kill 0\n");
    test_write(BOX "/main/memory.events.local", "oom 0\noom_kill 0\n");
    look(LOOK_THOROUGH);
    test_write(BOX "/main/memory.events.local", "oom 0\noom_kill 1\n");
    test_write("job/memory.events", "oom 1\noom_kill 1\n");
}

TEST(a_limit_is_the_jobs_a_steps_or_one_that_the_job_set)
{
    const struct scheduler *slurm = scheduler_find("slurm");
    ck_assert_int_eq(scheduler_limit_scope(slurm, ""), SCOPE_JOB);
    ck_assert_int_eq(scheduler_limit_scope(slurm, "step_0"), SCOPE_STEP);
    ck_assert_int_eq(scheduler_limit_scope(slurm, "step_0/user"), SCOPE_STEP);
    ck_assert_int_eq(scheduler_limit_scope(slurm, "step_0/slurm"), SCOPE_STEP);
    ck_assert_int_eq(scheduler_limit_scope(slurm, "step_0/user/task_0/box"), SCOPE_INNER);
    ck_assert_int_eq(scheduler_limit_scope(scheduler_find("htcondor"), "payload"), SCOPE_INNER);
}

TEST(an_inner_limit_explains_only_the_kill_for_which_it_was_hit)
{
    start(2);
    test_write("job/step_0/memory.max", "%" PRId64 "\n", 200 * MIB);
    test_write(BOX "es/memory.max", "%" PRId64 "\n", 10 * MIB);
    test_write(BOX "es/memory.events.local", "oom 1\noom_kill 0\n");
    kill_in_box(40);
    assert_latest_kill(1, SCOPE_INNER, 40 * MIB);
    ck_assert_int_eq(sampler_summarize(sampler)->peak_needed_bytes, 50 * MIB);

    test_write(BOX "/main/memory.events.local", "oom 0\noom_kill 2\n");
    test_write("job/memory.events", "oom 2\noom_kill 2\n");
    assert_latest_kill(2, SCOPE_STEP, 200 * MIB);
    finish();
}

TEST(an_inner_limit_that_is_no_tighter_is_the_jobs)
{
    start(2);
    kill_in_box(300);
    assert_latest_kill(1, SCOPE_JOB, 300 * MIB);
    finish();
}

TEST(in_a_job_without_steps_a_limit_below_it_is_inner_even_if_it_is_gone)
{
    start(2);
    test_write("job/memory.events", "oom 1\noom_kill 1\n");
    assert_latest_kill(1, SCOPE_INNER, UNKNOWN);
    finish();
}

TEST(the_log_overrules_the_counters_and_their_limit)
{
    start(2);
    test_write("job/step_0/memory.max", "%" PRId64 "\n", 200 * MIB);
    test_write("job/step_0/memory.events.local", "oom 0\noom_kill 0\n");
    look(LOOK_THOROUGH);
    test_write("job/step_0/memory.events.local", "oom 0\noom_kill 1\n");
    test_write("job/memory.events", "oom 1\noom_kill 1\n");
    assert_latest_kill(1, SCOPE_STEP, 200 * MIB);
    sampler_log_kill(sampler, &(struct logged_kill){.pid = 5, .at_limit = true},
                     &(struct kill_place){SCOPE_INNER, {.step = "0"}, now_ms}, now_ms);
    assert_latest_kill(1, SCOPE_INNER, UNKNOWN);
    finish();
}

TEST(on_v1_a_kill_far_below_the_jobs_limit_is_inner_if_such_a_limit_was_hit)
{
    start(1);
    test_write("job/box/memory.limit_in_bytes", "%" PRId64 "\n", 40 * MIB);
    test_write("job/box/memory.failcnt", "0\n");
    test_write("job/box/memory.oom_control", "oom_kill 0\n");
    look(LOOK_THOROUGH);
    test_write("job/box/memory.oom_control", "oom_kill 1\n");
    assert_latest_kill(1, SCOPE_NODE, UNKNOWN);
    test_write("job/box/memory.failcnt", "25\n");
    test_write("job/box/memory.oom_control", "oom_kill 2\n");
    assert_latest_kill(2, SCOPE_INNER, 40 * MIB);
    finish();
}

TEST(a_job_that_is_halted_for_its_scheduler_to_kill_counts_one_kill_at_the_next_tick)
{
    /* Linux 3.10 has no count of kills. */
    const char *const counts[] = {"oom_kill 0\n", ""};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        start(1);
        hold_on_v1(299);
        test_write("job/memory.oom_control", "oom_kill_disable 0\nunder_oom 1\n%s", counts[i]);
        for (int ticks = 0; ticks < 6; ticks++)
            ck_assert_int_le(look(LOOK_TICK)->oom_kill_count, 0);
        test_write("job/memory.oom_control", "oom_kill_disable 1\nunder_oom 1\n%s", counts[i]);
        ck_assert_int_eq(look(LOOK_TICK)->oom_kill_count, 1);
        assert_latest_kill(1, SCOPE_JOB, 300 * MIB);
        ck_assert_int_eq(sampler_summarize(sampler)->oom_kills.items->source, KILL_FROM_SCHEDULER);
        finish();
    }
}

static int64_t kill_count_after(int64_t anon_mib, int killer_off)
{
    start(1);
    test_write("job/memory.oom_control", "oom_kill_disable %d\nunder_oom 0\noom_kill 0\n",
               killer_off);
    hold_on_v1(anon_mib);
    job_tree_set_pids(".", "");
    look(LOOK_THOROUGH);
    sampler_end(sampler, now_ms, true);
    int64_t count = sampler_record(sampler)->oom_kill_count;
    finish();
    return count;
}

TEST(such_a_job_may_have_been_halted_between_two_looks_if_it_came_near_its_limit)
{
    ck_assert_int_eq(kill_count_after(269, 1), 0);
    ck_assert_int_eq(kill_count_after(270, 1), UNKNOWN);
    ck_assert_int_eq(kill_count_after(270, 0), 0);
}

TEST(on_v1_a_step_is_killed_for_its_limit_from_nine_tenths_of_it)
{
    for (int64_t anon_mib = 89; anon_mib <= 90; anon_mib++) {
        test_write("job/step_0/memory.limit_in_bytes", "%" PRId64 "\n", 100 * MIB);
        test_write("job/step_0/memory.oom_control", "oom_kill 0\n");
        start(1);
        hold_on_v1(anon_mib);
        look(LOOK_THOROUGH);
        test_write("job/step_0/memory.oom_control", "oom_kill 1\n");
        if (anon_mib < 90)
            assert_latest_kill(1, SCOPE_NODE, UNKNOWN);
        else
            assert_latest_kill(1, SCOPE_STEP, 100 * MIB);
        finish();
    }
}
