/* Times that a timer keeps from one run to the next, each in a file of its state directory. With a
 * `state_fd` of -1 nothing is kept. */
#pragma once

#include <stdint.h>

/* 0 if there is none, or the clock has stepped back past it. */
int64_t stamp_read(int state_fd, const char *name);

/* Complains of a failure. */
void stamp_write(int state_fd, const char *name, int64_t time_ms);

/* Up to when the storage that is now at `dir` has all its dumps. A mount point exists without its
 * share too, and what was written under it must not count once the share is back. */
int64_t stamp_read_caught_up(int state_fd, const char *dir);
void stamp_write_caught_up(int state_fd, int64_t time_ms);
