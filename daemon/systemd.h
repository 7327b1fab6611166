/* The three protocols of systemd that the daemon speaks.
 *
 * libsystemd would do this too. But sd_notify() blocks while PID 1 does not read, and the library
 * and those that it loads take over 1 MiB, which is an eighth of jobmem's memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The one socket that a socket unit has passed to this process, or -ENOENT. */
int systemd_passed_socket(void);

/* `state` is as for sd_notify(3). False if it could not be sent now, and is worth sending again. */
bool systemd_notify(const char *state);

bool systemd_stderr_is_journal(void);

/* Sends one entry, as lines of NAME=value. It waits while the journal does not read. */
int systemd_journal_send(const char *lines);
