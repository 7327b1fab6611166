#include <linux/netlink.h>
#include <linux/taskstats.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/base/cleanup.h"
#include "lib/base/number.h"
#include "lib/kernel/taskstats.h"
#include "tests/unit/test.h"

enum { MESSAGE_COUNT = 6, STATS_OFFSET = 36, SCRIPT_MESSAGE = 3 };

static struct {
    unsigned char bytes[1024];
    size_t length;
} messages[MESSAGE_COUNT];

static struct taskstats_parser parser;
static struct process_exit exits[64];
static size_t exit_count;

static void load(const char *kernel)
{
    char line[2 * sizeof messages->bytes];
    snprintf(line, sizeof line, "tests/recordings/exits/linux-%s.hex", kernel);
    AUTO_FCLOSE FILE *file = fopen(line, "r");
    ck_assert_ptr_nonnull(file);
    for (size_t i = 0; i < MESSAGE_COUNT; i++) {
        ck_assert_ptr_nonnull(fgets(line, sizeof line, file));
        messages[i].length = strlen(line) / 2;
        for (size_t at = 0; at < messages[i].length; at++)
            messages[i].bytes[at] =
                (unsigned char)strtoul((char[]){line[2 * at], line[2 * at + 1], '\0'}, NULL, 16);
    }
}

static void set_version(uint16_t version)
{
    for (size_t i = 0; i < MESSAGE_COUNT; i++)
        memcpy(messages[i].bytes + STATS_OFFSET, &version, sizeof version);
}

static void parse_all(void)
{
    exit_count = 0;
    for (size_t i = 0; i < MESSAGE_COUNT; i++)
        exit_count += taskstats_parse(&parser, messages[i].bytes, messages[i].length,
                                      &exits[exit_count]) == 1;
}

TEST(the_records_of_real_kernels_give_one_exit_for_each_process)
{
    static const char *const kernels[] = {"6.1", "6.12"};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        load(kernels[i]);
        parse_all();
        ck_assert_uint_eq(exit_count, 5);
        const struct process_exit *large = &exits[0], *threaded = &exits[1], *script = &exits[2];
        ck_assert_str_eq(large->command, "failing");
        ck_assert(large->status == 0 && large->uid == 1001 && large->parent_pid == script->pid);
        ck_assert_int_eq(large->peak_rss_bytes / MIB, 131);
        ck_assert(!large->forked_only && large->start_ms <= large->end_ms);
        ck_assert_str_eq(threaded->command, "threaded");
        ck_assert_int_eq(threaded->status, W_EXITCODE(5, 0));
        ck_assert_int_eq(script->status, W_EXITCODE(3, 0));
        ck_assert_int_eq(exits[3].status, SIGTERM);
        ck_assert(exits[4].status == SIGKILL && exits[4].parent_pid == 1);
    }
    ck_assert_int_eq(exits[3].end_ms, INT64_C(1798328250000));
    ck_assert_int_eq(exits[1].pid, 692);
}

TEST(an_older_kernel_does_not_tell_threads_apart)
{
    load("6.1");
    set_version(10);
    parse_all();
    ck_assert_uint_eq(exit_count, 6);
    ck_assert_str_eq(exits[2].command, "VM Thread");
}

TEST(the_one_version_with_shifted_fields_is_refused)
{
    load("6.12");
    set_version(15);
    ck_assert_int_eq(taskstats_parse(&parser, messages[0].bytes, messages[0].length, exits),
                     -EPROTONOSUPPORT);
    set_version(16);
    ck_assert_int_eq(taskstats_parse(&parser, messages[0].bytes, messages[0].length, exits), 1);
}

TEST(a_message_that_is_cut_short_is_refused)
{
    load("6.12");
    for (size_t length = 0; length < messages[0].length; length++) {
        AUTO_FREE void *copy = malloc(length + 1);
        memcpy(copy, messages[0].bytes, length);
        ck_assert_int_eq(taskstats_parse(&parser, copy, length, exits), -EBADMSG);
    }
}

TEST(a_name_is_cleaned)
{
    load("6.12");
    memset(messages[0].bytes + STATS_OFFSET + offsetof(struct taskstats, ac_comm), '\033',
           TS_COMM_LEN);
    parse_all();
    ck_assert_str_eq(exits[0].command, "???????????????");
}

static void collect(void *context, const struct process_exit *exit)
{
    (void)context;
    exits[exit_count++] = *exit;
}

TEST(reading_is_bounded_and_tells_of_a_loss)
{
    int ends[2];
    load("6.12");
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    exit_count = 0;
    for (int i = 0; i < 40; i++)
        send(ends[0], messages[SCRIPT_MESSAGE].bytes, messages[SCRIPT_MESSAGE].length, 0);
    ck_assert_int_eq(taskstats_read(&parser, ends[1], 32, collect, NULL), 1);
    ck_assert_uint_eq(exit_count, 32);
    ck_assert_int_eq(taskstats_read(&parser, ends[1], 32, collect, NULL), 0);
    ck_assert_uint_eq(exit_count, 40);

    send(ends[0], "damaged", 7, 0);
    ck_assert_int_eq(taskstats_read(&parser, ends[1], 32, collect, NULL), -ENOBUFS);
    close(ends[0]);
    ck_assert_int_eq(taskstats_read(&parser, ends[1], 32, collect, NULL), -EPIPE);
    close(ends[1]);
}

TEST(a_record_that_a_process_sent_is_ignored)
{
    AUTO_CLOSE int reader = socket(AF_NETLINK, SOCK_RAW, NETLINK_USERSOCK);
    AUTO_CLOSE int sender = socket(AF_NETLINK, SOCK_RAW, NETLINK_USERSOCK);
    if (reader < 0)
        return; /* A sandbox may have no netlink. */
    struct sockaddr_nl address = {.nl_family = AF_NETLINK};
    socklen_t size = sizeof address;
    ck_assert_int_eq(bind(reader, (struct sockaddr *)&address, size), 0);
    ck_assert_int_eq(getsockname(reader, (struct sockaddr *)&address, &size), 0);
    load("6.12");
    ck_assert_int_gt(sendto(sender, messages[SCRIPT_MESSAGE].bytes, messages[SCRIPT_MESSAGE].length,
                            0, (struct sockaddr *)&address, size),
                     0);
    exit_count = 0;
    ck_assert_int_eq(taskstats_read(&parser, reader, 32, collect, NULL), 0);
    ck_assert_uint_eq(exit_count, 0);
}
