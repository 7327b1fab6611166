#include "cli/dumps/snapshot.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/base/numbers.h"
#include "cli/command.h"
#include "cli/dumps/directory.h"
#include "cli/dumps/parse.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"

enum { MOST_BYTES = 4 << 20, SQUASHED_UID = 65534 };

/* The timer looks once a minute, and clocks differ. */
#define SLACK_MS (2 * MINUTE_MS)

struct snapshot_name snapshot_name_start(const char *job_id, const char *host)
{
    struct snapshot_name name;
    snprintf(name.text, sizeof name.text, "%.120s@%.100s%s", dump_name_of(job_id).text,
             host ? dump_name_of(host).text : "", host ? "." : "");
    return name;
}

struct snapshot_name snapshot_name_of(const struct record *record)
{
    struct snapshot_name name = snapshot_name_start(record->job_id, record->host);
    size_t length = strlen(name.text);
    snprintf(name.text + length, sizeof name.text - length, "%" PRId64 SNAPSHOT_SUFFIX,
             or_zero(record->start_ms));
    return name;
}

int64_t snapshot_age_ms(int64_t snapshot_ms)
{
    return max_of(clock_wall_ms() - snapshot_ms, 0);
}

bool snapshot_is_overdue(int64_t snapshot_ms, int64_t interval_ms)
{
    return known(snapshot_ms) && snapshot_age_ms(snapshot_ms) > 2 * or_zero(interval_ms) + SLACK_MS;
}

bool record_is_overdue(const struct record *record)
{
    return snapshot_is_overdue(record->snapshot_ms, record->snapshot_interval_ms);
}

int snapshot_read_text(int dir_fd, const char *name, char **text, struct error *error)
{
    AUTO_CLOSE int fd =
        openat(dir_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_set(error, -errno, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_set(error, -EINVAL, "it is not a regular file");
    ssize_t length = file_read_fd(fd, MOST_BYTES, text);
    return length < 0 ? error_set(error, (int)length, "%s", strerror((int)-length)) : 0;
}

int snapshot_read(int dir_fd, const char *name, struct record *record, struct error *error)
{
    record_init(record);
    AUTO_FREE char *text = NULL;
    int result = snapshot_read_text(dir_fd, name, &text, error);
    if (result < 0 || !text)
        return result;
    record_list records = {0};
    if (dump_parse(text, strlen(text), &records, error) > 0)
        result = -EINVAL;
    else if (records.count != 1 || !known(records.items->snapshot_ms))
        result = error_set(error, -EINVAL, "it is no snapshot");
    else
        *record = records.items[--records.count];
    record_list_free(&records);
    return result;
}

int snapshot_open_nodes(int dir_fd, const char *dir, struct error *error)
{
    AUTO_CLOSE int fd =
        openat(dir_fd, SNAPSHOT_NODES_DIR, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat top, status;
    if (fd < 0 || fstat(fd, &status) < 0 || fstat(dir_fd, &top) < 0)
        return error_set(error, -errno, "cannot open %s/" SNAPSHOT_NODES_DIR ": %s", dir,
                         strerror(errno));
    bool made_by_root = top.st_uid == 0 && !(top.st_mode & (S_IWGRP | S_IWOTH));
    if (status.st_mode & S_IWOTH || !(made_by_root || status.st_uid == 0 ||
                                      status.st_uid == SQUASHED_UID || status.st_uid == geteuid()))
        return error_set(error, -EPERM,
                         "%s/" SNAPSHOT_NODES_DIR " is a user's, or all users can write in it",
                         dir);
    return take_fd(&fd);
}

struct snapshot_name snapshot_name_of_start(int64_t started_ms)
{
    struct snapshot_name name;
    snprintf(name.text, sizeof name.text, "%" PRId64 SNAPSHOT_SUFFIX, started_ms);
    return name;
}

static int compare_latest_first(const void *left, const void *right)
{
    return -compare_rising(left, right);
}

int snapshot_list_starts(int host_fd, number_list *starts)
{
    AUTO_CLOSEDIR DIR *files = file_open_dir(host_fd, ".");
    if (!files)
        return -errno;
    for (const struct dirent *file; (file = readdir(files));) {
        const char *rest = file->d_name;
        int64_t started_ms = text_take_number(&rest);
        if (known(started_ms) && text_equal(rest, SNAPSHOT_SUFFIX))
            *MUST_ADD(starts) = started_ms;
    }
    LIST_SORT(starts, compare_latest_first);
    return 0;
}
