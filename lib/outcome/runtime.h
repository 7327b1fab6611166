/* Runtimes that size their heap from the job's limit, so that a lower limit shrinks the heap with
 * it: "jvm", "dotnet", "node" and "julia". Each name that is returned is a constant. */
#pragma once

#include "lib/base/text.h"

/* These give NULL for anything else. A mapped file gives a runtime away under any command name. */
const char *runtime_find(const char *name);
const char *runtime_of_command(const char *command);
const char *runtime_of_mapped_file(const char *path);

/* The heap that a process of this runtime was told to keep to, or UNKNOWN if it was told none. */
int64_t runtime_heap_bytes(const char *name, struct word_block arguments,
                           struct word_block environment);
