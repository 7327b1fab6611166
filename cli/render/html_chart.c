/* The curve as SVG. Each slice of time carries its own values, which CSS shows on hover. */
#include <math.h>

#include "cli/moment.h"
#include "cli/render/html.h"
#include "cli/render/plot.h"
#include "cli/render/strip.h"
#include "lib/base/cleanup.h"

enum {
    SLICE_COUNT = 430,
    SLICE_WIDTH = 2,
    LEFT = 84,
    RIGHT = LEFT + SLICE_COUNT * SLICE_WIDTH,
    TOP = 34,
    BOTTOM = 314,
    DIVISIONS = 4,
};

struct chart {
    FILE *out;
    const struct record *record;
    const struct slice *slices;
    int64_t top_bytes, span_ms;
};

static int x_of(int slice)
{
    return LEFT + slice * SLICE_WIDTH;
}

static int y_of(const struct chart *chart, int64_t bytes)
{
    double share = fmin((double)or_zero(bytes) / (double)chart->top_bytes, 1);
    return BOTTOM - (int)lround(share * (BOTTOM - TOP));
}

static struct label time_label(const struct chart *chart, int64_t after_ms)
{
    if (chart->span_ms < 10 * SECOND_MS)
        return duration_text(after_ms);
    return moment_text(chart->record->start_ms + after_ms,
                       chart->span_ms >= DAY_MS ? "%b %d %H:%M" : MOMENT_CLOCK);
}

static void draw_axes(const struct chart *chart)
{
    for (int i = 0; i <= DIVISIONS; i++) {
        int64_t bytes = chart->top_bytes * i / DIVISIONS;
        int y = y_of(chart, bytes);
        fprintf(chart->out,
                "<path class=\"grid\" d=\"M%d %dH%d\"/>"
                "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>\n",
                LEFT, y, RIGHT, LEFT - 8, y + 4, i ? size_text(bytes).text : "0");
        fprintf(chart->out, "<text x=\"%d\" y=\"%d\" text-anchor=\"%s\">%s</text>\n",
                LEFT + (RIGHT - LEFT) * i / DIVISIONS, BOTTOM + 20,
                i == 0           ? "start"
                : i == DIVISIONS ? "end"
                                 : "middle",
                time_label(chart, chart->span_ms * i / DIVISIONS).text);
    }
}

static void draw_area(const struct chart *chart, bool stacked)
{
    fprintf(chart->out, "<path class=\"%s\" d=\"M%d %d", stacked ? "cache" : "needed", LEFT,
            BOTTOM);
    for (int i = 0, last_y = BOTTOM; i < SLICE_COUNT; i++) {
        const struct slice *slice = &chart->slices[i];
        int y = y_of(chart, stacked ? slice->stacked_bytes : slice->needed_bytes);
        if (y != last_y)
            fprintf(chart->out, "H%dV%d", x_of(i), last_y = y);
    }
    fprintf(chart->out, "H%dV%dZ\"/>\n", RIGHT, BOTTOM);
}

/* Returns whether there was one within the scale. */
static bool draw_limit(const struct chart *chart)
{
    bool any = false, drawing = false;
    fputs("<path class=\"limit\" d=\"", chart->out);
    for (int i = 0, last_y = 0; i <= SLICE_COUNT; i++) {
        int64_t bytes = i < SLICE_COUNT ? chart->slices[i].limit_bytes : UNKNOWN;
        bool shown = known(bytes) && bytes <= chart->top_bytes;
        int y = y_of(chart, bytes);
        if (drawing && (!shown || y != last_y))
            fprintf(chart->out, "H%d", x_of(i));
        if (shown && (!drawing || y != last_y))
            fprintf(chart->out, "%c%d %d", drawing ? 'L' : 'M', x_of(i), y);
        any |= drawing = shown;
        last_y = y;
    }
    fputs("\"/>\n", chart->out);
    return any;
}

static void draw_cross(FILE *out, int x, int y)
{
    fprintf(out, "<path class=\"kill\" d=\"M%d %dl12 12m0 -12l-12 12\"/>\n", x - 6, y - 6);
}

