/* Exit records: what the kernel's taskstats interface tells of every task that ends on the node.
 *
 * The kernel queues a record before the task's parent learns of the exit. So whoever has read the
 * queue to its end knows of every exit that a scheduler could have acted on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { COMMAND_SIZE = 16 }; /* the kernel keeps 15 bytes of a name */

/* Before Linux 5.19 each thread has one too, and looks like a sibling of its process. */
struct process_exit {
    int32_t pid, parent_pid;  /* the parent at the time of the exit: an orphan's is its reaper */
    int64_t uid;              /* real */
    int status;               /* as wait(2) gives it */
    bool forked_only;         /* it never called exec, so it is a copy of its parent */
    int64_t start_ms, end_ms; /* Unix time, good to a second */
    int64_t peak_rss_bytes;   /* with the files that it had mapped */
    int64_t fault_count;      /* of its last thread, from its fork on */
    int64_t read_bytes;       /* by its last thread, from the cache and from pipes too */
    char command[COMMAND_SIZE];
};

/* A zeroed one is ready for use. It remembers the names of main threads that ended before the rest
 * of their process, because the last thread often has a name of its own, such as "VM Thread". */
struct taskstats_parser {
    struct {
        int32_t pid;
        char command[COMMAND_SIZE];
    } leaders[64];
};

/* Registers for the exits on every CPU, and returns a socket or a negative errno. This takes
 * CAP_NET_ADMIN and the host's namespaces; reading the socket afterwards takes neither. */
int taskstats_listen(void);

/* Reads one message. Returns 1 if it tells of the end of a process, and 0 if it is of no interest.
 * Otherwise a record is lost: -EPROTONOSUPPORT if its layout is not known, or else -EBADMSG. */
int taskstats_parse(struct taskstats_parser *parser, const void *message, size_t length,
                    struct process_exit *exit);

typedef void exit_visitor(void *context, const struct process_exit *exit);

/* Reads up to `most` messages without waiting. Returns 0 once the queue is empty, and 1 if more may
 * be in it. -ENOBUFS says that records were lost, and that more may be until the queue has been
 * emptied. After any other negative errno the socket is of no more use. */
int taskstats_read(struct taskstats_parser *parser, int fd, size_t most, exit_visitor *visit,
                   void *context);
