/* OOM kills in the kernel log.
 *
 * A kill is two records: "oom-kill:constraint=..." says whose limit it was and where the victim
 * lived, and "Killed process ..." names it. The kernel rate-limits the first and never the second.
 * With memory.oom.group the rest of the cgroup follows, and the first victim is often named again.
 */
#pragma once

#include "lib/record/record.h"

enum { KMSG_PATH_SIZE = 1024 };

struct logged_kill {
    int64_t sequence, uptime_ms;
    int64_t pid, rss_bytes, anon_bytes;
    char command[WORD_SIZE];
    bool at_limit; /* of some cgroup; otherwise the node ran out */
    bool repeat;   /* this victim has been reported already */
    bool follower; /* taken along with the first victim, so its own directory is not known */

    /* Cgroup paths with no leading slash; empty if the log does not say. */
    char victim_path[KMSG_PATH_SIZE], limit_path[KMSG_PATH_SIZE];
};

/* Zeroed at first. Holds the last "oom-kill:" record. */
struct kmsg_parser {
    struct logged_kill context;
    bool victim_reported, group;
};

/* Takes one record, "PRIORITY,SEQUENCE,MICROSECONDS,FLAGS;TEXT", and says if it completes a kill.
 * Records that user space wrote are ignored. */
bool kmsg_parse(struct kmsg_parser *parser, const char *record, struct logged_kill *kill);
