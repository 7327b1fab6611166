/* Sizes and durations as people write and read them. */
#pragma once

#include <stdint.h>

/* A short string returned by value, for use within one expression: size_text(n).text */
struct label {
    char text[48];
};

/* "512M", "1.5 GiB", "2gb": binary multiples in any letter case. A bare number counts in
 * `bare_unit_bytes`. UNKNOWN if the text is not a size. */
int64_t size_parse(const char *text, int64_t bare_unit_bytes);

/* "100ms", "1.5 s", "5min", "1h30m", "30 days"; a bare number is seconds. Milliseconds, or UNKNOWN
 * if the text is not a duration. */
int64_t duration_parse(const char *text);

/* "145.1 GiB", or "-" for UNKNOWN. */
struct label size_text(int64_t bytes);

/* "0.4s", "46m 30s", "2d 3h", or "-" for UNKNOWN. */
struct label duration_text(int64_t duration_ms);
