/* One job: the words of `jobmem show`, its plot, and its steps beside its programs. */
#include <curses.h>
#include <inttypes.h>
#include <string.h>

#include "cli/render/gpu_stack.h"
#include "cli/render/job_stack.h"
#include "cli/render/plot.h"
#include "cli/render/terminal.h"
#include "cli/story/job.h"
#include "cli/top/view.h"
#include "lib/advice/advice.h"
#include "lib/advice/gpus.h"
#include "lib/advice/holders.h"
#include "lib/base/units.h"

enum {
    STEP_WIDTH = 8,
    NAME_WIDTH = 15,
    BYTES_WIDTH = 11,
    PID_WIDTH = 8,
    COUNT_WIDTH = 6,
    SHARE_WIDTH = 12,
    MOST_LABEL_WIDTH = 36,
    HOLDERS_COLUMN = 32,
    MOST_PLOT_ROWS = 30
};

static int draw_summary(const struct record *job, int row)
{
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&text, &length));
    summary_print(out, job);
    fclose(out);
    struct advice advice = advice_for(job);
    enum paint paint = advice_is_alarming(&advice) ? PAINT_ALARM : PAINT_BOLD;
    for (char *rest = text; rest && *rest; row++) {
        const char *line = strsep(&rest, "\n");
        if (!*line || *line == ' ')
            paint = PAINT_PLAIN;
        screen_print(row, 0, paint, "%s", line);
    }
    return row;
}

static int draw_plot(const struct stack *stack, int row, int rows)
{
    // clang-format off
    static const enum paint paints[INK_COUNT] = {
        [INK_PLAIN] = PAINT_PLAIN, [INK_AXIS] = PAINT_FAINT, [INK_CACHE] = PAINT_CACHE,
        [INK_INFERRED] = PAINT_INFERRED, [INK_LIMIT] = PAINT_WARNING, [INK_KILL] = PAINT_ALARM,
        [INK_LAYER] = PAINT_NEEDED, PAINT_BLUE, PAINT_INFERRED, PAINT_PLAIN,
        PAINT_NEEDED, PAINT_BLUE, PAINT_INFERRED, PAINT_PLAIN, PAINT_FAINT, PAINT_FAINT,
    };
    // clang-format on
    struct plot plot = plot_draw(stack, rows, COLS, terminal_unicode());
    int legend_rows = plot.rows - rows;
    if (legend_rows > 0) {
        plot_free(&plot);
        plot = plot_draw(stack, rows - legend_rows, COLS, terminal_unicode());
    }
    for (int y = 0; y < plot.rows; y++)
        for (int x = 0; x < plot.columns; x++) {
            const struct plot_cell *cell = plot_cell_at(&plot, y, x);
            screen_print(row + y, x, paints[cell->ink], "%s", cell->text);
        }
    row += plot.rows;
    plot_free(&plot);
    return row;
}

/* The host's plot and that of the fullest GPU share the rows. */
static int draw_plots(const struct record *job, int row, int rows)
{
    const struct gpu *gpu = record_fullest_gpu(job);
    AUTO_STACK struct stack host = job_stack(job);
    AUTO_STACK struct stack card = gpu ? gpu_stack(job, gpu) : (struct stack){0};
    if (!card.layer_count)
        return draw_plot(&host, row, rows);
    int each_rows = (int)max_of((rows - 1) / 2, PLOT_MIN_ROWS);
    row = draw_plot(&host, row, each_rows);
    screen_print(row, 2, PAINT_PLAIN, "%s", gpu_stack_title(job, gpu, false).text);
    return draw_plot(&card, row + 1, each_rows);
}

static int draw_line(int row, int column, enum paint paint, int name_width, const char *name,
                     int middle_width, const char *middle, const char *last)
{
    column = screen_cell(row, column, name_width, false, paint, name);
    column = screen_cell(row, column, middle_width, true, paint, middle);
    screen_cell(row, column, BYTES_WIDTH, true, paint, last);
    return row + 1;
}

