/* Text from jobs, dumps and the kernel is cleaned once, as it enters a buffer of ours. Each output
 * format still escapes its own syntax. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Words that each end in a NUL, as in /proc/PID/cmdline and environ. A NUL follows the last. */
struct word_block {
    const char *start;
    size_t length;
};

/* Copies up to `length` bytes as valid UTF-8, cut at a character if `out` is too small. Broken
 * bytes, control characters (C1 too), line separators and direction overrides become '?'. */
void text_clean(char *out, size_t out_size, const char *text, size_t length);

/* Cleans a C string into an array. */
#define TEXT_SET(array, text) text_clean((array), sizeof(array), (text), SIZE_MAX)

bool text_equal(const char *a, const char *b);

/* `list` ends with NULL, and may be NULL itself. */
bool text_is_among(const char *text, const char *const *list);

/* What follows `prefix` in `text`, or NULL if it does not start so. */
const char *text_after(const char *text, const char *prefix);

/* What follows the directory `dir` and its slash in `path`; NULL if it is neither `dir` nor below.
 * Every path lies below an empty `dir`. */
const char *text_below(const char *path, const char *dir);

bool text_ends_with(const char *text, const char *suffix);

/* Reads the decimal digits at *cursor and moves past them. UNKNOWN if there are none, or if they
 * exceed NUMBER_MAX. */
int64_t text_take_number(const char **cursor);

/* The value of a string that is decimal digits and nothing else; UNKNOWN otherwise, or for NULL. */
int64_t text_number(const char *text);
