/* A job's report as one page. It has no script and loads nothing, so it can be mailed, attached to
 * a ticket or opened offline. */
#pragma once

#include "cli/render/details.h"
#include "cli/render/story.h"

void html_print_page(FILE *out, const struct execution *execution, const struct story *story);

/* A page for many runs, with one table and no chart. */
void html_print_summary(FILE *out, const struct story *story, const struct detail *detail);

/* The page's SVG chart of a record that has a curve. */
void html_print_chart(FILE *out, const struct record *record);

/* Safe in an element and in a quoted attribute. */
void html_print_text(FILE *out, const char *text);
