/* The node's GPUs: asks each vendor's helper for a census at every tick, and gives the replies to
 * the runs. Under systemd the unit names the helpers' socket in JOBMEM_GPU_SOCKET; elsewhere a
 * helper is a child process. A node with no GPU has no helper. */
#pragma once

#include "daemon/parts.h"
#include "lib/record/protocol.h"

/* `sysroot` may be NULL. Returns NULL when memory is short. */
struct gpus *gpus_new(const struct parts *parts, const char *sysroot);

/* Lets go of the helpers. It is freed once the loop has closed its handles. */
void gpus_stop(struct gpus *gpus);
void gpus_free(struct gpus *gpus);

/* Looks for drivers that have been loaded or removed. */
void gpus_rescan(struct gpus *gpus);

/* After the runs have been sampled. */
void gpus_tick(struct gpus *gpus);

/* Lets go of a driver if no job runs. */
void gpus_rest_if_idle(struct gpus *gpus);

void gpus_report(const struct gpus *gpus, struct daemon_status *status);
void gpus_describe_node(const struct gpus *gpus, struct node_state *node);
