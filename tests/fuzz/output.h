/* What every report must be, whatever it was made from. */
#pragma once

#include "cli/render/html.h"
#include "cli/render/plot.h"
#include "tests/fuzz/fuzz.h"

struct output {
    FILE *file;
    char *text;
    size_t length;
};

static inline FILE *output_open(struct output *output)
{
    return output->file = open_memstream(&output->text, &output->length);
}

/* No text of the input may reach a terminal as a control code, or a page as the tag `<q>`. */
static inline void output_check(struct output *output, bool html)
{
    fclose(output->file);
    REQUIRE(output->length > 0 && output->length == strlen(output->text));
    REQUIRE(!strpbrk(output->text, "\a\b\r\x1b") && !(html && strstr(output->text, "<q>")));
    free(output->text);
}

static inline void output_plot(FILE *out, const struct stack *stack)
{
    struct plot plot = plot_draw(stack, PLOT_MIN_ROWS, PLOT_MIN_COLUMNS, true);
    plot_print(out, &plot, false);
    plot_free(&plot);
}
