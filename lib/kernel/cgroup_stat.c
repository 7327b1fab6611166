/* Turns the keys of memory.stat into the parts that jobmem speaks of. */
#include <errno.h>

#include "lib/kernel/cgroup.h"
#include "lib/kernel/file.h"

struct stat_values {
    int64_t anon, file, shmem, swap, swap_cached, active_anon, inactive_anon;
    int64_t active_file, inactive_file, unevictable, hugetlb, mapped, dirty, writeback;
    int64_t kernel, kernel_stack, page_tables, percpu, slab_reclaimable, slab_unreclaimable, sock;
    int64_t faults, huge_faults, major_faults, charges, reclaimed, refaults, old_refaults;
};

#define KEY(name, member) FILE_KEY(name, struct stat_values, member)

/* Without total_, a v1 key covers one directory and not the job's steps. */
static const struct file_key v1_keys[] = {
    KEY("total_rss", anon),
    KEY("total_cache", file),
    KEY("total_shmem", shmem),
    KEY("total_swap", swap),
    KEY("total_swapcached", swap_cached),
    KEY("total_active_anon", active_anon),
    KEY("total_inactive_anon", inactive_anon),
    KEY("total_active_file", active_file),
    KEY("total_inactive_file", inactive_file),
    KEY("total_unevictable", unevictable),
    KEY("total_mapped_file", mapped),
    KEY("total_dirty", dirty),
    KEY("total_writeback", writeback),
    KEY("total_pgfault", faults),
    KEY("total_pgmajfault", major_faults),
    KEY("total_pgpgin", charges),
    KEY("total_workingset_refault_file", refaults),
};

static const struct file_key v2_keys[] = {
    KEY("anon", anon),
    KEY("file", file),
    KEY("shmem", shmem),
    KEY("swapcached", swap_cached),
    KEY("active_anon", active_anon),
    KEY("inactive_anon", inactive_anon),
    KEY("active_file", active_file),
    KEY("inactive_file", inactive_file),
    KEY("unevictable", unevictable),
    KEY("hugetlb", hugetlb),
    KEY("file_mapped", mapped),
    KEY("file_dirty", dirty),
    KEY("file_writeback", writeback),
    KEY("kernel", kernel),
    KEY("kernel_stack", kernel_stack),
    KEY("pagetables", page_tables),
    KEY("percpu", percpu),
    KEY("slab_reclaimable", slab_reclaimable),
    KEY("slab_unreclaimable", slab_unreclaimable),
    KEY("sock", sock),
    KEY("pgfault", faults),
    KEY("pgmajfault", major_faults),
    KEY("thp_fault_alloc", huge_faults),
    KEY("pgsteal", reclaimed),
    KEY("workingset_refault_file", refaults),
    KEY("workingset_refault", old_refaults),
};

static int64_t unreclaimable_kernel_bytes(const struct stat_values *values)
{
    int64_t bytes = known(values->kernel)
                        ? max_of(values->kernel - or_zero(values->slab_reclaimable), 0)
                        : or_zero(values->kernel_stack) + or_zero(values->page_tables) +
                              or_zero(values->percpu) + or_zero(values->slab_unreclaimable);
    return bytes + or_zero(values->sock);
}

/* Pages on their way out: written to swap and unmapped, so not anon, but still on the anon lists.
 */
static int64_t leaving_bytes(const struct stat_values *values, bool swapping)
{
    int64_t listed = or_zero(values->active_anon) + or_zero(values->inactive_anon);
    int64_t most = known(values->swap_cached) ? values->swap_cached : values->file - values->shmem;
    return swapping ? max_of(min_of(listed - values->anon - values->shmem, most), 0) : 0;
}

/* The pages on the lists that reclaim takes file pages from; UNKNOWN if it is not given. */
static int64_t listed_file_bytes(const struct stat_values *values)
{
    return known(values->active_file) && known(values->inactive_file)
               ? values->active_file + values->inactive_file
               : UNKNOWN;
}

