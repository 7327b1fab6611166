/* jobmemd: the command line. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/log.h"
#include "daemon/reader/helper.h"
#include "daemon/service.h"
#include "daemon/systemd.h"
#include "lib/base/standard_fds.h"
#include "lib/config/group.h"
#include "lib/gpu/helper.h"
#include "lib/record/protocol.h"

enum { EXIT_USAGE = 2 };

static const char help[] =
    "Usage: jobmemd [OPTION]...\n"
    "Record the memory of every batch job on this node. It stays in the foreground.\n\n"
    "      --config FILE     the configuration (default " DEFAULT_CONFIG ")\n"
    "      --socket PATH     where to listen (default " DEFAULT_SOCKET ")\n"
    "      --state-dir DIR   where to keep the history (default /var/lib/jobmem)\n"
    "      --interval TIME   between samples, from 100ms to 1h (default 1s)\n"
    "      --sysroot DIR     read sys, proc and dev/kmsg below DIR\n"
    "      --watch-self ID   record the daemon's own cgroup as job ID, and no other\n"
    "      --check-config    check the configuration and exit\n"
    "      --reader          be the reader helper; see jobmemd(8)\n"
    "      --gpu-helper      be a GPU helper; see jobmem-gpu(8)\n"
    "  -h, --help            this text\n"
    "  -V, --version         the version\n\n"
    "Example:\n"
    "  jobmemd --socket /tmp/jobmem.sock --state-dir /tmp/jobmem --interval 500ms\n";

/* A group that is missing may only be late, so it must not stop a reload. */
static int check_names(const struct config *config)
{
    if (*config->admin_group && !known(group_find_gid(config->admin_group)))
        log_print(LOG_WARNING, "admin_group: there is no group '%s' now", config->admin_group);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    static struct options options;
    static struct settings settings;
    static int check_only, reader, gpu_helper;
    const char **values[] = {&options.config,   &options.socket,  &options.state_dir,
                             &options.interval, &options.sysroot, &options.watch_self};
    static const struct option long_options[] = {
        {"config", required_argument, NULL, 0},        {"socket", required_argument, NULL, 0},
        {"state-dir", required_argument, NULL, 0},     {"interval", required_argument, NULL, 0},
        {"sysroot", required_argument, NULL, 0},       {"watch-self", required_argument, NULL, 0},
        {"check-config", no_argument, &check_only, 1}, {"reader", no_argument, &reader, 1},
        {"gpu-helper", no_argument, &gpu_helper, 1},   {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},           {0},
    };
    int result = standard_fds_ensure();
    if (result < 0) {
        log_print(LOG_ERR, "cannot open /dev/null: %s", strerror(-result));
        return EXIT_FAILURE;
    }
    int option, index = 0;
    while ((option = getopt_long(argc, argv, "hV", long_options, &index)) == 0)
        if ((size_t)index < COUNT_OF(values))
            *values[index] = optarg;
    if (option == 'h' || option == 'V') {
        fputs(option == 'h' ? help : "jobmemd " JOBMEM_VERSION "\n", stdout);
        return EXIT_SUCCESS;
    }
    if (option != -1 || optind < argc) {
        if (option == -1)
            log_print(LOG_ERR, "unexpected argument '%s'", argv[optind]);
        fputs("Try 'jobmemd --help'.\n", stderr);
        return EXIT_USAGE;
    }
    if (reader) {
        int passed_fd = systemd_passed_socket();
        return reader_main(passed_fd >= 0 ? passed_fd : STDIN_FILENO, options.sysroot);
    }
    if (gpu_helper) {
        result = gpu_helper_serve(STDIN_FILENO, options.sysroot, false);
        if (result < 0)
            log_print(LOG_ERR, "the GPU helper cannot serve the daemon: %s", strerror(-result));
        return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
    }

    struct error error;
    int status = EXIT_FAILURE;
    if (settings_load(&settings, &options, &error) < 0)
        log_print(LOG_ERR, "%s", error.text);
    else
        status = check_only ? check_names(&settings.config) : service_run(&options, &settings);
    config_free(&settings.config);
    return status;
}
