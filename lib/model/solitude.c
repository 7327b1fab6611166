#include "lib/model/solitude.h"

enum {
    /* A job with more than this is at work, and is not gone through. */
    MOST_PROCESSES = 256,
    /* Shells stay below this. A program that has started a waiter itself is still the job's work.
     */
    SHELL_BYTES = 6 * MIB,
};

static bool is_small(const struct member *member)
{
    const struct process_status *status = &member->status;
    return or_zero(status->anon_bytes) + or_zero(status->shmem_bytes) +
               or_zero(status->swap_bytes) <
           SHELL_BYTES;
}

bool solitude_holds(const struct members *members, bool roots_job, const int64_t *waiter_pids,
                    size_t count)
{
    bool idle[MOST_PROCESSES] = {false}, any = false;
    if (members->list.count > MOST_PROCESSES)
        return false;
    for (size_t i = 0; i < count; i++)
        for (const struct member *member = members_find(members, waiter_pids[i]);
             member && is_small(member) && !idle[member - members->list.items];
             member = members_find(members, member->status.parent_pid))
            any = idle[member - members->list.items] = true;
    for (size_t i = 0; any && i < members->list.count; i++) {
        const struct member *member = &members->list.items[i];
        if (!idle[i] && (!member->read || member_is_work(member, roots_job)))
            return false;
    }
    return any;
}
