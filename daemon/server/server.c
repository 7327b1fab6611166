#include "daemon/server/server.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "daemon/poll.h"
#include "daemon/server/answer.h"
#include "daemon/systemd.h"
#include "lib/base/unix_socket.h"

enum {
    MAX_PER_USER = 16,
    MAX_FOR_USERS = 256,
    MAX_FOR_ROOT = 64,
    IDLE_MS = 10000,
    ACCEPTS_PER_WAKE = 32,
    ACCEPT_PAUSE_MS = 100,
    MAX_QUEUED_REPLY_BYTES = 16 << 20, /* of all users together; root is not held back */
};

enum connection_state { READING, WAITING, SEARCHING, WRITING };

struct connection {
    struct server *server;
    uv_poll_t *poll; /* NULL once it is closed */
    int fd;
    enum connection_state state;
    uint64_t deadline_ms; /* on the loop's clock, while READING or WRITING */
    struct answer answer;
    bool last; /* close after this reply */

    char *reply;
    size_t reply_length, reply_sent;
    size_t input_length;
    char input[PROTOCOL_MAX_REQUEST_BYTES + 1];

    struct connection *prev, *next; /* a user who has been served goes to the back */
};

struct server {
    const struct parts *parts;
    int64_t refused_count;
    uv_poll_t *listener;
    int listen_fd;
    bool own_socket;
    uv_timer_t deadline;
    uv_idle_t turn;
    struct connection *connections;
    struct waiters *waiters;
    size_t queued_reply_bytes;
};

static const struct verb_handler *const handlers[] = {
    [VERB_JOBS] = &jobs_handler,
    [VERB_JOB] = &job_handler,
    [VERB_CURVE] = &curve_handler,
    [VERB_NODE] = &node_handler,
    [VERB_FINISH] = &finish_handler,
    [VERB_DELIVERY] = &delivery_handler,
    [VERB_STATUS] = &status_handler,
    [VERB_NODE_SPANS] = &node_spans_handler,
    [VERB_NODE_EVENTS] = &node_events_handler,
    [VERB_WAIT] = &wait_handler,
};

static void on_ready(uv_poll_t *poll, int status, int events);
static void on_turn(uv_idle_t *turn);
static void on_deadline(uv_timer_t *timer);
static void on_connecting(uv_poll_t *poll, int status, int events);

static void drop_reply(struct connection *connection)
{
    connection->server->queued_reply_bytes -= connection->reply_length;
    free(connection->reply);
    connection->reply = NULL;
    connection->reply_length = connection->reply_sent = 0;
}

static void hang_up(struct connection *connection)
{
    poll_close(&connection->poll);
    drop_reply(connection);
    DL_DELETE(connection->server->connections, connection);
    free(connection);
}

static void wait_for_client(struct connection *connection, enum connection_state state)
{
    struct server *server = connection->server;
    if (connection->state != state || !connection->deadline_ms)
        connection->deadline_ms = uv_now(server->parts->loop) + IDLE_MS;
    connection->state = state;
    uv_poll_start(connection->poll, state == READING ? UV_READABLE : UV_WRITABLE, on_ready);
    if (!uv_is_active((uv_handle_t *)&server->deadline))
        uv_timer_start(&server->deadline, on_deadline, IDLE_MS, 0);
}

static void await_request(struct connection *connection)
{
    if (!memchr(connection->input, '\n', connection->input_length) &&
        connection->input_length < sizeof connection->input) {
        wait_for_client(connection, READING);
        return;
    }
    connection->state = WAITING;
    uv_poll_stop(connection->poll);
    uv_idle_start(&connection->server->turn, on_turn);
}

static void write_reply(struct connection *connection)
{
    ssize_t sent = send(connection->fd, connection->reply + connection->reply_sent,
                        connection->reply_length - connection->reply_sent, MSG_NOSIGNAL);
    connection->reply_sent += sent > 0 ? (size_t)sent : 0;
    bool complete = connection->reply_sent == connection->reply_length;
    if ((sent < 0 && errno != EAGAIN) || (complete && connection->last)) {
        hang_up(connection);
    } else if (complete) {
        drop_reply(connection);
        connection->deadline_ms = 0;
        await_request(connection);
    } else {
        wait_for_client(connection, WRITING);
    }
}

static void send_reply(struct connection *connection, json_t *reply)
{
    struct answer *answer = &connection->answer;
    request_free(&answer->request);
    answer->stored = (struct store_found){0};
    answer->store_result = 0;
    size_t length;
    char *line = reply_line(reply, &length);
    if (length > PROTOCOL_MAX_REPLY_BYTES) {
        free(line);
        line = reply_line(reply_error("failed", "the reply would be too large"), &length);
    }
    connection->reply = line;
    connection->reply_length = length;
    connection->server->queued_reply_bytes += length;
    if (line)
        write_reply(connection);
    else
        hang_up(connection);
}

static int run_search(struct store *store, const void *question, struct store_found *found)
{
    const struct answer *copy = question;
    return handlers[copy->request.verb]->search(store, copy, found);
}

