/* Outside systemd, a helper is the daemon's own program run again as a child. */
#pragma once

#include <uv.h>

/* Runs it with `option`, and with `sysroot` unless that is NULL. Returns our end of the
 * SOCK_SEQPACKET pair that is its standard input, or a negative errno. */
int child_start_helper(uv_loop_t *loop, const char *option, const char *sysroot);
