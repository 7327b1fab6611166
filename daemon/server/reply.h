/* A reply as docs/protocol.md frames it. Each function that is given JSON takes it over. */
#pragma once

#include <jansson.h>

/* NULL `members` make an error that says that memory is short. */
json_t *reply_ok(json_t *members);
__attribute__((format(printf, 2, 3))) json_t *reply_error(const char *code, const char *format,
                                                          ...);

/* It ends in a newline and not in a NUL. NULL when memory is short. */
char *reply_line(json_t *reply, size_t *length);

/* For a reply that is far smaller than the socket's buffer, and so goes whole or not at all. */
void reply_send_short(int fd, json_t *reply);