static void free_question(void *question)
{
    request_free(&((struct answer *)question)->request);
    free(question);
}

static void on_searched(void *context, int result, struct store_found *found)
{
    struct connection *connection = context;
    struct answer *answer = &connection->answer;
    uv_idle_start(&connection->server->turn, on_turn);
    connection->state = WAITING;
    answer->store_result = result;
    answer->stored = *found;
    json_t *reply = handlers[answer->request.verb]->join(answer);
    *found = answer->stored;
    send_reply(connection, reply);
}

/* The store's thread gets a copy, since it may hang and outlive the connection. */
static int start_search(struct connection *connection)
{
    const struct answer *answer = &connection->answer;
    struct answer *copy = calloc(1, sizeof *copy);
    if (!copy || request_copy(&copy->request, &answer->request) < 0) {
        free(copy);
        return -ENOMEM;
    }
    copy->caller = answer->caller;
    connection->state = SEARCHING;
    return history_query(answer->parts->history,
                         &(struct history_query){.search = run_search,
                                                 .question = copy,
                                                 .free_question = free_question,
                                                 .done = on_searched,
                                                 .context = connection,
                                                 .urgent = answer->caller.uid == 0});
}

static void hand_to_waiters(struct connection *connection)
{
    int fd = fcntl(connection->fd, F_DUPFD_CLOEXEC, 0);
    if (fd >= 0)
        waiters_add(connection->server->waiters, fd, &connection->answer.wish);
    request_free(&connection->answer.request);
    hang_up(connection);
}

static void serve(struct connection *connection)
{
    struct answer *answer = &connection->answer;
    char *end = memchr(connection->input, '\n', connection->input_length);
    size_t length = end ? (size_t)(end - connection->input) : connection->input_length;
    struct error error;
    int result = request_parse(&answer->request, connection->input, length, &error);
    connection->last = !end || (result == 0 && answer->request.verb == VERB_WAIT);
    connection->input_length -= length + (end != NULL);
    memmove(connection->input, connection->input + length + (end != NULL),
            connection->input_length);
    caller_identify(answer->parts, connection->fd, &answer->caller);
    if (result < 0) {
        send_reply(connection, reply_error(result == -EINVAL ? "bad_request" : "bad_protocol", "%s",
                                           error.text));
        return;
    }

    const struct verb_handler *handler = handlers[answer->request.verb];
    json_t *reply = handler->start ? handler->start(answer) : NULL;
    if (answer->waits) {
        hand_to_waiters(connection);
        return;
    }
    if (reply || !handler->search) {
        send_reply(connection, reply);
        return;
    }
    result = start_search(connection);
    if (result < 0)
        on_searched(connection, result, &(struct store_found){0});
}

/* Whether the user has a query in the store, or is behind with reading replies. */
static bool must_wait(const struct server *server, int64_t uid)
{
    size_t searching = 0, unread_bytes = 0;
    const struct connection *connection;
    DL_FOREACH (server->connections, connection)
        if (connection->answer.caller.uid == uid) {
            searching += connection->state == SEARCHING;
            unread_bytes += connection->reply_length;
        }
    return uid != 0 &&
           (searching || (unread_bytes && server->queued_reply_bytes > MAX_QUEUED_REPLY_BYTES));
}

static void on_turn(uv_idle_t *turn)
{
    struct server *server = turn->data;
    struct connection *chosen, *connection, *next, *served = NULL;
    DL_FOREACH (server->connections, chosen)
        if (chosen->state == WAITING && !must_wait(server, chosen->answer.caller.uid))
            break;
    if (!chosen) {
        uv_idle_stop(turn);
        return;
    }
    DL_FOREACH_SAFE (server->connections, connection, next)
        if (connection->answer.caller.uid == chosen->answer.caller.uid && connection != chosen) {
            DL_DELETE(server->connections, connection);
            DL_APPEND(served, connection);
        }
    DL_DELETE(server->connections, chosen);
    DL_APPEND(served, chosen);
    DL_CONCAT(server->connections, served);
    serve(chosen);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    (void)events;
    struct connection *connection = poll->data;
    if (connection->state == WRITING && status == 0) {
        uv_idle_start(&connection->server->turn, on_turn);
        write_reply(connection);
        return;
    }
    ssize_t got = status < 0 ? 0
                             : recv(connection->fd, connection->input + connection->input_length,
                                    sizeof connection->input - connection->input_length, 0);
    if (got == 0 || (got < 0 && errno != EAGAIN)) {
        hang_up(connection);
        return;
    }
    connection->input_length += got > 0 ? (size_t)got : 0;
    await_request(connection);
}

