/* The short form of `jobmem show`: the answer, its evidence and the advice, without the plot. */
#pragma once

#include <stdio.h>

#include "lib/record/record.h"

/* Plain text within 80 columns. `record` needs its lists, and not its curve. */
void summary_print(FILE *out, const struct record *record);
