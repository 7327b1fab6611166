#include "lib/config/group.h"

#include <grp.h>

#include "lib/base/number.h"
#include "lib/base/text.h"

int64_t group_find_gid(const char *name)
{
    if (!*name || known(text_number(name)))
        return text_number(name);
    const struct group *group = getgrnam(name);
    return group ? (int64_t)group->gr_gid : UNKNOWN;
}
