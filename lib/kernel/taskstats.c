#include "lib/kernel/taskstats.h"

#include <fcntl.h>
#include <linux/acct.h>
#include <linux/genetlink.h>
#include <linux/taskstats.h>
#include <string.h>
#include <sys/socket.h>

#include "lib/base/cleanup.h"
#include "lib/base/number.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"

enum {
    /* Room for some 10,000 records. The kernel takes only what is waiting to be read. */
    QUEUE_BYTES = 8 << 20,
    /* A message has two records at most, and a record of Linux 6.12 has 432 bytes. */
    MESSAGE_BYTES = 2048,
    MESSAGES_PER_CALL = 16,
    MOST_ARGUMENT_BYTES = 256,

    /* Version 12 tells a thread from a process. The headers of older systems lack its names. */
    GROUP_VERSION = 12,
    GROUP_ID_OFFSET = 368,
    LAST_OF_GROUP = 0x20,
    /* Linux 6.14 put new fields in the middle of the record, and 6.15 moved them to its end. */
    SHIFTED_VERSION = 15,
};

#if TASKSTATS_VERSION >= 12
_Static_assert(offsetof(struct taskstats, ac_tgid) == GROUP_ID_OFFSET && AGROUP == LAST_OF_GROUP,
               "these headers lay out a record in another way");
#endif

struct bytes {
    const char *start;
    size_t length;
};

/* The payload of the first attribute of a type. Its start is NULL if there is none. */
static struct bytes find_attribute(struct bytes list, int type)
{
    struct nlattr header;
    for (size_t at = 0; at + sizeof header <= list.length; at += (header.nla_len + 3U) & ~3U) {
        memcpy(&header, list.start + at, sizeof header);
        if (header.nla_len < sizeof header || header.nla_len > list.length - at)
            break;
        if ((header.nla_type & NLA_TYPE_MASK) == type)
            return (struct bytes){list.start + at + sizeof header, header.nla_len - sizeof header};
    }
    return (struct bytes){NULL, 0};
}

static struct bytes attributes_of(const void *message, size_t length)
{
    size_t skipped = sizeof(struct nlmsghdr) + sizeof(struct genlmsghdr);
    return length < skipped ? (struct bytes){NULL, 0}
                            : (struct bytes){(const char *)message + skipped, length - skipped};
}

/* Sends a command whose one argument is a string. The kernel has answered when this returns. */
static int send_command(int fd, uint16_t family, uint8_t command, uint16_t type, const char *text)
{
    struct {
        struct nlmsghdr header;
        struct genlmsghdr generic;
        struct nlattr attribute;
        char text[MOST_ARGUMENT_BYTES];
    } request = {.header = {.nlmsg_type = family, .nlmsg_flags = NLM_F_REQUEST},
                 .generic = {.cmd = command, .version = TASKSTATS_GENL_VERSION},
                 .attribute = {.nla_type = type}};
    snprintf(request.text, sizeof request.text, "%s", text);
    size_t text_bytes = strlen(request.text) + 1;
    request.attribute.nla_len = (uint16_t)(sizeof request.attribute + text_bytes);
    request.header.nlmsg_len = (uint32_t)(sizeof request - sizeof request.text + text_bytes);
    return send(fd, &request, request.header.nlmsg_len, 0) < 0 ? -errno : 0;
}

/* The length of the next message, or the error that it reports, or -EAGAIN. */
static ssize_t receive_answer(int fd, char buffer[MESSAGE_BYTES], int flags)
{
    struct {
        struct nlmsghdr header;
        int error;
    } refusal;
    ssize_t length = recv(fd, buffer, MESSAGE_BYTES, flags | MSG_DONTWAIT);
    if (length < (ssize_t)sizeof refusal)
        return length < 0 ? -errno : -EBADMSG;
    memcpy(&refusal, buffer, sizeof refusal);
    return refusal.header.nlmsg_type == NLMSG_ERROR ? refusal.error : length;
}

static int find_family(int fd)
{
    char answer[MESSAGE_BYTES];
    ssize_t result = send_command(fd, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME,
                                  TASKSTATS_GENL_NAME);
    if (result == 0)
        result = receive_answer(fd, answer, 0);
    if (result < 0)
        return (int)result;
    uint16_t family;
    struct bytes id = find_attribute(attributes_of(answer, (size_t)result), CTRL_ATTR_FAMILY_ID);
    if (id.length != sizeof family)
        return -EBADMSG;
    memcpy(&family, id.start, sizeof family);
    return family;
}

int taskstats_listen(void)
{
    char cpus[MOST_ARGUMENT_BYTES], answer[MESSAGE_BYTES];
    ssize_t result = file_read(AT_FDCWD, "/sys/devices/system/cpu/possible", cpus, sizeof cpus);
    if (result < 0)
        return (int)result;
    cpus[strcspn(cpus, "\n")] = '\0';

    AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){QUEUE_BYTES}, sizeof(int)) < 0)
        return -errno;
    int family = find_family(fd);
    if (family < 0)
        return family;
    result = send_command(fd, (uint16_t)family, TASKSTATS_CMD_GET,
                          TASKSTATS_CMD_ATTR_REGISTER_CPUMASK, cpus);
    /* Only a refusal is answered. Anything else in the queue is a record, and stays there. */
    if (result == 0)
        result = receive_answer(fd, answer, MSG_PEEK);
    return result < 0 && result != -EAGAIN ? (int)result : take_fd(&fd);
}

