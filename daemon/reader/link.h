/* The daemon's end of the line to the reader (helper.h). It never waits. Under systemd the unit
 * names the reader's socket in JOBMEM_READER_SOCKET; elsewhere the reader is a child process. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <uv.h>

#include "lib/base/error.h"

struct reader_link {
    uv_loop_t *loop;
    const char *sysroot;
    void (*on_process)(void *context, const json_t *reply);
    void (*on_log)(void *context, int fd_or_error);   /* the descriptor becomes the callee's */
    void (*on_exits)(void *context, int fd_or_error); /* likewise; if NULL, none are asked for */
    void (*on_program)(void *context, const json_t *reply);
    void (*on_labels)(void *context, const json_t *reply);
    void *context;

    uv_poll_t *poll;
    int fd;
    int64_t retry_steady_ms;
    bool answering;
    int64_t timeout_count; /* of questions that it gave up on */
    struct error error;    /* why it is not */
};

/* Connects if it is not connected and has not just tried, and then asks for exit records and the
 * kernel log. */
void reader_link_connect(struct reader_link *link);
void reader_link_close(struct reader_link *link);

/* Says whether the request was sent. */
bool reader_link_send(struct reader_link *link, const json_t *request);
