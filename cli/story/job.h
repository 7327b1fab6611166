/* The story of one job, as `show`, `top`, `run` and the epilog's summary tell it. */
#pragma once

#include "cli/dumps/execution.h"
#include "cli/render/story.h"
#include "lib/record/protocol.h"

/* `at_kill` is the node just before a node kill, or NULL. */
struct story story_tell(const struct execution *execution, const struct node_state *at_kill);

/* All of it but the plot and the tables, as plain text within 80 columns. `record` needs its lists,
 * and not its curve. */
void summary_print(FILE *out, const struct record *record);
