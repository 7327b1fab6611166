#include "daemon/settings.h"

#include <stdio.h>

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
    settings->own_users = own_users_read(passwd);
    settings->delegation = walk_find_delegation(passwd);
    return 0;
}
