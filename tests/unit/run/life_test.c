/* One trouble at a time, and the record that it must leave. */
#include <stdlib.h>

#include "tests/unit/run/rig.h"
#include "tests/unit/test.h"

enum { ALICE = 1001, BOB = 1002 };

static struct rig rig;
static record_list records;

static void boot(int cgroup_version)
{
    rig_init(&rig, cgroup_version);
    rig_start(&rig, false);
    rig_settle(&rig);
}

static struct rig_cgroup *start_job(int job_id, int uid, int restart_count)
{
    return rig_start_step(&rig, rig_submit(&rig, job_id, uid, restart_count, true), 100 * MIB);
}

static struct rig_cgroup *watch_job(int job_id, int uid, int restart_count)
{
    struct rig_cgroup *cgroup = start_job(job_id, uid, restart_count);
    rig_settle(&rig);
    return cgroup;
}

static void end_job(struct rig_cgroup *cgroup)
{
    rig_empty(&rig, cgroup);
    rig_deliver_events(&rig);
    rig_remove(&rig, cgroup);
    rig_deliver_events(&rig);
}

/* Stops the daemon, and returns the stored records, oldest first. */
static const struct record *stored(size_t count)
{
    rig_settle(&rig);
    rig_stop(&rig, true);
    records = rig_store_records(&rig.store);
    ck_assert_uint_eq(records.count, count);
    return records.items;
}

static void finish(void)
{
    record_list_free(&records);
    rig_free(&rig);
}

static int64_t wall_now_ms(void)
{
    return rig_wall_ms(&rig, rig.now_ms);
}

static void assert_near_ms(int64_t got_ms, int64_t true_ms)
{
    ck_assert_int_le(llabs(got_ms - true_ms), rig.config.interval_ms);
}

TEST(a_job_of_a_week_with_a_restart_each_day_is_one_record)
{
    boot(2);
    rig_reload(&rig, MINUTE_MS);
    int64_t start_ms = wall_now_ms();
    struct rig_cgroup *job = watch_job(1, ALICE, 0);
    for (int day = 0; day < 7; day++) {
        rig_wait(&rig, DAY_MS);
        rig_kill(&rig, job, true);
        rig_wait(&rig, SECOND_MS);
        rig_stop(&rig, true);
        rig_wait(&rig, 10 * MINUTE_MS);
        rig_start(&rig, false);
    }
    end_job(job);
    int64_t end_ms = wall_now_ms();
    const struct record *record = stored(1);
    assert_near_ms(record->start_ms, start_ms);
    assert_near_ms(record->end_ms, end_ms);
    ck_assert_uint_eq(record->gaps.count, 7);
    ck_assert_int_eq(record->oom_kill_count, 7);
    ck_assert_int_eq(rig.announced_count, 7);
    ck_assert_int_ge(record->peak_needed_bytes, 100 * MIB);
    finish();
}

TEST(a_job_that_is_watched_to_its_end_has_no_gap_and_no_oom)
{
    boot(2);
    end_job(watch_job(1, ALICE, 0));
    const struct record *record = stored(1);
    ck_assert_uint_eq(record->gaps.count, 0);
    ck_assert_int_eq(record->verdict, VERDICT_NO_OOM);
    finish();
}

TEST(a_job_that_ends_during_a_stall_has_a_gap_and_no_verdict)
{
    boot(2);
    struct rig_cgroup *job = watch_job(1, ALICE, 0);
    int64_t stalled_ms = wall_now_ms();
    rig_stall(&rig);
    rig_wait(&rig, 20 * SECOND_MS);
    end_job(job);
    rig_resume(&rig);
    const struct record *record = stored(1);
    ck_assert_uint_eq(record->gaps.count, 1);
    assert_near_ms(record->gaps.items->start_ms, stalled_ms);
    ck_assert_int_eq(record->gaps.items->end_ms, record->end_ms);
    ck_assert_int_eq(record->verdict, VERDICT_UNKNOWN);
    ck_assert_int_ne(record->sizing, SIZING_OVERSIZED);
    finish();
}

TEST(a_job_that_begins_during_a_stall_begins_with_a_gap)
{
    boot(2);
    rig_stall(&rig);
    rig_wait(&rig, 10 * SECOND_MS);
    int64_t start_ms = wall_now_ms();
    start_job(1, ALICE, 0);
    rig_wait(&rig, 10 * SECOND_MS);
    int64_t resumed_ms = wall_now_ms();
    rig_resume(&rig);
    const struct record *record = stored(1);
    assert_near_ms(record->start_ms, start_ms);
    ck_assert_int_eq(record->gaps.items->start_ms, record->start_ms);
    assert_near_ms(record->gaps.items->end_ms, resumed_ms);
    finish();
}

