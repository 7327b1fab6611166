/* Each slice of time carries its own values, which CSS shows on hover. */
#include "cli/render/html_stack.h"

#include <math.h>
#include <string.h>

#include "cli/base/moment.h"
#include "cli/render/html_text.h"
#include "lib/base/cleanup.h"

enum {
    SLICE_COUNT = 430,
    SLICE_WIDTH = 2,
    LEFT = 84,
    RIGHT = LEFT + SLICE_COUNT * SLICE_WIDTH,
    TOP = 44,
    BOTTOM = 324,
    DIVISIONS = 4,
    BRIEF_GAP_SIZE = 8,
    MOST_HOVER_LAYERS = 4,
    NAME_HEIGHT = 16,
    LETTER_WIDTH = 8,
};

struct chart {
    FILE *out;
    const struct stack *stack;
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
    return moment_text(chart->stack->start_ms + after_ms,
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

/* Where a layer ends, counted from the bottom. The cache is one past the last layer. */
static int64_t edge_bytes(const struct chart *chart, const struct slice *slice, int layer)
{
    if (layer == chart->stack->layer_count)
        return slice->with_cache_bytes;
    int64_t bytes = 0;
    for (int i = 0; i <= layer; i++)
        bytes += slice->layer_bytes[i];
    return bytes;
}

static struct label class_of(const struct stack *stack, int layer)
{
    struct label class = {"cache"};
    if (layer < stack->layer_count)
        snprintf(class.text, sizeof class.text, "layer%d", stack->layers[layer].style);
    return class;
}

/* Fills down to the axis, for the layers below to be drawn over. */
static void draw_area(const struct chart *chart, int layer)
{
    fprintf(chart->out, "<path class=\"%s\" d=\"M%d %d", class_of(chart->stack, layer).text, LEFT,
            BOTTOM);
    for (int i = 0, last_y = BOTTOM; i < SLICE_COUNT; i++) {
        int y = y_of(chart, edge_bytes(chart, &chart->slices[i], layer));
        if (y != last_y)
            fprintf(chart->out, "H%dV%d", x_of(i), last_y = y);
    }
    fprintf(chart->out, "H%dV%dZ\"/>\n", RIGHT, BOTTOM);
}

/* Writes a layer's name where it has the most room, if it fits, so that colour is not needed. */
static void draw_name(const struct chart *chart, int layer)
{
    const char *name = chart->stack->layers[layer].name;
    int count = ((int)strlen(name) + 1) * LETTER_WIDTH / SLICE_WIDTH;
    int most_height = NAME_HEIGHT - 1, x = 0, y = 0;
    for (int first = 0; first + count <= SLICE_COUNT; first++) {
        int top = TOP, bottom = BOTTOM;
        for (int i = first; i < first + count && bottom - top > most_height; i++) {
            const struct slice *slice = &chart->slices[i];
            top = (int)max_of(top, y_of(chart, edge_bytes(chart, slice, layer)));
            bottom = (int)min_of(bottom, y_of(chart, edge_bytes(chart, slice, layer - 1)));
        }
        if (bottom - top <= most_height)
            continue;
        most_height = bottom - top;
        x = x_of(first + count / 2);
        y = (top + bottom) / 2 + NAME_HEIGHT / 4;
    }
    if (!x)
        return;
    fprintf(chart->out, "<text class=\"name\" x=\"%d\" y=\"%d\">", x, y);
    html_print_text(chart->out, name);
    fputs("</text>\n", chart->out);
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
    if (slice->brief_gap)
        fprintf(chart->out, "<path class=\"gap\" d=\"M%d %dh%dv%dh-%dZ\"/>\n",
                middle - BRIEF_GAP_SIZE / 2, BOTTOM, BRIEF_GAP_SIZE, BRIEF_GAP_SIZE,
                BRIEF_GAP_SIZE);
    if (slice->spike_bytes > slice->total_bytes)
        fprintf(chart->out, "<path class=\"inferred\" d=\"M%d %dV%d\"/>\n", middle,
                y_of(chart, slice->total_bytes), y_of(chart, slice->spike_bytes));
    if (slice->kill)
        draw_cross(chart->out, middle, y_of(chart, max_of(slice->total_bytes, slice->spike_bytes)));
}

static void print_largest_layers(const struct chart *chart, struct slice slice)
{
    fprintf(chart->out, "<text x=\"%d\" y=\"32\">", LEFT);
    for (int shown = 0; shown <= MOST_HOVER_LAYERS; shown++) {
        int largest = 0;
        for (int i = 1; i < chart->stack->layer_count; i++)
            if (slice.layer_bytes[i] > slice.layer_bytes[largest])
                largest = i;
        if (!slice.layer_bytes[largest])
            break;
        if (shown == MOST_HOVER_LAYERS) {
            fputs("and more", chart->out);
            break;
        }
        html_print_text(chart->out, chart->stack->layers[largest].name);
        fprintf(chart->out, " %s   ", size_text(slice.layer_bytes[largest]).text);
        slice.layer_bytes[largest] = 0;
    }
    fputs("</text>", chart->out);
}

static void draw_hover(const struct chart *chart, int i)
{
    const struct slice *slice = &chart->slices[i];
    const struct stack *stack = chart->stack;
    FILE *out = chart->out;
    int64_t after_ms =
        chart->span_ms / SLICE_COUNT * i + chart->span_ms % SLICE_COUNT * i / SLICE_COUNT;
    fprintf(out,
            "<g class=\"slice\"><rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"/>"
            "<text x=\"%d\" y=\"14\">%s",
            x_of(i), TOP, SLICE_WIDTH, BOTTOM - TOP, LEFT, time_label(chart, after_ms).text);
    if (known(slice->total_bytes)) {
        fprintf(out, "   %s %s", stack_total_name(stack), size_text(slice->total_bytes).text);
        if (stack->cache.count)
            fprintf(out, "   cache %s",
                    size_text(slice->with_cache_bytes - slice->total_bytes).text);
        if (stack->limit.count)
            fprintf(out, "   %s %s", stack_limit_name(stack),
                    known(slice->limit_bytes) ? size_text(slice->limit_bytes).text : "none");
        if (stack->room_name && slice->limit_bytes >= slice->total_bytes)
            fprintf(out, "   %s %s", stack->room_name,
                    size_text(slice->limit_bytes - slice->total_bytes).text);
    } else {
        fputs("   not observed", out);
    }
    if (slice->brief_gap && known(slice->total_bytes))
        fputs("   partly not observed", out);
    if (slice->spike_bytes > slice->total_bytes)
        fprintf(out, "   inferred spike %s", size_text(slice->spike_bytes).text);
    fputs(slice->kill ? "   OOM kill</text>" : "</text>", out);
    if (stack->layer_count > 1)
        print_largest_layers(chart, *slice);
    fputs("</g>\n", out);
}

static void print_key(FILE *out, bool drawn, const char *class, const char *shape, const char *name)
{
    if (!drawn)
        return;
    fprintf(out, "<li><svg viewBox=\"0 0 16 12\"><path class=\"%s\" d=\"M0 0%s\"/></svg>", class,
            shape);
    html_print_text(out, name);
    fputs("</li>\n", out);
}

/* Names only what was drawn. It is a list, so that the browser fits the names to the page. */
static void print_legend(const struct chart *chart, bool has_limit)
{
    static const char box[] = "h16v12h-16Z";
    const struct stack *stack = chart->stack;
    /* A rest is a difference of samples, and so is seldom quite nothing. */
    int64_t half_pixel_bytes = chart->top_bytes / (BOTTOM - TOP) / 2;
    bool has_layer[STACK_MAX_LAYERS] = {0}, has_cache = false, has_spike = false, has_gap = false;
    for (const struct slice *slice = chart->slices; slice < chart->slices + SLICE_COUNT; slice++) {
        for (int i = 0; i < stack->layer_count; i++)
            has_layer[i] |= slice->layer_bytes[i] >
                            (stack->layers[i].style < STACK_MAX_NAMED ? 0 : half_pixel_bytes);
        has_cache |= slice->with_cache_bytes > slice->total_bytes;
        has_spike |= slice->spike_bytes > slice->total_bytes;
        has_gap |= slice->gap || slice->brief_gap;
    }
    FILE *out = chart->out;
    fputs("<ul class=\"legend\">\n", out);
    for (int i = 0; i < stack->layer_count; i++)
        print_key(out, has_layer[i], class_of(stack, i).text, box, stack->layers[i].name);
    print_key(out, has_cache, "cache", box, "cache");
    print_key(out, has_limit, "limit", "m0 6h16", stack_limit_name(stack));
    print_key(out, has_spike, "inferred", "m8 0v12", "inferred spike");
    print_key(out, has_gap, "gap", box, "not observed");
    print_key(out, stack->kill_times_ms.count, "kill", "m2 0l12 12m0 -12l-12 12", "OOM kill");
    fputs("</ul>\n", out);
}

void html_print_stack(FILE *out, const struct stack *stack)
{
    if (!stack->layer_count)
        return;
    AUTO_FREE struct slice *slices = stack_cut(stack, SLICE_COUNT);
    struct chart chart = {out, stack, slices, stack_top_bytes(stack), stack->span_ms};
    fprintf(out, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Memory over time\">\n",
            RIGHT + 16, BOTTOM + 30);
    draw_axes(&chart);
    for (int layer = stack->layer_count; layer >= 0; layer--)
        draw_area(&chart, layer);
    for (int layer = 0; stack->layer_count > 1 && layer < stack->layer_count; layer++)
        draw_name(&chart, layer);
    bool has_limit = draw_limit(&chart);
    for (int i = 0; i < SLICE_COUNT; i++)
        draw_marks(&chart, i);
    for (int i = 0; i < SLICE_COUNT; i++)
        draw_hover(&chart, i);
    fputs("</svg>\n", out);
    print_legend(&chart, has_limit);
}
