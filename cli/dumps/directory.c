#include "cli/dumps/directory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "lib/base/cleanup.h"
#include "lib/base/text.h"

enum { HEAD_BYTES = 4096 };

struct path {
    char text[PATH_MAX];
};

typedef LIST_OF(int64_t) uid_list;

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
static struct path path_of(const char *dir, int64_t uid, const char *folder, const char *file)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%" PRId64 "%s%s%s%s", dir, uid, *folder ? "/" : "",
             folder, *file ? "/" : "", file);
    return path;
}

/* Opens the last name of `path` below `parent_fd`, if it is of this type and can be trusted. */
static int open_owned(int parent_fd, const char *path, mode_t type, int64_t uid, bool quiet)
{
    const char *name = parent_fd == AT_FDCWD ? path : strrchr(path, '/') + 1;
    AUTO_CLOSE int fd =
        openat(parent_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    const char *fault = NULL;
    if (fd < 0 || fstat(fd, &status) < 0) {
        quiet |= errno == ENOENT || errno == EACCES;
        fault = errno == ELOOP ? "it is a symbolic link" : strerror(errno);
        if (errno == EACCES)
            dumps_complain_of_closed(path);
    } else if ((status.st_mode & S_IFMT) != type) {
        fault = type == S_IFDIR ? "it is not a directory" : "it is not a regular file";
    } else if (status.st_uid != uid && status.st_uid != 0) {
        fault = "it belongs neither to the user in its path nor to root";
    }
    if (fault && !quiet)
        dumps_complain(path, fault);
    return fault ? -1 : take_fd(&fd);
}

/* With an empty `name`, the user's own directory. */
static DIR *open_folder(const char *dir, int64_t uid, const char *name, bool quiet)
{
    AUTO_CLOSE int user_fd =
        open_owned(AT_FDCWD, path_of(dir, uid, "", "").text, S_IFDIR, uid, quiet);
    int fd = user_fd < 0 || !*name
                 ? take_fd(&user_fd)
                 : open_owned(user_fd, path_of(dir, uid, name, "").text, S_IFDIR, uid, quiet);
    return fd < 0 ? NULL : allocated(fdopendir(fd));
}

static const char *next_dump_name(DIR *folder)
{
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (dump_file_name(entry->d_name))
            return entry->d_name;
    return NULL;
}

void dump_folder_read(const char *dir, const struct dump_folder *folder, dump_list *dumps)
{
    AUTO_CLOSEDIR DIR *files = open_folder(dir, folder->uid, folder->name, false);
    for (const char *name; (name = next_dump_name(files));) {
        struct path path = path_of(dir, folder->uid, folder->name, name);
        AUTO_CLOSE int fd = open_owned(dirfd(files), path.text, S_IFREG, folder->uid, false);
        size_t first = dumps->count;
        if (fd >= 0)
            dumps_read_fd(fd, path.text, KEEP_ALL_CURVES, dumps);
        for (size_t i = dumps->count; i-- > first;) {
            if (dumps->items[i].record.uid == folder->uid)
                continue;
            dumps_complain(path.text, "its record names another owner than its path");
            dump_free(&dumps->items[i]);
            LIST_REMOVE(dumps, i);
        }
    }
}

bool dump_folder_mentions(const char *dir, const struct dump_folder *folder, const char *text)
{
    /* JSON may spell other characters in more than one way. */
    for (const char *at = text; *at; at++)
        if (*at < ' ' || *at > '~' || strchr("\"\\/", *at))
            return true;
    AUTO_CLOSEDIR DIR *files = open_folder(dir, folder->uid, folder->name, true);
    for (const char *name; (name = next_dump_name(files));) {
        char head[HEAD_BYTES] = "";
        AUTO_CLOSE int fd =
            open_owned(dirfd(files), path_of(dir, folder->uid, folder->name, name).text, S_IFREG,
                       folder->uid, true);
        if (fd >= 0 && read(fd, head, sizeof head - 1) > 0 &&
            (strstr(head, text) || !strstr(head, "\"aliases\"") || !strstr(head, "\"name\"")))
            return true;
    }
    return false;
}

static int list_users(const char *dir, int64_t only_uid, uid_list *uids)
{
    if (access(dir, X_OK) < 0)
        return -errno;
    /* A site may let users enter the directory and not list it. */
    AUTO_CLOSEDIR DIR *top = known(only_uid) ? NULL : opendir(dir);
    if (!top)
        *(int64_t *)allocated(LIST_ADD(uids)) = known(only_uid) ? only_uid : geteuid();
    for (const struct dirent *entry; top && (entry = readdir(top));)
        if (known(text_number(entry->d_name)))
            *(int64_t *)allocated(LIST_ADD(uids)) = text_number(entry->d_name);
    return 0;
}

static int64_t find_newest_start_ms(const char *dir, const struct dump_folder *folder)
{
    AUTO_CLOSEDIR DIR *files = open_folder(dir, folder->uid, folder->name, false);
    int64_t newest_ms = UNKNOWN;
    for (const char *name; (name = next_dump_name(files));) {
        const char *digits = strrchr(name, '.');
        while (digits > name && digits[-1] != '.')
            digits--;
        newest_ms = max_of(newest_ms, or_zero(text_take_number(&digits)));
    }
    return newest_ms;
}

static int compare_newest_first(const void *left, const void *right)
{
    const struct dump_folder *a = left, *b = right;
    return (a->newest_start_ms < b->newest_start_ms) - (a->newest_start_ms > b->newest_start_ms);
}

int dump_dir_list(const char *dir, int64_t uid, folder_list *folders)
{
    uid_list uids = {0};
    int result = list_users(dir, uid, &uids);
    LIST_EACH (owner, &uids) {
        AUTO_CLOSEDIR DIR *jobs = open_folder(dir, *owner, "", false);
        for (const struct dirent *entry; jobs && (entry = readdir(jobs));) {
            struct dump_folder folder = {.uid = *owner};
            snprintf(folder.name, sizeof folder.name, "%s", entry->d_name);
            if (*folder.name != '.' &&
                known(folder.newest_start_ms = find_newest_start_ms(dir, &folder)))
                *(struct dump_folder *)allocated(LIST_ADD(folders)) = folder;
        }
    }
    list_free(&uids);
    LIST_SORT(folders, compare_newest_first);
    return result;
}

int dump_dir_find(const char *dir, int64_t uid, const char *id, dump_list *dumps)
{
    struct dump_folder exact = {0};
    TEXT_SET(exact.name, dump_name_of(id).text);
    uid_list uids = {0};
    int result = list_users(dir, uid, &uids);
    size_t before = dumps->count;
    LIST_EACH (owner, &uids) {
        exact.uid = *owner;
        dump_folder_read(dir, &exact, dumps);
    }
    list_free(&uids);
    if (result < 0 || dumps->count > before)
        return result;

    folder_list folders = {0};
    result = dump_dir_list(dir, uid, &folders);
    LIST_EACH (folder, &folders)
        if (!text_equal(folder->name, exact.name) && dump_folder_mentions(dir, folder, id))
            dump_folder_read(dir, folder, dumps);
    list_free(&folders);
    return result;
}
