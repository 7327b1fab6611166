/* The top of the dump directory and the users' directories in it (docs/dumps.md).
 *
 * Root does one thing here: it makes DIR/UID, and only in a DIR that users cannot rearrange. All
 * that lies below is touched as the user, through descriptors, and never through a symlink. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/base/error.h"

struct dump_dir {
    const char *path;
    int64_t admin_gid; /* may read the user directories that root makes; or UNKNOWN */
    /* One is set and not known. A directory made now would be closed to it for good. */
    bool awaits_admin_group;
    /* Not so for the site's dump_dir: where that is missing, its storage is not mounted. */
    bool may_be_made;
};

/* Opens `path` with O_PATH. A symlink on the way must be root's or our own. Returns a descriptor
 * or a negative errno. */
int dump_dir_open(const char *path, struct error *error);

/* The same for DIR. With `create` it makes one that may be made, but not its parents. A dump_dir
 * that is missing gives -ENODEV. */
int dump_dir_open_top(const struct dump_dir *dir, bool create, struct error *error);

/* Takes on the user's identity and opens DIR/UID, which must be theirs. With `create` it makes that
 * directory. Returns a descriptor or a negative errno; either way, follow it with
 * identity_restore(). */
int dump_dir_enter(const struct dump_dir *dir, int64_t uid, int64_t gid, bool create,
                   struct error *error);

/* The same for DIR/UID/FOLDER, and nothing is made. */
int dump_dir_enter_folder(const struct dump_dir *dir, int64_t uid, int64_t gid, const char *folder,
                          struct error *error);

/* Opens a directory that must be no symlink and belong to `uid`. `parent` is for messages. */
int dump_dir_open_owned(int parent_fd, const char *parent, const char *name, int64_t uid,
                        struct error *error);
