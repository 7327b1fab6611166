#include "cli/epilog/dump_dir.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/epilog/identity.h"
#include "lib/base/cleanup.h"
#include "lib/base/number.h"
#include "lib/base/units.h"

enum { MOST_SYMLINKS = 8 };

#define STEP_FLAGS (O_PATH | O_NOFOLLOW | O_CLOEXEC)

static int open_path(int at_fd, const char *path, int links_left);

/* -EPERM for someone else's link. */
static int follow_link(int at_fd, const char *name, int links_left)
{
    AUTO_CLOSE int fd = openat(at_fd, name, STEP_FLAGS);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -errno;
    if (!S_ISLNK(status.st_mode))
        return -ENOTDIR;
    if (status.st_uid != 0 && status.st_uid != getuid())
        return -EPERM;
    char target[PATH_MAX] = "";
    if (readlinkat(fd, "", target, sizeof target - 1) < 0)
        return -errno;
    return links_left ? open_path(at_fd, target, links_left - 1) : -ELOOP;
}

/* O_NOFOLLOW guards only the last name of a path, so each name is opened in turn. */
static int open_path(int at_fd, const char *path, int links_left)
{
    AUTO_FREE char *names = strdup(path);
    AUTO_CLOSE int fd = openat(at_fd, *path == '/' ? "/" : ".", STEP_FLAGS);
    if (fd < 0 || !names)
        return -errno;
    char *rest = NULL;
    for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        int next = openat(fd, name, STEP_FLAGS | O_DIRECTORY);
        if (next < 0)
            next = errno == ENOTDIR ? follow_link(fd, name, links_left) : -errno;
        if (next < 0)
            return next;
        close(fd);
        fd = next;
    }
    return take_fd(&fd);
}

int dump_dir_open(const char *path, struct error *error)
{
    int fd = open_path(AT_FDCWD, path, MOST_SYMLINKS);
    if (fd == -EPERM)
        return error_set(error, fd, "%s leads through a user's symlink", path);
    return fd < 0 ? error_set(error, fd, "cannot open %s: %s", path, strerror(-fd)) : fd;
}

/* Whether users could rename each other's directories in this one. */
static bool is_open_to_all(const struct stat *status)
{
    return status->st_mode & (S_IWGRP | S_IWOTH) && !(status->st_mode & S_ISVTX);
}

static bool may_make_directories(int dir_fd)
{
    struct stat status;
    return geteuid() != 0 ||
           (fstat(dir_fd, &status) == 0 && status.st_uid == 0 && !is_open_to_all(&status));
}

static void make_top(const char *path)
{
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%s%s", *path == '/' ? "/" : "./", path);
    for (size_t length = strlen(parent); length > 2 && parent[length - 1] == '/';)
        parent[--length] = '\0';
    char *name = strrchr(parent, '/');
    *name++ = '\0';
    AUTO_CLOSE int fd = open_path(AT_FDCWD, *parent ? parent : "/", MOST_SYMLINKS);
    if (fd >= 0 && may_make_directories(fd))
        mkdirat(fd, name, 0755);
}

/* A directory that is still root's was left half made, or another node is making it just now.
 * Where root is squashed all of this fails, and the user's own attempt follows. */
static void make_for_user(int dir_fd, const char *name, int64_t uid, int64_t admin_gid)
{
    bool made = mkdirat(dir_fd, name, 0700) == 0;
    AUTO_CLOSE int fd = openat(dir_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    bool half_made = fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == 0 &&
                     (made || (uid != 0 && !(status.st_mode & (S_IWGRP | S_IRWXO))));
    bool given = half_made && fchown(fd, 0, known(admin_gid) ? (gid_t)admin_gid : 0) == 0 &&
                 fchmod(fd, known(admin_gid) ? 02750 : 0700) == 0 &&
                 fchown(fd, (uid_t)uid, (gid_t)-1) == 0;
    if (made && !given && (fd < 0 || fstat(fd, &status) < 0 || status.st_uid != uid))
        unlinkat(dir_fd, name, AT_REMOVEDIR);
}

int dump_dir_open_owned(int parent_fd, const char *parent, const char *name, int64_t uid,
                        struct error *error)
{
    AUTO_CLOSE int fd = openat(parent_fd, name, STEP_FLAGS | O_DIRECTORY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_set(error, -errno, "cannot open %s/%s: %s", parent, name,
                         errno == ENOTDIR ? "it is a symlink or a file, not a directory"
                                          : strerror(errno));
    if (status.st_uid != uid)
        return error_set(error, -EPERM, "%s/%s belongs to uid %u, not to uid %" PRId64, parent,
                         name, status.st_uid, uid);
    return take_fd(&fd);
}

int dump_dir_open_top(const struct dump_dir *dir, bool create, struct error *error)
{
    int fd = dump_dir_open(dir->path, error);
    if (fd == -ENOENT && !dir->may_be_made)
        return error_set(error, -ENODEV, "%s does not exist: is its storage mounted?", dir->path);
    if (fd != -ENOENT || !create)
        return fd;
    make_top(dir->path);
    return dump_dir_open(dir->path, error);
}

int dump_dir_enter(const struct dump_dir *dir, int64_t uid, int64_t gid, bool create,
                   struct error *error)
{
    struct label name;
    snprintf(name.text, sizeof name.text, "%" PRId64, uid);
    AUTO_CLOSE int dir_fd = dump_dir_open_top(dir, create, error);
    AUTO_CLOSE int user_fd = -1;
    if (dir_fd >= 0 && geteuid() == 0 && uid < UINT32_MAX) {
        bool makes = create && may_make_directories(dir_fd);
        if (makes && !dir->awaits_admin_group)
            make_for_user(dir_fd, name.text, uid, dir->admin_gid);
        user_fd = dump_dir_open_owned(dir_fd, dir->path, name.text, uid, error);
        if (makes && dir->awaits_admin_group && user_fd == -ENOENT)
            return error_set(error, -EAGAIN, "%s/%s is not made until admin_group is known",
                             dir->path, name.text);
    }
    int result = dir_fd < 0 && dir_fd != -EACCES ? dir_fd : identity_assume(uid, gid, error);
    if (result < 0 || user_fd >= 0)
        return result < 0 ? result : take_fd(&user_fd);

    /* A squashed root may see less than the user does. */
    if (dir_fd < 0 && (dir_fd = dump_dir_open(dir->path, error)) < 0)
        return dir_fd;
    int refusal = create && mkdirat(dir_fd, name.text, 0700) < 0 ? errno : 0;
    result = dump_dir_open_owned(dir_fd, dir->path, name.text, uid, error);
    if (result == -ENOENT && refusal)
        return error_set(error, -refusal, "cannot make %s/%s: %s", dir->path, name.text,
                         strerror(refusal));
    return result;
}

int dump_dir_enter_folder(const struct dump_dir *dir, int64_t uid, int64_t gid, const char *folder,
                          struct error *error)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%" PRId64, dir->path, uid);
    AUTO_CLOSE int user_fd = dump_dir_enter(dir, uid, gid, false, error);
    return user_fd < 0 ? user_fd : dump_dir_open_owned(user_fd, path, folder, uid, error);
}
