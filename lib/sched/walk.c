#include "lib/sched/walk.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"
#include "lib/sched/own_users.h"

enum { MAX_DEPTH = 16, LINKS_OF_A_LEAF = 2 };

struct walker {
    const struct walk *walk;
    uid_t tree_owner;
    char path[PATH_MAX];
};

static bool match_site(const struct config *config, const char *path, struct found_job *job)
{
    LIST_EACH (site, &config->matches) {
        regmatch_t groups[2];
        if (regexec(site->path, path, COUNT_OF(groups), groups, 0) != 0 ||
            groups[1].rm_eo <= groups[1].rm_so)
            continue;
        job->scheduler_name = site->name;
        job->match = (struct job_match){.uid = UNKNOWN};
        text_clean(job->match.job_id, sizeof job->match.job_id, path + groups[1].rm_so,
                   (size_t)(groups[1].rm_eo - groups[1].rm_so));
        return true;
    }
    return false;
}

/* The uid of the outermost user@UID.service in the path, or UNKNOWN. */
static int64_t user_manager_uid(const char *path)
{
    for (const char *name = path; name; name = strchr(name, '/') ? strchr(name, '/') + 1 : NULL) {
        const char *cursor = text_after(name, "user@");
        int64_t uid = cursor ? text_take_number(&cursor) : UNKNOWN;
        if (known(uid) && text_after(cursor, ".service"))
            return uid;
    }
    return UNKNOWN;
}

bool walk_match(const struct walk *walk, struct found_job *job)
{
    const char *path = job->path;
    if (match_site(walk->config, path, job))
        return true;
    job->scheduler = scheduler_match(path, &job->match);
    if (!job->scheduler)
        return false;
    job->scheduler_name = job->scheduler->name;
    return !known(user_manager_uid(path)) || job->scheduler == walk->delegation.scheduler;
}

static bool is_delegated(const struct walker *walker, const struct stat *status)
{
    const struct delegation *trusted = &walker->walk->delegation;
    int64_t manager = user_manager_uid(walker->path);
    if (trusted->scheduler && known(manager) && manager == trusted->uid)
        return false;
    return known(manager) || (status->st_uid != 0 && status->st_uid != walker->tree_owner);
}

static int visit(struct walker *walker, int parent_fd, const char *name, int depth);

static int visit_children(struct walker *walker, int parent_fd, const char *name, int depth)
{
    AUTO_CLOSEDIR DIR *dir = file_open_dir(parent_fd, name);
    if (!dir)
        return errno == ENOENT || errno == ENODEV || errno == EACCES ? 0 : -errno;

    size_t length = strlen(walker->path);
    int result = 0;
    for (struct dirent *entry; (entry = readdir(dir));) {
        if ((entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN) || entry->d_name[0] == '.' ||
            length + strlen(entry->d_name) + 2 > sizeof walker->path)
            continue;
        snprintf(walker->path + length, sizeof walker->path - length, "%s%s", length ? "/" : "",
                 entry->d_name);
        int child_result = visit(walker, dirfd(dir), entry->d_name, depth + 1);
        result = result ? result : child_result;
    }
    walker->path[length] = '\0';
    return result;
}

static int visit(struct walker *walker, int parent_fd, const char *name, int depth)
{
    const struct walk *walk = walker->walk;
    struct stat status;
    if (fstatat(parent_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISDIR(status.st_mode))
        return 0;

    struct found_job job = {.path = walker->path, .inode = (int64_t)(status.st_ino % NUMBER_MAX)};
    if (*walker->path && walk_match(walk, &job)) {
        walk->on_job(walk->context, &job);
        return 0;
    }
    if (depth >= MAX_DEPTH || is_delegated(walker, &status))
        return 0;
    if (walk->on_container)
        walk->on_container(walk->context, walker->path);
    /* A second look, because a child may have come just before the caller began to watch. */
    if (walk->mount->live && status.st_nlink == LINKS_OF_A_LEAF &&
        fstatat(parent_fd, name, &status, 0) == 0 && status.st_nlink == LINKS_OF_A_LEAF)
        return 0;
    return visit_children(walker, parent_fd, name, depth);
}

int walk_cgroups(const struct walk *walk, const char *path)
{
    struct stat root;
    if (fstat(walk->mount->fd, &root) < 0)
        return -errno;
    struct walker walker = {.walk = walk, .tree_owner = root.st_uid};
    snprintf(walker.path, sizeof walker.path, "%s", path);
    int depth = *path != '\0';
    for (const char *at = path; *at; at++)
        depth += *at == '/';
    return visit(&walker, walk->mount->fd, *path ? path : ".", depth);
}

bool walk_find_holder(const struct walk *walk, const char *path, char buffer[PATH_MAX],
                      struct found_job *job)
{
    struct stat status;
    if (fstat(walk->mount->fd, &status) < 0)
        return false;
    struct walker walker = {.walk = walk, .tree_owner = status.st_uid};
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        snprintf(walker.path, sizeof walker.path, "%.*s", (int)(end - path), path);
        *job = (struct found_job){.path = memcpy(buffer, walker.path, PATH_MAX)};
        if (walk_match(walk, job))
            return true;
        if (fstatat(walk->mount->fd, walker.path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            is_delegated(&walker, &status))
            return false;
    }
    return false;
}

struct delegation walk_find_delegation(const char *passwd_path)
{
    struct own_users own_users = own_users_read(passwd_path);
    LIST_EACH (user, &own_users)
        if (user->scheduler->jobs_are_delegated)
            return (struct delegation){user->scheduler, user->uid};
    return (struct delegation){NULL, UNKNOWN};
}
