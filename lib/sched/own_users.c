#include "lib/sched/own_users.h"

#include <pwd.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"

struct own_users own_users_read(const char *passwd_path)
{
    struct own_users own_users = {.count = 0};
    AUTO_FCLOSE FILE *file = fopen(passwd_path, "re");
    struct passwd entry, *found;
    char buffer[4096];
    while (file && fgetpwent_r(file, &entry, buffer, sizeof buffer, &found) == 0)
        for (const struct scheduler *const *each = schedulers; *each; each++)
            if ((*each)->own_user && text_equal((*each)->own_user, found->pw_name) &&
                own_users.count < MOST_OWN_USERS)
                own_users.items[own_users.count++] = (struct own_user){*each, found->pw_uid};
    return own_users;
}

int64_t own_users_uid(const struct own_users *own_users, const struct scheduler *scheduler)
{
    LIST_EACH (own_user, own_users)
        if (own_user->scheduler == scheduler)
            return own_user->uid;
    return UNKNOWN;
}
