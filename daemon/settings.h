/* The configuration with the command line laid over it. Loading can wait on a disk, so a reload
 * does it off the event loop. */
#pragma once

#include "lib/sched/own_users.h"
#include "lib/sched/walk.h"

/* NULL where the option was not given. */
struct options {
    const char *config, *socket, *state_dir, *interval, *sysroot;
    const char *watch_self; /* the job id to give the daemon's own cgroup */
};

struct settings {
    struct config config;
    struct own_users own_users;
    struct delegation delegation;
};

/* Free `settings` with config_free() whatever the result. */
int settings_load(struct settings *settings, const struct options *options, struct error *error);
