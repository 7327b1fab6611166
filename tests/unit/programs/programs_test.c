/* The labels, lists and curves of programs, and how they go on when a run does. */
#include "tests/unit/programs/job.h"

TEST(a_child_in_the_same_interpreter_is_another_program_unless_its_code_is_inline)
{
    start();
    spawn(20, SCRIPT_PID, "python3", "python3 driver.py", 100 * MIB);
    tick(2);
    spawn(21, 20, "python3", "python3 step.py", 100 * MIB);
    spawn(22, 20, "python3", "python3", 30 * MIB);
    tick(2);
    expect_near(program("python3 step.py")->peak_bytes, 100);
    expect_near(program("python3 driver.py")->peak_bytes, 130);
    finish();
}

TEST(one_program_that_takes_over_from_another_shows_though_the_job_stays_level)
{
    start();
    spawn(20, SCRIPT_PID, "first", NULL, 100 * MIB);
    tick(3);
    int64_t before_ms = now_ms;
    vanish(20);
    spawn(21, SCRIPT_PID, "second", NULL, 100 * MIB);
    tick(12);
    expect_near(curve_of("first", before_ms), 100);
    expect_near(curve_of("second", now_ms), 100);
    ck_assert_int_eq(curve_of("first", now_ms), 0);
    ck_assert_int_eq(program("first")->needed_bytes, 0);
    ck_assert_int_eq(program("second")->at_peak_bytes, 0);
    finish();
}

TEST(a_process_whose_label_never_comes_goes_by_its_command)
{
    start();
    spawn(20, SCRIPT_PID, "python3", NULL, 100 * MIB);
    tick(20);
    expect_near(program("python3")->at_peak_bytes, 100);
    ck_assert_int_eq(asked_count, 3);
    finish();
}

TEST(a_point_is_not_stored_before_the_label_that_it_waits_for)
{
    start();
    flush();
    spawn(20, SCRIPT_PID, "python3", NULL, 100 * MIB);
    tick(1);
    size_t count = stored.curve.count;
    sampler_offer_curve(sampler, false, &stored.curve, &stored.series);
    ck_assert_uint_eq(stored.curve.count, count);
    ck_assert(sampler_take_label(sampler, 20, "python3", "python3 slow.py"));
    expect_near(curve_of("python3 slow.py", now_ms), 100);
    finish();
}

TEST(a_thousand_programs_leave_the_largest_and_a_count)
{
    static char names[1000][WORD_SIZE];
    start();
    for (int i = 0; i < 1000; i++) {
        snprintf(names[i], WORD_SIZE, "tool%d", i);
        spawn(100 + i, SCRIPT_PID, names[i], NULL, i == 900 ? 300 * MIB : MIB / 2);
    }
    tick(30);
    const struct record *record = sampler_summarize(sampler);
    ck_assert_uint_eq(record->programs.count, RECORD_MAX_PROGRAMS);
    ck_assert_str_eq(record->programs.items->label, "tool900");
    expect_near(record->programs.items->at_peak_bytes, 300);
    expect_near(record->at_peak_other_programs_bytes, 492);
    ck_assert(record->program_count > 950 && record->program_count <= 1001);
    finish();
}

TEST(programs_and_their_curves_go_on_after_a_restart)
{
    start();
    spawn(20, SCRIPT_PID, "first", NULL, 300 * MIB);
    tick(3);
    flush();
    struct record *record = sampler_summarize(sampler);
    record->series = stored.series;
    struct sampler *earlier = sampler_restore(record, NULL, &node);
    record->series = (series_list){0};
    sampler_free(sampler);

    vanish(20);
    spawn(21, SCRIPT_PID, "second", NULL, 100 * MIB);
    now_ms += MINUTE_MS;
    sampler = new_sampler(false);
    look(LOOK_THOROUGH);
    sampler_join(sampler, earlier, true);
    tick(2);
    expect_near(program("first")->at_peak_bytes, 300);
    expect_near(program("second")->peak_bytes, 100);
    ck_assert_int_eq(program("second")->at_peak_bytes, 0);
    ck_assert_int_eq(sampler_record(sampler)->program_count, 3);
    ck_assert_int_eq(curve_of("first", now_ms), 0);
    finish();
}