/* The job lives and dies unseen, and only the log tells of it. */
static void check_kill_while_away(bool stopped, int64_t log_drift_ms)
{
    boot(2);
    rig.log_drift_ms = log_drift_ms;
    struct rig_cgroup *first = watch_job(1, ALICE, 0);
    rig_kill(&rig, first, true);
    rig_settle(&rig);
    if (stopped)
        rig_stop(&rig, true);
    else
        rig_stall(&rig);
    rig_wait(&rig, MINUTE_MS);
    struct rig_cgroup *second = start_job(2, BOB, 0);
    int64_t killed_ms = wall_now_ms();
    rig_kill(&rig, second, true);
    end_job(second);
    rig_wait(&rig, MINUTE_MS);
    rig_resume(&rig);
    rig_start(&rig, false);
    const struct record *record = stored(2) + 1;
    ck_assert_str_eq(record->job_id, "2");
    ck_assert_int_eq(record->verdict, VERDICT_OOM_LIMIT);
    assert_near_ms(record->oom_kills.items->time_ms, killed_ms);
    ck_assert_int_eq(rig.store.totals.kill_count, 2);
    finish();
}

TEST(a_kill_during_a_stall_keeps_its_own_time)
{
    check_kill_while_away(false, 0);
}

TEST(so_it_does_when_the_logs_clock_has_drifted)
{
    check_kill_while_away(false, 10 * MINUTE_MS);
}

TEST(so_it_does_while_the_daemon_is_down)
{
    check_kill_while_away(true, 0);
}

TEST(a_kill_that_names_no_cgroup_leaves_an_unseen_job_on_v1_in_doubt)
{
    boot(1);
    struct rig_cgroup *job = start_job(1, ALICE, 0);
    rig_kill(&rig, job, false);
    rig_empty(&rig, job);
    rig_wait(&rig, 10 * SECOND_MS);
    ck_assert_int_eq(stored(1)->verdict, VERDICT_UNKNOWN);
    finish();
}

TEST(a_job_that_only_the_log_tells_of_belongs_to_its_victims_user)
{
    boot(2);
    rig_stop(&rig, true);
    rig_wait(&rig, MINUTE_MS);
    struct rig_cgroup *job = start_job(1, BOB, 0);
    rig_kill(&rig, job, true);
    end_job(job);
    rig_wait(&rig, MINUTE_MS);
    rig_start(&rig, false);
    const struct record *record = stored(1);
    ck_assert_int_eq(record->oom_kill_count, 1);
    ck_assert_int_eq(record->uid, BOB);
    finish();
}

TEST(the_hook_knows_the_owner_better_than_a_victim_in_a_container)
{
    enum { SUBORDINATE_UID = 165536 };
    boot(2);
    rig_stop(&rig, true);
    rig_wait(&rig, MINUTE_MS);
    struct rig_cgroup *job = start_job(1, SUBORDINATE_UID, 0);
    rig_kill(&rig, job, true);
    end_job(job);
    rig_wait(&rig, MINUTE_MS);
    rig_start(&rig, false);
    rig_settle(&rig);
    rig.runs[job->run].uid = BOB;
    rig_hook(&rig, &rig.runs[job->run], false);
    const struct record *record = stored(1);
    ck_assert_int_eq(record->oom_kill_count, 1);
    ck_assert_int_eq(record->uid, BOB);
    finish();
}

TEST(a_kill_from_before_the_first_start_needs_the_counters_word)
{
    rig_init(&rig, 2);
    struct rig_cgroup *earlier = start_job(1, ALICE, 0);
    rig_kill(&rig, earlier, true);
    end_job(earlier);
    rig_wait(&rig, 3 * MINUTE_MS);
    start_job(1, ALICE, 1);
    rig_start(&rig, false);
    ck_assert_int_eq(stored(1)->oom_kill_count, 0);
    finish();
}

/* The counters have told of the kill, and its run has left memory when the log is first read. */
static void check_log_that_comes_late(bool restarts)
{
    boot(2);
    rig_stop(&rig, true);
    rig.without_log = true;
    rig_start(&rig, false);
    struct rig_cgroup *job = watch_job(1, ALICE, 0);
    rig_kill(&rig, job, true);
    end_job(job);
    rig_settle(&rig);
    rig_wait(&rig, MINUTE_MS);
    if (restarts) {
        rig_stop(&rig, true);
        rig_start(&rig, false);
    }
    rig_open_log(&rig);
    ck_assert_int_eq(stored(1)->oom_kill_count, 1);
    ck_assert_int_eq(rig.store.totals.kill_count, 1);
    finish();
}

