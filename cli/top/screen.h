/* The terminal under ncurses. All drawing is clipped, so callers need not mind the edges. */
#pragma once

#include <stdbool.h>

enum paint {
    PAINT_PLAIN,
    PAINT_BOLD,
    PAINT_FAINT,
    PAINT_NEEDED,
    PAINT_BLUE,
    PAINT_CACHE,
    PAINT_INFERRED,
    PAINT_WARNING,
    PAINT_ALARM,
    PAINT_HEADING,
    PAINT_SELECTED,
};

/* False if the terminal is unknown or cannot move its cursor. It is restored at exit. */
bool screen_open(void);
void screen_close(void);

/* The columns that clean text takes. */
int screen_width_of(const char *text);

/* Each returns the column after what it drew. */
__attribute__((format(printf, 4, 5))) int screen_print(int row, int column, enum paint paint,
                                                       const char *format, ...);
int screen_repeat(int row, int column, enum paint paint, const char *glyph, int count);

/* Fills exactly `width` columns: pads the text, or cuts it and marks the cut. */
int screen_cell(int row, int column, int width, bool to_the_right, enum paint paint,
                const char *text);
