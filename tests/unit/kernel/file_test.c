#include <fcntl.h>
#include <sys/stat.h>

#include "lib/base/cleanup.h"
#include "lib/base/number.h"
#include "lib/kernel/file.h"
#include "tests/unit/test.h"

TEST(a_kept_descriptor_rereads_from_the_start)
{
    char text[4];
    AUTO_CLOSE int dir = file_open(AT_FDCWD, test_dir());
    test_write("usage", "12345\n");
    AUTO_CLOSE int fd = file_open(dir, "usage");
    ck_assert_int_eq(file_reread(fd, text, sizeof text), 3);
    ck_assert_str_eq(text, "123");
    test_write("usage", "7\n");
    ck_assert_int_eq(file_reread(fd, text, sizeof text), 2);
    ck_assert_str_eq(text, "7\n");
    ck_assert_int_eq(file_read(dir, "missing", text, sizeof text), -ENOENT);
    ck_assert_str_eq(text, "");
}

TEST(a_whole_file_is_read_up_to_the_limit)
{
    AUTO_CLOSE int dir = file_open(AT_FDCWD, test_dir());
    AUTO_FREE char *text = NULL;
    test_write("long", "%010000d", 7);
    ck_assert_int_eq(file_read_all(dir, "long", 9999, &text), -EFBIG);
    ck_assert_int_eq(file_read_all(dir, "/dev/zero", 9999, &text), -EFBIG);
    ck_assert_ptr_null(text);
    ck_assert_int_eq(file_read_all(dir, "long", 10000, &text), 10000);
    ck_assert_str_eq(text + 9998, "07");
}

TEST(a_fifo_is_not_waited_for)
{
    char text[8];
    AUTO_FREE char *all = NULL;
    AUTO_CLOSE int dir = file_open(AT_FDCWD, test_dir());
    ck_assert_int_eq(mkfifoat(dir, "fifo", 0600), 0);
    ck_assert_int_eq(file_read(dir, "fifo", text, sizeof text), -ESPIPE);
    AUTO_CLOSE int silent_writer = openat(dir, "fifo", O_RDWR);
    ck_assert_int_ge(silent_writer, 0);
    ck_assert_int_eq(file_read_all(dir, "fifo", 100, &all), -EAGAIN);
}

TEST(no_limit_is_unknown)
{
    static const char *const texts[] = {"max\n", "9223372036854771712\n", "", "-1\n"};
    AUTO_CLOSE int dir = file_open(AT_FDCWD, test_dir());
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        test_write("limit", "%s", texts[i]);
        ck_assert_int_eq(file_read_number(dir, "limit"), UNKNOWN);
    }
    test_write("limit", "402653184\n");
    ck_assert_int_eq(file_read_number(dir, "limit"), 384 * MIB);
}

TEST(keys_match_whole_names)
{
    struct sizes {
        int64_t file, rss, swap;
    } sizes;
    static const struct file_key keys[] = {
        FILE_KEY("file", struct sizes, file),
        FILE_KEY("VmRSS", struct sizes, rss),
        FILE_KEY("swap", struct sizes, swap),
    };
    file_parse_keys("file_mapped 1\nactive_file 2\n\nfile 3\nswapcached 4\nVmRSS:\t  5 kB", keys,
                    COUNT_OF(keys), &sizes);
    ck_assert_int_eq(sizes.file, 3);
    ck_assert_int_eq(sizes.rss, 5 * KIB);
    ck_assert_int_eq(sizes.swap, UNKNOWN);

    file_parse_keys("file\nVmRSS: 9007199254740992 kB\nswap 99999999999999999999\n", keys,
                    COUNT_OF(keys), &sizes);
    ck_assert_int_eq(sizes.file, UNKNOWN);
    ck_assert_int_eq(sizes.rss, NUMBER_MAX);
    ck_assert_int_eq(sizes.swap, UNKNOWN);
}
