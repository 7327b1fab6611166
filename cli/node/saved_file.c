#include "cli/node/saved_file.h"

#include <fcntl.h>
#include <string.h>

#include "cli/base/moment.h"
#include "cli/base/numbers.h"
#include "cli/base/stall.h"
#include "cli/dumps/directory.h"
#include "cli/dumps/snapshot.h"

static int open_host(const char *dir, const char *host)
{
    struct error error;
    AUTO_CLOSE int dir_fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (dir_fd < 0)
        fail(EXIT_FAILED, "cannot open %s: %s", dir, strerror(errno));
    AUTO_CLOSE int nodes_fd = snapshot_open_nodes(dir_fd, dir, &error);
    if (nodes_fd == -ENOENT)
        fail(EXIT_FAILED,
             "no node has saved a snapshot in %s; that takes snapshot_interval and "
             "jobmem-snapshot.timer",
             dir);
    if (nodes_fd < 0)
        fail(EXIT_FAILED, "%s", error.text);
    int fd = openat(nodes_fd, host, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 && errno == EACCES)
        fail(EXIT_FAILED,
             "only root and admin_group may read a node's snapshot; 'jobmem jobs "
             "--host %s' lists your jobs there",
             host);
    if (fd < 0 && errno == ENOENT)
        fail(EXIT_FAILED,
             "%s has saved no snapshot; %s/" SNAPSHOT_NODES_DIR " lists those that have", host,
             dir);
    if (fd < 0)
        fail(EXIT_FAILED, "cannot open %s/" SNAPSHOT_NODES_DIR "/%s: %s", dir, host,
             strerror(errno));
    return fd;
}

int64_t node_saved_load(const char *host, int64_t at_ms, struct node_saved *saved)
{
    const char *dir = command_config()->dump_dir;
    if (!*dir)
        fail(EXIT_FAILED, "%s",
             command_config_error() ?: "--host reads snapshots, and no dump_dir is set");
    STALL_WATCH(dir);
    struct dump_name folder = dump_name_of(host);
    AUTO_CLOSE int host_fd = open_host(dir, folder.text);
    AUTO_LIST number_list starts = {0};
    snapshot_list_starts(host_fd, &starts);
    size_t index = 0;
    while (index < starts.count && known(at_ms) && starts.items[index] > at_ms)
        index++;
    if (index == starts.count)
        fail(EXIT_FAILED, "%s has no snapshot from %s or before", folder.text,
             known(at_ms) ? moment_text(at_ms, MOMENT_FULL).text : "now");

    struct snapshot_name name = snapshot_name_of_start(starts.items[index]);
    AUTO_FREE char *text = NULL;
    struct error error;
    if (snapshot_read_text(host_fd, name.text, &text, &error) < 0 ||
        node_saved_parse(text, saved, &error) < 0)
        fail(EXIT_FAILED, "cannot read %s/" SNAPSHOT_NODES_DIR "/%s/%s: %s", dir, folder.text,
             name.text, error.text);
    return index + 1 < starts.count ? starts.items[index + 1] : UNKNOWN;
}
