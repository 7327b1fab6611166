/* Programs as the sampler records them, of a simulated job with many processes. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/kernel/page.h"
#include "lib/model/curve.h"
#include "lib/model/sampler.h"
#include "lib/record/series.h"
#include "tests/unit/test.h"

enum { UID = 1001, SCRIPT_PID = 10, MOST_PIDS = 1200 };
#define KERNEL_BYTES (2 * MIB)
#define FILE_BYTES (3 * MIB)

static struct fake_process {
    const char *command, *label; /* with no command there is no such process */
    int64_t parent_pid, start_ms;
    int64_t own_bytes, inherited_bytes, shmem_bytes, mark_bytes;
    bool is_dying; /* it is listed and charged, and its status has no memory */
} processes[MOST_PIDS];

static struct source source;
static struct node_view node = {{64 * GIB, 60 * GIB, 0, 0}, 0, 0};
static struct sampler *sampler;
static struct record stored;
static int64_t now_ms, shmem_bytes, mapped_shmem_bytes, kernel_peak_bytes, fault_count, asked_count;
static int64_t huge_fault_count;
static bool is_bare_tree;     /* as under `jobmem run`, which has no kernel peak */
static int64_t unfreed_bytes; /* of a process that left after the job was read */

static int64_t total_bytes(void)
{
    int64_t bytes = KERNEL_BYTES + shmem_bytes + unfreed_bytes;
    for (size_t pid = 0; pid < MOST_PIDS; pid++)
        bytes += processes[pid].own_bytes;
    return bytes;
}

static int read_total(struct source *unused, int64_t *bytes)
{
    (void)unused;
    *bytes = total_bytes();
    return 0;
}

static int64_t read_peak(struct source *unused)
{
    (void)unused;
    kernel_peak_bytes = max_of(kernel_peak_bytes, total_bytes());
    return is_bare_tree ? UNKNOWN : kernel_peak_bytes;
}

static int read_parts(struct source *unused, struct memory_parts *parts)
{
    (void)unused;
    *parts = (struct memory_parts){.anon_bytes = total_bytes() - KERNEL_BYTES - shmem_bytes,
                                   .shmem_bytes = shmem_bytes,
                                   .kernel_bytes = KERNEL_BYTES,
                                   .mapped_bytes = mapped_shmem_bytes,
                                   .faults = fault_count,
                                   .huge_faults = huge_fault_count,
                                   .charges = UNKNOWN};
    return 0;
}

static int read_kills(struct source *unused, struct source_kills *kills)
{
    (void)unused;
    *kills = (struct source_kills){.victims = 0};
    return 0;
}

static int list_processes(struct source *unused, source_process_list *list)
{
    (void)unused;
    for (int32_t pid = 0; pid < MOST_PIDS; pid++)
        if (processes[pid].command)
            LIST_ADD(list)->pid = pid;
    return 0;
}

static int64_t rss_of(const struct fake_process *process)
{
    return process->own_bytes + process->inherited_bytes + process->shmem_bytes + FILE_BYTES;
}

static int read_process(struct source *unused, int64_t pid, struct process_status *status)
{
    (void)unused;
    const struct fake_process *process = &processes[pid];
    *status =
        (struct process_status){.pid = pid,
                                .parent_pid = process->parent_pid,
                                .uid = UID,
                                .rss_bytes = rss_of(process),
                                .peak_rss_bytes = max_of(process->mark_bytes, rss_of(process)),
                                .anon_bytes = process->own_bytes + process->inherited_bytes,
                                .file_bytes = FILE_BYTES,
                                .shmem_bytes = process->shmem_bytes};
    if (process->is_dying)
        status->rss_bytes = status->peak_rss_bytes = status->anon_bytes = UNKNOWN;
    TEXT_SET(status->command, process->command ?: "");
    return process->command ? 0 : -ESRCH;
}

static void refresh(struct source *unused)
{
    (void)unused;
}

static void hold(int64_t pid, int64_t bytes)
{
    fault_count += max_of(bytes - processes[pid].own_bytes, 0) / page_sizes().base_bytes;
    processes[pid].own_bytes = bytes;
    processes[pid].mark_bytes = max_of(processes[pid].mark_bytes, rss_of(&processes[pid]));
    read_peak(&source);
}

static void spawn(int64_t pid, int64_t parent_pid, const char *command, const char *label,
                  int64_t bytes)
{
    processes[pid] = (struct fake_process){command, label, parent_pid, .start_ms = now_ms};
    hold(pid, bytes);
}

