/* The latest processes that died by SIGKILL, and whose they were. In a burst the kernel log names
 * a victim only by its pid, and a process that came and went during a stall was never listed. */
#pragma once

#include "lib/kernel/taskstats.h"

enum { MAX_VICTIMS = 256 };

/* A zeroed one is empty. */
struct victims {
    struct victim {
        int32_t pid;
        int32_t ancestor_pid; /* while it has no owner, the exit that may yet give it one */
        const void *owner;
    } ring[MAX_VICTIMS];
    size_t total_count;
};

/* Takes every exit of the node. `owner` is NULL if the process has not been placed. */
void victims_take_exit(struct victims *victims, const struct process_exit *exit, const void *owner);
bool victims_include(const struct victims *victims, int64_t pid, const void *owner);
void victims_forget(struct victims *victims, const void *owner);
