/* Reads /dev/kmsg, which the reader has opened for us, and passes on its kills. */
#pragma once

#include <uv.h>

#include "daemon/host.h"
#include "lib/run/kill_router.h"

struct kernel_log;

/* NULL when memory is short. */
struct kernel_log *kernel_log_new(uv_loop_t *loop, const struct host *host, struct runs *runs,
                                  struct kill_router *router);
void kernel_log_free(struct kernel_log *log);

/* Takes the descriptor over, or learns why there is none. */
void kernel_log_take(struct kernel_log *log, int fd_or_error);

/* Reads the records that are waiting. A plain file in a --sysroot cannot be polled, and needs this.
 */
void kernel_log_read(struct kernel_log *log);

/* Why the log could not be opened; otherwise empty. */
const char *kernel_log_error(const struct kernel_log *log);
