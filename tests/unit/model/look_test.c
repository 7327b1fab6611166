/* Each rule of a look alone: what the sampler reads, when, and what it makes of the processes. */
#include <stdio.h>

#include "lib/model/sampler.h"
#include "tests/unit/model/job_tree.h"
#include "tests/unit/test.h"

enum { ROOT = 0, USER = 1001, TICKS_PER_FULL_READ = 10 };

static struct job_tree tree;
static struct sampler *sampler;
static int64_t now_ms = HOUR_MS;
static int parts_reads;
static int (*real_read_parts)(struct source *source, struct memory_parts *parts);

static int count_read_parts(struct source *source, struct memory_parts *parts)
{
    parts_reads++;
    return real_read_parts(source, parts);
}

static const struct record *look(enum look kind, int64_t after_ms)
{
    ck_assert_int_eq(sampler_look(sampler, kind, now_ms += after_ms), 0);
    return sampler_record(sampler);
}

static void start(void)
{
    static const struct node_view node = {.memory = {GIB, GIB, 0, 0}};
    job_tree_open(&tree, 2);
    test_write("job/memory.events", "oom 0\noom_kill 0\n");
    real_read_parts = tree.source->read_parts;
    tree.source->read_parts = count_read_parts;
    sampler =
        sampler_new(&(struct sampler_setup){tree.source, &node, SECOND_MS, 64, true, 0}, now_ms);
    look(LOOK_THOROUGH, 0);
}

static void finish(void)
{
    sampler_free(sampler);
    job_tree_close(&tree);
}

static int parts_reads_in(int ticks)
{
    parts_reads = 0;
    while (ticks-- > 0)
        look(LOOK_TICK, SECOND_MS);
    return parts_reads;
}

/* Lets the job grow old and still, and stops just after a full read. Samplers differ in which tick
 * that is. */
static void settle(void)
{
    parts_reads_in(TICKS_PER_FULL_READ);
    int ticks = 0;
    while (!parts_reads_in(1))
        ck_assert_int_lt(++ticks, TICKS_PER_FULL_READ);
}

TEST(parts_that_lag_behind_the_total_are_read_until_they_add_up)
{
    start();
    settle();
    job_tree_set_memory(".", 100, 10);
    ck_assert_int_eq(look(LOOK_TICK, SECOND_MS)->needed_bytes, 10 * MIB);
    job_tree_set_memory(".", 100, 95);
    ck_assert_int_eq(look(LOOK_TICK, SECOND_MS)->needed_bytes, 95 * MIB);
    job_tree_set_memory(".", 100, 96);
    ck_assert_int_eq(parts_reads_in(5), 1);
    finish();
}

TEST(parts_that_never_add_up_are_read_three_more_times_and_count_after_5_s)
{
    start();
    settle();
    job_tree_set_memory(".", 100, 10);
    ck_assert_int_eq(parts_reads_in(5), 1 + 3);
    ck_assert_int_eq(look(LOOK_QUICK, 0)->needed_bytes, 10 * MIB);
    ck_assert_int_eq(look(LOOK_TICK, SECOND_MS)->needed_bytes, 100 * MIB);
    finish();
}

TEST(from_nine_tenths_of_its_limit_a_still_job_is_watched_closely)
{
    start();
    job_tree_set_memory(".", 269, 269);
    settle();
    ck_assert_int_eq(parts_reads_in(TICKS_PER_FULL_READ), 1);
    ck_assert(!sampler_wants_quick_looks(sampler, now_ms));
    job_tree_set_memory(".", 270, 270);
    look(LOOK_THOROUGH, 0);
    ck_assert_int_eq(parts_reads_in(TICKS_PER_FULL_READ), TICKS_PER_FULL_READ);
    ck_assert(sampler_wants_quick_looks(sampler, now_ms));
    finish();
}

