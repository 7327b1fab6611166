/* The files that a source keeps open. Each holds a page that counts against the daemon's limit. */
#include <fcntl.h>
#include <stdio.h>

#include "lib/kernel/page.h"
#include "tests/unit/model/job_tree.h"
#include "tests/unit/test.h"

enum { RANKS = 100, FIRST_PID = 1000, KEEP_BELOW_FD = 30000 };

static const struct page_sizes large_pages = {64 * KIB, 512 * MIB};
static struct job_tree tree;

static int open_count(void)
{
    int count = 0;
    for (int fd = 0; fd < 1024; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static void set_rank(int rank, int pid)
{
    char dir[64], line[16];
    snprintf(dir, sizeof dir, "step_0/user/task_%d", rank);
    snprintf(line, sizeof line, "%d\n", pid);
    job_tree_set_pids(dir, line);
    job_tree_set_process(pid, 1, 1001, 1024);
}

/* Files are kept only on a mount that is taken for the kernel's. */
static void open_wide_job(void)
{
    job_tree_open(&tree, 2);
    for (int rank = 0; rank < RANKS; rank++)
        set_rank(rank, FIRST_PID + rank);
    tree.source->free(tree.source);
    tree.mount.live = true;
    struct cgroup_source_setup setup = {.mount = &tree.mount,
                                        .path = "job",
                                        .proc_fd = tree.proc_fd,
                                        .keep_below_fd = KEEP_BELOW_FD,
                                        .refuse_from_fd = INT_MAX,
                                        .scheduler = scheduler_find("slurm")};
    ck_assert_int_eq(cgroup_source_open(&setup, &tree.source), 0);
    tree.source->refresh(tree.source);
}

/* Reads every rank, and returns the highest pid. */
static int64_t sweep(void)
{
    AUTO_LIST source_process_list processes = {0};
    ck_assert_int_eq(tree.source->list_processes(tree.source, &processes), 0);
    ck_assert_uint_eq(processes.count, RANKS);
    int64_t highest = 0;
    LIST_EACH (process, &processes) {
        struct process_status status;
        ck_assert_int_eq(tree.source->read_process(tree.source, process->pid, &status), 0);
        highest = max_of(highest, status.pid);
    }
    return highest;
}

TEST(a_wide_job_keeps_two_files_for_each_rank_and_gives_all_back)
{
    int before = open_count();
    open_wide_job();
    int idle = open_count();
    sweep();
    ck_assert_int_eq(open_count(), idle + 2 * RANKS);
    set_rank(7, 5000);
    ck_assert_int_eq(sweep(), 5000);
    sweep();
    ck_assert_int_eq(open_count(), idle + 2 * RANKS);
    job_tree_close(&tree);
    ck_assert_int_eq(open_count(), before);
}

TEST(with_large_pages_it_keeps_no_more_bytes)
{
    page_sizes_assume(large_pages);
    open_wide_job();
    sweep();
    enum { FILES_OF_ANY_JOB = 8 };
    ck_assert_int_le(open_count(), 8 * MIB / large_pages.base_bytes + FILES_OF_ANY_JOB);
    job_tree_close(&tree);
}

TEST(all_jobs_together_keep_at_most_half_of_the_daemons_memory)
{
    page_sizes_assume(large_pages);
    struct cgroup_mount mount = {.version = 2, .live = true};
    struct cgroup cgroup;
    ck_assert_int_eq(cgroup_open(&cgroup, &mount, AT_FDCWD, test_dir(), KEEP_BELOW_FD), 0);
    ck_assert_int_eq(cgroup.keep_below_fd * large_pages.base_bytes, 128 * MIB);
    cgroup_close(&cgroup);
}
