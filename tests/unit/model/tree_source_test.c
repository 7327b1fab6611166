/* What a bare process tree needs, from a /proc of ordinary files. */
#include "lib/model/tree_source.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/unit/test.h"

/* No real process has a pid this high. */
enum { PARENT_PID = 5000000 };

static void set_status(int pid, int parent_pid, int anon_mib, int peak_mib)
{
    char path[64];
    snprintf(path, sizeof path, "%d/status", pid);
    test_write(
        path, "Name:\tpool\nPPid:\t%d\nUid:\t1001\nVmHWM:\t%d kB\nVmRSS:\t%d kB\nRssAnon:\t%d kB\n",
        parent_pid, peak_mib << 10, anon_mib << 10, anon_mib << 10);
}

static void set_rollup(int pid, int anon_mib, int share_mib)
{
    char path[64];
    snprintf(path, sizeof path, "%d/smaps_rollup", pid);
    test_write(path, "Pss: %d kB\nPss_Anon: %d kB\nAnonymous: %d kB\nSwap: 0 kB\nSwapPss: 0 kB\n",
               share_mib << 10, share_mib << 10, anon_mib << 10);
}

static int proc_fd;
static struct source *source;

static void start(void)
{
    set_status(getpid(), 1, 1, 1);
    proc_fd = open(test_dir(), O_PATH | O_DIRECTORY | O_CLOEXEC);
    source = tree_source_open(proc_fd, UNKNOWN);
}

static int64_t finish_mib(void)
{
    int64_t bytes = 0;
    ck_assert_int_eq(source->read_total(source, &bytes), 0);
    source->free(source);
    close(proc_fd);
    return bytes / MIB;
}

/* What a status counts beyond the share is kept until the next rollup, so it must be exact. */
TEST(what_a_fork_gains_while_it_is_read_does_not_pass_for_unshared)
{
    set_status(PARENT_PID, getpid(), 200, 200);
    set_rollup(PARENT_PID, 200, 100);
    set_status(PARENT_PID + 1, PARENT_PID, 200, 200);
    set_rollup(PARENT_PID + 1, 230, 130);
    start();
    ck_assert_int_eq(finish_mib(), 200);
}

/* The shares are those of a moment at which there were three more workers. */
TEST(what_children_have_beyond_their_parents_mark_counts_whatever_the_shares)
{
    set_status(PARENT_PID, getpid(), 200, 200);
    set_rollup(PARENT_PID, 200, 25);
    for (int pid = PARENT_PID + 1; pid <= PARENT_PID + 4; pid++) {
        set_status(pid, PARENT_PID, 225, 225);
        set_rollup(pid, 225, 50);
    }
    start();
    ck_assert_int_eq(finish_mib(), 300);
}

TEST(pages_that_a_parent_has_let_go_still_count_once)
{
    set_status(PARENT_PID, getpid(), 10, 210);
    set_rollup(PARENT_PID, 10, 10);
    for (int pid = PARENT_PID + 1; pid <= PARENT_PID + 4; pid++) {
        set_status(pid, PARENT_PID, 200, 200);
        set_rollup(pid, 200, 50);
    }
    start();
    ck_assert_int_eq(finish_mib(), 210);
}

TEST(and_so_do_those_of_orphans_whose_new_parent_is_small)
{
    set_status(PARENT_PID, getpid(), 1, 1);
    set_rollup(PARENT_PID, 1, 1);
    set_status(PARENT_PID + 1, PARENT_PID, 200, 200);
    set_status(PARENT_PID + 2, PARENT_PID + 1, 200, 200);
    set_status(PARENT_PID + 3, PARENT_PID + 1, 200, 200);
    start();
    set_status(PARENT_PID + 1, PARENT_PID, 0, 0);
    for (int pid = PARENT_PID + 2; pid <= PARENT_PID + 3; pid++) {
        set_status(pid, PARENT_PID, 200, 200);
        set_rollup(pid, 200, 100);
    }
    ck_assert_int_eq(finish_mib(), 201);
}
