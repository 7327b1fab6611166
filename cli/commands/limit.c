/* jobmem limit: the memory that the calling process may really use. */
#include <inttypes.h>
#include <jansson.h>
#include <sys/resource.h>

#include "cli/base/numbers.h"
#include "cli/commands.h"
#include "cli/own/job.h"
#include "cli/own/limit.h"
#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

enum { OPTION_PERCENT = FIRST_LONG_OPTION, OPTION_MIB, OPTION_HUMAN, OPTION_SYSROOT };

struct bound {
    const char *source;
    int64_t bytes;
};

static int64_t resource_limit_bytes(__rlimit_resource_t resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur <= NUMBER_MAX
               ? (int64_t)limit.rlim_cur
               : UNKNOWN;
}

static struct bound tightest_bound(const struct own_limit *own)
{
    const struct bound bounds[] = {
        {"node", own->node.total_bytes},
        {"cgroup", own->cgroup_bytes},
        {"job", own->partly_hidden ? own_job_limit_bytes() : UNKNOWN},
        /* Some schedulers enforce a request with these, and not with a cgroup. */
        {"rlimit", min_known(resource_limit_bytes(RLIMIT_AS), resource_limit_bytes(RLIMIT_DATA))},
    };
    struct bound tightest = bounds[0];
    for (size_t i = 1; i < COUNT_OF(bounds); i++)
        if (min_known(bounds[i].bytes, tightest.bytes) != tightest.bytes)
            tightest = bounds[i];
    return tightest;
}

static void print_json(int64_t bytes, struct bound bound, const struct own_limit *own)
{
    int64_t node_bytes = own->node.total_bytes;
    AUTO_JSON json_t *json = allocated(json_pack(
        "{sI sI ss so}", "bytes", (json_int_t)bytes, "limit_bytes", (json_int_t)bound.bytes,
        "source", bound.source, "node_total_bytes", number_or_null(node_bytes)));
    json_dumpf(json, stdout, JSON_COMPACT);
    putchar('\n');
}

static int run(int argc, char **argv)
{
    int64_t percent = 100;
    const char *sysroot = "";
    int format = 'b';
    for (int option; (option = command_next_option(argc, argv)) != -1;) {
        if (option == OPTION_PERCENT)
            percent = command_number("--percent", optarg, 1, 100);
        else if (option == OPTION_SYSROOT)
            sysroot = optarg;
        else
            format = option;
    }
    if (optind < argc)
        fail_usage("limit takes no job: it describes the process that calls it");

    struct own_limit own = own_limit_read(sysroot);
    struct bound bound = tightest_bound(&own);
    if (!known(bound.bytes))
        fail(EXIT_FAILED, "there is no limit, and %s/proc/meminfo cannot be read", sysroot);
    if (own.partly_hidden && text_equal(bound.source, "node"))
        complain("this is the node's memory: the limit of a job, if there is one, cannot be seen "
                 "from here; pass the scheduler's variables into the container");
    int64_t bytes = percent_of(bound.bytes, percent);
    if (format == OPTION_JSON)
        print_json(bytes, bound, &own);
    else if (format == OPTION_HUMAN)
        puts(size_text(bytes).text);
    else
        printf("%" PRId64 "\n", format == OPTION_MIB ? bytes / MIB : bytes);
    return EXIT_OK;
}

const struct command limit_command = {
    .name = "limit",
    .summary = "the memory that the calling process may use",
    .help = "Usage: jobmem limit [OPTION]...\n"
            "Print the memory that the calling process may really use, so that a program\n"
            "can size itself to its job and not to the host. That is the least of its\n"
            "cgroup's limits, its ulimit -v and -d, and the node's memory. It needs no daemon.\n"
            "In a container that hides the job's cgroup, the scheduler's variables stand in.\n\n"
            "      --percent N     print N% of it\n"
            "  -b, --bytes         in bytes (the default)\n"
            "      --mib           in whole MiB\n"
            "      --human         as in 14.5 GiB\n"
            "      --json          with the source of the limit and the node's memory\n"
            "      --sysroot DIR   read sys/fs/cgroup and proc below DIR\n\n"
            "Example:\n"
            "  java -Xmx$(jobmem limit --percent 80) -jar solver.jar\n",
    .short_options = "b",
    .long_options = (const struct option[]){{"percent", required_argument, NULL, OPTION_PERCENT},
                                            {"bytes", no_argument, NULL, 'b'},
                                            {"mib", no_argument, NULL, OPTION_MIB},
                                            {"human", no_argument, NULL, OPTION_HUMAN},
                                            {"json", no_argument, NULL, OPTION_JSON},
                                            {"sysroot", required_argument, NULL, OPTION_SYSROOT},
                                            {0}},
    .run = run,
};
