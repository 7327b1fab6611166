/* Who gets a peak that no sweep saw, by a mark, an exit record or a kill. */
#include "tests/unit/programs/job.h"

TEST(a_spike_goes_to_the_process_whose_mark_shows_it)
{
    start();
    spawn(20, SCRIPT_PID, "steady", NULL, 100 * MIB);
    spawn(21, SCRIPT_PID, "spiky", NULL, 20 * MIB);
    tick(6);
    hold(21, 220 * MIB);
    hold(21, 20 * MIB);
    tick(2);
    expect_near(program("spiky")->at_peak_bytes, 220);
    expect_near(program("steady")->at_peak_bytes, 100);
    expect_near(curve_of("spiky", sampler_record(sampler)->peak_time_ms - 1), 220);
    expect_near(curve_of("spiky", now_ms), 20);
    finish();
}

TEST(a_spike_that_no_process_witnessed_is_nobodys)
{
    start();
    spawn(20, SCRIPT_PID, "steady", NULL, 100 * MIB);
    tick(6);
    spawn(21, SCRIPT_PID, "brief", NULL, 200 * MIB);
    vanish(21);
    tick(2);
    expect_near(program("steady")->peak_bytes, 100);
    expect_near(sampler_record(sampler)->at_peak_unattributed_bytes, 200);
    finish();
}

TEST(an_exit_record_names_the_holder_of_a_spike_whether_it_comes_early_or_late)
{
    start();
    spawn(20, SCRIPT_PID, "smaller", NULL, 90 * MIB);
    exit_with_record(20, 0);
    spawn(21, SCRIPT_PID, "early", NULL, 200 * MIB);
    exit_with_record(21, 0);
    tick(1);
    expect_near(program("early")->at_peak_bytes, 200);
    ck_assert_int_eq(program("smaller")->at_peak_bytes, 0);
    ck_assert_int_eq(program("smaller")->peak_bytes, UNKNOWN);

    tick(6);
    spawn(22, SCRIPT_PID, "late", NULL, 300 * MIB);
    struct fake_process late = processes[22];
    vanish(22);
    tick(1);
    processes[22] = late;
    exit_with_record(22, 0);
    expect_near(program("late")->at_peak_bytes, 300);
    ck_assert_int_eq(program("early")->at_peak_bytes, 0);
    finish();
}

TEST(a_program_that_ended_just_before_a_spike_does_not_keep_it_by_its_own_exit_record)
{
    start();
    spawn(20, SCRIPT_PID, "before", NULL, 130 * MIB);
    tick(8);
    /* Its way out touches a few more pages, so its record has a mark that no sweep saw. */
    hold(20, 131 * MIB);
    exit_with_record(20, 0);
    spawn(21, SCRIPT_PID, "brief", NULL, 180 * MIB);
    exit_with_record(21, 180 * MIB);
    tick(1);
    expect_near(program("brief")->at_peak_bytes, 180);
    ck_assert_int_lt(program("before")->at_peak_bytes, 5 * MIB);
    finish();
}

TEST(below_the_jobs_peak_only_faults_tell_memory_from_a_mapped_file)
{
    start();
    spawn(20, SCRIPT_PID, "large", NULL, 500 * MIB);
    tick(2);
    vanish(20);
    tick(6);
    spawn(21, SCRIPT_PID, "allocates", NULL, 100 * MIB);
    exit_with_record(21, 100 * MIB);
    spawn(22, SCRIPT_PID, "maps", NULL, MIB);
    processes[22].mark_bytes = 200 * MIB;
    exit_with_record(22, MIB);
    spawn(23, SCRIPT_PID, "unmaps", NULL, 10 * MIB);
    processes[23].mark_bytes = 200 * MIB;
    tick(2);
    expect_near(program("allocates")->peak_bytes, 100);
    expect_near(program("maps")->peak_bytes, 1);
    expect_near(program("unmaps")->peak_bytes, 10);
    finish();
}

