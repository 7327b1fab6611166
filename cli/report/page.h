/* A report as one page, which has no script and loads nothing. */
#pragma once

#include <stdio.h>

#include "cli/report/groups.h"

/* `columns` is as for -o, or NULL. `notes` says what the report leaves out, or is empty.
 * `command` tells a later reader which jobs were chosen. */
void report_print_page(FILE *out, const struct groups *groups, const char *columns,
                       const char *notes, const char *command);