static void on_deadline(uv_timer_t *timer)
{
    struct server *server = timer->data;
    uint64_t now_ms = uv_now(timer->loop), next_ms = UINT64_MAX;
    uv_poll_start(server->listener, UV_READABLE, on_connecting);
    uv_idle_start(&server->turn, on_turn);
    struct connection *connection, *next;
    DL_FOREACH_SAFE (server->connections, connection, next) {
        if (connection->state != READING && connection->state != WRITING)
            continue;
        if (connection->deadline_ms <= now_ms)
            hang_up(connection);
        else if (connection->deadline_ms < next_ms)
            next_ms = connection->deadline_ms;
    }
    if (next_ms != UINT64_MAX)
        uv_timer_start(timer, on_deadline, next_ms - now_ms, 0);
}

static bool has_room(const struct server *server, int64_t uid)
{
    int own = 0, of_users = 0;
    const struct connection *connection;
    DL_FOREACH (server->connections, connection) {
        own += connection->answer.caller.uid == uid;
        of_users += connection->answer.caller.uid != 0;
    }
    /* Clients never take the descriptors that sampling needs. */
    int share = server->parts->host->fd_limit / 8;
    return uid == 0 ? own < min_of(MAX_FOR_ROOT, share)
                    : own < MAX_PER_USER && of_users < min_of(MAX_FOR_USERS, share);
}

static bool has_sent_wait(struct connection *connection)
{
    ssize_t got = recv(connection->fd, connection->input, sizeof connection->input, MSG_PEEK);
    const char *end = got > 0 ? memchr(connection->input, '\n', (size_t)got) : NULL;
    if (!end)
        return false;
    struct request request;
    struct error error;
    size_t length = (size_t)(end - connection->input);
    bool waits = request_parse(&request, connection->input, length, &error) == 0 &&
                 request.verb == VERB_WAIT;
    request_free(&request);
    return waits;
}

static void greet(struct connection *connection)
{
    /* After a restart every waiter of the node is in the backlog. If they took turns, they would
     * fill their user's connections. Their request costs little more than accepting it. */
    ssize_t got = has_sent_wait(connection)
                      ? recv(connection->fd, connection->input, sizeof connection->input, 0)
                      : 0;
    connection->input_length = got > 0 ? (size_t)got : 0;
    if (got > 0)
        serve(connection);
    else
        wait_for_client(connection, READING);
}

static void admit(struct server *server, int fd)
{
    const struct parts *parts = server->parts;
    struct caller caller;
    struct connection *connection =
        caller_identify(parts, fd, &caller) && has_room(server, caller.uid)
            ? calloc(1, sizeof *connection)
            : NULL;
    if (!connection) {
        reply_send_short(
            fd,
            reply_error("busy", "too many connections to the daemon: close some, or try again"));
        close(fd);
        server->refused_count++;
        return;
    }
    connection->server = server;
    connection->fd = fd;
    connection->answer.parts = parts;
    connection->answer.refused_count = &server->refused_count;
    connection->answer.waiters = server->waiters;
    connection->answer.caller = caller;
    connection->poll = poll_open(parts->loop, fd, on_ready, connection);
    DL_PREPEND(server->connections, connection);
    if (connection->poll)
        greet(connection);
    else
        hang_up(connection);
}

static void on_connecting(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct server *server = poll->data;
    for (int i = 0; i < ACCEPTS_PER_WAKE; i++) {
        int fd = accept4(server->listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0) {
            admit(server, fd);
            continue;
        }
        /* Out of descriptors, the socket stays readable and the loop would spin. */
        if (errno != EAGAIN) {
            uv_poll_stop(poll);
            uv_timer_start(&server->deadline, on_deadline, ACCEPT_PAUSE_MS, 0);
        }
        return;
    }
}

int server_start(struct server **started, const struct parts *parts, struct error *error)
{
    const char *path = parts->settings->config.socket;
    int fd = systemd_passed_socket();
    bool activated = fd >= 0;
    if (!activated)
        fd = unix_socket_listen(path);
    if (fd == -EADDRINUSE)
        return error_set(error, fd, "another jobmemd is listening on %s", path);
    if (fd < 0)
        return error_set(error, fd, "cannot listen on %s: %s", path, strerror(-fd));
    struct server *server = calloc(1, sizeof *server);
    uv_poll_t *listener = server ? poll_open(parts->loop, fd, on_connecting, server) : NULL;
    if (!listener) {
        free(server);
        return error_set(error, -ENOMEM, "out of memory");
    }
    *server = (struct server){
        .parts = parts, .listener = listener, .listen_fd = fd, .own_socket = !activated};
    uv_timer_init(parts->loop, &server->deadline);
    uv_idle_init(parts->loop, &server->turn);
    server->deadline.data = server->turn.data = server;
    *started = server;
    server->waiters = waiters_start(parts);
    return server->waiters ? 0 : error_set(error, -ENOMEM, "out of memory");
}

void server_stop(struct server *server)
{
    struct connection *connection, *next;
    DL_FOREACH_SAFE (server->connections, connection, next)
        hang_up(connection);
    waiters_stop(server->waiters);
    poll_close(&server->listener);
    if (server->own_socket)
        unlink(server->parts->settings->config.socket);
}

void server_free(struct server *server)
{
    waiters_free(server->waiters);
    free(server);
}
