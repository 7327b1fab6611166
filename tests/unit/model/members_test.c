#include <stdio.h>

#include "lib/model/members.h"
#include "tests/unit/model/job_tree.h"
#include "tests/unit/test.h"

static struct job_tree tree;
static struct members members;
static int64_t peak_before_bytes;

static void note_before(void *context, const struct member *member,
                        const struct process_status *before)
{
    (void)context, (void)member;
    peak_before_bytes = before->peak_rss_bytes;
}

static void sweep(void)
{
    tree.source->refresh(tree.source);
    ck_assert_int_eq(members_list(&members, tree.source, 0), 0);
    members_read(&members, tree.source, note_before, NULL);
}

static void finish(void)
{
    members_free(&members);
    job_tree_close(&tree);
}

TEST(a_mark_that_falls_by_more_than_1_mib_is_a_new_programs)
{
    job_tree_open(&tree, 2);
    job_tree_set_pids(".", "5\n");
    job_tree_set_process(5, 1, 1001, 10000);
    sweep();
    job_tree_set_process(5, 1, 1001, 10000 - 1024);
    sweep();
    ck_assert_int_eq(peak_before_bytes, 10000 * KIB);
    job_tree_set_process(5, 1, 1001, 10000 - 1024 - 1025);
    sweep();
    ck_assert_int_eq(peak_before_bytes, 0);
    finish();
}

TEST(a_process_that_is_listed_twice_counts_once)
{
    job_tree_open(&tree, 2);
    job_tree_set_pids(".", "5\n6\n");
    job_tree_set_pids("step_0", "5\n");
    sweep();
    ck_assert_int_eq(members_rss_bytes(&members), UNKNOWN);
    job_tree_set_process(5, 1, 1001, 1024);
    sweep();
    ck_assert_int_eq(members_rss_bytes(&members), MIB);
    ck_assert_int_eq(members.hidden_count, 1);
    finish();
}

TEST(the_leader_is_the_topmost_process_of_a_user_even_above_sudo)
{
    job_tree_open(&tree, 2);
    job_tree_set_pids(".", "5\n6\n7\n8\n");
    job_tree_set_process(8, 1, 0, 1024);
    job_tree_set_process(7, 8, 1001, 1024);
    job_tree_set_process(6, 7, 0, 1024);
    job_tree_set_process(5, 6, 1002, 1024);
    sweep();
    ck_assert_int_eq(members_leader(&members)->place.pid, 7);
    finish();
}

TEST(a_process_of_the_schedulers_account_can_become_the_users)
{
    job_tree_open(&tree, 2);
    members.scheduler_uid = 64;
    job_tree_set_pids(".", "5\n");
    job_tree_set_process(5, 1, 64, 1024);
    sweep();
    ck_assert_ptr_null(members_leader(&members));
    job_tree_set_process(5, 1, 1001, 1024);
    sweep();
    ck_assert_ptr_nonnull(members_leader(&members));
    finish();
}

TEST(a_long_sweep_goes_on_where_it_was_after_a_new_listing)
{
    enum { LAST_PID = MEMBERS_PER_LOOK + 1 };
    char pids[8 * LAST_PID];
    for (int pid = 1, used = 0; pid <= LAST_PID; pid++)
        used += sprintf(pids + used, "%d\n", pid);
    job_tree_open(&tree, 2);
    job_tree_set_pids(".", pids);
    job_tree_set_process(LAST_PID, 1, 1001, 1024);
    sweep();
    ck_assert(members_sweeping(&members) && !members_find(&members, LAST_PID)->read);
    sweep();
    ck_assert(!members_sweeping(&members) && members_find(&members, LAST_PID)->read);
    finish();
}

TEST(a_process_that_has_left_is_placed_only_for_a_time_before_that)
{
    job_tree_open(&tree, 2);
    job_tree_set_pids(".", "5\n");
    sweep();
    members_clear(&members, 1000);
    ck_assert_ptr_nonnull(members_place(&members, 5, 1000));
    ck_assert_ptr_null(members_place(&members, 5, 1001));
    finish();
}
