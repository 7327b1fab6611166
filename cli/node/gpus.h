/* The node's GPUs at the present moment. */
#pragma once

#include <stdio.h>

#include "lib/record/protocol.h"

/* A table, as part of a report. A node that lists no GPU gets nothing. */
void node_print_gpus(FILE *out, const struct node_state *node, bool exact_sizes);
