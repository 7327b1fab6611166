#include "cli/epilog/stamp.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "cli/base/replace_file.h"
#include "cli/command.h"
#include "cli/epilog/supervisor.h"
#include "lib/base/clock.h"
#include "lib/base/units.h"
#include "lib/kernel/file.h"

static const char caught_up[] = "caught-up", storage_file[] = "storage";

int64_t stamp_read(int state_fd, const char *name)
{
    int64_t time_ms = or_zero(file_read_number(state_fd, name));
    return time_ms > clock_wall_ms() ? 0 : time_ms;
}

void stamp_write(int state_fd, const char *name, int64_t time_ms)
{
    struct label line;
    snprintf(line.text, sizeof line.text, "%" PRId64 "\n", time_ms);
    int result = state_fd < 0 ? 0 : replace_file(state_fd, name, line.text, 0644, UNKNOWN);
    if (result < 0)
        complain("cannot write '%s' in the state directory: %s", name, strerror(-result));
}

static struct label name_for(int64_t storage)
{
    struct label name;
    snprintf(name.text, sizeof name.text, "%s.%" PRId64, caught_up, storage);
    return name;
}

int64_t stamp_read_caught_up(int state_fd, const char *dir)
{
    int64_t time_ms = stamp_read(state_fd, caught_up);
    supervisor_stage("looking at %s: is that storage hung?", dir);
    struct stat status, root;
    struct statfs system;
    if (state_fd < 0 || stat(dir, &status) < 0 || statfs(dir, &system) < 0 || stat("/", &root) < 0)
        return time_ms;

    /* Not the device's number, which a share gets anew each time that it is mounted. */
    int64_t storage = (int64_t)((status.st_ino ^ (uint64_t)system.f_type << 16) % NUMBER_MAX);
    int64_t before = file_read_number(state_fd, storage_file);
    if (known(before) && before != storage) {
        stamp_write(state_fd, name_for(before).text, time_ms);
        /* Storage that is new gets the whole history, unless that would fill the node's disk. */
        if (known(file_read_number(state_fd, name_for(storage).text)) ||
            status.st_dev != root.st_dev)
            time_ms = stamp_read(state_fd, name_for(storage).text);
        stamp_write(state_fd, caught_up, time_ms);
    }
    if (before != storage)
        stamp_write(state_fd, storage_file, storage);
    return time_ms;
}

void stamp_write_caught_up(int state_fd, int64_t time_ms)
{
    stamp_write(state_fd, caught_up, time_ms);
}
