#include "cli/render/details.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/dumps/gpus.h"
#include "cli/dumps/programs.h"
#include "cli/render/job_table.h"
#include "cli/render/terminal.h"
#include "lib/advice/holders.h"
#include "lib/base/text.h"

enum {
    BRIEF_NODES = 16,
    BRIEF_GPUS = 8,
    BRIEF_STEPS = 10,
    BRIEF_PROGRAMS = 5,
    BRIEF_PROCESSES = 5
};
enum { NARROW_COLUMNS = 60 };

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

static void fill_program_peak(const void *row, struct cell *cell)
{
    const struct program *program = &((const struct job_program *)row)->program;
    cell->number = program->peak_bytes;
    cell->is_floor = program_is_floor(program);
}

static const struct column program_columns[] = {
    {COLUMN_OF(struct job_program, program.label, "PROGRAM", COLUMN_LONG_TEXT)},
    {COLUMN_OF(struct job_program, program.process_count, "PROCS", COLUMN_NUMBER)},
    {COLUMN_OF(struct job_program, program.peak_bytes, "PEAK", COLUMN_SIZE),
     .fill = fill_program_peak},
    {COLUMN_OF(struct job_program, program.needed_bytes, "NOW", COLUMN_SIZE)},
    {COLUMN_OF(struct job_program, program.at_peak_bytes, "AT JOB PEAK", COLUMN_SIZE),
     .alias = "share"},
    {COLUMN_OF(struct job_program, host, "ON", COLUMN_LONG_TEXT)},
    {COLUMN_OF(struct job_program, node_count, "NODES", COLUMN_NUMBER)},
};
static const struct table program_table = {TABLE_OF(struct job_program, program_columns)};

struct gpu_row {
    struct gpu gpu;
    char host[ID_SIZE], program[GPU_TEXT_SIZE];
};

static const struct column gpu_columns[] = {
    {COLUMN_OF(struct gpu_row, gpu.name, "GPU", COLUMN_LONG_TEXT)},
    {COLUMN_OF(struct gpu_row, gpu.peak_held_bytes, "PEAK_HELD", COLUMN_SIZE)},
    {COLUMN_OF(struct gpu_row, gpu.total_bytes, "SIZE", COLUMN_SIZE)},
    {COLUMN_OF(struct gpu_row, gpu.uuid, "UUID", COLUMN_LONG_TEXT)},
    {COLUMN_OF(struct gpu_row, host, "ON", COLUMN_LONG_TEXT)},
    {COLUMN_OF(struct gpu_row, program, "MOST_BY", COLUMN_LONG_TEXT)},
};
static const struct table gpu_table = {TABLE_OF(struct gpu_row, gpu_columns)};

static void cut(struct detail *detail, size_t most)
{
    detail->hidden_count = detail->count > most ? detail->count - most : 0;
    detail->count -= detail->hidden_count;
}

static struct detail nodes_of(const struct execution *execution, enum detail_level level)
{
    size_t count = execution->nodes.count;
    struct record *rows = allocated(calloc(count, sizeof *rows));
    for (size_t i = 0; i < count; i++)
        rows[i] = execution->nodes.items[i].record;
    struct detail detail = {.title = "Nodes",
                            .table = &job_table,
                            .columns = "HOST,PEAK,LIMIT,PEAK%,KILLS,VERDICT",
                            .narrow_columns = "HOST,PEAK,KILLS",
                            .rows = rows,
                            .count = count > 1 ? count : 0};
    cut(&detail, level == DETAILS_BRIEF ? BRIEF_NODES : SIZE_MAX);
    return detail;
}

static struct detail gpus_of(const struct execution *execution, enum detail_level level)
{
    AUTO_LIST gpu_use_list uses = execution_gpus(execution);
    struct gpu_row *rows = allocated(calloc(uses.count + 1, sizeof *rows));
    struct detail detail = {.title = "GPUs",
                            .table = &gpu_table,
                            .columns = execution->nodes.count > 1 ? "GPU,PEAK_HELD,SIZE,ON,MOST_BY"
                                       : level == DETAILS_ALL     ? "UUID,PEAK_HELD,SIZE,MOST_BY"
                                                                  : "GPU,PEAK_HELD,SIZE,MOST_BY",
                            .narrow_columns = "GPU,PEAK_HELD",
                            .rows = rows};
    LIST_EACH (use, &uses) {
        struct gpu_row *row = &rows[detail.count++];
        row->gpu = *use->gpu;
        TEXT_SET(row->host, use->record->host);
        if (use->gpu->programs.count)
            TEXT_SET(row->program, use->gpu->programs.items->label);
    }
    if (level == DETAILS_BRIEF)
        cut(&detail, detail.count > 1 ? BRIEF_GPUS : 0);
    return detail;
}

static struct detail steps_of(const struct record *record, enum detail_level level)
{
    struct step *rows = allocated(calloc(record->steps.count + 1, sizeof *rows));
    struct detail detail = {
        .title = "Steps", .table = &step_table, .narrow_columns = "STEP,PEAK,LIMIT", .rows = rows};
    LIST_EACH (step, &record->steps)
        if (level != DETAILS_BRIEF || record_step_is_among(record, step, BRIEF_STEPS))
            rows[detail.count++] = *step;
    detail.hidden_count = record->steps.count - detail.count;
    return detail;
}

