/* The dump directory is on shared storage, which can hang, so a child process looks at it. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "cli/doctor/checks.h"
#include "cli/epilog/dump_dir.h"
#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/kernel/file.h"

static const char check[] = "dump_dir";

/* The uid whose directory is a symlink, a file or someone else's; or UNKNOWN. */
static int64_t find_squatted(int dir_fd)
{
    AUTO_CLOSEDIR DIR *users = file_open_dir(dir_fd, ".");
    for (struct dirent *user; users && (user = readdir(users));) {
        int64_t uid = text_number(user->d_name);
        struct stat status;
        if (known(uid) && fstatat(dir_fd, user->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            (!S_ISDIR(status.st_mode) || status.st_uid != uid))
            return uid;
    }
    return UNKNOWN;
}

/* Adds exactly one finding: the worst. */
static void examine(struct checkup *checkup)
{
    const char *path = checkup->config->dump_dir;
    struct error error;
    AUTO_CLOSE int fd = dump_dir_open(path, &error);
    struct stat status;
    struct statvfs system;
    if (fd < 0 || fstat(fd, &status) < 0 || fstatvfs(fd, &system) < 0) {
        checkup_add(checkup, check, GRADE_PROBLEM,
                    "Mount its storage, or make it: owned by root, with mode 755.",
                    "No dump can be saved: %s.", fd < 0 ? error.text : strerror(errno));
        return;
    }
    int64_t squatted = find_squatted(fd);
    if (system.f_flag & ST_RDONLY)
        checkup_add(checkup, check, GRADE_PROBLEM, "Mount it for writing.", "%s is read-only.",
                    path);
    else if ((system.f_blocks && !system.f_bavail) || (system.f_files && !system.f_favail))
        checkup_add(checkup, check, GRADE_PROBLEM,
                    "Make room, or set dump_retention; then run 'jobmem epilog --catch-up'.",
                    "%s is full.", path);
    else if (known(squatted))
        checkup_add(checkup, check, GRADE_PROBLEM, "Remove it, or give it to that user.",
                    "%s/%" PRId64 " is not a directory of uid %" PRId64 ", who gets no dumps.",
                    path, squatted, squatted);
    else if (status.st_mode & (S_IWGRP | S_IWOTH) || (status.st_uid && status.st_uid != getuid()))
        checkup_add(checkup, check, GRADE_WARNING,
                    "Give it to root, with mode 755. Where root cannot write there, make each "
                    "user's directory beforehand.",
                    "Others than root can write in %s, so one user can take another's name there.",
                    path);
    else
        checkup_add(checkup, check, GRADE_OK, NULL, "%s has %s free.", path,
                    size_text((int64_t)(system.f_bavail * system.f_frsize)).text);
}

void check_dump_dir(struct checkup *checkup)
{
    const char *path = checkup->config->dump_dir;
    if (!*path) {
        checkup_add(checkup, check, GRADE_NOTE,
                    "Set dump_dir to shared storage, and add the scheduler's hook from "
                    "share/jobmem/contrib.",
                    "None is set, so a job can be looked up only on its own node.");
        return;
    }
    if (!checkup_examine_patiently(checkup, examine))
        checkup_add(checkup, check, GRADE_PROBLEM,
                    "Mend its storage; then run 'jobmem epilog --catch-up'.", "%s does not answer.",
                    path);
}
