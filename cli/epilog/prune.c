/* Removes only what the epilog could have written: regular files two levels below DIR/UID, with a
 * dump's name, a snapshot's or a temporary one. Whatever else a user keeps there stays. */
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/dumps/snapshot.h"
#include "cli/epilog/identity.h"
#include "cli/epilog/supervisor.h"
#include "cli/epilog/upkeep.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"

struct pruning {
    const struct delivery *delivery;
    int64_t before_ms;
    int status;
};

/* The entries of the directory that an O_PATH descriptor names. */
static DIR *list(struct pruning *pruning, int path_fd, const char *path)
{
    DIR *entries = file_open_dir(path_fd, ".");
    if (entries)
        return entries;
    complain("cannot prune %s: %s", path, strerror(errno));
    pruning->status = EXIT_FAILED;
    return NULL;
}

static bool has_expired(const struct pruning *pruning, int dir_fd, const char *name)
{
    struct stat status;
    return (fnmatch("*.[0-9]*.json", name, 0) == 0 || fnmatch(".*.tmp", name, 0) == 0 ||
            text_ends_with(name, SNAPSHOT_SUFFIX)) &&
           fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode) &&
           status.st_mtime < pruning->before_ms / SECOND_MS;
}

/* Says whether it removed anything. */
static bool prune_job(struct pruning *pruning, int job_fd, const char *path)
{
    bool removed = false;
    AUTO_CLOSEDIR DIR *files = list(pruning, job_fd, path);
    for (struct dirent *file; files && (file = readdir(files));) {
        if (!has_expired(pruning, job_fd, file->d_name))
            continue;
        char name[NAME_MAX + 1];
        TEXT_SET(name, file->d_name);
        if (unlinkat(job_fd, file->d_name, 0) == 0) {
            removed = true;
            if (pruning->delivery->verbose)
                dprintf(STDOUT_FILENO, "removed %s/%s\n", path, name);
        } else if (errno != ENOENT) { /* another node may be pruning too */
            complain("cannot remove %s/%s: %s", path, name, strerror(errno));
            pruning->status = EXIT_FAILED;
            break;
        }
    }
    return removed;
}

static void prune_user(struct pruning *pruning, int64_t uid)
{
    char path[PATH_MAX], job_path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%" PRId64, pruning->delivery->dir.path, uid);
    struct error error;
    AUTO_CLOSE int user_fd = dump_dir_enter(&pruning->delivery->dir, uid, UNKNOWN, false, &error);
    if (user_fd < 0) {
        complain("not pruned: %s", error.text);
        pruning->status = EXIT_FAILED;
        return;
    }
    AUTO_CLOSEDIR DIR *jobs = list(pruning, user_fd, path);
    for (struct dirent *job; jobs && (job = readdir(jobs));) {
        if (*job->d_name == '.' && !text_equal(job->d_name, SNAPSHOT_JOBS_DIR))
            continue;
        snprintf(job_path, sizeof job_path, "%s/%s", path, job->d_name);
        TEXT_SET(job_path, job_path);
        supervisor_stage("pruning %s: is that storage hung?", job_path);
        AUTO_CLOSE int job_fd = dump_dir_open_owned(user_fd, path, job->d_name, uid, &error);
        /* An empty directory that we did not empty may be about to get its dump. */
        if (job_fd >= 0 && prune_job(pruning, job_fd, job_path))
            unlinkat(user_fd, job->d_name, AT_REMOVEDIR);
    }
}

int upkeep_prune(const struct delivery *delivery, int64_t before_ms)
{
    struct pruning pruning = {delivery, before_ms, EXIT_OK};
    supervisor_stage("pruning %s: is that storage hung?", delivery->dir.path);
    struct error error;
    AUTO_CLOSE int dir_fd = dump_dir_open(delivery->dir.path, &error);
    if (dir_fd < 0) {
        complain("not pruned: %s", error.text);
        return EXIT_FAILED;
    }
    AUTO_CLOSEDIR DIR *users = list(&pruning, dir_fd, delivery->dir.path);
    for (struct dirent *user; users && (user = readdir(users));) {
        int64_t uid = text_number(user->d_name);
        if (!known(uid) || (geteuid() != 0 && uid != geteuid()))
            continue;
        prune_user(&pruning, uid);
        identity_restore();
    }
    return pruning.status;
}
