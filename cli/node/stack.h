/* The node's past as a stack to draw: by job, up to the memory that is installed. Each span shows
 * its lowest moment, so the room above the stack is the least that was available. */
#pragma once

#include "cli/node/past.h"
#include "cli/render/stack.h"

/* The caller frees it. It has no layers if nothing was observed. */
struct stack node_past_stack(const struct node_past *past);
