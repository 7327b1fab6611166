/* Whether admin_group is known: to this command, as it is to the hook, and to the daemon. */
#include <inttypes.h>

#include "cli/doctor/checks.h"
#include "lib/config/group.h"

static const char check[] = "admin_group";

static void examine(struct checkup *checkup)
{
    const char *name = checkup->config->admin_group;
    int64_t gid = group_find_gid(name);
    bool dumps = *checkup->config->dump_dir;
    enum admin_group_state state =
        checkup->daemon ? checkup->daemon->admin_group_state : ADMIN_GROUP_UNSET;
    if (!known(gid))
        checkup_add(checkup, check, dumps ? GRADE_PROBLEM : GRADE_WARNING,
                    "Correct the name, or give the group's number. If its directory service is "
                    "only late, the rights follow by themselves.",
                    "There is no group '%s' here, so its members see only their own jobs%s.", name,
                    dumps ? ", and a user's first dump has to wait" : "");
    else if (state == ADMIN_GROUP_AWAITED || state == ADMIN_GROUP_MISSING)
        checkup_add(checkup, check, GRADE_WARNING,
                    "It asks again every minute, and at a reload. It has no network, so where "
                    "look-ups do not go through a local service such as sssd, give the number.",
                    "The daemon has not found the group '%s' (%" PRId64
                    "), so its members see only their own jobs.",
                    name, gid);
    else
        checkup_add(checkup, check, GRADE_OK, NULL, "The group '%s' has the id %" PRId64 ".", name,
                    gid);
}

void check_admin_group(struct checkup *checkup)
{
    const char *name = checkup->config->admin_group;
    if (*name && !checkup_examine_patiently(checkup, examine))
        checkup_add(checkup, check, GRADE_WARNING,
                    "Mend the name service, or give the group's number.",
                    "The name service does not answer about the group '%s'.", name);
}
