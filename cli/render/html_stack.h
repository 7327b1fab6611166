/* A stack as inline SVG, with its legend. The styles are in the page's head, in html.c. */
#pragma once

#include <stdio.h>

#include "cli/render/stack.h"

/* Prints nothing for a stack that has no layers. */
void html_print_stack(FILE *out, const struct stack *stack);
