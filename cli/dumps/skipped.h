/* Telling of the dumps that could not be read. */
#pragma once

#include <stdbool.h>

/* Names what is left out, and why. After many it falls silent. */
void dumps_complain(const char *path, const char *cause);

/* For a directory that the caller may not read. Most are rightly closed to a user, so only root and
 * the admin group are told, once. */
void dumps_complain_of_closed(const char *path);

/* The same for a dump directory that can be entered and not listed. */
void dumps_complain_of_unlisted(const char *path);

/* Whether any of these complaints was made. */
bool dumps_were_left_out(void);
