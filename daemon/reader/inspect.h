/* Reads one process for the reader. Everything here is under that process's control, and each
 * function can block for ever. They answer a request of helper.h into `reply`, and return 0 or a
 * negative errno. `sysroot` may be NULL. */
#pragma once

#include <jansson.h>

/* How long a process that is asked about before its exec is waited for. */
enum { EXEC_PATIENCE_MS = 5000 };

typedef int inspector(const char *sysroot, const json_t *request, json_t *reply);

int inspect_process(const char *sysroot, const json_t *request, json_t *reply);
int inspect_program(const char *sysroot, const json_t *request, json_t *reply);
int inspect_labels(const char *sysroot, const json_t *request, json_t *reply);
