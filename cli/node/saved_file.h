/* Finding a node's snapshot in dump_dir. */
#pragma once

#include "cli/node/saved.h"

/* Reads the last snapshot of the daemon that ran at `at_ms`, or with UNKNOWN the latest. A failure
 * ends the program. Returns when the daemon before that one started, if it left a snapshot too, and
 * else UNKNOWN. */
int64_t node_saved_load(const char *host, int64_t at_ms, struct node_saved *saved);
