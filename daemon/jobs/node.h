/* The node's own memory, sampled beside the jobs. */
#pragma once

#include "daemon/daemon.h"

/* A stored point stands for the node for this long. */
#define NODE_POINT_LIFE_MS (11 * MINUTE_MS)

/* Updates daemon->node and daemon->node_point, and queues the point if it is worth keeping. */
void node_sample(struct daemon *daemon);

/* Queues a point that says that observation stops here. */
void node_mark_unobserved(struct daemon *daemon);
