/* A stack as a grid of character cells, with its axes and legend. `show` prints the grid,
 * and `top` draws it with ncurses. */
#pragma once

#include <stdio.h>

#include "cli/render/stack.h"

enum { PLOT_MIN_COLUMNS = 40, PLOT_MIN_ROWS = 6 };

enum plot_ink {
    INK_PLAIN,
    INK_AXIS,
    INK_CACHE,
    INK_INFERRED,
    INK_LIMIT,
    INK_KILL,
    INK_LAYER, /* plus the layer's style */
    INK_COUNT = INK_LAYER + STACK_MAX_LAYERS,
};

struct plot_cell {
    char text[12]; /* one character with its accents; empty in the second half of a wide one */
    enum plot_ink ink;
};

struct plot {
    int rows, columns;
    struct plot_cell *cells; /* row after row, from the top left */
};

/* Draws into this many cells, or the minimum. The legend of a single layer stands beside the plot;
 * that of several adds rows below it. Without layers the plot has no rows. `unicode` is for a UTF-8
 * terminal; otherwise all is ASCII. */
struct plot plot_draw(const struct stack *stack, int rows, int columns, bool unicode);

void plot_free(struct plot *plot);

static inline const struct plot_cell *plot_cell_at(const struct plot *plot, int row, int column)
{
    return &plot->cells[row * plot->columns + column];
}

/* Prints the rows without trailing spaces. */
void plot_print(FILE *out, const struct plot *plot, bool colour);

/* As part of a report: an empty line, `title` unless it is NULL, and the plot as wide as the page.
 * A stack without layers prints nothing. */
void plot_print_stack(FILE *out, const struct stack *stack, int rows, const char *title);
