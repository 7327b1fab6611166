/* Picks allow-listed values out of text that a job controls. Both functions add clean strings to
 * the object `fields`, and take nothing but `keys`, a list ended by NULL. */
#pragma once

#include <jansson.h>

/* From the NUL-separated block of /proc/PID/environ. The first of a repeated name counts. */
void variables_from_environ(const char *block, size_t length, const char *const *keys,
                            json_t *fields);

/* The raw value of one variable in such a block, which must be followed by a NUL; or NULL. */
const char *variables_find(const char *block, size_t length, const char *name);

/* From the "Key = value" lines of an HTCondor ad. Keys match in any letter case, strings lose their
 * quotes, and the last of a repeated key counts. */
void variables_from_ad(const char *text, const char *const *keys, json_t *fields);
