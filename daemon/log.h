/* The daemon's log: the journal under systemd, else standard error. Any thread may log, and none
 * waits for it; if the log stalls, messages are dropped. */
#pragma once

#include <syslog.h>

#include "lib/record/node_history.h"
#include "lib/record/warning.h"

/* Outside these two calls a message is written at once. */
int log_start(void);
void log_stop(void);

__attribute__((format(printf, 2, 3))) void log_print(int priority, const char *format, ...);

/* With the structured fields of jobmemd(8). In a flood one entry stands for `count` kills. */
void log_kill(const struct record *record, const struct oom_kill *kill, int64_t count);
void log_warning(const struct record *record, const struct warning *warning);

/* The same for a kill that is in no job's record. */
void log_stray_kill(const struct node_kill *kill);
