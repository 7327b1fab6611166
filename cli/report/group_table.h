/* The columns of a report. A row is a struct group. */
#pragma once

#include "cli/render/table.h"
#include "cli/report/groups.h"

/* The table is valid until the next call. */
const struct table *group_table(enum group_key by);

/* The order of the rows unless --sort gives one. */
const char *group_table_order(enum group_key by);

void group_table_print_help(void);
