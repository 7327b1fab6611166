/* Turns the keys of memory.stat into the parts that jobmem speaks of. */
#include <errno.h>

#include "lib/kernel/cgroup.h"
#include "lib/kernel/file.h"

struct stat_values {
    int64_t anon, file, shmem, swap, swap_cached, active_anon, inactive_anon;
    int64_t kernel, kernel_stack, page_tables, percpu, slab_reclaimable, slab_unreclaimable, sock;
    int64_t faults, huge_faults, charges, reclaimed, refaults, old_refaults;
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
    KEY("total_pgfault", faults),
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
    KEY("kernel", kernel),
    KEY("kernel_stack", kernel_stack),
    KEY("pagetables", page_tables),
    KEY("percpu", percpu),
    KEY("slab_reclaimable", slab_reclaimable),
    KEY("slab_unreclaimable", slab_unreclaimable),
    KEY("sock", sock),
    KEY("pgfault", faults),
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
    int64_t most =
        known(values->swap_cached) ? values->swap_cached : values->file - or_zero(values->shmem);
    return swapping ? max_of(min_of(listed - values->anon - or_zero(values->shmem), most), 0) : 0;
}

int cgroup_parse_stat(int version, const char *text, int64_t side_bytes, struct memory_parts *parts)
{
    struct stat_values values = {
        .huge_faults = UNKNOWN, .charges = UNKNOWN, .reclaimed = UNKNOWN, .old_refaults = UNKNOWN};
    if (version == 1)
        file_parse_keys(text, v1_keys, COUNT_OF(v1_keys), &values);
    else
        file_parse_keys(text, v2_keys, COUNT_OF(v2_keys), &values);
    if (!known(values.anon) || !known(values.file))
        return -EINVAL;

    /* The kernel counts both shmem and the swap cache as file pages. */
    int64_t leaving = leaving_bytes(&values, (version == 1 ? values.swap : side_bytes) > 0);
    int64_t shmem = or_zero(values.shmem), swap_cached = max_of(values.swap_cached, leaving);
    *parts = (struct memory_parts){
        .anon_bytes = values.anon,
        .shmem_bytes = shmem,
        .cache_bytes = max_of(values.file - shmem - swap_cached, 0),
        .faults = values.faults,
        .huge_faults = values.huge_faults,
        .charges = values.charges,
        .reclaimed_pages = values.reclaimed,
        .refault_pages = max_of(values.refaults, values.old_refaults),
    };
    if (version == 1) {
        parts->swap_bytes = or_zero(values.swap) + leaving;
        parts->other_droppable_bytes = or_zero(side_bytes);
    } else {
        parts->swap_bytes = max_of(or_zero(side_bytes) - swap_cached, 0) + leaving;
        parts->kernel_bytes = unreclaimable_kernel_bytes(&values);
        parts->other_droppable_bytes = or_zero(values.slab_reclaimable);
    }
    return 0;
}
