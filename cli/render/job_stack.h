/* A job's curve as a stack, to be drawn. */
#pragma once

#include "cli/render/stack.h"
#include "lib/record/record.h"

/* `record` needs its curve, series and kills. The layers are its programs if several matter, and
 * otherwise there is one. Without a curve there are none. */
struct stack job_stack(const struct record *record);

/* Gives each program of `stack` the pattern that it has in `model`, and the others patterns that
 * `model` does not use, as far as those go. */
void job_stack_match(struct stack *stack, const struct stack *model);
