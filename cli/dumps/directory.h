/* Reading the site's dump_dir, DIR/<uid>/<job_id>/<host>.<start_ms>.json.
 *
 * Users can write there, so a dump counts only if its directories and file belong to the uid in its
 * path or to root, none is a link, and the record names the same owner. */
#pragma once

#include "cli/dumps/read.h"

/* An id or a host as one name in a path: '/' and a leading '.' become '_'. */
struct dump_name {
    char text[ID_SIZE];
};
struct dump_name dump_name_of(const char *text);

/* One job's directory. */
struct dump_folder {
    int64_t uid;
    char name[ID_SIZE];
    int64_t newest_start_ms; /* by the names of its files */
};

typedef LIST_OF(struct dump_folder) folder_list;

/* Appends the dumps of the jobs that have `id` as their id or, failing that, perhaps as an alias.
 * `uid` is UNKNOWN for every user whose directory can be read. Returns a negative errno if `dir`
 * cannot be. */
int dump_dir_find(const char *dir, int64_t uid, const char *id, dump_list *dumps);

/* Appends the folders, and sorts all newest first. */
int dump_dir_list(const char *dir, int64_t uid, folder_list *folders);

/* Whether the start of a dump in the folder holds `text`, as it would an id, alias or name. It is a
 * cheap test that spares reading most dumps, and may err towards true. */
bool dump_folder_mentions(const char *dir, const struct dump_folder *folder, const char *text);

void dump_folder_read(const char *dir, const struct dump_folder *folder, dump_list *dumps);
