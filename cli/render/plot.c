#include "cli/render/plot.h"

#include <math.h>
#include <string.h>
#include <wchar.h>

#include "cli/base/moment.h"
#include "cli/command.h"
#include "cli/render/terminal.h"
#include "lib/base/cleanup.h"

enum {
    AXIS_COLUMN = 12,
    LEGEND_COLUMNS = 12,
    ROWS_BELOW = 2,
    LEGEND_INDENT = 2,
    LEGEND_SPACING = 3,
    MOST_NAME_COLUMNS = 36,
};

/* Each layer has a pattern of its own, so that none depends on colour. */
struct glyphs {
    const char *layers[STACK_MAX_LAYERS];
    const char *partial[7]; /* of the first layer, by eighths of a cell */
    const char *cache, *inferred, *limit, *kill, *upright, *tick, *corner, *level, *cut;
};

// clang-format off
static const struct glyphs unicode_glyphs = {
    {"█", "▞", "≡", "●", "╬", "▒", "o", "▲", ":", "~"},
    {"▁", "▂", "▃", "▄", "▅", "▆", "▇"},
    "░", "┊", "╌", "✕", "│", "┤", "┼", "─", "…"};
static const struct glyphs ascii_glyphs = {
    {"#", "o", "=", "%", "/", "@", "*", "&", ":", "~"},
    {"_", "_", "_", "#", "#", "#", "#"},
    ".", "!", "-", "X", "|", "+", "+", "-", "~"};
// clang-format on
static const char gap_glyph[] = "?";

struct canvas {
    struct plot plot;
    const struct stack *stack;
    const struct glyphs *glyphs;
    int height, width; /* of the area inside the axes */
    int64_t top_bytes;
    bool used[INK_COUNT], has_gap;
};

static void add_rows(struct plot *plot, int rows)
{
    size_t old_count = (size_t)plot->rows * (size_t)plot->columns;
    plot->rows += rows;
    size_t count = (size_t)plot->rows * (size_t)plot->columns;
    plot->cells = allocated(reallocarray(plot->cells, count, sizeof *plot->cells));
    for (size_t i = old_count; i < count; i++)
        plot->cells[i] = (struct plot_cell){" ", INK_PLAIN};
}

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

