/* A job's curve as a grid of character cells, with its axes and legend. `show` prints the grid,
 * and `top` draws it with ncurses. */
#pragma once

#include <stdio.h>

#include "lib/record/record.h"

enum { PLOT_MIN_COLUMNS = 40, PLOT_MIN_ROWS = 6 };

enum plot_ink { INK_PLAIN, INK_AXIS, INK_NEEDED, INK_CACHE, INK_INFERRED, INK_LIMIT, INK_KILL };

struct plot_cell {
    char text[4]; /* one character, one column wide */
    enum plot_ink ink;
};

struct plot {
    int rows, columns;
    struct plot_cell *cells; /* row after row, from the top left */
};

/* Draws `record`, which needs its curve and kills, into this many cells or the minimum. Without a
 * curve the plot has no rows. `unicode` is for a UTF-8 terminal; otherwise all is ASCII. */
struct plot plot_draw(const struct record *record, int rows, int columns, bool unicode);

/* The same on given scales, so that two plots can be compared. UNKNOWN fits the record. */
struct plot plot_draw_scaled(const struct record *record, int rows, int columns, bool unicode,
                             int64_t top_bytes, int64_t span_ms);

/* The top of the scale that plot_draw() picks. */
int64_t plot_top_bytes(const struct record *record);

/* From the start to the last moment that the plot must show. */
int64_t plot_span_ms(const struct record *record);

void plot_free(struct plot *plot);

static inline const struct plot_cell *plot_cell_at(const struct plot *plot, int row, int column)
{
    return &plot->cells[row * plot->columns + column];
}

/* Prints the rows without trailing spaces. */
void plot_print(FILE *out, const struct plot *plot, bool colour);
