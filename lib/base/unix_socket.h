/* Unix sockets by path. Each function returns a descriptor or a negative errno. */
#pragma once

#include <stdint.h>

/* `type` may include SOCK_NONBLOCK. Otherwise connecting and sending give up with -EAGAIN after
 * `timeout_ms`. */
int unix_socket_connect(const char *path, int type, int64_t timeout_ms);

/* Listens for anyone who can reach `path`. Replaces a socket that nobody listens on; a live one is
 * -EADDRINUSE, and any other kind of file -ENOTSOCK. */
int unix_socket_listen(const char *path);
