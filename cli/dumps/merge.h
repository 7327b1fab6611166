/* Putting the dumps of many nodes and jobs together. */
#pragma once

#include "cli/dumps/execution.h"

/* Moves all of `dumps` into executions, which it appends. A requeue, or an id that came round
 * again, is another execution. Of two dumps of one run on one node, the later is kept. */
void executions_merge(dump_list *dumps, execution_list *executions);