TEST(a_log_that_comes_late_does_not_record_a_killed_job_again)
{
    check_log_that_comes_late(false);
}

TEST(nor_does_one_that_comes_with_a_restart)
{
    check_log_that_comes_late(true);
}

TEST(a_kill_that_was_counted_before_the_log_came_does_not_hide_an_unseen_jobs)
{
    boot(2);
    rig_stop(&rig, true);
    rig_wait(&rig, MINUTE_MS);
    struct rig_cgroup *unseen = start_job(1, ALICE, 0);
    rig_kill(&rig, unseen, true);
    end_job(unseen);
    rig_wait(&rig, MINUTE_MS);
    rig.without_log = true;
    rig_start(&rig, false);
    struct rig_cgroup *seen = watch_job(2, BOB, 0);
    rig_kill(&rig, seen, true);
    end_job(seen);
    rig_open_log(&rig);
    const struct record *runs = stored(2);
    ck_assert_int_eq(runs[0].oom_kill_count, 1);
    ck_assert_int_eq(runs[1].oom_kill_count, 1);
    finish();
}

TEST(a_hook_is_told_to_wait_until_a_new_daemon_has_the_log)
{
    rig_init(&rig, 2);
    rig.without_log = true;
    rig_start(&rig, false);
    struct rig_cgroup *job = watch_job(1, ALICE, 0);
    end_job(job);
    rig_hook(&rig, &rig.runs[job->run], false);
    ck_assert(!hook_is_early(rig.daemon, runs_at(rig.daemon, 0))); /* none will come */
    runs_set_log(rig.daemon, LOG_AWAITED);
    ck_assert(hook_is_early(rig.daemon, runs_at(rig.daemon, 0)));
    rig_open_log(&rig);
    ck_assert(!hook_is_early(rig.daemon, runs_at(rig.daemon, 0)));
    stored(1);
    finish();
}

TEST(a_late_line_goes_to_the_killed_run_and_not_to_its_requeue)
{
    boot(2);
    struct rig_cgroup *killed = watch_job(1, ALICE, 0);
    rig_stall(&rig);
    rig_kill(&rig, killed, true);
    end_job(killed);
    rig_wait(&rig, 3 * MINUTE_MS);
    start_job(1, ALICE, 1);
    rig_resume(&rig);
    const struct record *runs = stored(2);
    ck_assert_int_eq(runs[0].oom_kill_count, 1);
    ck_assert_int_eq(runs[1].oom_kill_count, 0);
    finish();
}

TEST(a_late_line_goes_to_the_piece_that_had_its_step)
{
    boot(2);
    struct rig_run *run = rig_submit(&rig, 1, ALICE, 0, false);
    struct rig_cgroup *step = rig_start_step(&rig, run, 100 * MIB);
    rig_settle(&rig);
    rig_kill(&rig, step, true);
    rig_remove(&rig, step);
    rig_kill(&rig, rig_start_step(&rig, run, 100 * MIB), true);
    rig_deliver_events(&rig);
    ck_assert_int_eq(stored(1)->oom_kill_count, 2);
    finish();
}

TEST(the_hook_of_a_requeued_run_does_not_give_it_the_next_runs_count)
{
    boot(2);
    for (int restart_count = 0; restart_count < 2; restart_count++) {
        struct rig_cgroup *job = watch_job(1, ALICE, restart_count);
        end_job(job);
        rig_hook(&rig, &rig.runs[job->run], restart_count == 0);
        rig_settle(&rig);
        rig_wait(&rig, 3 * MINUTE_MS);
    }
    const struct record *runs = stored(2);
    ck_assert_int_eq(runs[0].restart_count, 0);
    ck_assert_int_eq(runs[1].restart_count, 1);
    finish();
}

TEST(nor_does_it_if_the_runs_own_count_was_never_read)
{
    boot(2);
    struct rig_cgroup *job = start_job(1, ALICE, 0);
    rig_deliver_events(&rig);
    end_job(job);
    list_free(&rig.questions);
    rig_hook(&rig, &rig.runs[job->run], true);
    ck_assert_int_eq(stored(1)->restart_count, UNKNOWN);
    finish();
}

