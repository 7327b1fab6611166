/* Every subcommand, in the order of `jobmem --help`. Each is `NAME_command` in cli/commands/. */
#pragma once

#include "cli/command.h"

// clang-format off
#define EACH_COMMAND(X) \
    /* for users */ X(show) X(jobs) X(advise) X(compare) X(report) X(dump) X(top) \
    /* inside a job */ X(limit) X(run) X(wait) \
    /* for admins */ X(node) X(epilog) X(index) X(metrics) X(doctor)
// clang-format on

#define DECLARE_COMMAND(name) extern const struct command name##_command;
EACH_COMMAND(DECLARE_COMMAND)
