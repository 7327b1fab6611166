#include "lib/model/mappings.h"

#include "lib/model/trace.h"

/* What the processes map, whoever pays. They mostly map the same pages, so the largest figure is
 * close to the truth and never above it, and the sum is never below it. */
struct resident {
    int64_t most_bytes, shmem_sum_bytes;
};

static struct resident resident_in(const struct members *members, bool roots_job)
{
    int64_t file_bytes = UNKNOWN, shmem_bytes = 0, shmem_sum_bytes = 0;
    LIST_EACH (member, &members->list) {
        const struct process_status *status = &member->status;
        shmem_sum_bytes = min_of(shmem_sum_bytes + or_zero(status->shmem_bytes), NUMBER_MAX);
        /* One that was read a while ago may have unmapped its files since. */
        size_t index = (size_t)(member - members->list.items);
        if (!member_is_work(member, roots_job) || index < members->fresh_from ||
            index >= members->cursor)
            continue;
        file_bytes = max_of(file_bytes, status->file_bytes);
        shmem_bytes = max_of(shmem_bytes, status->shmem_bytes);
    }
    return (struct resident){known(file_bytes) ? file_bytes + shmem_bytes : UNKNOWN,
                             shmem_sum_bytes};
}

/* The kernel's figure includes shared memory and locked files, which are needed and not cache. */
static int64_t mapped_cache_bytes(const struct memory_parts *parts, int64_t shmem_sum_bytes)
{
    if (!known(parts->mapped_bytes))
        return UNKNOWN;
    int64_t bytes = parts->mapped_bytes - or_zero(parts->locked_file_bytes) -
                    min_of(parts->shmem_bytes, shmem_sum_bytes);
    return max_of(min_of(bytes, parts->cache_bytes), 0);
}

/* The most of what its processes map that the job can be paying for. */
static int64_t own_bytes(const struct memory_parts *parts)
{
    return known(parts->mapped_bytes)
               ? parts->mapped_bytes
               : parts->cache_bytes + parts->shmem_bytes + or_zero(parts->locked_file_bytes);
}

static bool raise_to(int64_t *peak_bytes, int64_t bytes)
{
    bool news = bytes > *peak_bytes && trace_differs(bytes, *peak_bytes);
    *peak_bytes = max_of(*peak_bytes, bytes);
    return news;
}

bool mappings_observe(struct record *record, const struct memory_parts *parts,
                      const struct members *members, struct source *source)
{
    struct resident resident = resident_in(members, record->uid == 0);
    bool news =
        raise_to(&record->peak_mapped_bytes, mapped_cache_bytes(parts, resident.shmem_sum_bytes));
    /* Without a cgroup, nothing says who pays. */
    if (!known(resident.most_bytes) || !known(source->cgroup_version))
        return news;

    /* The processes were read after the parts, and may have mapped more of their own since. */
    int64_t bytes = max_of(resident.most_bytes - own_bytes(parts), 0);
    if (bytes > or_zero(record->peak_borrowed_bytes) &&
        trace_differs(bytes, or_zero(record->peak_borrowed_bytes))) {
        struct memory_parts later;
        if (source->read_parts(source, &later) < 0)
            return news;
        bytes = max_of(min_of(bytes, resident.most_bytes - own_bytes(&later)), 0);
        news |= raise_to(&record->peak_mapped_bytes,
                         mapped_cache_bytes(&later, resident.shmem_sum_bytes));
    }
    return raise_to(&record->peak_borrowed_bytes, bytes) || news;
}