TEST(steps_that_end_before_the_reader_answers_are_one_record_with_the_largest_peak)
{
    boot(2);
    int64_t start_ms = wall_now_ms();
    struct rig_run *run = rig_submit(&rig, 1, ALICE, 0, false);
    for (int64_t mib = 300; mib; mib -= 100) {
        struct rig_cgroup *step = rig_start_step(&rig, run, mib * MIB);
        rig_deliver_events(&rig);
        rig_wait(&rig, 300);
        end_job(step);
    }
    const struct record *record = stored(1);
    ck_assert_int_eq(record->peak_needed_bytes, 300 * MIB);
    ck_assert_int_eq(record->start_ms, start_ms);
    ck_assert_int_eq(record->end_ms, start_ms + 900);
    finish();
}

TEST(a_job_between_steps_has_a_gap_for_the_time_that_the_daemon_was_down)
{
    boot(2);
    struct rig_run *run = rig_submit(&rig, 1, ALICE, 0, false);
    struct rig_cgroup *step = rig_start_step(&rig, run, 100 * MIB);
    rig_settle(&rig);
    end_job(step);
    int64_t paused_ms = wall_now_ms();
    rig_stop(&rig, true);
    step = rig_start_step(&rig, run, 900 * MIB);
    rig_wait(&rig, HOUR_MS);
    end_job(step);
    int64_t restarted_ms = wall_now_ms();
    rig_start(&rig, false);
    rig_wait(&rig, MINUTE_MS);
    step = rig_start_step(&rig, run, 100 * MIB);
    rig_settle(&rig);
    end_job(step);
    const struct record *record = stored(1);
    ck_assert_uint_eq(record->gaps.count, 1);
    assert_near_ms(record->gaps.items->start_ms, paused_ms);
    assert_near_ms(record->gaps.items->end_ms, restarted_ms);
    ck_assert_int_ne(record->sizing, SIZING_OVERSIZED);
    finish();
}

TEST(a_cgroup_that_filled_again_while_the_daemon_was_down_keeps_its_kill)
{
    boot(2);
    struct rig_cgroup *job = watch_job(1, ALICE, 0);
    rig_empty(&rig, job);
    rig_wait(&rig, MINUTE_MS);
    rig_stop(&rig, true);
    job->end_ms = UNKNOWN;
    rig_wait(&rig, 3 * HOUR_MS);
    rig_kill(&rig, job, true);
    rig_wait(&rig, 3 * HOUR_MS);
    rig_start(&rig, false);
    ck_assert_int_eq(stored(1)->oom_kill_count, 1);
    finish();
}

TEST(it_counts_an_earlier_kill_once_when_the_store_is_read_late)
{
    boot(2);
    struct rig_cgroup *job = watch_job(1, ALICE, 0);
    rig_kill(&rig, job, true);
    rig_empty(&rig, job);
    rig_wait(&rig, MINUTE_MS);
    rig_stop(&rig, true);
    job->end_ms = UNKNOWN;
    rig_start(&rig, true);
    rig_wait(&rig, MINUTE_MS);
    ck_assert_int_eq(stored(1)->oom_kill_count, 1);
    ck_assert_int_eq(rig.store.totals.kill_count, 1);
    finish();
}

/* The release before this one left such a pair when it started on a locked store. */
TEST(only_one_of_two_stored_runs_goes_on_in_their_cgroup)
{
    boot(2);
    struct rig_cgroup *job = watch_job(1, ALICE, 0);
    rig_stop(&rig, true);
    struct rig_row *rows = rig.store.rows;
    rows[rig.store.count++] = (struct rig_row){json_deep_copy(rows->record),
                                               json_deep_copy(rows->notes), rows->run_id + 1};
    json_object_set_new(rows[1].record, "run_id", json_integer(rows[1].run_id));
    rig_start(&rig, false);
    end_job(job);
    const struct record *runs = stored(2);
    ck_assert_int_eq(runs[0].state, STATE_ENDED);
    ck_assert_int_eq(runs[1].state, STATE_ENDED);
    finish();
}

TEST(processes_that_outlast_the_hook_make_no_second_record_after_a_restart)
{
    boot(2);
    struct rig_cgroup *job = watch_job(1, ALICE, 0);
    rig_hook(&rig, &rig.runs[job->run], false);
    rig_stop(&rig, true);
    rig_start(&rig, false);
    ck_assert_int_eq(stored(1)->state, STATE_ENDED);
    finish();
}

TEST(another_users_job_with_the_same_id_gets_its_own_record)
{
    boot(2);
    struct rig_run *run = rig_submit(&rig, 1, ALICE, 0, false);
    struct rig_cgroup *step = rig_start_step(&rig, run, 100 * MIB);
    rig_settle(&rig);
    end_job(step);
    run = rig_submit(&rig, 1, BOB, 0, false);
    run->step_count = 1;
    rig_start_step(&rig, run, 200 * MIB);
    const struct record *runs = stored(2);
    ck_assert_int_eq(runs[0].uid, ALICE);
    ck_assert_int_eq(runs[0].peak_needed_bytes, 100 * MIB);
    ck_assert_int_eq(runs[1].uid, BOB);
    finish();
}

