#include "lib/outcome/victims.h"

#include <signal.h>
#include <sys/wait.h>

static size_t held_count(const struct victims *victims)
{
    return victims->total_count < MAX_VICTIMS ? victims->total_count : MAX_VICTIMS;
}

void victims_take_exit(struct victims *victims, const struct process_exit *exit, const void *owner)
{
    int32_t ancestor_pid = owner ? 0 : exit->parent_pid;
    for (size_t i = 0; i < held_count(victims); i++) {
        struct victim *victim = &victims->ring[i];
        if (victim->ancestor_pid == exit->pid)
            *victim = (struct victim){victim->pid, ancestor_pid, owner};
    }
    if (WIFSIGNALED(exit->status) && WTERMSIG(exit->status) == SIGKILL)
        victims->ring[victims->total_count++ % MAX_VICTIMS] =
            (struct victim){exit->pid, ancestor_pid, owner};
}

bool victims_include(const struct victims *victims, int64_t pid, const void *owner)
{
    for (size_t i = 0; owner && i < held_count(victims); i++)
        if (victims->ring[i].pid == pid && victims->ring[i].owner == owner)
            return true;
    return false;
}

void victims_forget(struct victims *victims, const void *owner)
{
    for (size_t i = 0; i < held_count(victims); i++)
        if (victims->ring[i].owner == owner)
            victims->ring[i] = (struct victim){0};
}
