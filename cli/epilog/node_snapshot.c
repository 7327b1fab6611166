#include "cli/epilog/node_snapshot.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/base/numbers.h"
#include "cli/base/replace_file.h"
#include "cli/dumps/directory.h"
#include "cli/dumps/snapshot.h"
#include "cli/epilog/supervisor.h"
#include "cli/node/saved.h"

enum { KEPT_FILES = 8 };

static int refuse_to_make(const struct dump_dir *dir, struct error *error)
{
    return error_set(error, -EAGAIN,
                     "nothing is made in %s/" SNAPSHOT_NODES_DIR " until admin_group is known",
                     dir->path);
}

/* Where root is squashed, this succeeds only in what the admin has made for it. */
static int open_host(const struct dump_dir *dir, const char *host, mode_t mode, struct error *error)
{
    AUTO_CLOSE int dir_fd = dump_dir_open_top(dir, true, error);
    if (dir_fd < 0)
        return dir_fd;
    AUTO_CLOSE int nodes_fd = snapshot_open_nodes(dir_fd, dir->path, error);
    if (nodes_fd == -ENOENT && dir->awaits_admin_group)
        return refuse_to_make(dir, error);
    if (nodes_fd == -ENOENT && mkdirat(dir_fd, SNAPSHOT_NODES_DIR, mode) < 0 && errno != EEXIST)
        return error_set(error, -errno, "cannot make %s/" SNAPSHOT_NODES_DIR ": %s%s", dir->path,
                         strerror(errno),
                         errno == EACCES ? "; where root is squashed, make it for nobody" : "");
    if (nodes_fd == -ENOENT)
        nodes_fd = snapshot_open_nodes(dir_fd, dir->path, error);
    if (nodes_fd < 0)
        return nodes_fd;
    int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC, fd = openat(nodes_fd, host, flags);
    if (fd < 0 && errno == ENOENT && dir->awaits_admin_group)
        return refuse_to_make(dir, error);
    if (fd < 0 && errno == ENOENT && mkdirat(nodes_fd, host, mode) == 0)
        fd = openat(nodes_fd, host, flags);
    return fd >= 0 ? fd
                   : error_set(error, -errno, "cannot make %s/" SNAPSHOT_NODES_DIR "/%s: %s",
                               dir->path, host, strerror(errno));
}

static void make_room(int host_fd)
{
    AUTO_LIST number_list starts = {0};
    snapshot_list_starts(host_fd, &starts);
    for (size_t i = KEPT_FILES - 1; i < starts.count; i++)
        unlinkat(host_fd, snapshot_name_of_start(starts.items[i]).text, 0);
}

static int write_file(const struct delivery *delivery, const struct node_saved *saved,
                      bool for_admins, struct error *error)
{
    const char *dir = delivery->dir.path;
    struct dump_name host = dump_name_of(saved->node.host);
    struct snapshot_name name = snapshot_name_of_start(saved->started_ms);
    AUTO_CLOSE int host_fd = open_host(&delivery->dir, host.text, for_admins ? 0750 : 0700, error);
    if (host_fd < 0)
        return host_fd;
    struct stat status;
    if (fstatat(host_fd, name.text, &status, AT_SYMLINK_NOFOLLOW) < 0)
        make_room(host_fd);
    AUTO_JSON json_t *json = node_saved_to_json(saved);
    AUTO_FREE char *text = deliver_json_line(json);
    int result = replace_file(host_fd, name.text, text, for_admins ? 0640 : 0600, UNKNOWN);
    if (result < 0)
        return error_set(error, result, "cannot write %s/" SNAPSHOT_NODES_DIR "/%s/%s: %s", dir,
                         host.text, name.text, strerror(-result));
    if (delivery->verbose)
        dprintf(STDOUT_FILENO, "wrote %s/" SNAPSHOT_NODES_DIR "/%s/%s\n", dir, host.text,
                name.text);
    return 0;
}

/* The group is taken on, not given away afterwards, which a squashed root could not do. */
static int write_in_group(const struct delivery *delivery, const struct node_saved *saved,
                          struct error *error)
{
    bool for_admins = known(delivery->dir.admin_gid);
    if (for_admins && setegid((gid_t)delivery->dir.admin_gid) < 0)
        return error_set(error, -errno, "cannot take on the admin group: %s", strerror(errno));
    int result = write_file(delivery, saved, for_admins, error);
    if (for_admins && setegid(getgid()) < 0)
        fail(EXIT_FAILED, "cannot leave the admin group: %s", strerror(errno));
    return result;
}

int node_snapshot_write(const struct delivery *delivery, struct client *client)
{
    supervisor_stage("fetching the node's history from the daemon");
    struct node_saved saved;
    int status = node_saved_fetch(client, delivery->config->snapshot_interval_ms, &saved);
    struct error error = client->error;
    supervisor_stage("writing the node's snapshot in %s: is that storage hung?",
                     delivery->dir.path);
    if (status == EXIT_OK && saved.past.events.admin &&
        write_in_group(delivery, &saved, &error) < 0)
        status = EXIT_FAILED;
    if (status != EXIT_OK)
        complain("no snapshot of the node: %s", error.text);
    node_saved_free(&saved);
    return status;
}
