/* The table whose rows are struct record, for `jobs`, `top --once` and the nodes of a job.
 *
 *   struct table table = job_table;
 *   table.default_columns = "JOBID,NEEDED,NAME";
 *   ... table_take_option(&table, &options, option) ...
 *   table_print(stdout, &table, &options, records.items, records.count);
 */
#pragma once

#include "cli/render/table.h"
#include "lib/record/record.h"

extern const struct table job_table;

/* The column of that name. */
const struct column *job_column(const char *name);

/* Makes JOBID show an array's task as its user writes it. `row` must be a copy. */
void job_table_use_label(struct record *row);

/* For struct command's print_more_help. */
void job_table_print_help(void);
