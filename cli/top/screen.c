#include "cli/top/screen.h"

#include <curses.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "cli/render/terminal.h"
#include "lib/base/number.h"

enum { MOST_CHARACTERS = 1024, ESCAPE_DELAY_MS = 50, OWN_COLOUR = -1 };

static const struct {
    short foreground, background;
    attr_t with_colour, without_colour;
} paints[] = {
    [PAINT_PLAIN] = {OWN_COLOUR, OWN_COLOUR, A_NORMAL, A_NORMAL},
    [PAINT_BOLD] = {OWN_COLOUR, OWN_COLOUR, A_BOLD, A_BOLD},
    [PAINT_FAINT] = {OWN_COLOUR, OWN_COLOUR, A_DIM, A_DIM},
    [PAINT_NEEDED] = {COLOR_GREEN, OWN_COLOUR, A_NORMAL, A_NORMAL},
    [PAINT_BLUE] = {COLOR_BLUE, OWN_COLOUR, A_NORMAL, A_NORMAL},
    [PAINT_CACHE] = {COLOR_CYAN, OWN_COLOUR, A_NORMAL, A_NORMAL},
    [PAINT_INFERRED] = {COLOR_MAGENTA, OWN_COLOUR, A_NORMAL, A_NORMAL},
    [PAINT_WARNING] = {COLOR_YELLOW, OWN_COLOUR, A_NORMAL, A_BOLD},
    [PAINT_ALARM] = {COLOR_RED, OWN_COLOUR, A_BOLD, A_BOLD},
    [PAINT_HEADING] = {COLOR_BLACK, COLOR_GREEN, A_NORMAL, A_UNDERLINE},
    [PAINT_SELECTED] = {COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE},
};

static SCREEN *terminal;
static bool coloured;

bool screen_open(void)
{
    terminal = newterm(NULL, stdout, stdin);
    if (!terminal)
        return false;
    atexit(screen_close);
    if (!tigetstr("cup")) {
        screen_close();
        return false;
    }
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    coloured = terminal_colour(stdout) && has_colors() && start_color() == OK &&
               use_default_colors() == OK;
    for (size_t paint = 1; coloured && paint < COUNT_OF(paints); paint++)
        init_pair((short)paint, paints[paint].foreground, paints[paint].background);
    return true;
}

void screen_close(void)
{
    if (!terminal)
        return;
    endwin();
    delscreen(terminal);
    terminal = NULL;
}

/* Decodes what fits in `most` columns, and returns the columns used. */
static int decode(const char *text, int most, wchar_t out[MOST_CHARACTERS])
{
    char adapted[MOST_CHARACTERS];
    snprintf(adapted, sizeof adapted, "%s", text);
    terminal_adapt(adapted);
    int used = 0;
    for (const char *at = adapted; *at; out++) {
        int bytes = mbtowc(out, at, MB_CUR_MAX);
        if (bytes < 0 || wcwidth(*out) < 0)
            *out = L'?';
        if (used + wcwidth(*out) > most)
            break;
        used += wcwidth(*out);
        at += bytes > 0 ? bytes : 1;
    }
    *out = L'\0';
    return used;
}

int screen_width_of(const char *text)
{
    wchar_t characters[MOST_CHARACTERS];
    return decode(text, MOST_CHARACTERS, characters);
}

static int draw(int row, int column, int most, enum paint paint, const char *text)
{
    wchar_t characters[MOST_CHARACTERS];
    int width = decode(text, (int)min_of(most, COLS - column), characters);
    attr_set(coloured ? paints[paint].with_colour : paints[paint].without_colour,
             (short)(coloured ? paint : 0), NULL);
    mvaddwstr(row, column, characters);
    return column + width;
}

int screen_print(int row, int column, enum paint paint, const char *format, ...)
{
    char text[MOST_CHARACTERS];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return draw(row, column, COLS, paint, text);
}

int screen_repeat(int row, int column, enum paint paint, const char *glyph, int count)
{
    for (; count > 0; count--)
        draw(row, column++, 1, paint, glyph);
    return column;
}

int screen_cell(int row, int column, int width, bool to_the_right, enum paint paint,
                const char *text)
{
    int spare = width - screen_width_of(text);
    screen_repeat(row, column, paint, " ", width);
    if (spare >= 0) {
        draw(row, column + (to_the_right ? spare : 0), width, paint, text);
    } else if (width > 0) {
        int end = draw(row, column, width - 1, paint, text);
        draw(row, end, 1, paint, terminal_unicode() ? "…" : "~");
    }
    return column + width;
}
