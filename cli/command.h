/* A subcommand, and what all of them share: options, help, exit statuses and complaints. */
#pragma once

#include <getopt.h>

#include "lib/base/list.h"
#include "lib/config/config.h"

enum exit_status {
    EXIT_OK = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_NO_JOB = 3,
    EXIT_NO_DAEMON = 4,
    EXIT_JOB_ENDED = 5,
};

struct command {
    const char *name;
    const char *summary; /* for the list in `jobmem --help` */
    const char *help;    /* usage, options and an example */

    /* For getopt_long. -h, --help, --socket and --config are added to them. */
    const char *short_options;
    const struct option *long_options;

    /* Optional: prints what follows `help`, such as the columns of a table. */
    void (*print_more_help)(void);

    /* argv[0] is the command's name. Returns an enum exit_status. */
    int (*run)(int argc, char **argv);
};

/* The values of long options that have no letter. A command's own start at FIRST_LONG_OPTION, and
 * each set that commands share starts a hundred further on. */
enum { OPTION_SOCKET = 256, OPTION_CONFIG, OPTION_JSON, FIRST_LONG_OPTION };

/* An abbreviation that a release took and that newer options would make ambiguous. Listed among the
 * long options, it is an exact match, which getopt_long prefers. */
#define OLD_ABBREVIATION(name, has_argument, value)                                                \
    {                                                                                              \
        (name), (has_argument), NULL, (value)                                                      \
    }

/* Runs the command that argv[0] names. */
int command_run(const struct command *command, int argc, char **argv);

/* getopt_long for the running command; -1 after the last option. It deals with the shared options
 * itself, and exits after --help or a wrong option. */
int command_next_option(int argc, char **argv);

/* Prints "jobmem: MESSAGE" on stderr, cleaned for the terminal. */
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);

/* Complain and exit. The second exits with EXIT_USAGE and points to --help. */
__attribute__((noreturn, format(printf, 2, 3))) void fail(enum exit_status status,
                                                          const char *format, ...);
__attribute__((noreturn, format(printf, 1, 2))) void fail_usage(const char *format, ...);

/* Exits with `status`, but fails if that is EXIT_OK and the output could not be written. */
__attribute__((noreturn)) void command_exit(int status);

__attribute__((noreturn)) void fail_out_of_memory(void);

/* Returns `pointer`, or exits if an allocation has failed. */
__attribute__((returns_nonnull)) void *allocated(void *pointer);

/* LIST_ADD that exits when memory is short. */
#define MUST_ADD(list) ((__typeof__((list)->items))allocated(LIST_ADD(list)))

/* The whole number in an option's argument; a usage error if it is outside the bounds. */
int64_t command_number(const char *option, const char *text, int64_t least, int64_t most);

/* The configuration, from --config, JOBMEM_CONFIG or the default place, read on first use. Never
 * NULL: after a failure it holds what was read before the fault, and command_config_error() says
 * why. That is NULL when all is well. */
const struct config *command_config(void);
const char *command_config_error(void);

/* The daemon's socket: --socket, else JOBMEM_SOCKET, else the configuration's. */
const char *command_socket(void);
