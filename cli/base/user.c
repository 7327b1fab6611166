#include "cli/base/user.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>

#include "cli/command.h"
#include "lib/base/text.h"

struct label user_text(int64_t uid)
{
    /* A table asks for the same few users again and again, and the answer may come from LDAP. */
    static struct {
        int64_t uid;
        struct label name;
    } remembered[256];
    if (uid < 0)
        return (struct label){"-"};
    __auto_type slot = &remembered[(size_t)uid % COUNT_OF(remembered)];
    if (slot->uid != uid || !*slot->name.text) {
        const struct passwd *account = uid <= UINT32_MAX ? getpwuid((uid_t)uid) : NULL;
        slot->uid = uid;
        if (account)
            TEXT_SET(slot->name.text, account->pw_name);
        else
            snprintf(slot->name.text, sizeof slot->name.text, "%" PRId64, uid);
    }
    return slot->name;
}

int64_t user_option(const char *option, const char *text)
{
    const struct passwd *account = getpwnam(text);
    int64_t uid = account ? account->pw_uid : text_number(text);
    if (!known(uid))
        fail_usage("%s: there is no user '%s'", option, text);
    return uid;
}
