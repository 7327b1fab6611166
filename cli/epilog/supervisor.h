/* Keeps the promise of an end-of-job hook: exit 0, on time, with the reason in the journal.
 *
 * No signal handler can break a wait on a hung file system, and a crash or a wrong option would end
 * the process with a failure. So all the work, down to reading the options, is done in a child.
 * The parent touches no file: it passes on what the child prints, and abandons it at the deadline.
 */
#pragma once

#include <stdint.h>

/* Runs `work` in the child. Returns the parent's exit status. */
int supervise(int (*work)(int argc, char **argv), int argc, char **argv);

/* The rest is for the child. */

/* The time allowed, counted from the start. */
void supervisor_set_timeout(int64_t timeout_ms);
int64_t supervisor_time_left_ms(void);

/* Complaints go to standard error only. */
void supervisor_skip_journal(void);

/* The work is no hook: its exit status is passed on, and the time allowed is for each stage. */
void supervisor_allow_failure(void);

/* What to report if time runs out now; it follows "while". */
__attribute__((format(printf, 1, 2))) void supervisor_stage(const char *format, ...);
