/* The daemon's end of the line to the reader (helper.h). It never waits. Under systemd the unit
 * names the reader's socket in JOBMEM_READER_SOCKET; elsewhere the reader is a child process. */
#pragma once

#include <uv.h>

#include "lib/record/protocol.h"

/* A descriptor becomes the callee's. */
struct reader_listener {
    void *context;
    void (*on_answer)(void *context, const json_t *reply);
    void (*on_log)(void *context, int fd_or_error);
    void (*on_exits)(void *context, int fd_or_error);
};

/* Its fields are its own. */
struct reader_link {
    uv_loop_t *loop;
    const char *sysroot;
    struct reader_listener listener;
    uv_poll_t *poll;
    int fd;
    int64_t retry_steady_ms;
    bool answering;
    struct error error;    /* why it is not */
    int64_t timeout_count; /* of questions that the reader gave up on */
};

/* `sysroot` may be NULL. */
void reader_link_init(struct reader_link *link, uv_loop_t *loop, const char *sysroot,
                      const struct reader_listener *listener);

/* Connects if it is not connected and has not just tried, and then asks for exit records and the
 * kernel log. */
void reader_link_connect(struct reader_link *link);
void reader_link_close(struct reader_link *link);
bool reader_link_is_open(const struct reader_link *link);

/* Takes `request` over, and says whether it was sent. */
bool reader_link_send(struct reader_link *link, json_t *request);

void reader_link_report(const struct reader_link *link, struct daemon_status *status);
