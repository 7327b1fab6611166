#include "lib/node/census.h"

#include <fcntl.h>
#include <stdio.h>

#include "tests/unit/test.h"

static struct shortage found = {.total_bytes = 1000 * MIB};

static void cgroup(const char *path, int64_t anon_mib, int64_t shmem_mib, const char *pids)
{
    char file[256];
    snprintf(file, sizeof file, "cg/%s/cgroup.procs", path);
    test_write(file, "%s", pids);
    snprintf(file, sizeof file, "cg/%s/memory.stat", path);
    if (known(anon_mib))
        test_write(file, "anon %lld\nfile %lld\nshmem %lld\nkernel 0\n", (long long)anon_mib * MIB,
                   (long long)shmem_mib * MIB, (long long)shmem_mib * MIB);
}

static void process(int pid, int uid, const char *command, int anon_mib)
{
    char file[64];
    snprintf(file, sizeof file, "proc/%d/status", pid);
    test_write(file, "Name:\t%s\nUid:\t%d\nRssAnon:\t%d kB\n", command, uid, anon_mib * 1024);
}

static void take(const char *meminfo, const char *job_path)
{
    test_write("cg/cgroup.controllers", "memory\n");
    test_write("proc/meminfo", "%s", meminfo);
    char path[PATH_MAX], job[64];
    struct cgroup_mount mount;
    snprintf(path, sizeof path, "%s/cg", test_dir());
    ck_assert_int_eq(cgroup_mount_open(&mount, path), 0);
    snprintf(path, sizeof path, "%s/proc", test_dir());
    snprintf(job, sizeof job, "%s", job_path);
    char *paths[] = {job};
    node_census_take(
        &(struct node_census_setup){&mount, open(path, O_PATH), {paths, *job != '\0', 1}}, &found);
}

static const struct holder *expect(size_t index, const char *path, int64_t mib)
{
    ck_assert_uint_gt(found.holders.count, index);
    ck_assert_str_eq(found.holders.items[index].cgroup, path);
    ck_assert_int_eq(found.holders.items[index].held_bytes, mib * MIB);
    return &found.holders.items[index];
}

TEST(jobs_are_left_out_and_nothing_counts_twice)
{
    cgroup("system.slice", 600, 0, "");
    cgroup("system.slice/slurmstepd.scope", 400, 0, "");
    cgroup("system.slice/slurmstepd.scope/job_1", 400, 0, "");
    cgroup("system.slice/site-job", 150, 0, "");
    cgroup("system.slice/web.service", 50, 0, "1\n2\n3\n");
    process(1, 33, "master", 22);
    process(2, 33, "worker", 20);
    process(3, 33, "worker", 21);
    take("", "system.slice/site-job");
    const struct holder *web = expect(0, "system.slice/web.service", 50);
    ck_assert_str_eq(web->command, "worker");
    ck_assert(web->uid == 33 && web->process_count == 2 && web->pid == 3);
    ck_assert(found.holders.count == 1 && found.found_bytes == 50 * MIB && !found.partial);
}

TEST(files_that_a_closed_session_left_are_its_users)
{
    cgroup("user.slice", 0, 700, "");
    cgroup("user.slice/user-1002.slice", 0, 700, "");
    cgroup("user.slice/user-1002.slice/user@1002.service", 0, 0, "");
    take("Shmem: 716800 kB\n", "");
    ck_assert_int_eq(expect(0, "user.slice/user-1002.slice", 700)->uid, 1002);
    ck_assert_uint_eq(found.holders.count, 1);
}

TEST(without_the_controller_the_processes_tell)
{
    cgroup(".", UNKNOWN, 0, "1\n");
    cgroup("user.slice", 500, 0, "");
    cgroup("user.slice/a.scope", UNKNOWN, 0, "2\n");
    process(1, 0, "daemon", 100);
    process(2, 1002, "matlab", 490);
    take("", "");
    ck_assert_str_eq(expect(0, "user.slice/a.scope", 490)->command, "matlab");
    ck_assert_str_eq(expect(1, "/", 100)->command, "daemon");
    ck_assert_uint_eq(found.holders.count, 2);
}

TEST(what_no_cgroup_is_charged_comes_from_meminfo)
{
    take("Shmem: 102400 kB\nSUnreclaim: 409600 kB\nPageTables: 102400 kB\nHugetlb: 204800 kB\n",
         "");
    ck_assert_int_eq(expect(0, "", 500)->kind, HOLDER_KERNEL);
    ck_assert_int_eq(expect(1, "", 200)->kind, HOLDER_HUGE_PAGES);
    ck_assert_int_eq(expect(2, "", 100)->kind, HOLDER_SHMEM);
}

TEST(only_the_largest_are_listed_and_a_search_that_was_cut_says_so)
{
    static char pids[2 * 5000 + 1];
    for (size_t i = 0; i + 1 < sizeof pids; i++)
        pids[i] = i % 2 ? '\n' : '9';
    for (int i = 1; i <= 20; i++) {
        char path[16];
        snprintf(path, sizeof path, "%d", i);
        cgroup(path, i, 0, i == 20 ? pids : "");
    }
    take("", "");
    expect(0, "20", 20);
    expect(NODE_MAX_HOLDERS - 1, "13", 13);
    ck_assert(found.holders.count == NODE_MAX_HOLDERS && found.found_bytes == 210 * MIB);
    ck_assert(found.partial);
}

/* Ten forks that share the same 90 MiB. */
static const char *forks(void)
{
    for (int pid = 10; pid < 20; pid++)
        process(pid, 33, "worker", 90);
    return "10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n2\n";
}

TEST(forks_that_share_pages_are_not_blamed_for_the_process_beside_them)
{
    cgroup("login.scope", 690, 0, forks());
    process(2, 1002, "matlab", 600);
    take("", "");
    ck_assert_str_eq(expect(0, "login.scope", 690)->command, "matlab");
}

TEST(without_the_controller_forks_hold_no_more_than_is_in_use_outside_jobs)
{
    found.jobs_bytes = 900 * MIB;
    cgroup(".", UNKNOWN, 0, forks());
    take("", "");
    ck_assert_str_eq(expect(0, "/", 100)->command, "worker");
}
