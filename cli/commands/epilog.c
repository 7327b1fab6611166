/* jobmem epilog: the options, and which of the jobs in cli/epilog/ to do. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/commands.h"
#include "cli/epilog/hook.h"
#include "cli/epilog/stamp.h"
#include "cli/epilog/supervisor.h"
#include "cli/epilog/upkeep.h"
#include "lib/base/clock.h"
#include "lib/config/group.h"
#include "lib/sched/scheduler.h"

/* The timer is in no hurry, but must not wait on hung storage for ever. */
#define UPKEEP_STAGE_MS MINUTE_MS

enum {
    OPTION_DIR = FIRST_LONG_OPTION,
    OPTION_SCHEDULER,
    OPTION_POINTS,
    OPTION_TIMEOUT,
    OPTION_SUMMARY,
    OPTION_STDERR,
    OPTION_CATCH_UP,
    OPTION_PRUNE,
    OPTION_SNAPSHOT,
    OPTION_STATE_DIR,
};

struct epilog_options {
    const char *dir, *scheduler, *points, *timeout, *state_dir;
    bool summary, catch_up, prune, snapshot, verbose;
};

static bool is_upkeep(const struct epilog_options *options)
{
    return options->catch_up || options->prune || options->snapshot;
}

static void override(struct config *config, const char *key, const char *value)
{
    struct error error;
    if (value && config_set(config, key, value, &error) < 0)
        fail_usage("%s", error.text);
}

static struct epilog_options read_options(int argc, char **argv)
{
    struct epilog_options options = {0};
    for (int option; (option = command_next_option(argc, argv)) != -1;) {
        if (option == OPTION_DIR)
            options.dir = optarg;
        else if (option == OPTION_SCHEDULER)
            options.scheduler = optarg;
        else if (option == OPTION_POINTS)
            options.points = optarg;
        else if (option == OPTION_TIMEOUT)
            options.timeout = optarg;
        else if (option == OPTION_STATE_DIR)
            options.state_dir = optarg;
        options.summary |= option == OPTION_SUMMARY;
        options.catch_up |= option == OPTION_CATCH_UP;
        options.prune |= option == OPTION_PRUNE;
        options.snapshot |= option == OPTION_SNAPSHOT;
        options.verbose |= option == 'v';
        if (option == OPTION_STDERR || is_upkeep(&options))
            supervisor_skip_journal();
        if (is_upkeep(&options))
            supervisor_allow_failure();
    }
    if (options.scheduler && !scheduler_find(options.scheduler))
        fail_usage("unknown scheduler '%s'", options.scheduler);
    if (is_upkeep(&options) && optind < argc)
        fail_usage("unexpected argument '%s'", argv[optind]);
    return options;
}

static void find_admin_group(struct dump_dir *dir, const char *name)
{
    dir->admin_gid = UNKNOWN;
    if (!*name || geteuid() != 0)
        return;
    supervisor_stage("looking up the group %s: is the name service hung?", name);
    dir->admin_gid = group_find_gid(name);
    dir->awaits_admin_group = !known(dir->admin_gid);
    if (dir->awaits_admin_group)
        complain("admin_group: there is no group '%s'", name);
}

static int run_upkeep(const struct epilog_options *options, const struct delivery *delivery)
{
    int64_t now_ms = clock_wall_ms(), retention_ms = delivery->config->dump_retention_ms;
    int64_t oldest_ms = known(retention_ms) ? now_ms - retention_ms : 0;
    if (!delivery->dir.path)
        fail_usage("set dump_dir in the configuration, or give --dir");
    if (options->prune && !known(retention_ms))
        fail_usage("--prune needs dump_retention in the configuration");
    if (options->snapshot && (options->catch_up || options->prune))
        fail_usage("--snapshot does not go with --catch-up or --prune");
    /* The timer may outlive the setting, and then takes back the snapshots that are out. */
    if (options->snapshot && !options->state_dir && !known(delivery->config->snapshot_interval_ms))
        fail_usage("--snapshot needs snapshot_interval in the configuration");
    AUTO_CLOSE int state_fd = -1;
    if (options->state_dir && (state_fd = open(options->state_dir, O_PATH | O_DIRECTORY)) < 0)
        fail(EXIT_FAILED, "cannot open %s: %s", options->state_dir, strerror(errno));

    if (options->snapshot)
        return upkeep_snapshots(delivery, state_fd);
    int status = EXIT_OK;
    if (options->catch_up) {
        int64_t since_ms = max_of(stamp_read_caught_up(state_fd, delivery->dir.path), oldest_ms);
        status = upkeep_catch_up(delivery, &since_ms);
        stamp_write_caught_up(state_fd, since_ms);
    }
    if (options->prune || (oldest_ms && stamp_read(state_fd, "pruned") < now_ms - DAY_MS)) {
        int pruned = upkeep_prune(delivery, oldest_ms);
        stamp_write(state_fd, "pruned", now_ms);
        status = status == EXIT_OK ? pruned : status;
    }
    return status;
}

