/* Reading the site's dump_dir, DIR/<uid>/<job_id>/<host>.<start_ms>.json.
 *
 * Users can write there, so a dump counts only if its directories and file belong to the uid in its
 * path or to root, none is a link, and the record names the same owner. A job's directory is called
 * its folder. */
#pragma once

#include <sys/stat.h>

#include "cli/base/numbers.h"
#include "cli/dumps/read.h"
#include "lib/base/cleanup.h"

/* An id or a host as one name in a path: '/' and a leading '.' become '_'. */
struct dump_name {
    char text[ID_SIZE];
};
struct dump_name dump_name_of(const char *text);

/* A directory with that layout. One that --from names is `trusted`: whatever lies in it counts. */
struct dump_tree {
    const char *path;
    bool trusted;
};

/* Appends `only_uid` or, if that is UNKNOWN, all who have a directory. With `strays`, the dumps in
 * all else at the top are appended to that. Returns a negative errno if the tree cannot be read. */
int dump_tree_list_users(const struct dump_tree *tree, int64_t only_uid, number_list *uids,
                         dump_list *strays);

struct dump_user {
    const struct dump_tree *tree;
    int64_t uid;
    DIR *folders; /* NULL if the directory is missing, closed to the caller or not to be trusted */
};

struct dump_user dump_user_open(const struct dump_tree *tree, int64_t uid);
void dump_user_close(struct dump_user *user);
#define AUTO_DUMP_USER __attribute__((cleanup(dump_user_close)))

/* The next name in the user's directory or in a folder of it that is not hidden. At the end it is
 * NULL with errno 0. A failure is told, and leaves its errno. */
const char *dump_user_next_name(const struct dump_user *user, DIR *dir);

/* Opens what is of this type, S_IFDIR or S_IFREG, and is the user's or root's. Else -1, quietly. */
int dump_user_open_below(const struct dump_user *user, int parent_fd, const char *name,
                         mode_t type);

/* Appends the dumps of a folder. True if it was read to its end and held nothing else. */
bool dump_folder_read(const struct dump_user *user, const char *folder, dump_list *dumps);

/* The same for one file in the open directory `folder`. */
bool dump_file_read(const struct dump_user *user, int folder_fd, const char *folder,
                    const char *name, dump_list *dumps);

/* The number in a name that ends in ".NUMBER" and `suffix`; else UNKNOWN. */
int64_t dump_name_start_ms(const char *name, const char *suffix);

/* The start that the name of a dump gives; UNKNOWN if the epilog would not have named it so. */
int64_t dump_file_start_ms(const char *name);

static inline int64_t changed_ns(const struct stat *status)
{
    return (int64_t)((uint64_t)status->st_ctim.tv_sec * 1000000000 +
                     (uint64_t)status->st_ctim.tv_nsec);
}
