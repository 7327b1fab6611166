/* The snapshot of the node itself, for root and the admin group. Each start of the daemon has a
 * file of its own, so a node that comes back from a crash leaves its last minutes alone. */
#pragma once

#include "cli/epilog/deliver.h"

/* Complains of a failure, and returns an enum exit_status. A caller who is no admin writes none. */
int node_snapshot_write(const struct delivery *delivery, struct client *client);
