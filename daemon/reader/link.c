#include "daemon/reader/link.h"

#include <string.h>
#include <sys/socket.h>

#include "daemon/child.h"
#include "daemon/log.h"
#include "daemon/poll.h"
#include "daemon/reader/helper.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/unix_socket.h"

enum { RETRY_MS = 1000, REPLIES_PER_WAKE = 64 };

void reader_link_init(struct reader_link *link, uv_loop_t *loop, const char *sysroot,
                      const struct reader_listener *listener)
{
    *link = (struct reader_link){.loop = loop, .sysroot = sysroot, .listener = *listener};
}

bool reader_link_is_open(const struct reader_link *link)
{
    return link->poll;
}

void reader_link_close(struct reader_link *link)
{
    poll_close(&link->poll);
    link->answering = false;
}

static void give_up(struct reader_link *link, const char *reason)
{
    reader_link_close(link);
    if (!*link->error.text)
        log_print(LOG_WARNING, "no reader helper (%s): new jobs will lack names and requests",
                  reason);
    error_set(&link->error, 0, "%s", reason);
}

/* The descriptor that came with a reply, or why none did. */
static int take_passed(const json_t *reply, int *passed_fd)
{
    int code = (int)json_integer_value(json_object_get(reply, "error"));
    return *passed_fd >= 0 ? take_fd(passed_fd) : code > 0 ? -code : -EMFILE;
}

static void take_reply(struct reader_link *link, const json_t *reply, int *passed_fd)
{
    const char *verb = json_string_value(json_object_get(reply, "verb"));
    if (*link->error.text)
        log_print(LOG_INFO, "the reader helper answers again");
    link->answering = true;
    *link->error.text = '\0';
    if (!verb)
        return;
    link->timeout_count += json_integer_value(json_object_get(reply, "error")) == ETIMEDOUT;
    const struct reader_listener *listener = &link->listener;
    if (text_equal(verb, "log"))
        listener->on_log(listener->context, take_passed(reply, passed_fd));
    else if (text_equal(verb, "exits"))
        listener->on_exits(listener->context, take_passed(reply, passed_fd));
    else
        listener->on_answer(listener->context, reply);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    static char text[READER_MESSAGE_BYTES];
    struct reader_link *link = poll->data;
    for (int i = 0; i < REPLIES_PER_WAKE && link->poll == poll; i++) {
        union {
            struct cmsghdr header;
            char space[CMSG_SPACE(sizeof(int))];
        } control;
        struct iovec data = {text, sizeof text};
        struct msghdr message = {.msg_iov = &data,
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = sizeof control};
        ssize_t length = recvmsg(link->fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
        if (length < 0 && errno == EAGAIN && status == 0)
            return;
        if (length <= 0) {
            give_up(link, "it has exited");
            return;
        }
        AUTO_CLOSE int passed_fd = -1;
        if (CMSG_FIRSTHDR(&message) && control.header.cmsg_type == SCM_RIGHTS)
            memcpy(&passed_fd, CMSG_DATA(&control.header), sizeof passed_fd);
        AUTO_JSON json_t *reply = json_loadb(text, (size_t)length, 0, NULL);
        take_reply(link, reply, &passed_fd);
    }
}

void reader_link_connect(struct reader_link *link)
{
    if (link->poll || clock_steady_ms() < link->retry_steady_ms)
        return;
    link->retry_steady_ms = clock_steady_ms() + RETRY_MS;
    const char *path = link->sysroot ? NULL : getenv("JOBMEM_READER_SOCKET");
    link->fd = path ? unix_socket_connect(path, SOCK_SEQPACKET | SOCK_NONBLOCK, 0)
                    : child_start_helper(link->loop, "--reader", link->sysroot);
    link->poll = link->fd < 0 ? NULL : poll_open(link->loop, link->fd, on_readable, link);
    if (!link->poll) {
        struct error reason;
        error_set(&reason, 0, "%s: %s", path ? path : "cannot start it",
                  strerror(link->fd < 0 ? -link->fd : ENOMEM));
        give_up(link, reason.text);
        return;
    }
    reader_link_send(link, json_pack("{ss}", "verb", "exits"));
    reader_link_send(link, json_pack("{ss}", "verb", "log"));
}

bool reader_link_send(struct reader_link *link, json_t *request)
{
    reader_link_connect(link);
    AUTO_FREE char *text = link->poll ? json_dumps(request, JSON_COMPACT) : NULL;
    json_decref(request);
    return text && send(link->fd, text, strlen(text), MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

void reader_link_report(const struct reader_link *link, struct daemon_status *status)
{
    status->reader_connected = link->answering;
    TEXT_SET(status->reader_error, link->error.text);
    status->reader_timeout_count = link->timeout_count;
}