static void vanish(int64_t pid)
{
    processes[pid] = (struct fake_process){.command = NULL};
}

static void exit_with_record(int64_t pid, int64_t faulted_bytes)
{
    struct process_exit exit = {.pid = (int32_t)pid,
                                .parent_pid = (int32_t)processes[pid].parent_pid,
                                .uid = UID,
                                .start_ms = processes[pid].start_ms,
                                .end_ms = now_ms,
                                .peak_rss_bytes = processes[pid].mark_bytes,
                                .fault_count = faulted_bytes / page_sizes().base_bytes};
    TEXT_SET(exit.command, processes[pid].command);
    vanish(pid);
    sampler_take_exit(sampler, &exit, now_ms);
}

static void look(enum look kind)
{
    ck_assert_int_eq(sampler_look(sampler, kind, now_ms), 0);
    struct label_question question = {.count = 0};
    sampler_next_label_question(sampler, now_ms, &question);
    for (size_t i = 0; i < question.count; i++) {
        const struct fake_process *process = &processes[question.pids[i]];
        asked_count++;
        if (process->label)
            sampler_take_label(sampler, question.pids[i], process->command, process->label);
    }
}

static void flush(void)
{
    ck_assert_int_eq(sampler_offer_curve(sampler, true, &stored.curve, &stored.series), 0);
    sampler_release_curve(sampler, NUMBER_MAX);
}

static void tick(int count)
{
    while (count--) {
        now_ms += SECOND_MS;
        look(LOOK_TICK);
    }
}

static struct sampler *new_sampler(bool from_start)
{
    return sampler_new(&(struct sampler_setup){&source, &node, SECOND_MS, 64, from_start, 0},
                       now_ms);
}

static void start_job(bool as_bare_tree)
{
    source = (struct source){.read_total = read_total,
                             .read_peak = read_peak,
                             .read_parts = read_parts,
                             .read_kills = read_kills,
                             .list_processes = list_processes,
                             .read_process = read_process,
                             .refresh = refresh,
                             .limits = {GIB, UNKNOWN, UNKNOWN},
                             .cap_bytes = UNKNOWN,
                             .cgroup_version = 2};
    now_ms = INT64_C(1700000000000);
    is_bare_tree = as_bare_tree;
    record_init(&stored);
    spawn(SCRIPT_PID, 1, "slurm_script", NULL, MIB / 2);
    sampler = new_sampler(true);
    TEXT_SET(sampler_record(sampler)->job_id, "1");
    look(LOOK_THOROUGH);
    tick(6);
}

static void start(void)
{
    start_job(false);
}

static const struct program *program(const char *label)
{
    LIST_EACH (each, &sampler_summarize(sampler)->programs)
        if (text_equal(each->label, label))
            return each;
    ck_abort_msg("there is no program '%s'", label);
    abort();
}

#define expect_near(bytes, mib) ck_assert_double_eq_tol((double)(bytes) / MIB, (mib), 3.5)

static int64_t curve_of(const char *label, int64_t time_ms)
{
    flush();
    return series_at(series_find(&stored.series, SERIES_PROGRAM, label), time_ms);
}

/* Checks what must hold of every record. */
static void finish(void)
{
    flush();
    const struct record *record = sampler_summarize(sampler);
    int64_t parts[] = {record->at_peak_other_programs_bytes, record->at_peak_tmpfs_bytes,
                       record->at_peak_kernel_bytes, record->at_peak_unattributed_bytes};
    int64_t sum_bytes = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        ck_assert_int_ge(parts[i], 0);
        sum_bytes += parts[i];
    }
    LIST_EACH (each, &record->programs) {
        sum_bytes += or_zero(each->at_peak_bytes);
        ck_assert(or_zero(each->at_peak_bytes) <= or_zero(each->peak_bytes));
    }
    ck_assert_int_eq(sum_bytes, record->peak_needed_bytes);
    LIST_EACH (point, &stored.curve) {
        sum_bytes = 0;
        LIST_EACH (series, &stored.series)
            sum_bytes += series_at(series, point->time_ms);
        if (sum_bytes > point->needed_bytes)
            ck_abort_msg("the series outgrow point %td", point - stored.curve.items);
    }
    LIST_EACH (series, &stored.series)
        LIST_EACH (point, &series->points)
            if (curve_at(&stored.curve, point->time_ms)->time_ms != point->time_ms)
                ck_abort_msg("a point of '%s' is at no time of the curve", series->key);
    sampler_free(sampler);
    record_free(&stored);
}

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