static int64_t bytes_of_kib(uint64_t kib)
{
    return kib < NUMBER_MAX / KIB ? (int64_t)kib * KIB : NUMBER_MAX;
}

/* Makes one exit of those of a process's threads. Says whether this thread was the last. */
static bool join_threads(struct taskstats_parser *parser, int32_t process_pid, bool last,
                         struct process_exit *exit)
{
    __auto_type leader = &parser->leaders[(uint32_t)process_pid % COUNT_OF(parser->leaders)];
    if (!last && exit->pid == process_pid) {
        leader->pid = process_pid;
        memcpy(leader->command, exit->command, COMMAND_SIZE);
    } else if (last && exit->pid != process_pid) {
        if (leader->pid == process_pid)
            memcpy(exit->command, leader->command, COMMAND_SIZE);
        exit->pid = process_pid;
        /* No thread but the main one has ever called exec. */
        exit->forked_only = false;
    }
    return last;
}

int taskstats_parse(struct taskstats_parser *parser, const void *message, size_t length,
                    struct process_exit *exit)
{
    struct bytes task = find_attribute(attributes_of(message, length), TASKSTATS_TYPE_AGGR_PID);
    struct bytes body = find_attribute(task, TASKSTATS_TYPE_STATS);
    struct taskstats stats;
    size_t used_bytes = offsetof(struct taskstats, read_char) + sizeof stats.read_char;
    if (body.length < used_bytes)
        return -EBADMSG;
    memcpy(&stats, body.start, used_bytes);
    if (stats.version == SHIFTED_VERSION)
        return -EPROTONOSUPPORT;

    int32_t process_pid = 0;
    if (stats.version >= GROUP_VERSION && body.length >= GROUP_ID_OFFSET + sizeof process_pid)
        memcpy(&process_pid, body.start + GROUP_ID_OFFSET, sizeof process_pid);
    *exit = (struct process_exit){
        .pid = (int32_t)stats.ac_pid,
        .parent_pid = (int32_t)stats.ac_ppid,
        .uid = stats.ac_uid,
        .status = (int)(stats.ac_exitcode & 0xffff),
        .forked_only = stats.ac_flag & AFORK,
        .start_ms = stats.ac_btime * SECOND_MS,
        .end_ms = (stats.ac_btime + (int64_t)(stats.ac_etime / 1000000)) * SECOND_MS,
        .peak_rss_bytes = bytes_of_kib(stats.hiwater_rss),
        .fault_count = (int64_t)(stats.ac_minflt < INT32_MAX ? stats.ac_minflt : INT32_MAX),
        .read_bytes = bytes_of_kib(stats.read_char / KIB),
    };
    text_clean(exit->command, COMMAND_SIZE, stats.ac_comm, strnlen(stats.ac_comm, COMMAND_SIZE));
    return !process_pid || join_threads(parser, process_pid, stats.ac_flag & LAST_OF_GROUP, exit);
}

/* Only the kernel sends from port 0. A privileged process could send from another. */
static bool is_forged(const struct msghdr *header)
{
    const struct sockaddr_nl *sender = header->msg_name;
    return header->msg_namelen == sizeof *sender && sender->nl_family == AF_NETLINK &&
           sender->nl_pid != 0;
}

int taskstats_read(struct taskstats_parser *parser, int fd, size_t most, exit_visitor *visit,
                   void *context)
{
    char buffers[MESSAGES_PER_CALL][MESSAGE_BYTES];
    struct sockaddr_storage senders[MESSAGES_PER_CALL];
    struct iovec places[MESSAGES_PER_CALL];
    struct mmsghdr messages[MESSAGES_PER_CALL];
    for (size_t done = 0; done < most;) {
        for (size_t i = 0; i < MESSAGES_PER_CALL; i++) {
            places[i] = (struct iovec){buffers[i], MESSAGE_BYTES};
            messages[i].msg_hdr = (struct msghdr){.msg_name = &senders[i],
                                                  .msg_namelen = sizeof *senders,
                                                  .msg_iov = &places[i],
                                                  .msg_iovlen = 1};
        }
        int count = recvmmsg(fd, messages, MESSAGES_PER_CALL, MSG_DONTWAIT, NULL), failure = 0;
        if (count < 0)
            return errno == EAGAIN ? 0 : -errno;
        for (int i = 0; i < count; i++, done++) {
            struct process_exit exit;
            if (!messages[i].msg_len)
                return -EPIPE;
            int result = is_forged(&messages[i].msg_hdr)
                             ? 0
                             : taskstats_parse(parser, buffers[i], messages[i].msg_len, &exit);
            if (result > 0)
                visit(context, &exit);
            else if (result < 0)
                failure = result == -EBADMSG ? -ENOBUFS : result;
        }
        if (failure)
            return failure;
    }
    return 1;
}
