/* The reader's loop. Each process is read by a child of its own, which can be abandoned. */
#include "daemon/reader/helper.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "daemon/reader/inspect.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/number.h"
#include "lib/base/text.h"
#include "lib/base/unix_socket.h"
#include "lib/kernel/file.h"
#include "lib/kernel/taskstats.h"

enum { MAX_CHILDREN = 16 };

struct child {
    pid_t pid; /* 0 in a free slot */
    const char *verb;
    json_int_t request_id;
    int64_t deadline_ms;
};

struct helper {
    int socket;
    const char *sysroot;
    struct child children[MAX_CHILDREN];
};

static void send_reply(const struct helper *helper, json_t *reply, int result, int passed_fd)
{
    if (result < 0)
        json_object_set_new(reply, "error", json_integer(-result));
    AUTO_FREE char *text = json_dumps(reply, JSON_COMPACT);
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(int))];
    } control = {.space = {0}};
    struct iovec data = {text, text ? strlen(text) : 0};
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
    if (passed_fd >= 0) {
        control.header.cmsg_len = CMSG_LEN(sizeof(int));
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), &passed_fd, sizeof passed_fd);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    if (text)
        sendmsg(helper->socket, &message, MSG_NOSIGNAL);
}

static void send_log(const struct helper *helper)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/dev/kmsg", helper->sysroot ? helper->sysroot : "");
    AUTO_CLOSE int fd = file_open(AT_FDCWD, path);
    AUTO_JSON json_t *reply = json_pack("{ss}", "verb", "log");
    send_reply(helper, reply, fd, fd);
}

/* Below a sysroot, a Unix socket stands in for the kernel. */
static int open_exits(const struct helper *helper)
{
    if (!helper->sysroot)
        return taskstats_listen();
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/dev/taskstats", helper->sysroot);
    return unix_socket_connect(path, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);
}

/* Leaving the permitted set, it leaves the ambient set too. glibc has no header for these calls. */
static int drop_net_admin(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};
    struct __user_cap_data_struct *word = &sets[CAP_TO_INDEX(CAP_NET_ADMIN)];
    const uint32_t others = ~(UINT32_C(1) << CAP_NET_ADMIN % 32);
    if (syscall(SYS_capget, &header, sets) < 0)
        return -errno;
    if (!(word->permitted & ~others))
        return 0;
    word->effective &= others;
    word->permitted &= others;
    word->inheritable &= others;
    return syscall(SYS_capset, &header, sets) < 0 ? -errno : 0;
}

static json_t *new_reply(const char *verb, json_int_t request_id)
{
    return json_pack("{ss sI}", "verb", verb, "id", request_id);
}

static void start_child(struct helper *helper, struct child *slot, const char *verb,
                        inspector *inspect, const json_t *request)
{
    json_int_t id = json_integer_value(json_object_get(request, "id"));
    AUTO_JSON json_t *reply = new_reply(verb, id);
    bool waits = json_is_true(json_object_get(request, "before_exec"));
    unsigned allowed_ms = READER_DEADLINE_MS + (waits ? EXEC_PATIENCE_MS : 0);
    pid_t pid = fork();
    if (pid == 0) {
        /* For the case that the parent is no longer there to kill it. */
        alarm(2 * allowed_ms / 1000);
        send_reply(helper, reply, inspect(helper->sysroot, request, reply), -1);
        _exit(0);
    }
    if (pid < 0)
        send_reply(helper, reply, -errno, -1);
    else
        *slot = (struct child){pid, verb, id, clock_steady_ms() + allowed_ms};
}

/* Reaps the children that are done, and gives up on the late ones without waiting for them to die.
 * Returns a free slot or NULL, and the time to the next deadline, which is UNKNOWN with no child.
 */
static struct child *tend_children(struct helper *helper, int64_t *wait_ms)
{
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) > 0;)
        for (size_t i = 0; i < MAX_CHILDREN; i++)
            if (helper->children[i].pid == pid)
                helper->children[i].pid = 0;

    struct child *free_slot = NULL;
    int64_t now_ms = clock_steady_ms();
    *wait_ms = UNKNOWN;
    for (struct child *child = helper->children; child < helper->children + MAX_CHILDREN; child++) {
        if (child->pid && now_ms >= child->deadline_ms) {
            kill(child->pid, SIGKILL);
            AUTO_JSON json_t *reply = new_reply(child->verb, child->request_id);
            send_reply(helper, reply, -ETIMEDOUT, -1);
            child->pid = 0;
        }
        if (child->pid)
            *wait_ms = min_known(*wait_ms, child->deadline_ms - now_ms);
        else
            free_slot = child;
    }
    return free_slot;
}

/* Returns false once the daemon has gone. */
static bool take_request(struct helper *helper, struct child *slot)
{
    char text[1024];
    ssize_t length = recv(helper->socket, text, sizeof text, 0);
    if (length <= 0)
        return false;
    AUTO_JSON json_t *request = json_loadb(text, (size_t)length, 0, NULL);
    const char *verb = json_string_value(json_object_get(request, "verb"));
    bool wants_exits = verb && text_equal(verb, "exits");
    AUTO_CLOSE int exits_fd = wants_exits ? open_exits(helper) : -1;
    int result = drop_net_admin();
    if (result < 0) {
        fprintf(stderr, "jobmemd: the reader cannot give up CAP_NET_ADMIN: %s\n",
                strerror(-result));
        exit(EXIT_FAILURE);
    }

    if (wants_exits) {
        AUTO_JSON json_t *reply = json_pack("{ss}", "verb", "exits");
        send_reply(helper, reply, exits_fd, exits_fd);
    } else if (verb && text_equal(verb, "log")) {
        send_log(helper);
    } else if (verb && text_equal(verb, "process")) {
        start_child(helper, slot, "process", inspect_process, request);
    } else if (verb && text_equal(verb, "program")) {
        start_child(helper, slot, "program", inspect_program, request);
    } else if (verb && text_equal(verb, "labels")) {
        start_child(helper, slot, "labels", inspect_labels, request);
    }
    return true;
}

static void interrupt_wait(int signal_number)
{
    (void)signal_number;
}

/* -1 if `fd` is no socket. */
static int socket_option(int fd, int name)
{
    int value;
    return getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value}) == 0 ? value : -1;
}

int reader_main(int fd, const char *sysroot)
{
    struct helper helper = {.socket = fd, .sysroot = sysroot};
    if (socket_option(fd, SO_ACCEPTCONN) > 0)
        helper.socket = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
    if (socket_option(helper.socket, SO_TYPE) != SOCK_SEQPACKET) {
        fputs("jobmemd: the reader is started by jobmemd or by jobmem-reader.socket\n", stderr);
        return EXIT_FAILURE;
    }
    fcntl(helper.socket, F_SETFL, 0);

    sigset_t blocked, waiting;
    sigemptyset(&waiting);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    signal(SIGCHLD, interrupt_wait);
    signal(SIGHUP, SIG_IGN);
    for (;;) {
        int64_t wait_ms;
        struct child *slot = tend_children(&helper, &wait_ms);
        struct pollfd socket = {helper.socket, slot ? POLLIN : 0, 0};
        struct timespec timeout = {wait_ms / 1000, wait_ms % 1000 * 1000000};
        if (ppoll(&socket, 1, known(wait_ms) ? &timeout : NULL, &waiting) > 0 &&
            (!slot || !take_request(&helper, slot)))
            return EXIT_SUCCESS;
    }
}
