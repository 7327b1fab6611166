/* `jobmemd --reader`: the reads that can hang or need privilege, apart from the daemon.
 *
 * It takes pids, never paths, and returns only what a scheduler's allow-lists name. Requests and
 * replies are JSON objects, one to a SOCK_SEQPACKET message:
 *
 *   {"verb": "log"}                          -> {"verb": "log"} with /dev/kmsg's descriptor
 *   {"verb": "process", "id", "pid", "uid",  -> {"verb": "process", "id", "fields", "age_ms",
 *    "scheduler", "title", "command_line"}       "command_line", "job_id"}
 *
 * A reply that failed has "error" instead. */
#pragma once

#include <jansson.h>

enum { READER_MESSAGE_BYTES = 64 << 10, READER_DEADLINE_MS = 2000 };

/* Serves the daemon, on the socket that systemd passed or else on standard input, until the daemon
 * goes. `sysroot` may be NULL. Returns an exit status. */
int reader_main(const char *sysroot);

/* Answers a "process" request into `reply`. It can block for ever. Returns 0 or a negative errno.
 */
int reader_inspect(const char *sysroot, const json_t *request, json_t *reply);