static void start_below_an_earlier_peak(void)
{
    start();
    spawn(20, SCRIPT_PID, "large", NULL, 500 * MIB);
    tick(2);
    vanish(20);
    spawn(21, SCRIPT_PID, "stage", NULL, 10 * MIB);
    tick(25);
}

TEST(a_program_gets_what_it_allocated_just_before_its_exit)
{
    start_below_an_earlier_peak();
    hold(21, 200 * MIB);
    exit_with_record(21, 200 * MIB);
    tick(1);
    expect_near(program("stage")->peak_bytes, 200);
    finish();
}

TEST(so_it_does_when_its_record_comes_after_the_sweep_and_its_pages_were_huge)
{
    start_below_an_earlier_peak();
    struct fake_process stage = processes[21];
    stage.mark_bytes += 190 * MIB;
    huge_fault_count += 190 * MIB / page_sizes().huge_bytes;
    vanish(21);
    tick(1);
    processes[21] = stage;
    exit_with_record(21, 11 * MIB);
    expect_near(program("stage")->peak_bytes, 200);
    finish();
}

TEST(but_not_a_file_that_it_mapped_while_another_process_took_faults)
{
    start_below_an_earlier_peak();
    processes[21].mark_bytes += 190 * MIB;
    fault_count += 300 * MIB / page_sizes().base_bytes;
    exit_with_record(21, 22 * MIB);
    tick(1);
    expect_near(program("stage")->peak_bytes, 10);
    finish();
}

TEST(a_leap_is_swept_at_once_so_that_the_curve_says_whose_it_was)
{
    start();
    spawn(20, SCRIPT_PID, "steady", NULL, 100 * MIB);
    tick(1);
    spawn(21, SCRIPT_PID, "brief", NULL, 200 * MIB);
    now_ms += 100;
    look(LOOK_QUICK);
    vanish(21);
    tick(2);
    expect_near(program("brief")->at_peak_bytes, 200);
    finish();
}

TEST(the_victim_of_a_kill_gets_what_the_kernel_found_in_it)
{
    start();
    spawn(20, SCRIPT_PID, "steady", NULL, 200 * MIB);
    spawn(21, SCRIPT_PID, "python3", "python3 leak.py", 500 * MIB);
    tick(3);
    hold(21, 821 * MIB);
    vanish(21);
    now_ms += 100;
    look(LOOK_PROCESSES);
    struct logged_kill kill = {
        .pid = 21, .command = "python3", .rss_bytes = 824 * MIB, .anon_bytes = 821 * MIB};
    sampler_log_kill(sampler, &kill, &(struct kill_place){.scope = SCOPE_JOB, .time_ms = now_ms},
                     now_ms);
    expect_near(program("python3 leak.py")->at_peak_bytes, 821);
    expect_near(program("steady")->at_peak_bytes, 200);
    finish();
}

/* The script's child is seen with 60 MiB and ends with a mark of 90. Sweeps find it gone before the
 * script's parent learns of that mark. Returns the job's peak. */
static int64_t peak_with_grandchild(bool rise_is_mapping, int sweep_count)
{
    start_job(true);
    spawn(20, SCRIPT_PID, "child", NULL, 60 * MIB);
    tick(1);
    if (!rise_is_mapping)
        hold(20, 90 * MIB);
    vanish(20);
    while (sweep_count--) {
        now_ms += 100;
        look(LOOK_PROCESSES);
    }
    vanish(SCRIPT_PID);
    sampler_note_exit(
        sampler, &(struct process_status){.pid = SCRIPT_PID, .peak_rss_bytes = 93 * MIB}, now_ms);
    int64_t bytes = sampler_summarize(sampler)->peak_needed_bytes;
    finish();
    return bytes;
}

TEST(a_grandchilds_mark_counts_although_sweeps_came_after_its_end)
{
    expect_near(peak_with_grandchild(false, 3), 92);
}

TEST(but_not_without_faults_to_cover_it)
{
    expect_near(peak_with_grandchild(true, 3), 62);
}

TEST(nor_when_it_would_be_drawn_long_after_its_time)
{
    expect_near(peak_with_grandchild(false, 50), 62);
}
