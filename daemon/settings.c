#include "daemon/settings.h"

#include <errno.h>
#include <grp.h>
#include <stdio.h>

#include "lib/base/text.h"

static int find_admin_group(struct settings *settings, struct error *error)
{
    const char *name = settings->config.admin_group;
    settings->admin_gid = text_number(name);
    if (!*name || known(settings->admin_gid))
        return 0;
    const struct group *group = getgrnam(name);
    if (!group)
        return error_set(error, -ENOENT,
                         "admin_group: there is no group '%s'; for one that lives in a directory "
                         "service, give its number",
                         name);
    settings->admin_gid = group->gr_gid;
    return 0;
}

int settings_load(struct settings *settings, const struct options *options, struct error *error)
{
    struct config *config = &settings->config;
    config_init(config);
    int result = config_load(config, options->config, error);

    const char *const overrides[][2] = {
        {"socket", options->socket},
        {"state_dir", options->state_dir},
        {"interval", options->interval},
    };
    for (size_t i = 0; i < COUNT_OF(overrides) && result == 0; i++)
        if (overrides[i][1])
            result = config_set(config, overrides[i][0], overrides[i][1], error);
    if (result < 0)
        return result;

    char passwd[PATH_MAX];
    snprintf(passwd, sizeof passwd, "%s/etc/passwd", options->sysroot ? options->sysroot : "");
    settings->delegation = walk_find_delegation(passwd);
    return find_admin_group(settings, error);
}
