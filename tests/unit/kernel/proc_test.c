#include <fcntl.h>

#include "lib/base/cleanup.h"
#include "lib/kernel/file.h"
#include "lib/kernel/proc.h"
#include "tests/unit/test.h"

TEST(a_status_is_read_past_a_long_list_of_groups)
{
    struct process_status status;
    AUTO_CLOSE int proc = file_open(AT_FDCWD, test_dir());
    test_write("7/status",
               "Name:\tUid: 0\x1b\nPPid:\t3\nUid:\t1001\t0\t0\t0\nGroups:\t%*s\nVmHWM:\t  9 kB\n"
               "VmRSS:\t8 kB\nRssAnon:\t5 kB\nRssFile:\t2 kB\nRssShmem:\t1 kB\nVmSwap:\t4 kB\n",
               50000, "100");
    ck_assert_int_eq(proc_read_status(proc, 7, &status), 0);
    ck_assert_str_eq(status.command, "Uid: 0?");
    ck_assert(status.pid == 7 && status.parent_pid == 3 && status.uid == 1001);
    ck_assert(status.peak_rss_bytes == 9 * KIB && status.rss_bytes == 8 * KIB);
    ck_assert(status.anon_bytes == 5 * KIB && status.file_bytes == 2 * KIB);
    ck_assert(status.shmem_bytes == KIB && status.swap_bytes == 4 * KIB);
    ck_assert_int_eq(proc_read_status(proc, 8, &status), -ENOENT);
}

TEST(a_zombie_has_no_sizes_and_other_text_is_no_status)
{
    struct process_status status;
    ck_assert_int_eq(proc_parse_status("Name:\ta\nState:\tZ\nUid:\t5\t5\t5\t5\n", &status), 0);
    ck_assert_int_eq(status.rss_bytes, UNKNOWN);
    ck_assert_int_eq(proc_parse_status("", &status), -EINVAL);
    ck_assert_int_eq(proc_parse_status("Name:\ta\n", &status), -EINVAL);
}

TEST(the_running_kernel_is_understood)
{
    struct process_status status;
    struct meminfo meminfo;
    AUTO_CLOSE int proc = file_open(AT_FDCWD, "/proc");
    ck_assert_int_eq(proc_read_status(proc, getpid(), &status), 0);
    ck_assert_int_eq(status.uid, getuid());
    ck_assert_int_eq(status.parent_pid, getppid());
    proc_read_meminfo(proc, &meminfo);
    ck_assert(status.rss_bytes > 0 && meminfo.total_bytes > status.rss_bytes);
}

TEST(missing_files_of_the_node_are_unknown)
{
    struct meminfo meminfo;
    char host[8] = "stale";
    AUTO_CLOSE int proc = file_open(AT_FDCWD, test_dir());
    proc_read_meminfo(proc, &meminfo);
    proc_read_line(proc, "hostname", host, sizeof host);
    ck_assert(!known(meminfo.total_bytes) && !known(meminfo.swap_free_bytes) && !*host);
    test_write("hostname", "wn-16\nmore\n");
    proc_read_line(proc, "hostname", host, sizeof host);
    ck_assert_str_eq(host, "wn-16");
}

TEST(the_memory_controllers_line_gives_the_cgroup)
{
    static const struct {
        const char *text, *path;
        int version;
    } cases[] = {
        {"0::/system.slice/a:b.scope\n", "system.slice/a:b.scope", 2},
        {"0::/", "", 2},
        {"0::/unified\n5:cpu:/cpu\n4:memory:/slurm/uid_1\n", "slurm/uid_1", 1},
        {"4:blkio,memory,freezer:/pbspro/0.a\n0::/unified\n", "pbspro/0.a", 1},
        {"3:name=memory:/a\n2:cpu:/memory:/b\n\njunk\n4:memory:", "", -ENOENT},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char path[64] = "";
        ck_assert_int_eq(proc_parse_cgroup(cases[i].text, path, sizeof path), cases[i].version);
        ck_assert_str_eq(path, cases[i].path);
    }
}

TEST(faults_are_counted_past_a_name_that_imitates_fields)
{
    AUTO_CLOSE int proc = file_open(AT_FDCWD, test_dir());
    test_write("7/stat", "7 (a) R 9 9 9) S 3 7 7 0 -1 4194304 100 2000 30 400 0 0\n");
    struct process_faults faults = proc_read_faults(proc, 7);
    ck_assert_int_eq(faults.own, 130);
    ck_assert_int_eq(faults.of_children, 2400);
}
