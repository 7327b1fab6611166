/* Points in time as people write and read them, in the local time zone. */
#pragma once

#include "lib/base/units.h"

#define MOMENT_FORMS "2026-03-01, 2026-03-01T14:30, 03/01, 14:30, now-2h or yesterday"

#define MOMENT_FULL "%Y-%m-%d %H:%M:%S"
#define MOMENT_CLOCK "%H:%M:%S"

/* Unix milliseconds, or UNKNOWN. It takes the forms under TIMES in jobmem(1), which include all of
 * sacct's. When clocks go back, a local time comes twice: the first function takes the earlier one,
 * and the second the later, so that a window holds all that it can mean. */
int64_t moment_parse(const char *text, int64_t now_ms);
int64_t moment_parse_end(const char *text, int64_t now_ms);

/* The same for an option's argument; a usage error if it is no time. */
int64_t moment_option(const char *option, const char *text);
int64_t moment_end_option(const char *option, const char *text);

/* By strftime, or "-" for UNKNOWN. */
struct label moment_text(int64_t time_ms, const char *format);
