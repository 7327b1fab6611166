/* What surrounds the jobs: the node at the top, the keys at the bottom, and the help. */
#include <curses.h>
#include <inttypes.h>

#include "cli/base/moment.h"
#include "cli/render/phrase.h"
#include "cli/render/terminal.h"
#include "cli/top/gauge.h"
#include "cli/top/view.h"
#include "lib/base/text.h"

enum { LEAST_BAR_WIDTH = 10 };

struct bar_glyphs {
    const char *needed, *cache, *rest, *free;
};

static struct bar_glyphs bar_glyphs(void)
{
    return terminal_unicode() ? (struct bar_glyphs){"█", "░", "▒", "·"}
                              : (struct bar_glyphs){"#", ":", "+", "."};
}

int view_draw_bar(int row, int column, int width, enum paint needed_paint, int64_t needed_bytes,
                  int64_t cache_bytes, int64_t rest_bytes, int64_t whole_bytes)
{
    struct bar_glyphs glyphs = bar_glyphs();
    int64_t cached_bytes = or_zero(needed_bytes) + or_zero(cache_bytes);
    int needed = gauge_cells(needed_bytes, whole_bytes, width);
    int cached = gauge_cells(cached_bytes, whole_bytes, width);
    int used = gauge_cells(cached_bytes + or_zero(rest_bytes), whole_bytes, width);
    column = screen_repeat(row, column, needed_paint, glyphs.needed, needed);
    column = screen_repeat(row, column, PAINT_CACHE, glyphs.cache, cached - needed);
    column = screen_repeat(row, column, PAINT_FAINT, glyphs.rest, used - cached);
    return screen_repeat(row, column, PAINT_FAINT, glyphs.free, width - used);
}

/* Left out if it is unknown or does not fit whole. */
static int draw_figure(int row, int column, const char *name, int64_t bytes)
{
    struct label size = size_text(bytes);
    if (!known(bytes) || column + screen_width_of(name) + 1 + screen_width_of(size.text) > COLS)
        return column;
    column = screen_print(row, column, PAINT_FAINT, "%s ", name);
    return screen_print(row, column, PAINT_PLAIN, "%s  ", size.text);
}

static void draw_title(const struct view *view)
{
    const struct node_state *node = &view->scene.node;
    int64_t wounded = 0;
    LIST_EACH (job, &view->scene.jobs)
        wounded += job->oom_kill_count > 0;
    int column = screen_print(0, 0, PAINT_BOLD, "%s", node->host);
    column = screen_print(0, column, PAINT_PLAIN, "  %" PRId64 " job%s running",
                          or_zero(node->job_count), plural(node->job_count));
    if (wounded)
        column = screen_print(0, column, PAINT_ALARM, "  %" PRId64 " with OOM kills", wounded);
    size_t busy_count = 0;
    LIST_EACH (gpu, &node->gpus)
        busy_count += gpu->job_count > 0;
    if (busy_count)
        column = screen_print(0, column, PAINT_PLAIN, "  GPUs in use: %zu of %zu", busy_count,
                              node->gpus.count);
    struct label clock = moment_text(node->time_ms, MOMENT_CLOCK);
    int clock_column = COLS - screen_width_of(clock.text);
    if (clock_column > column)
        screen_print(0, clock_column, PAINT_FAINT, "%s", clock.text);
}

void view_draw_header(const struct view *view)
{
    const struct node_state *node = &view->scene.node;
    draw_title(view);

    char amount[128];
    snprintf(amount, sizeof amount, " %s needed of %s", size_text(node->needed_bytes).text,
             size_text(node->total_bytes).text);
    int64_t used_bytes =
        known(node->available_bytes) ? node->total_bytes - node->available_bytes : 0;
    bool scarce = used_bytes > percent_of(node->total_bytes, 95);
    int column = screen_print(1, 0, PAINT_FAINT, "Node ");
    int width = (int)max_of(COLS - column - screen_width_of(amount), LEAST_BAR_WIDTH);
    column = view_draw_bar(1, column, width, scarce ? PAINT_ALARM : PAINT_NEEDED,
                           node->needed_bytes, node->cache_bytes,
                           max_of(used_bytes - or_zero(node->needed_bytes), 0), node->total_bytes);
    screen_print(1, column, PAINT_PLAIN, "%s", amount);

    if (*view->trouble.text) {
        screen_cell(2, 0, COLS, false, PAINT_ALARM, view->trouble.text);
        return;
    }
    int64_t swapped_bytes = or_zero(node->swap_total_bytes) - or_zero(node->swap_free_bytes);
    column = draw_figure(2, screen_width_of("Node "), "available", node->available_bytes);
    column = draw_figure(2, column, "cache", node->cache_bytes);
    column = draw_figure(2, column, "requested", node->requested_bytes);
    column = draw_figure(2, column, "cap", node->cap_bytes);
    column = draw_figure(2, column, "swap", swapped_bytes > 0 ? swapped_bytes : UNKNOWN);
    draw_figure(2, column, "limits", node->limit_bytes);
}

