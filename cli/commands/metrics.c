/* jobmem metrics: the node's state for Prometheus. */
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/base/replace_file.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/metrics/exposition.h"
#include "cli/node/leftovers.h"
#include "lib/base/clock.h"

/* An ended job stays long enough for a scrape to get its final peak. */
#define LINGER_MS (2 * MINUTE_MS)

enum { OPTION_JOBS = FIRST_LONG_OPTION, OPTION_OUTPUT, MOST_JOBS = 10000 };

static int get_jobs(struct client *client, bool ended_too, int64_t now_ms, record_list *jobs)
{
    AUTO_JSON json_t *arguments = ended_too
                                      ? allocated(json_pack("{sb sI}", "all", true, "since_ms",
                                                            (json_int_t)(now_ms - LINGER_MS)))
                                      : NULL;
    int status = client_get_jobs(client, arguments, MOST_JOBS, jobs);
    if (status != EXIT_FAILED || !ended_too)
        return status;
    /* The running jobs need no store, and jobmem_store_up tells why the others are missing. */
    record_list_free(jobs);
    return client_get_jobs(client, NULL, MOST_JOBS, jobs);
}

static int print_metrics(FILE *out, bool with_jobs)
{
    AUTO_CLIENT struct client client = client_new(command_socket());
    struct daemon_status daemon;
    struct node_state node = {0};
    record_list jobs = {0};
    int64_t now_ms = clock_wall_ms();
    int status = client_get_status(&client, &daemon);
    if (status == EXIT_OK)
        status = client_get_node(&client, UNKNOWN, &node);
    if (status == EXIT_OK)
        status = get_jobs(&client, with_jobs, now_ms, &jobs);

    exposition_print_up(out, status == EXIT_OK, now_ms);
    if (status == EXIT_OK) {
        exposition_print_node(out, &daemon, &node, &jobs);
        AUTO_LEFTOVERS struct leftovers leftovers = {0};
        /* Others see only their own jobs, and a sum of those would mislead. */
        bool summed = daemon.admin && leftovers_fetch(&client, &node, &leftovers) == EXIT_OK;
        exposition_print_leftovers(out, &node, summed ? leftovers.remaining_bytes : UNKNOWN);
        if (*command_config()->dump_dir)
            exposition_print_delivery(out, &daemon, now_ms);
        if (with_jobs)
            exposition_print_jobs(out, &jobs);
    } else {
        complain("%s", client.error.text);
    }
    record_list_free(&jobs);
    fields_free(&node_state_shape, &node);
    fields_free(&daemon_status_shape, &daemon);
    return status;
}

static int write_metrics(const char *path, bool with_jobs)
{
    struct stat existing;
    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
        fail(EXIT_FAILED, "cannot replace %s: it is not a regular file", path);
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&text, &length));
    int status = print_metrics(out, with_jobs);
    fclose(out);

    AUTO_FREE char *dir = allocated(strdup(path));
    AUTO_FREE char *name = allocated(strdup(path));
    AUTO_CLOSE int dir_fd = open(dirname(dir), O_PATH | O_DIRECTORY);
    umask(022); /* node_exporter is another user */
    int result = dir_fd < 0 ? -errno : replace_file(dir_fd, basename(name), text, 0644, UNKNOWN);
    if (result < 0)
        complain("cannot write %s: %s", path, strerror(-result));
    return result < 0 ? EXIT_FAILED : status;
}

static int run(int argc, char **argv)
{
    const char *output = NULL;
    bool with_jobs = false;
    for (int option; (option = command_next_option(argc, argv)) != -1;) {
        with_jobs |= option == OPTION_JOBS;
        if (option == OPTION_OUTPUT)
            output = optarg;
    }
    if (optind < argc)
        fail_usage("unexpected argument '%s'", argv[optind]);
    if (command_config_error())
        complain("%s", command_config_error());
    with_jobs |= command_config()->metrics_jobs;
    return output ? write_metrics(output, with_jobs) : print_metrics(stdout, with_jobs);
}

const struct command metrics_command = {
    .name = "metrics",
    .summary = "the node's jobs and kills, as text for Prometheus",
    .help = "Usage: jobmem metrics [--jobs] [--output FILE]\n"
            "Print the node's series in Prometheus's text format. With the daemon away it\n"
            "prints jobmem_up 0, and exits 4.\n\n"
            "      --jobs          add series for each job (default: metrics_jobs)\n"
            "      --output FILE   replace FILE in one step, for the textfile collector\n\n"
            "Example:\n"
            "  jobmem metrics --output /var/lib/prometheus/node-exporter/jobmem.prom\n",
    .long_options = (const struct option[]){{"jobs", no_argument, NULL, OPTION_JOBS},
                                            {"output", required_argument, NULL, OPTION_OUTPUT},
                                            {0}},
    .run = run,
};
