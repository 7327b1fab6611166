/* What the daemon finds out about its node at the start. None of it changes later. */
#pragma once

#include "lib/base/error.h"
#include "lib/kernel/cgroup.h"
#include "lib/record/record.h"

struct host {
    char name[ID_SIZE], boot_id[WORD_SIZE];
    int proc_fd;
    struct cgroup_mount mount; /* its fd is -1 without a memory controller */
    int fd_limit;
    int64_t started_ms, started_steady_ms; /* the daemon's start, on both clocks */
};

/* `sysroot` may be NULL. It also raises the limit on descriptors. */
int host_open(struct host *host, const char *sysroot, struct error *error);
void host_close(struct host *host);
