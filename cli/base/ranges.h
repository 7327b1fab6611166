/* Slurm's short way to write many names: wn-[01-16,20] for nodes, and 812_[1-3] for tasks. Nothing
 * is expanded, so a huge range costs no more than a small one. */
#pragma once

#include <stdbool.h>

/* Cuts the next item off a list in place, at a comma or space outside brackets; else NULL. */
char *ranges_next_item(char **rest);

/* Whether each pair of brackets holds only numbers and rising ranges, separated by commas. */
bool ranges_valid(const char *pattern);

/* Whether `name` is one of those that a valid pattern stands for. */
bool ranges_match(const char *pattern, const char *name);
