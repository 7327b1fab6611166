#include "lib/model/overlap.h"
#include "tests/unit/test.h"

enum { SHELL = 1, MOST_PROCESSES = 4 };

struct seen {
    int32_t pid;
    int64_t anon_mib, mark_mib, parent_pid;
};

static struct overlap overlap;
static int64_t job_peak_mib;

/* The overlap after a sweep that found these, in a job that needs `needed_mib`; 0 for none. */
static int64_t sweep(int64_t needed_mib, const struct seen seen[MOST_PROCESSES])
{
    struct member items[MOST_PROCESSES];
    struct members members = {.list.items = items};
    for (size_t i = 0; i < MOST_PROCESSES && seen[i].pid; i++)
        items[members.list.count++] = (struct member){
            .place.pid = seen[i].pid,
            .read = true,
            .status = {.uid = 1001,
                       .parent_pid = seen[i].parent_pid,
                       .anon_bytes = seen[i].anon_mib * MIB,
                       .peak_rss_bytes = max_of(seen[i].mark_mib, seen[i].anon_mib) * MIB}};
    job_peak_mib = max_of(job_peak_mib, needed_mib);
    return or_zero(
               overlap_observe(&overlap, &members, false, needed_mib * MIB, job_peak_mib * MIB)) /
           MIB;
}

#define SEEN(pid_, ...)                                                                            \
    {                                                                                              \
        .pid = (pid_), __VA_ARGS__                                                                 \
    }
#define SWEEP(needed_mib, ...) sweep((needed_mib), (struct seen[MOST_PROCESSES]){__VA_ARGS__})

TEST(processes_that_ran_together_add_their_peaks_even_after_one_has_gone)
{
    ck_assert_int_eq(SWEEP(13, SEEN(2, 1), SEEN(3, 1), SEEN(4, 1)), 0);
    SWEEP(72, SEEN(2, 60), SEEN(3, 1), SEEN(4, 1));
    ck_assert_int_eq(SWEEP(61, SEEN(3, 50), SEEN(4, 1)), 121);
    ck_assert_int_eq(SWEEP(11, SEEN(4, 1, 40)), 160);
    overlap_free(&overlap);
}

TEST(processes_that_ran_in_turn_do_not_and_each_adds_to_one_that_outlasts_them)
{
    for (int32_t pid = 3; pid < 3 * OVERLAP_COMPANIES; pid++)
        ck_assert_int_eq(SWEEP(pid == 4 ? 91 : 61, SEEN(2, 1), SEEN(pid, pid == 4 ? 90 : 60)), 0);
    ck_assert_int_eq(SWEEP(80, SEEN(2, 80)), 170);
    overlap_free(&overlap);
}

TEST(what_a_process_freed_while_the_job_was_being_read_does_not_count_twice)
{
    SWEEP(110, SEEN(2, 50), SEEN(3, 50));
    ck_assert_int_eq(SWEEP(110, SEEN(2, 50), SEEN(3, 0, 50)), 110);
    overlap_free(&overlap);
}

TEST(pages_that_forks_share_count_once)
{
    ck_assert_int_eq(SWEEP(200, SEEN(2, 200), SEEN(3, 200), SEEN(4, 200)), 200);
    overlap_free(&overlap);
}

TEST(a_parent_peaks_in_turn_with_its_children)
{
    SWEEP(101, SEEN(SHELL, 1), SEEN(2, 50, 0, SHELL), SEEN(3, 50, 0, SHELL));
    ck_assert_int_eq(SWEEP(90, SEEN(SHELL, 90)), 101);
    overlap_free(&overlap);
}

TEST(a_mark_above_the_jobs_peak_was_a_mapped_file)
{
    SWEEP(100, SEEN(2, 50), SEEN(3, 50));
    ck_assert_int_eq(SWEEP(100, SEEN(2, 50, 105), SEEN(3, 50)), 100);
    ck_assert_int_eq(SWEEP(100, SEEN(2, 50, 105), SEEN(3, 50, 104)), 150);
    overlap_free(&overlap);
}

TEST(a_process_that_runs_a_new_program_leaves_its_companies)
{
    SWEEP(100, SEEN(2, 50), SEEN(3, 50));
    SWEEP(1, SEEN(3, 1));
    ck_assert_int_eq(SWEEP(90, SEEN(3, 90)), 100);
    overlap_free(&overlap);
}
