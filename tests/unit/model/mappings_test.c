#include "lib/model/mappings.h"
#include "tests/unit/test.h"

static struct memory_parts parts, later_parts;
static struct member items[2];
static struct members members = {.list = {items, COUNT_OF(items), 0}, .cursor = COUNT_OF(items)};
static struct record record;

static int read_parts(struct source *source, struct memory_parts *out)
{
    (void)source;
    *out = later_parts;
    return 0;
}

static void maps(size_t index, int64_t uid, int64_t file_mib, int64_t shmem_mib)
{
    items[index] = (struct member){
        .read = true,
        .status = {.uid = uid, .file_bytes = file_mib * MIB, .shmem_bytes = shmem_mib * MIB}};
}

static void pays_for(int64_t cache_mib, int64_t shmem_mib, int64_t mapped_mib)
{
    parts = later_parts = (struct memory_parts){.cache_bytes = cache_mib * MIB,
                                                .shmem_bytes = shmem_mib * MIB,
                                                .mapped_bytes = mapped_mib * MIB};
}

static void expect(int64_t mapped_mib, int64_t borrowed_mib)
{
    struct source source = {.read_parts = read_parts, .cgroup_version = 2};
    record_init(&record);
    mappings_observe(&record, &parts, &members, &source);
    ck_assert_int_eq(record.peak_mapped_bytes, mapped_mib * MIB);
    ck_assert_int_eq(record.peak_borrowed_bytes, borrowed_mib * MIB);
}

TEST(mapped_cache_leaves_out_locked_files_and_the_shared_memory_that_is_mapped)
{
    pays_for(500, 200, 80);
    maps(0, 1001, 80, 0);
    expect(80, 0);
    pays_for(500, 200, 280);
    maps(0, 1001, 80, 200);
    maps(1, 1001, 80, 200);
    expect(80, 0);
    parts.locked_file_bytes = 30 * MIB;
    expect(50, 0);
}

TEST(what_several_processes_map_beyond_the_jobs_own_is_borrowed_once)
{
    pays_for(500, 0, 30);
    maps(0, 1001, 100, 0);
    maps(1, 1001, 90, 40);
    expect(30, 110);
}

TEST(the_schedulers_mappings_and_those_read_long_ago_are_not_borrowed)
{
    pays_for(0, 0, 0);
    maps(0, 0, 100, 0);
    maps(1, 1001, 10, 0);
    expect(0, 10);
    maps(0, 1001, 100, 0);
    members.fresh_from = 1;
    expect(0, 10);
}

TEST(its_own_file_that_was_mapped_after_the_parts_were_read_is_not_borrowed)
{
    pays_for(500, 0, 0);
    later_parts.mapped_bytes = 100 * MIB;
    maps(0, 1001, 100, 0);
    expect(100, 0);
}
