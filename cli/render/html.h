/* A job's report as one page. It has no script and loads nothing, so it can be mailed, attached to
 * a ticket or opened offline. */
#pragma once

#include "cli/render/details.h"
#include "cli/render/html_stack.h"
#include "cli/render/html_text.h"
#include "cli/render/story.h"

void html_print_page(FILE *out, const struct execution *execution, const struct story *story);

/* A page for many runs, with one table and no chart. */
void html_print_summary(FILE *out, const struct story *story, const struct detail *detail);

/* A page for the node over time. */
void html_print_node_page(FILE *out, const char *host, const struct story *story,
                          const struct stack *stack);

/* The parts of a page. The opening ends after the story's facts, with the body still open. */
void html_print_opening(FILE *out, const char *title, const struct story *story);

/* Ends the footer, which the caller has begun, and the page. */
void html_print_closing(FILE *out);

/* `opening` is the tag's name and attributes. */
void html_print_element(FILE *out, const char *opening, const char *text);

/* The cells of one row of a table, or the headings for NULL. */
void html_print_cells(FILE *out, const struct column_choice *choice, const void *row);
