/* What to say of a job that was not found: where it was looked for, and what to try. */
#pragma once

#include "cli/source/source.h"

/* `read_dumps` says that dump_dir was searched even though the daemon answers. */
void source_tell_missing(const struct source *source, const char *id, bool read_dumps);

/* Says it, and ends the program. */
__attribute__((noreturn)) void source_fail_missing(const struct source *source, const char *id);
