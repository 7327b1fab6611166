#include "cli/epilog/identity.h"

#include <errno.h>
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"

enum { NO_GROUP = 65534 };

static bool assumed;

int identity_assume(int64_t uid, int64_t gid, struct error *error)
{
    if (uid == geteuid())
        return 0;
    if (geteuid() != 0)
        return error_set(error, -EPERM, "only root can write as uid %" PRId64, uid);
    /* To the kernel, the highest id means "leave as it is". */
    if (uid < 0 || uid >= UINT32_MAX || gid >= UINT32_MAX)
        return error_set(error, -EINVAL, "uid %" PRId64 " or its group is out of range", uid);

    const struct passwd *account = getpwuid((uid_t)uid);
    gid_t group = account ? account->pw_gid : known(gid) ? (gid_t)gid : NO_GROUP;
    assumed = true;
    if ((account ? initgroups(account->pw_name, group) : setgroups(0, NULL)) == 0 &&
        setegid(group) == 0 && seteuid((uid_t)uid) == 0)
        return 0;
    int code = errno;
    identity_restore();
    return error_set(error, -code, "cannot become uid %" PRId64 ": %s", uid, strerror(code));
}

void identity_restore(void)
{
    if (assumed && (seteuid(0) < 0 || setegid(getgid()) < 0 || setgroups(0, NULL) < 0))
        fail(EXIT_FAILED, "cannot become root again: %s", strerror(errno));
    assumed = false;
}