TEST(a_job_is_new_for_5_s_and_moving_for_2_s)
{
    start();
    ck_assert(sampler_wants_quick_looks(sampler, now_ms + 4999));
    ck_assert(!sampler_wants_quick_looks(sampler, now_ms + 5000));
    settle();
    job_tree_set_memory(".", 100, 100);
    look(LOOK_TICK, SECOND_MS);
    ck_assert(sampler_wants_quick_looks(sampler, now_ms + 1999));
    ck_assert(!sampler_wants_quick_looks(sampler, now_ms + 2000));
    finish();
}

/* Whether the next routine sweep reads the process again. */
static bool rereads(int pid)
{
    static int64_t peak_kib = 1024;
    job_tree_set_process(pid, 1, USER, ++peak_kib);
    parts_reads_in(TICKS_PER_FULL_READ);
    return members_find(sampler_members(sampler), pid)->status.peak_rss_bytes == peak_kib * KIB;
}

TEST(the_processes_of_a_job_that_takes_no_faults_are_read_at_every_sixth_sweep)
{
    start();
    job_tree_set_process(5, 1, USER, 1024);
    job_tree_set_pids("step_batch/user", "5\n");
    look(LOOK_THOROUGH, 10);
    settle();
    ck_assert_msg(rereads(5), "a kernel that counts no faults proves nothing");
    test_write("job/memory.stat", "anon 0\nfile 0\npgfault 7\n");
    ck_assert(rereads(5));
    for (int sweep = 1; sweep <= 12; sweep++)
        ck_assert_int_eq(rereads(5), sweep % 6 == 0);

    test_write("job/memory.current", "4096\n");
    ck_assert_msg(rereads(5), "the total changed");
    job_tree_set_pids("step_batch/user", "6\n");
    ck_assert_msg(rereads(6), "another process took its place");
    ck_assert(!rereads(6));
    job_tree_set_process(6, 1, ROOT, 1024);
    look(LOOK_PROCESSES, 10);
    ck_assert_int_eq(members_find(sampler_members(sampler), 6)->status.uid, ROOT);
    finish();
}

TEST(the_limit_is_the_tighter_of_the_jobs_own_and_the_cap_above_it)
{
    start();
    tree.source->cap_bytes = 301 * MIB;
    ck_assert_int_eq(look(LOOK_TICK, SECOND_MS)->limit_bytes, 300 * MIB);
    tree.source->cap_bytes = 299 * MIB;
    ck_assert_int_eq(look(LOOK_TICK, SECOND_MS)->limit_bytes, 299 * MIB);
    test_write("job/memory.max", "max\n");
    ck_assert_int_eq(look(LOOK_THOROUGH, 0)->limit_bytes, 299 * MIB);
    finish();
}

/* Ends a job in which the user's process was seen and then gave way to `pid` in `dir`. Only if the
 * work was over at that last look is the count of kills known. */
static bool work_is_over_with(const char *dir, int pid)
{
    start();
    job_tree_set_process(5, 1, USER, 1024);
    job_tree_set_pids("step_batch/user", "5\n");
    ck_assert_int_eq(look(LOOK_THOROUGH, 10)->uid, USER);
    job_tree_set_pids("step_batch/user", "");
    char line[16];
    snprintf(line, sizeof line, "%d\n", pid);
    job_tree_set_pids(dir, line);
    const struct record *record = look(LOOK_THOROUGH, 10);
    sampler_end(sampler, now_ms, false);
    bool over = known(record->oom_kill_count);
    job_tree_set_pids(dir, "");
    finish();
    return over;
}

TEST(the_work_is_over_when_only_roots_or_the_schedulers_processes_are_left)
{
    enum { ROOTS = 6, USERS = 7, HIDDEN = 8 };
    job_tree_set_process(ROOTS, 1, ROOT, 1024);
    job_tree_set_process(USERS, 1, USER, 1024);
    ck_assert(work_is_over_with("step_batch/user", ROOTS));
    ck_assert(work_is_over_with("step_batch/slurm", USERS));
    ck_assert(work_is_over_with("step_batch/slurm", HIDDEN));
    ck_assert(!work_is_over_with("step_batch/user", USERS));
    ck_assert(!work_is_over_with("step_batch/user", HIDDEN));
}
