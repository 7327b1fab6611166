#include "cli/dumps/skipped.h"

#include <unistd.h>

#include "cli/command.h"
#include "lib/config/group.h"

enum { MAX_COMPLAINTS = 50 };

static bool told_of_loss;

void dumps_complain(const char *path, const char *cause)
{
    static int count;
    told_of_loss = true;
    if (count < MAX_COMPLAINTS)
        complain("skipping %s: %s", path, cause);
    else if (count == MAX_COMPLAINTS)
        complain("more is skipped, and not named");
    count += count <= MAX_COMPLAINTS;
}

static bool should_see_all(void)
{
    if (geteuid() == 0)
        return true;
    int64_t gid = group_find_gid(command_config()->admin_group);
    return known(gid) && (gid == getegid() || group_member((gid_t)gid));
}

/* Only an admin is told, and of each kind only once. */
static bool is_news_to_admin(bool *considered)
{
    bool tells = !*considered && should_see_all();
    *considered = true;
    told_of_loss |= tells;
    return tells;
}

void dumps_complain_of_closed(const char *path)
{
    static bool considered;
    if (!is_news_to_admin(&considered))
        return;
    if (geteuid() == 0)
        complain("dumps are left out, since root may not read %s; where the storage squashes root, "
                 "ask as the job's owner or a member of admin_group",
                 path);
    else
        complain("dumps are left out, since you may not read %s; it needs the group %s and mode "
                 "2750, and the file server must know you as a member",
                 path, command_config()->admin_group);
}

void dumps_complain_of_unlisted(const char *path)
{
    static bool considered;
    if (is_news_to_admin(&considered))
        complain("other users' dumps are left out, since you may not list %s", path);
}

bool dumps_were_left_out(void)
{
    return told_of_loss;
}
