#include <errno.h>

#include "lib/kernel/cgroup.h"
#include "tests/unit/test.h"

TEST(v2_shmem_is_needed_and_swap_counts_once)
{
    struct memory_parts parts;
    ck_assert_int_eq(cgroup_parse_stat(2,
                                       "anon_thp 9\nanon 1000\nfile 700\nkernel 90\nshmem "
                                       "200\nswapcached 50\nslab_reclaimable 30\nsock 5\n",
                                       80, &parts),
                     0);
    ck_assert_int_eq(parts_resident_bytes(&parts), 1000 + 200 + 65);
    ck_assert_int_eq(parts.cache_bytes, 450);
    ck_assert_int_eq(parts.swap_bytes, 30);
    ck_assert_int_eq(parts.faults, UNKNOWN);
}

TEST(pages_that_are_unmapped_but_still_in_the_swap_cache_count_as_swap)
{
    struct memory_parts parts;
    cgroup_parse_stat(2, "anon 40\nfile 24\nswapcached 24\nactive_anon 10\ninactive_anon 50\n", 114,
                      &parts);
    ck_assert(parts.anon_bytes + parts.swap_bytes == 150 && parts.cache_bytes == 0);
    cgroup_parse_stat(1, "total_rss 40\ntotal_cache 25\ntotal_swap 90\ntotal_inactive_anon 60\n", 0,
                      &parts);
    ck_assert(parts.anon_bytes + parts.swap_bytes == 150 && parts.cache_bytes == 5);
}

TEST(kernel_memory_is_summed_where_it_has_no_key)
{
    struct memory_parts parts;
    cgroup_parse_stat(
        2,
        "anon 0\nfile 0\nkernel_stack 1\npagetables 2\nslab_unreclaimable 4\nslab_reclaimable 8\n",
        UNKNOWN, &parts);
    ck_assert_int_eq(parts.kernel_bytes, 7);
}

TEST(v1_takes_the_totals_of_the_subtree)
{
    struct memory_parts parts;
    ck_assert_int_eq(cgroup_parse_stat(1,
                                       "cache 1\nrss 2\ntotal_cache 700\ntotal_rss "
                                       "1000\ntotal_rss_huge 9\ntotal_shmem 200\ntotal_swap 40\n",
                                       30, &parts),
                     0);
    ck_assert_int_eq(parts_resident_bytes(&parts), 1200);
    ck_assert_int_eq(parts_droppable_bytes(&parts), 530);
    ck_assert_int_eq(parts.swap_bytes, 40);
    ck_assert_int_eq(cgroup_parse_stat(1, "cache 1\nrss 2\n", 0, &parts), -EINVAL);
}

TEST(the_limit_is_the_tightest_above_and_huge_numbers_are_none)
{
    test_write("memory/memory.usage_in_bytes", "0\n");
    test_write("memory/memory.limit_in_bytes", "9223372036854771712\n");
    test_write("memory/a/memory.limit_in_bytes", "5000\n");
    test_write("memory/a/b/memory.limit_in_bytes", "8000\n");
    test_write("memory/c/memory.limit_in_bytes", "9223372036854710272\n");
    struct cgroup_mount mount;
    ck_assert_int_eq(cgroup_mount_open(&mount, test_dir()), 0);
    ck_assert_int_eq(mount.version, 1);
    ck_assert_int_eq(cgroup_read_effective_limit(&mount, "a/b"), 5000);
    ck_assert_int_eq(cgroup_read_effective_limit(&mount, "c"), UNKNOWN);
    cgroup_mount_close(&mount);
}

TEST(v2_without_the_memory_controller_is_no_mount)
{
    test_write("cgroup.controllers", "cpu pids\n");
    test_write("memory/cgroup.procs", "1\n");
    struct cgroup_mount mount;
    ck_assert_int_eq(cgroup_mount_open(&mount, test_dir()), -ENOENT);
}
