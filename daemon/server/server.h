/* The socket that clients talk to.
 *
 * No client can hold up a tick or another user: a connection has one request in hand and is not
 * read until its reply is out, the loop takes one request at each turn, users take turns, and each
 * user has at most one query in the store's queue. */
#pragma once

#include "daemon/parts.h"

struct server;

/* Listens on the socket that systemd passed, or else on the configured path. It calls on the parts
 * only once the loop runs. */
int server_start(struct server **started, const struct parts *parts, struct error *error);

/* Closes the socket and every connection, once the store has answered or given up on their queries.
 * It is freed after the loop has closed its handles. */
void server_stop(struct server *server);
void server_free(struct server *server);
