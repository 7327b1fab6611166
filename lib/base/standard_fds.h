/* A process that starts with 0, 1 or 2 closed would give that number to the next file that it
 * opens, and then print into that file. */
#pragma once

/* Opens /dev/null over each standard descriptor that is closed. Writing to a standard output that
 * was closed still fails, so that a lost answer is noticed. Call this before anything else is
 * opened. Returns 0 or a negative errno. */
int standard_fds_ensure(void);
