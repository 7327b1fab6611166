/* The list of jobs. The values are those of the job table; this file fits them to the screen. */
#include <curses.h>
#include <string.h>

#include "cli/base/numbers.h"
#include "cli/render/gpu_columns.h"
#include "cli/render/job_table.h"
#include "cli/render/terminal.h"
#include "cli/top/gauge.h"
#include "cli/top/view.h"
#include "lib/base/text.h"

enum { ROOMY_COLUMNS = 120, PERCENT_WIDTH = 5, ID_WIDTH = 24 };

#define SOON_MS (10 * MINUTE_MS)

enum look { LOOK_TEXT, LOOK_BAR, LOOK_SPARKLINE };

struct top_column {
    const char *heading;
    const char *source; /* in the job table */
    int from_columns;   /* the narrowest screen that shows it */
    int least, most;    /* its width, where that is not its longest text */
    enum look look;
    bool of_gpus;
};

static const struct top_column top_columns[] = {
    {"JOB", "JOBID", .from_columns = 0, .least = 14, .most = ID_WIDTH},
    {"USER", "USER", .from_columns = 70, .least = 6, .most = 16},
    {"NAME", "NAME", .from_columns = 50, .least = 8, .most = 48},
    {"TIME", "ELAPSED", .from_columns = 100},
    {"NEEDED", "NEEDED", .from_columns = 0},
    {"CACHE", "CACHE", .from_columns = 60},
    {"PEAK", "PEAK", .from_columns = 0},
    {"REQUEST", "REQUESTED", .from_columns = 150},
    {"LIMIT", "LIMIT", .from_columns = 0},
    {"USE%", "USE%", .from_columns = 40, .least = 10, .most = 35, .look = LOOK_BAR},
    {"TREND", NULL, .from_columns = 78, .least = 6, .most = 30, .look = LOOK_SPARKLINE},
    {"GROWTH", "GROWTH", .from_columns = 170},
    {"LEFT", "TO_LIMIT", .from_columns = 60},
    {"OOM", "KILLS", .from_columns = 0},
    {"GPU", "GPU_HELD", .from_columns = 46, .of_gpus = true},
    {"GPU PEAK", "GPU_PEAK", .from_columns = 110, .of_gpus = true},
    {"GPU SIZE", "GPU_SIZE", .from_columns = 160, .of_gpus = true},
};

struct placed_column {
    const struct top_column *top;
    const struct column *source;
    int width, most;
};

struct placement {
    struct placed_column columns[COUNT_OF(top_columns)];
    int count;
};

static struct cell cell_of(const struct column *source, const struct record *job)
{
    struct cell cell = column_text(source, &(struct table_options){0}, job);
    if (text_equal(source->name, "JOBID") && *job->array_job_id)
        TEXT_SET(cell.text, record_label(job));
    if (source->kind == COLUMN_SIZE && COLS < ROOMY_COLUMNS)
        TEXT_SET(cell.text, gauge_short_size(cell.number).text);
    if (source->kind == COLUMN_DURATION && COLS < ROOMY_COLUMNS)
        cell.text[strcspn(cell.text, " ")] = '\0';
    return cell;
}

/* Sizes get a fixed width, so that the columns hold still as the values change. */
static int longest_text(const struct view *view, const struct placed_column *placed,
                        const struct record *others)
{
    int64_t longest = screen_width_of(placed->top->heading);
    if (placed->source->kind == COLUMN_SIZE)
        return (int)max_of(longest, screen_width_of(COLS < ROOMY_COLUMNS ? "99.9G" : "1023.9 MiB"));
    if (placed->source->kind == COLUMN_RATE)
        longest = screen_width_of("-1023.9 MiB/min");
    if (placed->source->kind == COLUMN_DURATION && COLS >= ROOMY_COLUMNS)
        longest = screen_width_of("59m 59s");
    if (others)
        longest = max_of(longest, screen_width_of(cell_of(placed->source, others).text));
    LIST_EACH (job, &view->rows)
        longest = max_of(longest, screen_width_of(cell_of(placed->source, *job).text));
    return (int)longest;
}

/* Hands out, or takes back, one column at a time among those that stretch. The id comes first, and
 * gives nothing back: a part of it is of no use. */
static void share_out(struct placement *placement, int spare)
{
    for (int step = spare > 0 ? 1 : -1, before = 0; spare != before;) {
        before = spare;
        for (int i = step > 0 ? 0 : 1; i < placement->count && spare; i++) {
            struct placed_column *placed = &placement->columns[i];
            if (step > 0 ? placed->width < placed->most
                         : placed->top->least && placed->width > PERCENT_WIDTH) {
                placed->width += step;
                spare -= step;
            }
        }
    }
}

bool view_has_gpus(const struct view *view)
{
    return records_use_gpus(view->scene.jobs.items, view->scene.jobs.count);
}

static struct placement place_columns(const struct view *view)
{
    struct record others;
    bool has_others = scene_others(&view->scene, &others);
    struct placement placement = {0};
    int spare = COLS + 1;
    for (const struct top_column *top = top_columns; top < top_columns + COUNT_OF(top_columns);
         top++) {
        if (COLS < top->from_columns || (top->of_gpus && !view_has_gpus(view)))
            continue;
        struct placed_column *placed = &placement.columns[placement.count++];
        placed->top = top;
        placed->source = top->source ? job_column(top->source) : NULL;
        placed->most = top->most;
        if (top->look == LOOK_TEXT && placed->source)
            placed->most = (int)min_of(longest_text(view, placed, has_others ? &others : NULL),
                                       top->most ?: COLS);
        placed->width = (int)min_of(placed->most, top->least ?: COLS);
        spare -= placed->width + 1;
    }
    share_out(&placement, spare);
    return placement;
}