/* Slurm removes the cgroup of a job that is between steps. */
static void return_in_next_cgroup(const char *command, int64_t bytes)
{
    struct sampler *earlier = sampler;
    sampler_end(earlier, now_ms, true);
    vanish(20);
    kernel_peak_bytes = 0;
    now_ms += MINUTE_MS;
    spawn(20, SCRIPT_PID, command, NULL, bytes);
    sampler = new_sampler(true);
    look(LOOK_THOROUGH);
    sampler_join(sampler, earlier, false);
    tick(2);
}

TEST(a_job_that_returns_keeps_its_programs_and_has_none_while_it_is_away)
{
    start();
    spawn(20, SCRIPT_PID, "first", NULL, 200 * MIB);
    tick(2);
    int64_t first_ms = now_ms;
    return_in_next_cgroup("second", 100 * MIB);
    expect_near(program("first")->at_peak_bytes, 200);
    ck_assert_int_eq(program("second")->at_peak_bytes, 0);
    return_in_next_cgroup("third", 300 * MIB);
    expect_near(program("third")->at_peak_bytes, 300);
    expect_near(program("second")->peak_bytes, 100);
    ck_assert_int_eq(program("first")->at_peak_bytes, 0);
    ck_assert_int_eq(program("second")->needed_bytes, 0);
    ck_assert_int_eq(sampler_record(sampler)->program_count, 4);
    expect_near(curve_of("first", first_ms), 200);
    ck_assert_int_eq(curve_of("first", first_ms + SECOND_MS), 0);
    expect_near(curve_of("third", now_ms), 300);
    finish();
}

TEST(a_peak_from_before_programs_were_recorded_has_unknown_shares)
{
    start();
    spawn(20, SCRIPT_PID, "solver", NULL, 100 * MIB);
    tick(2);
    AUTO_RECORD struct record old;
    record_init(&old);
    TEXT_SET(old.job_id, "1");
    old.start_ms = old.last_sample_ms = now_ms - HOUR_MS;
    old.peak_needed_bytes = 500 * MIB;
    sampler_join(sampler, sampler_restore(&old, NULL, &node), true);
    spawn(21, SCRIPT_PID, "later", NULL, 50 * MIB);
    tick(2);
    ck_assert_int_eq(program("solver")->at_peak_bytes, UNKNOWN);
    ck_assert_int_eq(program("later")->at_peak_bytes, UNKNOWN);
    ck_assert_int_eq(sampler_record(sampler)->at_peak_unattributed_bytes, 500 * MIB);
    finish();
}

static void do_something(uint64_t *seed)
{
    static const char *const commands[] = {"a", "b", "c", "d", "e", "f", "g", "h", "python3"};
    int64_t pid = test_random(seed, 20, 34), bytes = test_random(seed, 0, 60 * MIB);
    int64_t choice = test_random(seed, 0, 9);
    if (!processes[pid].command)
        spawn(pid, test_random(seed, 19, pid - 1), commands[test_random(seed, 0, 8)],
              choice ? "python3 x.py" : NULL, bytes);
    else if (choice < 5)
        hold(pid, bytes);
    else if (choice < 7)
        exit_with_record(pid, choice == 5 ? bytes : 0);
    else if (choice < 8)
        vanish(pid);
    else if (choice < 9)
        processes[pid].inherited_bytes = bytes;
    else
        processes[pid].shmem_bytes = mapped_shmem_bytes = (shmem_bytes = bytes) / 2;
}

TEST(whatever_a_job_does_its_programs_add_up)
{
    for (uint64_t round = 1; round <= 40; round++) {
        uint64_t seed = round;
        for (int pid = 0; pid < MOST_PIDS; pid++)
            vanish(pid);
        kernel_peak_bytes = shmem_bytes = mapped_shmem_bytes = 0;
        start();
        for (int step = 1; step <= 600; step++) {
            for (int64_t deeds = test_random(&seed, -2, 3); deeds > 0; deeds--)
                do_something(&seed);
            now_ms += 250;
            look(step % 4 ? LOOK_QUICK : LOOK_TICK);
            /* Every other job finds the store away for so long that its ring overflows. */
            if (step % (round % 2 ? 20 : 400) == 0)
                flush();
        }
        finish();
    }
}
