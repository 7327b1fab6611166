/* Points in time as people write and read them, in the local time zone. */
#pragma once

#include "lib/base/units.h"

#define MOMENT_FORMS "2026-03-01, 2026-03-01T14:30, 14:30, now-2h, today or yesterday"

#define MOMENT_FULL "%Y-%m-%d %H:%M:%S"
#define MOMENT_CLOCK "%H:%M:%S"

/* Unix milliseconds, or UNKNOWN. Beyond MOMENT_FORMS it takes seconds, a zone ("Z", "+01:00"), a
 * space for the T, "2h ago", and Unix seconds or milliseconds. A bare time of day is today's. */
int64_t moment_parse(const char *text, int64_t now_ms);

/* The moment in an option's argument; a usage error if it is none. */
int64_t moment_option(const char *option, const char *text);

/* By strftime, or "-" for UNKNOWN. */
struct label moment_text(int64_t time_ms, const char *format);