/* Linux 3.10 has no key for it. There it is the file pages that are on neither of their lists. */
static int64_t shmem_bytes(const struct stat_values *values)
{
    int64_t listed = listed_file_bytes(values);
    if (known(values->shmem) || !known(listed))
        return or_zero(values->shmem);
    return max_of(values->file - listed - or_zero(values->unevictable), 0);
}

/* Two kinds of page have no key, and show as a difference between the file pages and their lists.
 * Locked file pages have left the lists. Anonymous pages that were freed lazily have joined them,
 * and left their own. The counters lag, so each must show in a second place to be believed. */
static void split_by_lists(const struct stat_values *values, struct memory_parts *parts)
{
    int64_t listed = listed_file_bytes(values);
    if (!known(listed))
        return;
    int64_t off_anon_lists = parts->anon_bytes + parts->shmem_bytes - or_zero(values->active_anon) -
                             or_zero(values->inactive_anon);
    int64_t locked = min_of(parts->cache_bytes - listed, or_zero(values->unevictable));
    int64_t lazy = min_of(listed - parts->cache_bytes, min_of(off_anon_lists, parts->anon_bytes));
    parts->locked_file_bytes = max_of(locked, 0);
    parts->cache_bytes -= parts->locked_file_bytes;
    parts->pinned_bytes += parts->locked_file_bytes;
    parts->lazy_bytes = max_of(lazy, 0);
    parts->anon_bytes -= parts->lazy_bytes;
}

/* v1 gives kernel memory as one sum. Cache brings buffer heads and index nodes along, about 3% of
 * its size on ext4, which go when it goes. Of the rest nothing says that it can be dropped. */
static void split_v1_kernel(int64_t bytes, struct memory_parts *parts)
{
    enum { CACHE_BOOKKEEPING_PERCENT = 5 };
    parts->other_droppable_bytes =
        min_of(bytes, percent_of(parts->cache_bytes, CACHE_BOOKKEEPING_PERCENT));
    parts->kernel_bytes = bytes - parts->other_droppable_bytes;
}

int cgroup_parse_stat(int version, const char *text, int64_t side_bytes, struct memory_parts *parts)
{
    struct stat_values values = {.hugetlb = UNKNOWN,
                                 .huge_faults = UNKNOWN,
                                 .charges = UNKNOWN,
                                 .reclaimed = UNKNOWN,
                                 .old_refaults = UNKNOWN};
    if (version == 1)
        file_parse_keys(text, v1_keys, COUNT_OF(v1_keys), &values);
    else
        file_parse_keys(text, v2_keys, COUNT_OF(v2_keys), &values);
    if (!known(values.anon) || !known(values.file))
        return -EINVAL;

    /* The kernel counts both shmem and the swap cache as file pages. */
    values.shmem = shmem_bytes(&values);
    int64_t leaving = leaving_bytes(&values, (version == 1 ? values.swap : side_bytes) > 0);
    int64_t swap_cached = max_of(values.swap_cached, leaving);
    *parts = (struct memory_parts){
        .anon_bytes = values.anon,
        .shmem_bytes = values.shmem,
        .pinned_bytes = or_zero(values.hugetlb),
        .cache_bytes = max_of(values.file - values.shmem - swap_cached, 0),
        .mapped_bytes = values.mapped,
        .dirty_bytes = known(values.dirty) ? values.dirty + or_zero(values.writeback) : UNKNOWN,
        .locked_file_bytes = UNKNOWN,
        .faults = values.faults,
        .huge_faults = values.huge_faults,
        .major_faults = values.major_faults,
        .charges = values.charges,
        .reclaimed_pages = values.reclaimed,
        .refault_pages = max_of(values.refaults, values.old_refaults),
    };
    split_by_lists(&values, parts);
    parts->dirty_bytes = min_of(parts->dirty_bytes, parts->cache_bytes);
    if (version == 1) {
        parts->swap_bytes = or_zero(values.swap) + leaving;
        split_v1_kernel(or_zero(side_bytes), parts);
    } else {
        parts->swap_bytes = max_of(or_zero(side_bytes) - swap_cached, 0) + leaving;
        parts->kernel_bytes = unreclaimable_kernel_bytes(&values);
        parts->other_droppable_bytes = or_zero(values.slab_reclaimable);
    }
    return 0;
}
