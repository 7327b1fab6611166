/* The snapshots of running jobs, as further dumps of their job's folder. A site can have tens of
 * thousands, so only their names are held, and each is read when its job's turn comes. */
#pragma once

#include "cli/base/numbers.h"
#include "cli/dumps/directory.h"

struct running_file {
    int64_t uid, start_ms;
    char *folder, *name; /* the job's folder, which need not exist yet, and the file's own name */
    bool taken;
};

/* By user and folder. */
typedef LIST_OF(struct running_file) running_list;

/* A tree that --from names is read for its dumps alone, and has none. */
running_list running_list_of(const struct dump_tree *tree, const number_list *uids);
void running_list_free(running_list *files);

/* Appends the snapshots that belong to a folder, and marks them as taken. */
void running_take(const running_list *files, const struct dump_user *user, const char *folder,
                  dump_list *dumps);
