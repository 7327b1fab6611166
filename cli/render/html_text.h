/* Text in a page. */
#pragma once

#include <stdio.h>

/* Safe in an element and in a quoted attribute. */
void html_print_text(FILE *out, const char *text);