static void draw_marks(const struct chart *chart, int i)
{
    const struct slice *slice = &chart->slices[i];
    int middle = x_of(i) + SLICE_WIDTH / 2;
    if (slice->gap)
        fprintf(chart->out, "<path class=\"gap\" d=\"M%d %dh%dV%dh-%dZ\"/>\n", x_of(i), TOP,
                SLICE_WIDTH, BOTTOM, SLICE_WIDTH);
    if (slice->inferred_bytes > slice->needed_bytes)
        fprintf(chart->out, "<path class=\"inferred\" d=\"M%d %dV%d\"/>\n", middle,
                y_of(chart, slice->needed_bytes), y_of(chart, slice->inferred_bytes));
    if (slice->kill)
        draw_cross(chart->out, middle,
                   y_of(chart, max_of(slice->needed_bytes, slice->inferred_bytes)));
}

static void draw_hover(const struct chart *chart, int i)
{
    const struct slice *slice = &chart->slices[i];
    struct phrase line = {0};
    phrase_add(&line, "%s",
               time_label(chart, chart->span_ms / SLICE_COUNT * i +
                                     chart->span_ms % SLICE_COUNT * i / SLICE_COUNT)
                   .text);
    if (known(slice->needed_bytes))
        phrase_add(&line, "   needed %s   cache %s   limit %s", size_text(slice->needed_bytes).text,
                   size_text(slice->stacked_bytes - slice->needed_bytes).text,
                   known(slice->limit_bytes) ? size_text(slice->limit_bytes).text : "none");
    else
        phrase_add(&line, "   not observed");
    if (slice->inferred_bytes > slice->needed_bytes)
        phrase_add(&line, "   inferred spike %s", size_text(slice->inferred_bytes).text);
    if (slice->kill)
        phrase_add(&line, "   OOM kill");
    fprintf(chart->out,
            "<g class=\"slice\"><rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"/>"
            "<text x=\"%d\" y=\"16\">%s</text></g>\n",
            x_of(i), TOP, SLICE_WIDTH, BOTTOM - TOP, LEFT, line.text);
}

/* Names only what was drawn. */
static void draw_legend(const struct chart *chart, bool has_limit)
{
    bool has_cache = false, has_spike = false, has_gap = false;
    for (const struct slice *slice = chart->slices; slice < chart->slices + SLICE_COUNT; slice++) {
        has_cache |= slice->stacked_bytes > slice->needed_bytes;
        has_spike |= slice->inferred_bytes > slice->needed_bytes;
        has_gap |= slice->gap;
    }
    const struct {
        bool drawn;
        const char *class, *shape, *name;
    } entries[] = {
        {true, "needed", "h14v12h-14Z", "needed"},
        {has_cache, "cache", "h14v12h-14Z", "cache"},
        {has_limit, "limit", "m0 6h16", "limit"},
        {has_spike, "inferred", "m7 0v12", "inferred spike"},
        {has_gap, "gap", "h14v12h-14Z", "not observed"},
        {chart->record->oom_kills.count > 0, "kill", "l12 12m0 -12l-12 12", "OOM kill"},
    };
    int x = LEFT, y = BOTTOM + 38;
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        if (!entries[i].drawn)
            continue;
        fprintf(chart->out,
                "<path class=\"%s\" d=\"M%d %d%s\"/><text x=\"%d\" y=\"%d\">%s</text>\n",
                entries[i].class, x, y, entries[i].shape, x + 22, y + 11, entries[i].name);
        x += 136;
    }
}

void html_print_chart(FILE *out, const struct record *record)
{
    int64_t span_ms = plot_span_ms(record);
    AUTO_FREE struct slice *slices = strip_cut(record, SLICE_COUNT, span_ms);
    struct chart chart = {out, record, slices, plot_top_bytes(record), span_ms};
    fprintf(out, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Memory over time\">\n",
            RIGHT + 16, BOTTOM + 58);
    draw_axes(&chart);
    draw_area(&chart, true);
    draw_area(&chart, false);
    bool has_limit = draw_limit(&chart);
    for (int i = 0; i < SLICE_COUNT; i++)
        draw_marks(&chart, i);
    draw_legend(&chart, has_limit);
    for (int i = 0; i < SLICE_COUNT; i++)
        draw_hover(&chart, i);
    fputs("</svg>\n", out);
}
