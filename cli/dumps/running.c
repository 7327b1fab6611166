#include "cli/dumps/running.h"

#include <string.h>

#include "cli/base/numbers.h"
#include "cli/command.h"
#include "cli/dumps/snapshot.h"
#include "lib/base/text.h"

static int open_running(const struct dump_user *user)
{
    return user->folders
               ? dump_user_open_below(user, dirfd(user->folders), SNAPSHOT_JOBS_DIR, S_IFDIR)
               : -1;
}

static void add_file(running_list *files, int64_t uid, const char *name)
{
    const char *at = strrchr(name, '@');
    if (!at || at == name || !text_ends_with(at, SNAPSHOT_SUFFIX))
        return;

    *MUST_ADD(files) = (struct running_file){uid, or_zero(dump_name_start_ms(at, SNAPSHOT_SUFFIX)),
                                             allocated(strndup(name, (size_t)(at - name))),
                                             allocated(strdup(name)), false};
}

static int compare_to(const struct running_file *file, int64_t uid, const char *folder)
{
    return compare_numbers(file->uid, uid) ?: strcmp(file->folder, folder);
}

static int compare_files(const void *left, const void *right)
{
    const struct running_file *other = right;
    return compare_to(left, other->uid, other->folder);
}

running_list running_list_of(const struct dump_tree *tree, const number_list *uids)
{
    running_list files = {0};
    for (size_t i = 0; !tree->trusted && i < uids->count; i++) {
        AUTO_DUMP_USER struct dump_user user = dump_user_open(tree, uids->items[i]);
        int fd = open_running(&user);
        AUTO_CLOSEDIR DIR *names = fd < 0 ? NULL : allocated(fdopendir(fd));
        for (const char *name; (name = dump_user_next_name(&user, names));)
            add_file(&files, user.uid, name);
    }
    LIST_SORT(&files, compare_files);
    return files;
}

void running_list_free(running_list *files)
{
    LIST_EACH (file, files) {
        free(file->folder);
        free(file->name);
    }
    list_free(files);
}

void running_take(const running_list *files, const struct dump_user *user, const char *folder,
                  dump_list *dumps)
{
    size_t low = 0;
    for (size_t high = files->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare_to(&files->items[middle], user->uid, folder) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    AUTO_CLOSE int fd = -1;
    for (; low < files->count && compare_to(&files->items[low], user->uid, folder) == 0; low++) {
        files->items[low].taken = true;
        if (fd >= 0 || (fd = open_running(user)) >= 0)
            dump_file_read(user, fd, SNAPSHOT_JOBS_DIR, files->items[low].name, dumps);
    }
}
