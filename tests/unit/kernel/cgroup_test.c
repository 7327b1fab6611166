#include <errno.h>
#include <fcntl.h>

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
    ck_assert_int_eq(parts_resident_bytes(&parts), 1200 + 5);
    ck_assert_int_eq(parts_droppable_bytes(&parts), 500 + 25);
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

TEST(refaults_are_read_under_their_old_name_too)
{
    struct memory_parts parts;
    cgroup_parse_stat(2, "anon 0\nfile 0\nworkingset_refault 7\n", UNKNOWN, &parts);
    ck_assert_int_eq(parts.refault_pages, 7);
    cgroup_parse_stat(2, "anon 0\nfile 0\nworkingset_refault_anon 1\nworkingset_refault_file 8\n",
                      UNKNOWN, &parts);
    ck_assert_int_eq(parts.refault_pages, 8);
}

TEST(without_swap_no_page_is_on_its_way_there)
{
    struct memory_parts parts;
    cgroup_parse_stat(1, "total_rss 40\ntotal_cache 25\ntotal_swap 0\ntotal_inactive_anon 60\n", 0,
                      &parts);
    ck_assert(parts.swap_bytes == 0 && parts.cache_bytes == 25);
}

TEST(v2_has_a_peak_of_swap_alone_and_v1_one_of_both_together)
{
    test_write("memory.swap.peak", "30\n");
    test_write("memory.memsw.max_usage_in_bytes", "120\n");
    struct cgroup_mount mount = {.version = 2};
    struct cgroup cgroup;
    ck_assert_int_eq(cgroup_open(&cgroup, &mount, AT_FDCWD, test_dir(), 0), 0);
    ck_assert_int_eq(cgroup_read_peak_with_swap(&cgroup, 100), 130);
    ck_assert_int_eq(cgroup_read_peak_with_swap(&cgroup, UNKNOWN), UNKNOWN);
    mount.version = 1;
    ck_assert_int_eq(cgroup_read_peak_with_swap(&cgroup, 100), 120);
    cgroup_close(&cgroup);
}

TEST(a_kernel_that_counts_no_kills_does_not_read_as_none)
{
    struct cgroup_mount mount = {.version = 1};
    struct cgroup cgroup;
    struct oom_counters counters;
    ck_assert_int_eq(cgroup_open(&cgroup, &mount, AT_FDCWD, test_dir(), 0), 0);
    test_write("memory.oom_control", "oom_kill_disable 0\nunder_oom 0\n");
    ck_assert_int_eq(cgroup_read_oom(&cgroup, &counters), -ENOTSUP);
    test_write("memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 0\n");
    ck_assert_int_eq(cgroup_read_oom(&cgroup, &counters), 0);
    cgroup_close(&cgroup);
}

static struct memory_parts parse_v2(const char *text)
{
    struct memory_parts parts;
    ck_assert_int_eq(cgroup_parse_stat(2, text, 0, &parts), 0);
    return parts;
}

TEST(file_pages_that_left_their_lists_are_locked_only_if_that_many_are_unevictable)
{
#define LISTS "anon 20\nfile 500\nshmem 100\nactive_file 40\ninactive_file 60\n"
    struct memory_parts parts = parse_v2(LISTS "unevictable 420\n");
    ck_assert(parts_resident_bytes(&parts) == 420 && parts.cache_bytes == 100);
    parts = parse_v2(LISTS "unevictable 10\n");
    ck_assert(parts_resident_bytes(&parts) == 130 && parts.cache_bytes == 390);
}

TEST(anonymous_pages_on_the_file_lists_are_lazily_freed_only_if_they_left_their_own)
{
#define LAZY "anon 600\nfile 10\nshmem 0\nactive_file 0\ninactive_file 560\nactive_anon 0\n"
    struct memory_parts parts = parse_v2(LAZY "inactive_anon 50\n");
    ck_assert(parts_resident_bytes(&parts) == 50 && parts_droppable_bytes(&parts) == 560);
    ck_assert_int_eq(parts.cache_bytes, 10);
    parts = parse_v2(LAZY "inactive_anon 600\n");
    ck_assert_int_eq(parts_resident_bytes(&parts), 600);
}

TEST(huge_pages_that_are_charged_are_needed)
{
    struct memory_parts parts = parse_v2("anon 2\nfile 0\nhugetlb 50\n");
    ck_assert_int_eq(parts_resident_bytes(&parts), 52);
}

TEST(dirty_pages_include_those_being_written)
{
    ck_assert_int_eq(parse_v2("anon 0\nfile 90\nfile_dirty 50\nfile_writeback 7\n").dirty_bytes,
                     57);
    ck_assert_int_eq(parse_v2("anon 0\nfile 90\n").dirty_bytes, UNKNOWN);
}

TEST(v1_kernel_memory_is_needed_beyond_what_its_cache_explains)
{
    struct memory_parts parts;
    cgroup_parse_stat(1, "total_rss 0\ntotal_cache 1000\n", 50, &parts);
    ck_assert_int_eq(parts_resident_bytes(&parts), 0);
    cgroup_parse_stat(1, "total_rss 0\ntotal_cache 1000\n", 900, &parts);
    ck_assert_int_eq(parts_resident_bytes(&parts), 850);
}

TEST(without_a_key_shared_memory_is_the_file_pages_on_neither_list)
{
    struct memory_parts parts;
    cgroup_parse_stat(1,
                      "total_rss 0\ntotal_cache 1000\ntotal_active_file 100\ntotal_inactive_file "
                      "200\ntotal_unevictable 50\n",
                      0, &parts);
    ck_assert(parts.shmem_bytes == 650 && parts.pinned_bytes == 50 && parts.cache_bytes == 300);
}

TEST(the_stall_is_the_time_that_all_processes_waited_and_unknown_without_psi)
{
    struct cgroup_mount mount = {.version = 2};
    struct cgroup cgroup;
    struct strain_counters counters;
    ck_assert_int_eq(cgroup_open(&cgroup, &mount, AT_FDCWD, test_dir(), 0), 0);
    test_write("memory.events", "low 1\nhigh 2\nmax 3\noom 0\n");
    cgroup_read_strain(&cgroup, &counters);
    ck_assert(counters.high_hits == 2 && counters.limit_hits == 3 && !known(counters.stall_us));
    test_write("memory.pressure", "some avg10=9.00 avg60=2.10 avg300=0.40 total=900\n"
                                  "full avg10=8.00 avg60=2.00 avg300=0.30 total=800\n");
    cgroup_read_strain(&cgroup, &counters);
    ck_assert_int_eq(counters.stall_us, 800);
    cgroup_close(&cgroup);
}
