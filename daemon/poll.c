#include "daemon/poll.h"

#include <stdlib.h>
#include <unistd.h>

void handle_free(uv_handle_t *handle)
{
    free(handle);
}

uv_poll_t *poll_open(uv_loop_t *loop, int fd, uv_poll_cb on_readable, void *data)
{
    uv_poll_t *poll = malloc(sizeof *poll);
    if (!poll || uv_poll_init(loop, poll, fd) < 0) {
        free(poll);
        close(fd);
        return NULL;
    }
    poll->data = data;
    uv_poll_start(poll, UV_READABLE, on_readable);
    return poll;
}

void poll_close(uv_poll_t **poll)
{
    int fd;
    if (!*poll || uv_fileno((uv_handle_t *)*poll, &fd) < 0)
        return;
    uv_close((uv_handle_t *)*poll, handle_free);
    close(fd);
    *poll = NULL;
}
