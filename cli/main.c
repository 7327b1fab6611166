/* jobmem: picks the subcommand. */
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "lib/base/standard_fds.h"
#include "lib/base/text.h"

#define COMMAND_ADDRESS(name) &name##_command,
static const struct command *const commands[] = {EACH_COMMAND(COMMAND_ADDRESS) NULL};

static void print_help(FILE *out)
{
    fputs("Usage: jobmem COMMAND [OPTION]... [JOB]...\n"
          "How much memory a batch job needed, why it was killed, and what to ask for.\n\n",
          out);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(out, "  %-9s %s\n", (*command)->name, (*command)->summary);
    fputs("\nExample:\n  jobmem show 4711\n\n"
          "'jobmem COMMAND --help' describes a command, and jobmem(1) all of them.\n",
          out);
}

static int dispatch(int argc, char **argv)
{
    static char help_option[] = "--help";
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    char *name = argv[1];
    if (text_equal(name, "--version") || text_equal(name, "-V")) {
        puts("jobmem " JOBMEM_VERSION);
        return EXIT_OK;
    }
    if (text_equal(name, "--help") || text_equal(name, "-h") || text_equal(name, "help")) {
        if (argc == 2) {
            print_help(stdout);
            return EXIT_OK;
        }
        name = argv[1] = argv[2];
        argv[2] = help_option;
    }
    for (const struct command *const *command = commands; *command; command++)
        if (text_equal((*command)->name, name))
            return command_run(*command, argc - 1, argv + 1);
    if (*name == '-')
        fail_usage("options go after the command, as in 'jobmem jobs %s'", name);
    fail_usage("unknown command '%s'", name);
}

int main(int argc, char **argv)
{
    int result = standard_fds_ensure();
    if (result < 0)
        fail(EXIT_FAILED, "cannot open /dev/null: %s", strerror(-result));
    setlocale(LC_CTYPE, "");
    command_exit(dispatch(argc, argv));
}
