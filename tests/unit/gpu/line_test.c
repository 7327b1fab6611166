#include "lib/gpu/line.h"

#include <string.h>
#include <sys/socket.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "tests/unit/test.h"

/* Returns the helper's end. */
static int connect_helper(struct gpu_line *line, int64_t now_ms)
{
    int pair[2];
    ck_assert(gpu_line_wants_helper(line, now_ms));
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair), 0);
    gpu_line_open(line, pair[0], now_ms);
    gpu_line_ask(line, now_ms);
    return pair[1];
}

static int count_requests(int fd)
{
    int count = 0;
    for (char text[WORD_SIZE]; recv(fd, text, sizeof text, MSG_DONTWAIT) > 0;)
        count++;
    return count;
}

static void reply(struct gpu_line *line, int fd, const char *text, int64_t now_ms)
{
    ck_assert_int_eq(send(fd, text, strlen(text), MSG_DONTWAIT), (ssize_t)strlen(text));
    ck_assert(gpu_line_receive(line, now_ms));
}

TEST(a_stuck_helper_gets_one_request_and_no_replacement_even_across_a_rest)
{
    struct gpu_line line;
    gpu_line_init(&line, &gpu_vendors[VENDOR_NVIDIA]);
    AUTO_CLOSE int helper_fd = connect_helper(&line, 0);
    gpu_line_ask(&line, 9000);
    ck_assert(!gpu_line_is_down(&line));
    gpu_line_ask(&line, 11000);
    gpu_line_rest(&line);
    gpu_line_ask(&line, HOUR_MS);
    ck_assert(gpu_line_state(&line)->state == GPU_HUNG &&
              gpu_line_state(&line)->timeout_count == 1);
    ck_assert(!gpu_line_take_closing(&line) && !gpu_line_wants_helper(&line, HOUR_MS));
    ck_assert_int_eq(count_requests(helper_fd), 1);

    close_fd(&helper_fd);
    ck_assert(gpu_line_receive(&line, HOUR_MS) && gpu_line_take_closing(&line));
    ck_assert(gpu_line_state(&line)->state == GPU_HUNG &&
              gpu_line_wants_helper(&line, 2 * HOUR_MS));
    gpu_line_free(&line);
}

TEST(helpers_that_talk_nonsense_are_replaced_ever_more_slowly)
{
    static const char *const replies[] = {"{", "[]", "{\"devices\":7}", "{\"error\":\"no\"}"};
    struct gpu_line line;
    gpu_line_init(&line, &gpu_vendors[VENDOR_NVIDIA]);
    int64_t now_ms = 0;
    for (size_t i = 0; i < 12; i++) {
        AUTO_CLOSE int helper_fd = connect_helper(&line, now_ms);
        int own_fd = line.fd;
        reply(&line, helper_fd, replies[i % COUNT_OF(replies)], now_ms);
        ck_assert(gpu_line_state(&line)->state == GPU_FAILING && gpu_line_take_closing(&line));
        close(own_fd);
        now_ms += min_of(SECOND_MS << i, 5 * MINUTE_MS);
        ck_assert(!gpu_line_wants_helper(&line, now_ms - 1));
    }
    gpu_line_free(&line);
}

TEST(the_largest_census_fits_a_message_and_a_larger_one_says_so)
{
    AUTO_CENSUS struct gpu_census census = {0};
    char quotes[GPU_TEXT_SIZE] = "";
    memset(quotes, '"', sizeof quotes - 1);
    struct gpu_device *device = NULL;
    for (int i = 0; i < CENSUS_MAX_DEVICES; i++) {
        device = census_add_device(&census, quotes);
        TEXT_SET(device->name, quotes);
        device->total_bytes = device->used_bytes = NUMBER_MAX;
        for (int n = 0; n < CENSUS_MAX_HOLDERS / CENSUS_MAX_DEVICES; n++)
            census_add_holder(&census, device,
                              (struct gpu_holder){(int64_t)UINT32_MAX - n, NUMBER_MAX});
    }
    AUTO_JSON json_t *json = fields_to_json(&census_shape, &census, FIELDS_SPARSE);
    AUTO_FREE char *text = json_dumps(json, JSON_COMPACT);
    struct gpu_line line;
    gpu_line_init(&line, &gpu_vendors[VENDOR_AMD]);
    AUTO_CLOSE int helper_fd = connect_helper(&line, 0);
    reply(&line, helper_fd, text, 0);
    ck_assert_int_eq(gpu_line_state(&line)->device_count, CENSUS_MAX_DEVICES);
    gpu_line_free(&line);

    census_add_holder(&census, device, (struct gpu_holder){1, 1});
    ck_assert(*census.error && !device->listed);
}
