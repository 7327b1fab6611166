/* Follows the kernel log, and hands each OOM kill to the job that it belongs to. */
#pragma once

#include "daemon/daemon.h"

/* For struct reader_link; `context` is the daemon. The log outlives the reader that opened it. */
void kernel_log_take(void *context, int fd_or_error);
void kernel_log_close(struct daemon *daemon);

/* Reads what is waiting. The loop does so by itself, except for a copy in an ordinary file. */
void kernel_log_read(struct daemon *daemon);

bool kernel_log_is_watched(const struct daemon *daemon);