static int draw_key(int column, const char *key, const char *action)
{
    if (column + screen_width_of(key) + screen_width_of(action) + 2 > COLS)
        return column;
    column = screen_print(LINES - 1, column, PAINT_BOLD, "%s ", key);
    return screen_print(LINES - 1, column, PAINT_FAINT, "%s  ", action);
}

void view_draw_footer(const struct view *view)
{
    int row = LINES - 1, column = 0;
    screen_repeat(row, 0, PAINT_PLAIN, " ", COLS);
    if (view->page != PAGE_LIST) {
        column = draw_key(column, "Esc", "back");
        if (*view->trouble.text) {
            screen_print(row, column, PAINT_ALARM, "%s", view->trouble.text);
            return;
        }
        column = draw_key(column, "Up Down", "scroll");
        if (view->page == PAGE_JOB)
            draw_key(column, "n p", "next, previous job");
        return;
    }
    if (view->typing || *view->filter) {
        column = screen_print(row, column, PAINT_WARNING, "Filter: %s", view->filter);
        column = screen_print(row, column, view->typing ? PAINT_SELECTED : PAINT_PLAIN, " ") + 1;
        column = draw_key(column, "Esc", "clear");
    }
    if (view->typing) {
        draw_key(column, "Enter", "keep");
        return;
    }
    char sort[64];
    snprintf(sort, sizeof sort, "sort: %s%s", view->falling ? "-" : "", view->sort->name);
    column = draw_key(column, "q", "quit");
    column = draw_key(column, "?", "help");
    column = draw_key(column, "Enter", "open");
    column = draw_key(column, "/", "filter");
    column = draw_key(column, "< >", sort);
    draw_key(column, "e", view->query.ended ? "hide ended" : "show ended");
}

int view_draw_help(const struct view *view, int top)
{
    static const char *const entries[][2] = {
        {"Keys", NULL},
        {"Up Down j k", "move; also PgUp, PgDn, Home and End"},
        {"Enter", "open the job: its plot, steps and processes"},
        {"< > Left Right", "sort by another column; r reverses the order"},
        {"/", "show only jobs whose id, user or name holds a text"},
        {"e", "show or hide the jobs that ended in the last hour"},
        {"Esc q", "go back; q in the list quits"},
        {"", NULL},
        {"Columns", NULL},
        {"NEEDED", "memory that cannot be dropped, /dev/shm and swap included"},
        {"CACHE", "file pages, which the kernel drops before it kills"},
        {"PEAK", "the most that the job has needed so far"},
        {"USE%", "needed against the limit, or against the request if none"},
        {"TREND", "needed of late, from zero up to its highest"},
        {"LEFT", "time until the limit is reached, if that is expected"},
        {"OOM", "processes killed for lack of memory"},
        {"GPU", "the most that the job holds on one GPU; no part of NEEDED"},
        {"others", "the jobs of other users, added up"},
        {"", NULL},
        {"Bars", NULL},
    };
    int row = top;
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        if (text_equal(entries[i][0], "GPU") && !view_has_gpus(view))
            continue;
        screen_print(row, entries[i][1] ? 2 : 0, entries[i][1] ? PAINT_CACHE : PAINT_BOLD, "%s",
                     entries[i][0]);
        screen_print(row++, 18, PAINT_PLAIN, "%s", entries[i][1] ?: "");
    }
    struct bar_glyphs glyphs = bar_glyphs();
    int column = screen_print(row, 2, PAINT_NEEDED, "%s needed by jobs   ", glyphs.needed);
    column = screen_print(row, column, PAINT_CACHE, "%s their cache   ", glyphs.cache);
    screen_print(row, column, PAINT_FAINT, "%s the system   %s free", glyphs.rest, glyphs.free);
    return row + 1 - top;
}
