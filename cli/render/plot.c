#include "cli/render/plot.h"

#include <math.h>
#include <string.h>

#include "cli/command.h"
#include "cli/moment.h"
#include "cli/render/strip.h"
#include "cli/render/terminal.h"
#include "lib/base/cleanup.h"

enum {
    AXIS_COLUMN = 12,
    LEGEND_COLUMNS = 12,
    ROWS_BELOW = 2,
    /* A limit further above the curve than this would flatten it, and is left out. */
    MOST_LIMIT_RATIO = 4,
};

struct glyphs {
    const char *needed[8]; /* by eighths of a cell */
    const char *cache, *inferred, *limit, *kill, *upright, *tick, *corner, *level;
};

static const struct glyphs unicode_glyphs = {
    {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}, "░", "┊", "╌", "✕", "│", "┤", "┼", "─"};
static const struct glyphs ascii_glyphs = {
    {"_", "_", "_", "#", "#", "#", "#", "#"}, ".", "!", "-", "X", "|", "+", "+", "-"};
static const char gap_glyph[] = "?";

struct canvas {
    struct plot plot;
    const struct glyphs *glyphs;
    int height, width; /* of the area inside the axes */
    int64_t top_bytes;
    bool used[INK_KILL + 1], has_gap;
};

static void put(struct canvas *canvas, int row, int column, const char *glyph, enum plot_ink ink)
{
    if (column < 0 || column >= canvas->plot.columns)
        return;
    struct plot_cell *cell = &canvas->plot.cells[row * canvas->plot.columns + column];
    snprintf(cell->text, sizeof cell->text, "%s", glyph);
    cell->ink = ink;
    canvas->used[ink] = true;
}

static void put_text(struct canvas *canvas, int row, int column, const char *text)
{
    for (; *text; text++)
        put(canvas, row, column++, (char[]){*text, '\0'}, INK_PLAIN);
}

/* How many cells high `bytes` stands. */
static double height_of(const struct canvas *canvas, int64_t bytes)
{
    return (double)or_zero(bytes) / (double)canvas->top_bytes * canvas->height;
}

static int row_of(const struct canvas *canvas, int64_t bytes)
{
    return canvas->height - (int)fmin(fmax(ceil(height_of(canvas, bytes)), 1), canvas->height);
}

static void draw_slice(struct canvas *canvas, int column, const struct slice *slice)
{
    const struct glyphs *glyphs = canvas->glyphs;
    if (slice->gap) {
        put(canvas, canvas->height - 1, column, gap_glyph, INK_AXIS);
        canvas->has_gap = true;
    }
    if (known(slice->limit_bytes) && slice->limit_bytes <= canvas->top_bytes)
        put(canvas, row_of(canvas, slice->limit_bytes), column, glyphs->limit, INK_LIMIT);

    double needed = height_of(canvas, slice->needed_bytes);
    double stacked = height_of(canvas, slice->stacked_bytes);
    bool spike = slice->inferred_bytes > slice->needed_bytes;
    for (int level = 0; level < canvas->height; level++) {
        int row = canvas->height - 1 - level;
        int eighths = (int)fmin(round((needed - level) * 8), 8);
        if (level == 0 && known(slice->needed_bytes) && eighths < 1)
            eighths = 1;
        bool cached = stacked - level >= 0.5 && stacked - needed >= 0.5;
        if (spike && eighths < 8 && row >= row_of(canvas, slice->inferred_bytes))
            put(canvas, row, column, glyphs->inferred, INK_INFERRED);
        else if (eighths >= 4 || (eighths > 0 && (!cached || level == 0)))
            put(canvas, row, column, glyphs->needed[eighths - 1], INK_NEEDED);
        else if (cached)
            put(canvas, row, column, glyphs->cache, INK_CACHE);
    }
    if (slice->kill)
        put(canvas, row_of(canvas, max_of(slice->needed_bytes, slice->inferred_bytes)), column,
            glyphs->kill, INK_KILL);
}

static void label_row(struct canvas *canvas, int row, const char *text, const char *glyph)
{
    put_text(canvas, row, AXIS_COLUMN - 1 - (int)strlen(text), text);
    put(canvas, row, AXIS_COLUMN, glyph, INK_AXIS);
}

static void draw_axes(struct canvas *canvas, int64_t start_ms, int64_t span_ms)
{
    const struct glyphs *glyphs = canvas->glyphs;
    for (int row = 0; row < canvas->height; row++)
        put(canvas, row, AXIS_COLUMN, glyphs->upright, INK_AXIS);
    for (int i = 1; i <= canvas->width; i++)
        put(canvas, canvas->height, AXIS_COLUMN + i, glyphs->level, INK_AXIS);
    label_row(canvas, 0, size_text(canvas->top_bytes).text, glyphs->tick);
    int middle = canvas->height / 2;
    if (canvas->height >= 6)
        label_row(canvas, middle,
                  size_text(canvas->top_bytes / canvas->height * (canvas->height - middle)).text,
                  glyphs->tick);
    label_row(canvas, canvas->height, "0", glyphs->corner);

    const char *format = span_ms >= DAY_MS           ? "%b %d %H:%M"
                         : span_ms >= 10 * MINUTE_MS ? "%H:%M"
                                                     : MOMENT_CLOCK;
    for (int half = 0; half <= 2; half++) {
        int64_t after_ms = span_ms * half / 2;
        struct label label = span_ms < 10 * SECOND_MS ? duration_text(after_ms)
                                                      : moment_text(start_ms + after_ms, format);
        int length = (int)strlen(label.text), room = canvas->width - length;
        if (half == 0 || room > length * (half == 1 ? 2 : 1) + 2)
            put_text(canvas, canvas->height + 1, AXIS_COLUMN + 1 + room * half / 2, label.text);
    }
}

