/* The reader: the reads that can hang or need privilege, apart from the daemon.
 *
 * It takes pids, never paths, and returns only labels and what allow-lists name. Requests and
 * replies are JSON objects, one to a SOCK_SEQPACKET message:
 *
 *   {"verb": "exits"}                        -> {"verb": "exits"} with a socket of exit records
 *   {"verb": "log"}                          -> {"verb": "log"} with /dev/kmsg's descriptor
 *   {"verb": "process", "id", "pid", "uid",  -> {"verb": "process", "id", "fields", "age_ms",
 *    "scheduler", "title", "command_line",       "command_line", "job_id"}
 *    "before_exec"}
 *   {"verb": "program", "id", "pid", "uid"}  -> {"verb": "program", "id", "runtime", "heap_bytes",
 *                                                "address_limit_bytes"}
 *   {"verb": "labels", "id", "pids", "uid"}  -> {"verb": "labels", "id",
 *                                                "labels": [{"pid", "command", "label"}]}
 *
 * A reply leaves out what is not known, and one that failed has "error" instead. Only the first
 * request can be for exit records: the reader gives up CAP_NET_ADMIN before it answers any. */
#pragma once

enum { READER_MESSAGE_BYTES = 64 << 10, READER_DEADLINE_MS = 2000 };

/* Serves the daemon until it goes, on the socket `fd` or, if that listens, on its first connection.
 * `sysroot` may be NULL. Returns an exit status. */
int reader_main(int fd, const char *sysroot);