static int work(int argc, char **argv)
{
    struct epilog_options options = read_options(argc, argv);
    bool upkeep = is_upkeep(&options);
    if (options.timeout) {
        struct config early = {0};
        override(&early, "epilog_timeout", options.timeout);
        supervisor_set_timeout(early.epilog_timeout_ms);
    }
    supervisor_stage("reading the configuration");
    struct config config = *command_config();
    override(&config, "dump_points", options.points);
    config.epilog_summary |= options.summary;
    if (!options.timeout)
        supervisor_set_timeout(upkeep ? UPKEEP_STAGE_MS : config.epilog_timeout_ms);
    if (command_config_error() && upkeep)
        fail(EXIT_FAILED, "%s", command_config_error());
    if (command_config_error())
        complain("%s; going on with the settings before it", command_config_error());

    umask(022);
    const char *dir = options.dir ?: config.dump_dir;
    struct delivery delivery = {
        {.path = *dir ? dir : NULL, .may_be_made = options.dir != NULL}, &config, options.verbose};
    find_admin_group(&delivery.dir, config.admin_group);
    if (upkeep)
        return run_upkeep(&options, &delivery);
    if (!*dir && !config.epilog_summary)
        complain("no dump is written: set dump_dir in the configuration, or give --dir");
    hook_run(&delivery, options.scheduler, argv + optind);
    return EXIT_OK;
}

static int run(int argc, char **argv)
{
    return supervise(work, argc, argv);
}

const struct command epilog_command = {
    .name = "epilog",
    .summary = "save a job's dump, from the scheduler's end-of-job hook",
    .help = "Usage: jobmem epilog [OPTION]... [-- HOOK_ARGUMENT...]\n"
            "       jobmem epilog --catch-up | --prune | --snapshot [OPTION]...\n"
            "Finish the record of the job that the hook names, and save it as\n"
            "DIR/UID/JOB_ID/HOST.START_MS.json. As a hook it always exits 0 within its\n"
            "time, and says in the journal what went wrong.\n\n"
            "      --dir DIR         where dumps go (default: dump_dir)\n"
            "      --scheduler NAME  whose hook this is (default: any that fits)\n"
            "      --points N        points in the curve (default: dump_points, 2000)\n"
            "      --timeout TIME    when to give up (default: epilog_timeout, 5s)\n"
            "      --summary         add a summary to the job's error file, or else its output\n"
            "      --stderr          keep complaints out of the journal\n"
            "  -v, --verbose         print each file that is written or removed\n"
            "      --catch-up        write the dumps that were missed, and prune\n"
            "      --prune           only remove dumps older than dump_retention\n"
            "      --snapshot        save the running jobs and the node (see snapshot_interval)\n"
            "      --state-dir DIR   where a timer notes how far it has come\n\n"
            "Example:\n"
            "  jobmem epilog --scheduler slurm --dir /shared/jobmem\n",
    .short_options = "v",
    .long_options =
        (const struct option[]){{"dir", required_argument, NULL, OPTION_DIR},
                                {"scheduler", required_argument, NULL, OPTION_SCHEDULER},
                                {"points", required_argument, NULL, OPTION_POINTS},
                                {"timeout", required_argument, NULL, OPTION_TIMEOUT},
                                {"summary", no_argument, NULL, OPTION_SUMMARY},
                                {"stderr", no_argument, NULL, OPTION_STDERR},
                                {"verbose", no_argument, NULL, 'v'},
                                {"catch-up", no_argument, NULL, OPTION_CATCH_UP},
                                {"prune", no_argument, NULL, OPTION_PRUNE},
                                {"snapshot", no_argument, NULL, OPTION_SNAPSHOT},
                                {"state-dir", required_argument, NULL, OPTION_STATE_DIR},
                                {0}},
    .run = run,
};