/* Names only what was drawn. */
static void draw_legend(struct canvas *canvas)
{
    const struct glyphs *glyphs = canvas->glyphs;
    const struct {
        enum plot_ink ink;
        const char *glyph, *name;
    } entries[] = {
        {INK_KILL, glyphs->kill, "kill"},
        {INK_LIMIT, glyphs->limit, "limit"},
        {INK_INFERRED, glyphs->inferred, "inferred"},
        {INK_CACHE, glyphs->cache, "cache"},
        {INK_NEEDED, glyphs->needed[7], "needed"},
        {INK_AXIS, gap_glyph, "unseen"},
    };
    int row = 0, column = AXIS_COLUMN + canvas->width + 3;
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        if (!(entries[i].ink == INK_AXIS ? canvas->has_gap : canvas->used[entries[i].ink]))
            continue;
        put(canvas, row, column, entries[i].glyph, entries[i].ink);
        put_text(canvas, row++, column + 2, entries[i].name);
    }
}

int64_t plot_top_bytes(const struct record *record)
{
    int64_t top_bytes = MIB, limit_bytes = UNKNOWN;
    LIST_EACH (point, &record->curve)
        top_bytes = max_of(top_bytes, or_zero(point->needed_bytes) + or_zero(point->cache_bytes));
    LIST_EACH (point, &record->curve)
        if (point->limit_bytes <= top_bytes * MOST_LIMIT_RATIO)
            limit_bytes = max_of(limit_bytes, point->limit_bytes);
    /* The parts are read one after another, and can add up to a hair more than the limit. */
    return top_bytes <= percent_of(limit_bytes, 102) ? limit_bytes : top_bytes;
}

int64_t plot_span_ms(const struct record *record)
{
    int64_t span_ms = max_of(record_duration_ms(record), 1);
    if (record->curve.count)
        span_ms = max_of(span_ms,
                         record->curve.items[record->curve.count - 1].time_ms - record->start_ms);
    return span_ms;
}

struct plot plot_draw_scaled(const struct record *record, int rows, int columns, bool unicode,
                             int64_t top_bytes, int64_t span_ms)
{
    if (!record->curve.count)
        return (struct plot){0};
    struct canvas canvas = {
        .plot = {(int)max_of(rows, PLOT_MIN_ROWS), (int)max_of(columns, PLOT_MIN_COLUMNS), NULL},
        .glyphs = unicode ? &unicode_glyphs : &ascii_glyphs,
        .top_bytes = top_bytes > 0 ? top_bytes : plot_top_bytes(record),
    };
    canvas.height = canvas.plot.rows - ROWS_BELOW;
    canvas.width = canvas.plot.columns - AXIS_COLUMN - 1 - LEGEND_COLUMNS;
    size_t cell_count = (size_t)canvas.plot.rows * (size_t)canvas.plot.columns;
    canvas.plot.cells = allocated(calloc(cell_count, sizeof *canvas.plot.cells));
    for (size_t i = 0; i < cell_count; i++)
        canvas.plot.cells[i].text[0] = ' ';

    span_ms = span_ms > 0 ? span_ms : plot_span_ms(record);
    AUTO_FREE struct slice *slices = strip_cut(record, canvas.width, span_ms);
    for (int i = 0; i < canvas.width; i++)
        draw_slice(&canvas, AXIS_COLUMN + 1 + i, &slices[i]);
    draw_axes(&canvas, record->start_ms, span_ms);
    draw_legend(&canvas);
    return canvas.plot;
}

struct plot plot_draw(const struct record *record, int rows, int columns, bool unicode)
{
    return plot_draw_scaled(record, rows, columns, unicode, UNKNOWN, UNKNOWN);
}

void plot_free(struct plot *plot)
{
    free(plot->cells);
    *plot = (struct plot){0};
}

void plot_print(FILE *out, const struct plot *plot, bool colour)
{
    static const char *const styles[] = {
        [INK_PLAIN] = STYLE_RESET,   [INK_AXIS] = "\033[0;2m",      [INK_NEEDED] = "\033[0;34m",
        [INK_CACHE] = "\033[0;36m",  [INK_INFERRED] = "\033[0;35m", [INK_LIMIT] = "\033[0;33m",
        [INK_KILL] = "\033[0;1;31m",
    };
    for (int row = 0; row < plot->rows; row++) {
        int end = plot->columns;
        while (end > 0 && *plot_cell_at(plot, row, end - 1)->text == ' ')
            end--;
        enum plot_ink ink = INK_PLAIN;
        for (int column = 0; column < end; column++) {
            const struct plot_cell *cell = plot_cell_at(plot, row, column);
            if (colour && cell->ink != ink)
                fputs(styles[ink = cell->ink], out);
            fputs(cell->text, out);
        }
        fputs(ink == INK_PLAIN ? "\n" : STYLE_RESET "\n", out);
    }
}
