/* A look into one process. It waits for that process's memory map, and so can block for ever: the
 * daemon leaves it to the reader. Of the arguments and the environment, only a size comes out. */
#pragma once

#include <stdint.h>

struct probe {
    const char *runtime; /* as runtime.h names it, or NULL */
    int64_t heap_bytes;
    int64_t address_limit_bytes;
};

/* `dir_fd` is /proc/PID, and `command` its name. What cannot be read is UNKNOWN. */
struct probe probe_process(int dir_fd, const char *command);