/* Whether the table would tell more than the story's line on who held the peak. */
static bool programs_add_to_story(const struct execution *execution,
                                  const job_program_list *programs, size_t count)
{
    const struct record *record = execution_worst(execution);
    if (record->peak_needed_bytes < TRIFLE_BYTES)
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct program *program = &programs->items[i].program;
        const struct program *told = record_find_program(record, program->label);
        if (program_is_floor(program) ||
            program->peak_bytes - (told ? or_zero(told->at_peak_bytes) : 0) >
                record->peak_needed_bytes / 10)
            return true;
    }
    return count > MOST_HOLDERS_NAMED;
}

static struct detail programs_of(const struct execution *execution, enum detail_level level)
{
    const struct record *record = execution_worst(execution);
    job_program_list programs = execution_programs(execution);
    struct detail detail = {
        .title = "Programs",
        .table = &program_table,
        .columns = execution->nodes.count > 1       ? "PROGRAM,PROCS,PEAK,ON,NODES"
                   : record->state == STATE_RUNNING ? "PROGRAM,PROCS,PEAK,NOW"
                                                    : "PROGRAM,PROCS,PEAK,share",
        .narrow_columns = "PROGRAM,PROCS,PEAK",
        .rows = programs.items,
        .count = programs.count,
        .lost_count = execution_program_count(execution, programs.count) - (int64_t)programs.count,
    };
    size_t count = 0;
    while (count < programs.count &&
           record_share_matters(record, programs.items[count].program.peak_bytes))
        count++;
    if (level == DETAILS_BRIEF)
        cut(&detail, programs_add_to_story(execution, &programs, count)
                         ? (size_t)min_of((int64_t)count, BRIEF_PROGRAMS)
                         : 0);
    for (size_t i = 0; i < detail.count; i++)
        if (program_is_floor(&programs.items[i].program))
            detail.note = "+ or more: forks copied pages, and nothing shows whose forks";
    return detail;
}

static struct detail processes_of(const struct record *record, enum detail_level level)
{
    struct detail detail = {.title = "Largest processes",
                            .table = &process_table,
                            .rows = record->processes.items,
                            .count = record->processes.count};
    cut(&detail, level != DETAILS_ALL && record_has_programs(record) ? 0
                 : level == DETAILS_BRIEF                            ? BRIEF_PROCESSES
                                                                     : SIZE_MAX);
    if (processes_overstate(&record->processes, record->peak_needed_bytes))
        detail.note = "these do not add up: each counts the pages that it shares, at its own peak";
    return detail;
}

struct details details_of(const struct execution *execution, enum detail_level level)
{
    const struct record *worst = execution_worst(execution);
    return (struct details){{
        [DETAIL_NODES] = nodes_of(execution, level),
        [DETAIL_GPUS] = gpus_of(execution, level),
        [DETAIL_STEPS] = steps_of(worst, level),
        [DETAIL_PROGRAMS] = programs_of(execution, level),
        [DETAIL_PROCESSES] = processes_of(worst, level),
    }};
}

void details_free(struct details *details)
{
    free(details->tables[DETAIL_NODES].rows);
    free(details->tables[DETAIL_GPUS].rows);
    free(details->tables[DETAIL_STEPS].rows);
    free(details->tables[DETAIL_PROGRAMS].rows);
}

struct cell detail_footnote(const struct detail *detail)
{
    char cut_text[NAME_SIZE / 2] = "";
    if (detail->hidden_count && detail->lost_count > 0)
        snprintf(cut_text, sizeof cut_text, "and at least %" PRId64 " more (--all lists %zu)",
                 (int64_t)detail->hidden_count + detail->lost_count, detail->hidden_count);
    else if (detail->hidden_count)
        snprintf(cut_text, sizeof cut_text, "and %zu more (--all lists them)",
                 detail->hidden_count);
    else if (detail->lost_count > 0)
        snprintf(cut_text, sizeof cut_text, "and at least %" PRId64 " more that were not kept",
                 detail->lost_count);
    struct cell footnote = {.number = UNKNOWN};
    snprintf(footnote.text, sizeof footnote.text, "%s%s%s", cut_text,
             *cut_text && detail->note ? "; " : "", detail->note ?: "");
    return footnote;
}

void detail_print(FILE *out, const struct detail *detail, bool exact_sizes)
{
    if (!detail->count)
        return;
    bool narrow = detail->narrow_columns && page_columns() < NARROW_COLUMNS;
    struct table_options options = {.columns = narrow ? detail->narrow_columns : detail->columns,
                                    .inset = true,
                                    .bytes = exact_sizes};
    fputc('\n', out);
    table_print(out, detail->table, &options, detail->rows, detail->count);
    struct cell footnote = detail_footnote(detail);
    if (*footnote.text)
        print_wrapped(out, "  ", footnote.text);
}