const struct column *view_next_sort(const struct view *view, int step)
{
    struct placement placement = place_columns(view);
    int at = 0;
    while (at < placement.count - 1 && placement.columns[at].source != view->sort)
        at++;
    do
        at = (at + step + placement.count) % placement.count;
    while (!placement.columns[at].source);
    return placement.columns[at].source;
}

static const char *ending_word(const struct record *job)
{
    enum outcome outcome = record_outcome(job);
    return outcome == OUTCOME_UNKNOWN       ? "ended"
           : outcome == OUTCOME_INTERRUPTED ? "cut short"
                                            : outcome_name(outcome);
}

static void draw_use(int row, int column, int width, enum paint paint, const struct record *job)
{
    int64_t whole_bytes = known(job->limit_bytes) ? job->limit_bytes : job->requested_bytes;
    int64_t resident_bytes = job->needed_bytes - or_zero(job->swap_bytes);
    int64_t percent = share_percent(resident_bytes, whole_bytes);
    if (job->state == STATE_ENDED || !known(percent)) {
        screen_cell(row, column, width, true, paint,
                    job->state == STATE_ENDED ? ending_word(job) : "-");
        return;
    }
    /* A job that thrashes needs little of its limit, and a short bar would call it healthy. */
    if (job->sizing == SIZING_STARVED) {
        screen_cell(row, column, width, true, PAINT_ALARM, "starved");
        return;
    }
    enum paint level = percent >= job->rules.tight_percent ? PAINT_ALARM : PAINT_NEEDED;
    column = view_draw_bar(row, column, width - PERCENT_WIDTH, level, resident_bytes,
                           job->cache_bytes, UNKNOWN, whole_bytes);
    screen_print(row, column, level == PAINT_ALARM ? level : paint, "%*d%%", PERCENT_WIDTH - 1,
                 (int)min_of(percent, 999));
}

static void draw_sparkline(int row, int column, int width, const struct record *job)
{
    static const char *const glyphs[][SPARK_LEVELS] = {{"_", "_", ".", ".", "-", "-", "=", "="},
                                                       {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
    for (int cell = 0; cell < width; cell++) {
        int level = gauge_spark_level(job, cell, width);
        screen_repeat(row, column + cell, PAINT_NEEDED,
                      level == SPARK_NONE ? " " : glyphs[terminal_unicode()][level], 1);
    }
}

static bool is_alarming(const struct column *source, int64_t number)
{
    if (text_equal(source->name, "KILLS"))
        return number > 0;
    return text_equal(source->name, "TO_LIMIT") && known(number) && number < SOON_MS;
}

static void draw_job(int row, const struct placement *placement, const struct record *job,
                     enum paint paint)
{
    int column = 0;
    for (int i = 0; i < placement->count; i++) {
        const struct placed_column *placed = &placement->columns[i];
        /* A highlight would hide the colours of the bars, so it covers the text alone. */
        if (placed->top->look == LOOK_BAR) {
            draw_use(row, column, placed->width, paint == PAINT_SELECTED ? PAINT_PLAIN : paint,
                     job);
        } else if (placed->top->look == LOOK_SPARKLINE) {
            draw_sparkline(row, column, placed->width, job);
        } else {
            struct cell cell = cell_of(placed->source, job);
            screen_cell(row, column, placed->width, !column_is_text(placed->source),
                        is_alarming(placed->source, cell.number) ? PAINT_ALARM : paint, cell.text);
            screen_repeat(row, column + placed->width, paint, " ", i + 1 < placement->count);
        }
        column += placed->width + 1;
    }
}

int view_list_height(const struct view *view)
{
    int others = view->scene.node.other_job_count > 0;
    return (int)max_of(LINES - HEADER_ROWS - 1 - others - FOOTER_ROWS, 1);
}

static void draw_headings(int row, const struct view *view, const struct placement *placement)
{
    screen_repeat(row, 0, PAINT_HEADING, " ", COLS);
    for (int i = 0, column = 0; i < placement->count; i++) {
        const struct placed_column *placed = &placement->columns[i];
        column = 1 + screen_cell(row, column, placed->width,
                                 placed->source && !column_is_text(placed->source),
                                 placed->source == view->sort ? PAINT_SELECTED : PAINT_HEADING,
                                 placed->top->heading);
    }
}

void view_draw_list(const struct view *view)
{
    struct placement placement = place_columns(view);
    int row = HEADER_ROWS;
    draw_headings(row++, view, &placement);

    int end = (int)min_of((int64_t)view->rows.count, view->first_row + view_list_height(view));
    for (int i = view->first_row; i < end; i++) {
        const struct record *job = view->rows.items[i];
        enum paint paint = job->state == STATE_ENDED ? PAINT_FAINT : PAINT_PLAIN;
        draw_job(row++, &placement, job, i == view->cursor ? PAINT_SELECTED : paint);
    }
    struct record others;
    bool has_others = scene_others(&view->scene, &others);
    if (!view->rows.count)
        screen_print(row++, 0, PAINT_FAINT, "%s",
                     *view->filter ? "No job fits the filter."
                     : has_others  ? "You have no job running on this node."
                                   : "No job is running.");
    if (has_others)
        draw_job(row, &placement, &others, PAINT_FAINT);
}
