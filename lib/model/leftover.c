#include "lib/model/leftover.h"

int64_t leftover_in(const struct reading *reading)
{
    const struct memory_parts *parts = &reading->parts;
    /* The total falls as soon as a file is deleted, and memory.stat can lag behind it. */
    int64_t room_bytes = max_of(reading->total_bytes - parts->cache_bytes, 0);
    /* With the processes gone, what is still in swap belongs to files. */
    return min_of(parts->shmem_bytes, room_bytes) + parts->swap_bytes;
}

/* A process leaves cgroup.procs as it begins to exit, and may then take seconds to give back the
 * shared memory that dies with it. */
static bool one_is_exiting(struct source *source, const struct members *members)
{
    LIST_EACH (former, &members->former) {
        struct process_status status = {0};
        if (source->read_process(source, former->place.pid, &status) == 0 && status.exiting)
            return true;
    }
    return false;
}

void leftover_observe(struct leftover *leftover, struct source *source,
                      const struct members *members, const struct reading *latest,
                      bool work_is_over)
{
    /* A bare process tree has no account that outlasts its processes. */
    if (!work_is_over || !known(source->cgroup_version)) {
        leftover->seen = false;
        return;
    }
    /* A look reads the memory before it lists the processes, so at the first that finds none the
     * job may still have run. */
    struct reading reading = *latest;
    if (!leftover->seen &&
        (one_is_exiting(source, members) || source->read_parts(source, &reading.parts) < 0 ||
         source->read_total(source, &reading.total_bytes) < 0))
        return;
    *leftover = (struct leftover){.seen = true, .bytes = leftover_in(&reading)};
}

int64_t leftover_bytes(const struct leftover *leftover, int64_t inherited_bytes)
{
    return leftover->seen ? max_of(leftover->bytes - or_zero(inherited_bytes), 0) : UNKNOWN;
}
