/* Pages that forks and ranks share count once, and for the right program. */
#include "tests/unit/programs/job.h"

static void fork_workers(int64_t parent_pid, int64_t count, int64_t own_bytes)
{
    for (int64_t pid = parent_pid + 1; pid <= parent_pid + count; pid++) {
        spawn(pid, parent_pid, processes[parent_pid].command, processes[parent_pid].label,
              own_bytes);
        processes[pid].inherited_bytes = processes[parent_pid].own_bytes;
    }
}

TEST(a_pool_counts_once_and_costs_its_neighbour_nothing)
{
    start();
    spawn(20, SCRIPT_PID, "python3", "python3 pool.py", 210 * MIB);
    spawn(30, SCRIPT_PID, "gzip", NULL, 50 * MIB);
    tick(2);
    fork_workers(20, 4, MIB);
    tick(2);
    for (int pid = 21; pid <= 24; pid++)
        hold(pid, 25 * MIB);
    tick(2);
    ck_assert_int_eq(program("python3 pool.py")->process_count, 5);
    expect_near(program("python3 pool.py")->at_peak_bytes, 310);
    expect_near(program("python3 pool.py")->peak_process_bytes, 235);
    ck_assert(!known(program("python3 pool.py")->peak_max_bytes));
    expect_near(program("gzip")->at_peak_bytes, 50);
    expect_near(curve_of("python3 pool.py", now_ms), 310);
    ck_assert_int_eq(sampler_record(sampler)->program_count, 3);
    ck_assert_int_eq(asked_count, 1);
    ck_assert_ptr_null(series_find(&stored.series, SERIES_PROGRAM, "python3"));
    finish();
}

static void start_pool_beside_a_stage(void)
{
    start();
    spawn(20, SCRIPT_PID, "pool", NULL, 60 * MIB);
    fork_workers(20, 4, 0);
    spawn(30, SCRIPT_PID, "stage", NULL, 100 * MIB);
    tick(2);
}

TEST(a_pool_does_not_get_what_a_dying_neighbour_has_yet_to_free)
{
    start_pool_beside_a_stage();
    processes[30].is_dying = true;
    for (int64_t mib = 95; mib > 0; mib -= 5) {
        processes[30].own_bytes = mib * MIB;
        tick(1);
    }
    expect_near(program("pool")->peak_bytes, 60);
    finish();
}

TEST(nor_what_one_held_that_left_between_two_reads)
{
    start_pool_beside_a_stage();
    vanish(30);
    unfreed_bytes = 90 * MIB;
    tick(1);
    unfreed_bytes = 0;
    tick(1);
    expect_near(program("pool")->peak_bytes, 60);
    finish();
}

TEST(a_pool_gets_the_pages_that_it_copies_even_if_its_neighbours_keep_leaving)
{
    start_pool_beside_a_stage();
    for (int pid = 21; pid <= 24; pid++) {
        processes[pid].inherited_bytes = 0;
        hold(pid, 60 * MIB);
    }
    for (int pid = 31; pid < 50; pid++) {
        vanish(pid - 1);
        spawn(pid, SCRIPT_PID, "stage", NULL, (pid % 2 ? 50 : 100) * MIB);
        tick(1);
    }
    expect_near(program("pool")->peak_bytes, 300);
    finish();
}

TEST(copies_that_either_of_two_pools_may_have_made_go_to_neither)
{
    start();
    spawn(20, SCRIPT_PID, "idle", NULL, 100 * MIB);
    spawn(30, SCRIPT_PID, "writes", NULL, 60 * MIB);
    fork_workers(20, 1, 0);
    fork_workers(30, 3, 0);
    tick(2);
    expect_near(program("writes")->at_peak_bytes, 60);
    ck_assert(!known(program("writes")->peak_max_bytes));
    for (int pid = 31; pid <= 33; pid++) {
        processes[pid].inherited_bytes = 0;
        hold(pid, 60 * MIB);
    }
    tick(2);
    /* Of the 180 MiB that were copied, the idle pool can have made no more than 100. */
    expect_near(program("idle")->peak_bytes, 100);
    expect_near(program("writes")->peak_bytes, 140);
    expect_near(program("writes")->peak_max_bytes, 240);
    expect_near(program("idle")->peak_max_bytes, 200);
    expect_near(sampler_record(sampler)->at_peak_unattributed_bytes, 100);
    finish();
}

TEST(workers_keep_the_pages_of_a_parent_that_has_left)
{
    start_pool_beside_a_stage();
    vanish(20);
    processes[21].inherited_bytes = 0;
    processes[21].own_bytes = 60 * MIB;
    look(LOOK_PROCESSES);
    expect_near(program("pool")->needed_bytes, 60);
    finish();
}

TEST(ranks_share_their_segment_and_a_file_in_tmpfs_is_nobodys)
{
    start();
    shmem_bytes = 300 * MIB;
    mapped_shmem_bytes = 100 * MIB;
    for (int pid = 20; pid < 24; pid++) {
        spawn(pid, SCRIPT_PID, "rank", NULL, 10 * MIB);
        processes[pid].shmem_bytes = 100 * MIB;
    }
    tick(2);
    expect_near(program("rank")->at_peak_bytes, 140);
    expect_near(sampler_record(sampler)->at_peak_tmpfs_bytes, 200);
    ck_assert_int_eq(sampler_record(sampler)->at_peak_kernel_bytes, KERNEL_BYTES);
    finish();
}