TEST(nor_does_its_hook_take_over_the_stored_record)
{
    boot(2);
    end_job(watch_job(1, ALICE, 0));
    rig_settle(&rig);
    rig_wait(&rig, DAY_MS / 24);
    rig_hook(&rig, rig_submit(&rig, 1, BOB, 0, true), false);
    const struct record *runs = stored(2);
    ck_assert_int_eq(runs[0].uid, ALICE);
    ck_assert(!known(runs[0].exit_code));
    ck_assert_int_eq(runs[1].uid, BOB);
    finish();
}

TEST(a_job_that_died_with_its_node_says_so)
{
    boot(2);
    watch_job(1, ALICE, 0);
    rig_reboot(&rig);
    rig_start(&rig, false);
    const struct record *record = stored(1);
    ck_assert_int_eq(record->end_cause, END_NODE_DOWN);
    ck_assert_int_eq(record->verdict, VERDICT_UNKNOWN);
    ck_assert_int_eq(record->end_ms, rig_wall_ms(&rig, rig.boot_ms));
    ck_assert_int_eq(record->gaps.items->end_ms, record->end_ms);
    finish();
}

TEST(a_job_goes_on_in_its_record_when_the_store_is_read_late)
{
    boot(2);
    int64_t start_ms = wall_now_ms();
    struct rig_cgroup *job = watch_job(1, ALICE, 0);
    rig_kill(&rig, job, true);
    rig_stop(&rig, true);
    rig_start(&rig, true);
    rig_wait(&rig, MINUTE_MS);
    rig_kill(&rig, job, true);
    rig_wait(&rig, MINUTE_MS);
    const struct record *record = stored(1);
    ck_assert_int_eq(record->start_ms, start_ms);
    ck_assert_int_eq(record->oom_kill_count, 2);
    ck_assert_int_eq(rig.store.totals.kill_count, 2);
    ck_assert_int_eq(rig.announced_count, 2);
    finish();
}

TEST(a_step_of_the_clock_moves_a_running_job_and_keeps_its_length)
{
    boot(2);
    int64_t start_ms = rig.now_ms;
    struct rig_cgroup *job = watch_job(1, ALICE, 0);
    rig.clock_step_ms = -HOUR_MS;
    rig_wait(&rig, MINUTE_MS);
    end_job(job);
    int64_t end_ms = wall_now_ms();
    watch_job(1, ALICE, 1);
    const struct record *runs = stored(2);
    ck_assert_int_eq(runs[0].start_ms, rig_wall_ms(&rig, start_ms));
    ck_assert_int_eq(runs[0].end_ms, end_ms);
    ck_assert_int_gt(runs[1].run_id, runs[0].run_id);
    finish();
}

TEST(a_flood_of_kills_is_counted_whole_and_only_its_list_is_capped)
{
    enum { KILLS = RIG_MAX_ITEMS - 1 };
    boot(1);
    struct rig_cgroup *job = watch_job(1, ALICE, 0);
    for (int i = 0; i < KILLS; i++)
        rig_kill(&rig, job, i < 10);
    const struct record *record = stored(1);
    ck_assert_int_eq(record->oom_kill_count, KILLS);
    ck_assert_uint_lt(record->oom_kills.count, KILLS);
    ck_assert_int_eq(rig.store.totals.kill_count, KILLS);
    ck_assert_int_eq(rig.announced_count, KILLS);
    finish();
}

TEST(steady_jobs_that_began_together_are_not_saved_again_in_one_flush)
{
    enum { JOBS = 120 };
    boot(2);
    for (int id = 1; id <= JOBS; id++)
        start_job(id, ALICE, 0);
    rig_settle(&rig);
    rig_wait(&rig, MINUTE_MS);
    rig_settle(&rig);
    size_t saved_count = 0;
    for (int64_t until_ms = rig.now_ms + 7 * MINUTE_MS; rig.now_ms < until_ms;) {
        rig_wait(&rig, rig.config.flush_interval_ms);
        rig_begin_flush(&rig);
        ck_assert_uint_le(rig.batch.count, JOBS / 6);
        saved_count += rig.batch.count;
        rig_end_flush(&rig, true);
    }
    ck_assert_uint_eq(saved_count, JOBS);
    finish();
}
