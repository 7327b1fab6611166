/* What the terminal can show, and text that is fitted to it. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

enum { PAGE_COLUMNS = 80 };

#define STYLE_BOLD "\033[1m"
#define STYLE_ALARM "\033[1;31m"
#define STYLE_RESET "\033[0m"

/* The width of reports: PAGE_COLUMNS, or less where standard output is a narrower terminal. */
int page_columns(void);

/* Whether the locale is a UTF-8 one. */
bool terminal_unicode(void);

/* Whether `out` is a terminal that takes colour, and NO_COLOR is not set. */
bool terminal_colour(FILE *out);

/* Outside a UTF-8 locale, turns each character that is not ASCII into '?': there its bytes could be
 * control codes. */
void terminal_adapt(char *text);

/* Prints `lead`, then clean `text` broken at spaces to fit the page, each line starting in the
 * column where `lead` ended. A number stays with its unit. */
void print_wrapped(FILE *out, const char *lead, const char *text);

/* For json_dumpf: compact, and ASCII outside a UTF-8 locale. */
size_t json_line_flags(void);

/* Prints one compact line, and takes over the reference to `json`. */
void print_json_line(FILE *out, json_t *json);
