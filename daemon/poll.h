/* A descriptor that the loop watches for input, closed and freed in one call. */
#pragma once

#include <uv.h>

/* Takes `fd` over, even when it fails and returns NULL. */
uv_poll_t *poll_open(uv_loop_t *loop, int fd, uv_poll_cb on_readable, void *data);

/* Accepts a NULL *poll, and leaves one. */
void poll_close(uv_poll_t **poll);

/* A uv_close callback for a handle from malloc. */
void handle_free(uv_handle_t *handle);
