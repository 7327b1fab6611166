#include "cli/dumps/directory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "cli/base/numbers.h"
#include "cli/base/stall.h"
#include "cli/command.h"
#include "cli/dumps/skipped.h"
#include "lib/base/text.h"

struct path {
    char text[PATH_MAX];
};

struct dump_name dump_name_of(const char *text)
{
    struct dump_name name;
    TEXT_SET(name.text, *text ? text : "_");
    for (char *at = name.text; *at; at++)
        if (*at == '/' || (*at == '.' && at == name.text))
            *at = '_';
    return name;
}

/* `folder` and `file` may be empty. */
static struct path path_of(const struct dump_user *user, const char *folder, const char *file)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%" PRId64 "%s%s%s%s", user->tree->path, user->uid,
             *folder ? "/" : "", folder, *file ? "/" : "", file);
    return path;
}

/* `path` is for the complaint, and NULL makes none. */
static int open_owned(const struct dump_user *user, int parent_fd, const char *name, mode_t type,
                      const char *path)
{
    stall_note_progress();
    AUTO_CLOSE int fd =
        openat(parent_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    const char *fault = NULL;
    if (fd < 0 || fstat(fd, &status) < 0) {
        int failure = errno;
        if (failure == EACCES && path)
            dumps_complain_of_closed(path);
        path = failure == ENOENT || failure == EACCES ? NULL : path;
        fault = failure == ELOOP ? "it is a symbolic link" : strerror(failure);
    } else if ((status.st_mode & S_IFMT) != type) {
        fault = type == S_IFDIR ? "it is not a directory" : "it is not a regular file";
    } else if (!user->tree->trusted && status.st_uid != user->uid && status.st_uid != 0) {
        fault = "it belongs neither to the user in its path nor to root";
    }
    if (fault && path)
        dumps_complain(path, fault);
    return fault ? -1 : take_fd(&fd);
}

int dump_user_open_below(const struct dump_user *user, int parent_fd, const char *name, mode_t type)
{
    return open_owned(user, parent_fd, name, type, NULL);
}

struct dump_user dump_user_open(const struct dump_tree *tree, int64_t uid)
{
    struct dump_user user = {tree, uid, NULL};
    struct path path = path_of(&user, "", "");
    int fd = open_owned(&user, AT_FDCWD, path.text, S_IFDIR, path.text);
    user.folders = fd < 0 ? NULL : allocated(fdopendir(fd));
    return user;
}

void dump_user_close(struct dump_user *user)
{
    cleanup_closedir(&user->folders);
    user->folders = NULL;
}

static const char *next_name(DIR *dir)
{
    const struct dirent *entry;
    do {
        stall_note_progress();
        errno = 0;
        entry = dir ? readdir(dir) : NULL;
    } while (entry && *entry->d_name == '.');
    return entry ? entry->d_name : NULL;
}

const char *dump_user_next_name(const struct dump_user *user, DIR *dir)
{
    const char *name = next_name(dir);
    int failure = errno;
    if (!name && failure)
        complain("skipping a part of %s: %s", path_of(user, "", "").text, strerror(failure));
    errno = failure;
    return name;
}

bool dump_file_read(const struct dump_user *user, int folder_fd, const char *folder,
                    const char *name, dump_list *dumps)
{
    struct path path = path_of(user, folder, name);
    AUTO_CLOSE int fd = open_owned(user, folder_fd, name, S_IFREG, path.text);
    size_t first = dumps->count;
    bool sound = fd >= 0 && dumps_read_fd(fd, path.text, KEEP_ALL_CURVES, dumps);
    for (size_t i = dumps->count; i-- > first;) {
        if (dumps->items[i].record.uid == user->uid)
            continue;
        dumps_complain(path.text, "its record names another owner than its path");
        dump_free(&dumps->items[i]);
        LIST_REMOVE(dumps, i);
        sound = false;
    }
    return sound;
}

bool dump_folder_read(const struct dump_user *user, const char *folder, dump_list *dumps)
{
    if (!user->folders)
        return false;
    struct path path = path_of(user, folder, "");
    if (user->tree->trusted) {
        dumps_read_below(path.text, dumps);
        return false;
    }
    int fd = open_owned(user, dirfd(user->folders), folder, S_IFDIR, path.text);
    AUTO_CLOSEDIR DIR *files = fd < 0 ? NULL : allocated(fdopendir(fd));
    bool sound = files;
    for (const char *name; (name = dump_user_next_name(user, files));)
        sound &= dump_file_name(name) && dump_file_read(user, fd, folder, name, dumps);
    return sound && !errno;
}

/* One uid must not have two names, such as 7 and 007, or its jobs would count twice. */
static int64_t uid_of_name(const char *name)
{
    return *name == '0' && name[1] ? UNKNOWN : text_number(name);
}

int dump_tree_list_users(const struct dump_tree *tree, int64_t only_uid, number_list *uids,
                         dump_list *strays)
{
    if (access(tree->path, X_OK) < 0)
        return -errno;
    bool lists = !known(only_uid) || strays;
    AUTO_CLOSEDIR DIR *top = lists ? opendir(tree->path) : NULL;
    /* A site may let users enter the directory and not list it. */
    if (lists && !top && errno != EACCES)
        return -errno;
    if (!top && !known(only_uid))
        dumps_complain_of_unlisted(tree->path);
    if (!top)
        *MUST_ADD(uids) = known(only_uid) ? only_uid : geteuid();
    for (const char *name; (name = next_name(top));) {
        int64_t uid = uid_of_name(name);
        struct stat status;
        if (strays && (!known(uid) || fstatat(dirfd(top), name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
                       !S_ISDIR(status.st_mode))) {
            struct path path;
            snprintf(path.text, sizeof path.text, "%s/%s", tree->path, name);
            dumps_read_below(path.text, strays);
        } else if (known(uid) && (!known(only_uid) || uid == only_uid)) {
            *MUST_ADD(uids) = uid;
        }
    }
    return -errno;
}

int64_t dump_name_start_ms(const char *name, const char *suffix)
{
    if (!text_ends_with(name, suffix))
        return UNKNOWN;
    const char *dot = memrchr(name, '.', strlen(name) - strlen(suffix));
    const char *cursor = dot ? dot + 1 : "";
    int64_t start_ms = text_take_number(&cursor);
    return text_equal(cursor, suffix) ? start_ms : UNKNOWN;
}

int64_t dump_file_start_ms(const char *name)
{
    /* A smaller number is some count, or a time in seconds. */
    const int64_t earliest_ms = 100000000000;
    int64_t start_ms = dump_name_start_ms(name, ".json");
    return start_ms >= earliest_ms ? start_ms : UNKNOWN;
}
