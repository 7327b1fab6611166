/* jobmem run: measures one command, with no daemon, no root and no scheduler. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/own/follow.h"
#include "cli/story/job.h"
#include "lib/advice/advice.h"
#include "lib/base/cleanup.h"
#include "lib/model/curve.h"
#include "lib/record/record_json.h"

static bool write_dump(int fd, struct record *record)
{
    curve_thin_record(record, (size_t)command_config()->dump_points);
    AUTO_JSON json_t *json = allocated(record_to_json(record, FIELDS_LISTS | FIELDS_CURVE));
    AUTO_FREE char *text = allocated(json_dumps(json, JSON_COMPACT));
    /* Fails for a pipe or a terminal, which have nothing to cut. */
    bool emptied = ftruncate(fd, 0) == 0 || errno == EINVAL;
    return emptied && dprintf(fd, "%s\n", text) >= 0;
}

static void do_nothing(int signal_number)
{
    (void)signal_number;
}

/* A reader that has left must cost neither the dump nor the command's status. The command would
 * inherit an ignored signal, but it does not inherit a handler. */
static void survive_broken_pipes(void)
{
    if (signal(SIGPIPE, do_nothing) == SIG_IGN)
        signal(SIGPIPE, SIG_IGN);
}

static int run(int argc, char **argv)
{
    const char *output = NULL;
    bool quiet = false;
    for (int option; (option = command_next_option(argc, argv)) != -1;) {
        if (option == 'o')
            output = optarg;
        else
            quiet = true;
    }
    if (optind == argc)
        fail_usage("run needs a command, as in 'jobmem run -- make'");

    /* Opened first, so that a bad path does not cost a run, and emptied last, so that a command
     * that cannot start does not cost the previous dump. */
    AUTO_CLOSE int fd = output ? open(output, O_WRONLY | O_CREAT | O_CLOEXEC, 0666) : -1;
    if (output && fd < 0)
        fail(EXIT_FAILED, "cannot write %s: %s", output, strerror(errno));

    survive_broken_pipes();
    AUTO_RECORD struct record record = {0};
    int status = follow_command(argv + optind, &record);
    record.rules = command_config()->rules;
    record_judge(&record);
    if (!quiet)
        summary_print(stderr, &record);
    if (output && !write_dump(fd, &record)) {
        complain("cannot write %s: %s", output, strerror(errno));
        return status ?: EXIT_FAILED;
    }
    return status;
}

const struct command run_command = {
    .name = "run",
    .summary = "measure one command, with no daemon",
    .help = "Usage: jobmem run [OPTION]... -- COMMAND [ARGUMENT]...\n"
            "Run a command and print to standard error how much memory it and its children\n"
            "needed. Pages that they share count once. It needs no daemon, no root and no\n"
            "scheduler, passes signals on, and exits with the command's status.\n\n"
            "  -o, --output FILE   also write a dump, for 'jobmem show --from FILE'\n"
            "  -q, --quiet         print no summary\n\n"
            "Example:\n"
            "  jobmem run --output build.json -- make -j8\n",
    .short_options = "+o:q",
    .long_options = (const struct option[]){{"output", required_argument, NULL, 'o'},
                                            {"quiet", no_argument, NULL, 'q'},
                                            {0}},
    .run = run,
};
