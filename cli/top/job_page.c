/* One job: the words of `jobmem show`, its plot, and its steps beside its processes. */
#include <curses.h>
#include <inttypes.h>
#include <string.h>

#include "cli/render/plot.h"
#include "cli/render/summary.h"
#include "cli/render/terminal.h"
#include "cli/top/view.h"
#include "lib/advice/advice.h"
#include "lib/base/units.h"

enum {
    NAME_WIDTH = 15,
    BYTES_WIDTH = 11,
    PID_WIDTH = 8,
    PROCESSES_COLUMN = 42,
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

static int draw_plot(const struct record *job, int row, int rows)
{
    static const enum paint paints[] = {
        [INK_PLAIN] = PAINT_PLAIN,       [INK_AXIS] = PAINT_FAINT,    [INK_NEEDED] = PAINT_NEEDED,
        [INK_CACHE] = PAINT_CACHE,       [INK_LIMIT] = PAINT_WARNING, [INK_KILL] = PAINT_ALARM,
        [INK_INFERRED] = PAINT_INFERRED,
    };
    struct plot plot = plot_draw(job, rows, COLS, terminal_unicode());
    for (int y = 0; y < plot.rows; y++)
        for (int x = 0; x < plot.columns; x++) {
            const struct plot_cell *cell = plot_cell_at(&plot, y, x);
            screen_repeat(row + y, x, paints[cell->ink], cell->text, 1);
        }
    row += plot.rows;
    plot_free(&plot);
    return row;
}

static int draw_line(int row, int column, enum paint paint, const char *name, int middle_width,
                     const char *middle, const char *last)
{
    column = screen_cell(row, column, NAME_WIDTH, false, paint, name);
    column = screen_cell(row, column, middle_width, true, paint, middle);
    screen_cell(row, column, BYTES_WIDTH, true, paint, last);
    return row + 1;
}

static int draw_steps(const struct record *job, int row)
{
    row = draw_line(row, 0, PAINT_HEADING, "STEP", BYTES_WIDTH, "PEAK", "LIMIT");
    LIST_EACH (step, &job->steps)
        row = draw_line(row, 0, PAINT_PLAIN, step->name, BYTES_WIDTH,
                        size_text(step->peak_needed_bytes).text, size_text(step->limit_bytes).text);
    return row;
}

static int draw_processes(const struct record *job, int row, int column)
{
    row = draw_line(row, column, PAINT_HEADING, "PROCESS", PID_WIDTH, "PID", "PEAK RSS");
    LIST_EACH (process, &job->processes) {
        struct label pid;
        snprintf(pid.text, sizeof pid.text, "%" PRId64, process->pid);
        row = draw_line(row, column, PAINT_PLAIN, process->command, PID_WIDTH, pid.text,
                        size_text(process->peak_rss_bytes).text);
    }
    return row;
}

int view_draw_job(const struct record *job, int top)
{
    int row = draw_summary(job, top) + 1;

    /* The plot takes the rows that the words and the tops of the tables leave. */
    int64_t table_rows = 1 + max_of((int64_t)job->steps.count, (int64_t)job->processes.count);
    int64_t free_rows = LINES - FOOTER_ROWS - (row - top) - 1 - min_of(table_rows, LINES / 5);
    row = draw_plot(job, row, (int)min_of(free_rows, MOST_PLOT_ROWS)) + 1;

    int steps_end = job->steps.count ? draw_steps(job, row) : row;
    bool beside = job->steps.count && COLS >= PAGE_COLUMNS;
    if (job->processes.count)
        row = beside ? draw_processes(job, row, PROCESSES_COLUMN)
                     : draw_processes(job, steps_end + (steps_end > row), 0);
    return (int)max_of(row, steps_end) - top;
}