/* The style of the layer that fills the most of the cell at `level`. */
static int style_at(const struct canvas *canvas, const struct slice *slice, int level)
{
    int style = canvas->stack->layers[0].style;
    double bottom = 0, most = 0;
    for (int i = 0; i < canvas->stack->layer_count; i++) {
        double top = bottom + height_of(canvas, slice->layer_bytes[i]);
        double share = fmin(top, level + 1) - fmax(bottom, level);
        if (share > most) {
            most = share;
            style = canvas->stack->layers[i].style;
        }
        bottom = top;
    }
    return style;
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

    double total = height_of(canvas, slice->total_bytes);
    double with_cache = height_of(canvas, slice->with_cache_bytes);
    bool spike = slice->spike_bytes > slice->total_bytes;
    for (int level = 0; level < canvas->height; level++) {
        int row = canvas->height - 1 - level, style = style_at(canvas, slice, level);
        int eighths = (int)fmin(round((total - level) * 8), 8);
        if (level == 0 && known(slice->total_bytes) && eighths < 1)
            eighths = 1;
        bool cached = with_cache - level >= 0.5 && with_cache - total >= 0.5;
        bool partial = style == 0 && eighths < 8;
        if (spike && eighths < 8 && row >= row_of(canvas, slice->spike_bytes))
            put(canvas, row, column, glyphs->inferred, INK_INFERRED);
        else if (eighths >= 4 || (eighths > 0 && (level == 0 || (partial && !cached))))
            put(canvas, row, column, partial ? glyphs->partial[eighths - 1] : glyphs->layers[style],
                (enum plot_ink)(INK_LAYER + style));
        else if (cached)
            put(canvas, row, column, glyphs->cache, INK_CACHE);
    }
    if (slice->kill)
        put(canvas, row_of(canvas, max_of(slice->total_bytes, slice->spike_bytes)), column,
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

static void draw_brief_gaps(struct canvas *canvas, const struct slice *slices)
{
    for (int i = 0; i < canvas->width; i++)
        if (slices[i].brief_gap) {
            put(canvas, canvas->height, AXIS_COLUMN + 1 + i, gap_glyph, INK_AXIS);
            canvas->has_gap = true;
        }
}

struct name_cells {
    struct plot_cell cells[MOST_NAME_COLUMNS];
    int count;
};

/* A name that is too long loses its end. */
static struct name_cells spell(const struct canvas *canvas, const char *text)
{
    struct name_cells name = {0};
    char adapted[STACK_NAME_SIZE];
    snprintf(adapted, sizeof adapted, "%s", text);
    terminal_adapt(adapted);
    int last = -1, length = 0;
    for (const char *at = adapted; *at; at += length) {
        wchar_t character = L'?';
        length = mbtowc(&character, at, MB_CUR_MAX);
        int width = length > 0 ? wcwidth(character) : -1;
        length = length > 0 ? length : 1;
        if (name.count + abs(width) > MOST_NAME_COLUMNS) {
            snprintf(name.cells[last].text, sizeof name.cells[last].text, "%s",
                     canvas->glyphs->cut);
            name.count = last + 1;
            break;
        }
        if (width) {
            last = name.count;
            name.count += abs(width);
        }
        if (last >= 0 && strlen(name.cells[last].text) + (size_t)length < sizeof name.cells->text)
            strncat(name.cells[last].text, width < 0 ? "?" : at, (size_t)length);
    }
    return name;
}

struct pen {
    int row, column;
};

static bool legend_is_beside(const struct stack *stack)
{
    return stack->layer_count == 1;
}

static void draw_key(struct canvas *canvas, struct pen *pen, enum plot_ink ink, const char *glyph,
                     const char *text)
{
    if (!(ink == INK_AXIS ? canvas->has_gap : canvas->used[ink]))
        return;
    struct plot *plot = &canvas->plot;
    struct name_cells name = spell(canvas, text);
    bool beside = legend_is_beside(canvas->stack);
    if (!beside && pen->column + 2 + name.count > plot->columns) {
        *pen = (struct pen){plot->rows, LEGEND_INDENT};
        add_rows(plot, 1);
    }
    put(canvas, pen->row, pen->column, glyph, ink);
    for (int i = 0; i < name.count; i++)
        put(canvas, pen->row, pen->column + 2 + i, name.cells[i].text, INK_PLAIN);
    if (beside)
        pen->row++;
    else
        pen->column += 2 + name.count + LEGEND_SPACING;
}

/* Names only what was drawn. */
static void draw_legend(struct canvas *canvas)
{
    const struct glyphs *glyphs = canvas->glyphs;
    const struct stack *stack = canvas->stack;
    struct key {
        enum plot_ink ink;
        const char *glyph, *name;
    } keys[STACK_MAX_LAYERS + 4];
    int count = 0;
    for (const struct layer *layer = stack->layers; count < stack->layer_count; layer++)
        keys[count++] = (struct key){(enum plot_ink)(INK_LAYER + layer->style),
                                     glyphs->layers[layer->style], layer->name};
    keys[count++] = (struct key){INK_CACHE, glyphs->cache, "cache"};
    keys[count++] = (struct key){INK_INFERRED, glyphs->inferred, "inferred"};
    keys[count++] = (struct key){INK_LIMIT, glyphs->limit, stack_limit_name(stack)};
    keys[count++] = (struct key){INK_KILL, glyphs->kill, "kill"};

    /* Beside the plot the keys lie as the things do, with the lowest last. */
    bool beside = legend_is_beside(stack);
    struct pen pen = {0, AXIS_COLUMN + canvas->width + 3};
    for (int i = 0; i < count; i++) {
        const struct key *key = &keys[beside ? count - 1 - i : i];
        draw_key(canvas, &pen, key->ink, key->glyph, key->name);
    }
    draw_key(canvas, &pen, INK_AXIS, gap_glyph, "unseen");
}

struct plot plot_draw(const struct stack *stack, int rows, int columns, bool unicode)
{
    if (!stack->layer_count)
        return (struct plot){0};
    struct canvas canvas = {
        .plot = {.columns = (int)max_of(columns, PLOT_MIN_COLUMNS)},
        .stack = stack,
        .glyphs = unicode ? &unicode_glyphs : &ascii_glyphs,
        .top_bytes = stack_top_bytes(stack),
    };
    add_rows(&canvas.plot, (int)max_of(rows, PLOT_MIN_ROWS));
    canvas.height = canvas.plot.rows - ROWS_BELOW;
    canvas.width =
        canvas.plot.columns - AXIS_COLUMN - 1 - (legend_is_beside(stack) ? LEGEND_COLUMNS : 0);

    AUTO_FREE struct slice *slices = stack_cut(stack, canvas.width);
    for (int i = 0; i < canvas.width; i++)
        draw_slice(&canvas, AXIS_COLUMN + 1 + i, &slices[i]);
    draw_axes(&canvas, stack->start_ms, stack->span_ms);
    draw_brief_gaps(&canvas, slices);
    draw_legend(&canvas);
    return canvas.plot;
}

void plot_free(struct plot *plot)
{
    free(plot->cells);
    *plot = (struct plot){0};
}

void plot_print(FILE *out, const struct plot *plot, bool colour)
{
    // clang-format off
    static const char *const styles[INK_COUNT] = {
        [INK_PLAIN] = STYLE_RESET, [INK_AXIS] = "\033[0;2m", [INK_CACHE] = "\033[0;36m",
        [INK_INFERRED] = "\033[0;35m", [INK_LIMIT] = "\033[0;33m", [INK_KILL] = "\033[0;1;31m",
        [INK_LAYER] = "\033[0;34m", "\033[0;32m", "\033[0;35m", "\033[0;33m",
        "\033[0;34m", "\033[0;32m", "\033[0;35m", "\033[0;33m", STYLE_RESET, "\033[0;2m",
    };
    // clang-format on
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

void plot_print_stack(FILE *out, const struct stack *stack, int rows, const char *title)
{
    if (!stack->layer_count)
        return;
    fputc('\n', out);
    if (title)
        print_wrapped(out, "  ", title);
    struct plot plot = plot_draw(stack, rows, page_columns(), terminal_unicode());
    plot_print(out, &plot, terminal_colour(out));
    plot_free(&plot);
}
