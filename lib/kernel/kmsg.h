/* OOM kills in the kernel log.
 *
 * A kill is two records: "oom-kill:constraint=..." says whose limit it was and where the victim
 * lived, and "Killed process ..." names it. The kernel rate-limits the first and never the second.
 * With memory.oom.group the rest of the cgroup follows, and the first victim is often named again.
 *
 * Older kernels, such as EL 7's, write three: "Task in ... killed as a result of limit of ..." has
 * the paths, "... Kill process" the cause, and "Killed process ..." the victim, which may be a
 * child of the process that was chosen.
 */
#pragma once

#include "lib/record/record.h"

enum { KMSG_PATH_SIZE = 1024 };

struct logged_kill {
    int64_t sequence, uptime_ms;
    int64_t pid, uid, rss_bytes, anon_bytes;
    char command[WORD_SIZE];
    bool at_limit; /* of some cgroup; otherwise the node ran out */
    bool numa;     /* it was bound to some NUMA nodes, and only those ran out */
    bool repeat;   /* this victim has been reported already */
    bool follower; /* taken along with the first victim, so its own directory is not known */

    /* Cgroup paths with no leading slash; empty if the log does not say. */
    char victim_path[KMSG_PATH_SIZE], limit_path[KMSG_PATH_SIZE];
    bool path_is_whole; /* victim_path is not just its start, and if empty it is the root */
};

/* Zeroed at first. Holds what the records before a victim's own have said. */
struct kmsg_parser {
    struct logged_kill context;
    bool victim_reported, group;
    bool context_is_fresh; /* no kill has used it yet */
    bool awaits_any_pid;   /* the old format: the context belongs to whichever victim comes next */
};

/* The stamp of any record, or UNKNOWN. */
int64_t kmsg_stamp_ms(const char *record);

/* Takes one record, "PRIORITY,SEQUENCE,MICROSECONDS,FLAGS;TEXT", and says if it completes a kill.
 * Records that user space wrote are ignored. */
bool kmsg_parse(struct kmsg_parser *parser, const char *record, struct logged_kill *kill);
