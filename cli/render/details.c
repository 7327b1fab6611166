#include "cli/render/details.h"

#include <stdlib.h>

#include "cli/render/job_table.h"

static const struct column step_columns[] = {
    {COLUMN_OF(struct step, name, "STEP", COLUMN_LONG_TEXT)},
    {COLUMN_OF(struct step, peak_needed_bytes, "PEAK", COLUMN_SIZE)},
    {COLUMN_OF(struct step, peak_total_bytes, "WITH CACHE", COLUMN_SIZE)},
    {COLUMN_OF(struct step, limit_bytes, "LIMIT", COLUMN_SIZE)},
};
static const struct table step_table = {TABLE_OF(struct step, step_columns)};

static const struct column process_columns[] = {
    {COLUMN_OF(struct process, command, "PROCESS", COLUMN_LONG_TEXT)},
    {COLUMN_OF(struct process, pid, "PID", COLUMN_NUMBER)},
    {COLUMN_OF(struct process, peak_rss_bytes, "PEAK RSS", COLUMN_SIZE)},
};
static const struct table process_table = {TABLE_OF(struct process, process_columns)};

struct details details_of(const struct execution *execution)
{
    const struct record *worst = execution_worst(execution);
    size_t node_count = execution->nodes.count;
    struct record *nodes = allocated(calloc(node_count, sizeof *nodes));
    for (size_t i = 0; i < node_count; i++)
        nodes[i] = execution->nodes.items[i].record;
    return (struct details){{
        [DETAIL_NODES] = {"Nodes", &job_table, "HOST,PEAK,LIMIT,PEAK%,KILLS,VERDICT", nodes,
                          node_count > 1 ? node_count : 0},
        [DETAIL_STEPS] = {"Steps", &step_table, NULL, worst->steps.items, worst->steps.count},
        [DETAIL_PROCESSES] = {"Largest processes", &process_table, NULL, worst->processes.items,
                              worst->processes.count},
    }};
}

void details_free(struct details *details)
{
    free(details->tables[DETAIL_NODES].rows);
}

void detail_print(FILE *out, const struct detail *detail, size_t count, bool exact_sizes)
{
    struct table_options options = {
        .columns = detail->columns, .inset = true, .bytes = exact_sizes};
    fputc('\n', out);
    table_print(out, detail->table, &options, detail->rows, count);
}