static int draw_steps(const struct record *job, int row)
{
    row = draw_line(row, 0, PAINT_HEADING, STEP_WIDTH, "STEP", BYTES_WIDTH, "PEAK", "LIMIT");
    LIST_EACH (step, &job->steps)
        row = draw_line(row, 0, PAINT_PLAIN, STEP_WIDTH, step->name, BYTES_WIDTH,
                        size_text(step->peak_needed_bytes).text, size_text(step->limit_bytes).text);
    return row;
}

static int draw_processes(const struct record *job, int row, int column)
{
    row =
        draw_line(row, column, PAINT_HEADING, NAME_WIDTH, "PROCESS", PID_WIDTH, "PID", "PEAK RSS");
    LIST_EACH (process, &job->processes) {
        struct label pid;
        snprintf(pid.text, sizeof pid.text, "%" PRId64, process->pid);
        row = draw_line(row, column, PAINT_PLAIN, NAME_WIDTH, process->command, PID_WIDTH, pid.text,
                        size_text(process->peak_rss_bytes).text);
    }
    return row;
}

/* The label gets the columns that the figures leave. A narrow screen loses the last figure. */
static int draw_program(int row, int column, enum paint paint, const char *const texts[4])
{
    bool wide = COLS - column >= NAME_WIDTH + COUNT_WIDTH + BYTES_WIDTH + SHARE_WIDTH;
    int64_t room = COLS - column - COUNT_WIDTH - BYTES_WIDTH - (wide ? SHARE_WIDTH : 0);
    column = screen_cell(row, column, (int)min_of(room, MOST_LABEL_WIDTH), false, paint, texts[0]);
    column = screen_cell(row, column, COUNT_WIDTH, true, paint, texts[1]);
    column = screen_cell(row, column, BYTES_WIDTH, true, paint, texts[2]);
    if (wide)
        screen_cell(row, column, SHARE_WIDTH, true, paint, texts[3]);
    return row + 1;
}

static int draw_programs(const struct record *job, int row, int column)
{
    bool running = job->state == STATE_RUNNING;
    row =
        draw_program(row, column, PAINT_HEADING,
                     (const char *[]){"PROGRAM", "PROCS", "PEAK", running ? "NOW" : "AT JOB PEAK"});
    LIST_EACH (program, &job->programs) {
        struct label count = {"-"}, peak = size_text(program->peak_bytes);
        struct label share = size_text(running ? program->needed_bytes : program->at_peak_bytes);
        if (program_is_floor(program))
            snprintf(peak.text, sizeof peak.text, "%.16s+", size_text(program->peak_bytes).text);
        if (known(program->process_count))
            snprintf(count.text, sizeof count.text, "%" PRId64, program->process_count);
        row = draw_program(row, column, PAINT_PLAIN,
                           (const char *[]){program->label, count.text, peak.text, share.text});
    }
    int64_t lost_count = job->program_count - (int64_t)job->programs.count;
    if (lost_count > 0)
        screen_print(row++, column, PAINT_FAINT, "and at least %" PRId64 " more", lost_count);
    return row;
}

int view_draw_job(const struct record *job, int top)
{
    int row = draw_summary(job, top) + 1;

    /* The plot takes the rows that the words and the tops of the tables leave. */
    bool has_programs = record_has_programs(job);
    size_t holder_count = has_programs ? job->programs.count : job->processes.count;
    int64_t table_rows = 1 + max_of((int64_t)job->steps.count, (int64_t)holder_count);
    int64_t free_rows = LINES - FOOTER_ROWS - (row - top) - 1 - min_of(table_rows, LINES / 5);
    row = draw_plots(job, row, (int)min_of(free_rows, MOST_PLOT_ROWS)) + 1;

    int steps_end = job->steps.count ? draw_steps(job, row) : row;
    bool beside = job->steps.count && COLS >= PAGE_COLUMNS;
    int holders_row = beside ? row : steps_end + (steps_end > row);
    int column = beside ? HOLDERS_COLUMN : 0;
    if (has_programs)
        row = draw_programs(job, holders_row, column);
    else if (holder_count)
        row = draw_processes(job, holders_row, column);
    return (int)max_of(row, steps_end) - top;
}
