/* Reads the kernel's exit records, from a socket that the reader has registered for us. */
#pragma once

#include <uv.h>

#include "lib/record/protocol.h"
#include "lib/run/runs.h"

struct exits;

/* NULL when memory is short. Free it only after the loop has closed its handles. */
struct exits *exits_new(uv_loop_t *loop, struct runs *runs);
void exits_stop(struct exits *exits);
void exits_free(struct exits *exits);

/* Takes the descriptor over, or learns why there is none. */
void exits_take(struct exits *exits, int fd_or_error);

/* Passes on the records that are waiting. */
void exits_read(struct exits *exits);

void exits_report(const struct exits *exits, struct daemon_status *status);
