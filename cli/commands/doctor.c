/* jobmem doctor: what works on this node, and how to mend the rest. cli/doctor/ has the checks. */
#include <string.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/doctor/checks.h"
#include "cli/render/terminal.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

enum { OPTION_SYSROOT = FIRST_LONG_OPTION };

/* systemd reports the daemon as started before its helper is up, which can take seconds. */
enum { LONGEST_START_MS = 15000, START_PAUSE_US = 100000 };

static const char *const grade_names[] = {"ok", "note", "warning", "problem"};

static const struct field finding_fields[] = {
    TEXT_FIELD(struct finding, check),
    CHOICE_FIELD(struct finding, grade, grade_names),
    TEXT_FIELD(struct finding, message),
    TEXT_FIELD(struct finding, remedy),
};
static const struct shape finding_shape = SHAPE(struct finding, finding_fields);

/* Whether an answer is still due, of those that a daemon asks for as it starts. */
static bool is_starting(const struct daemon_status *daemon)
{
    int64_t age_ms = clock_wall_ms() - daemon->started_ms;
    bool awaits_helper =
        !*daemon->reader_error && !daemon->kernel_log && !*daemon->kernel_log_error;
    return age_ms >= 0 && age_ms < LONGEST_START_MS &&
           (awaits_helper || daemon->admin_group_state == ADMIN_GROUP_AWAITED);
}

static int get_settled_status(struct client *client, struct daemon_status *daemon)
{
    int status;
    while ((status = client_get_status(client, daemon)) == EXIT_OK && is_starting(daemon)) {
        fields_free(&daemon_status_shape, daemon);
        usleep(START_PAUSE_US);
    }
    return status;
}

static void check_configuration(struct checkup *checkup)
{
    if (command_config_error())
        checkup_add(checkup, "config", GRADE_PROBLEM,
                    "Correct it: until then the daemon neither starts nor reloads.", "%s",
                    command_config_error());
    else
        checkup_add(checkup, "config", GRADE_OK, NULL, "The configuration is valid.");
}

static void check_daemon(struct checkup *checkup, const struct client *client)
{
    const struct daemon_status *daemon = checkup->daemon;
    if (!daemon) {
        checkup_add(checkup, "daemon", GRADE_PROBLEM,
                    "Start it with 'systemctl enable --now jobmemd'; if it will not run, "
                    "'journalctl -u jobmemd' says why.",
                    "No job is being recorded: %.*s.", (int)strcspn(client->error.text, ";"),
                    client->error.text);
        return;
    }
    bool same = text_equal(daemon->version, JOBMEM_VERSION);
    checkup_add(checkup, "daemon", same ? GRADE_OK : GRADE_NOTE,
                same ? NULL : "This command is version " JOBMEM_VERSION ": restart the daemon.",
                "jobmemd %s has run on %s for %s.", daemon->version, daemon->host,
                duration_text(max_of(clock_wall_ms() - daemon->started_ms, 0)).text);
}

static void print_finding(const struct finding *finding)
{
    char lead[64];
    int indent =
        snprintf(lead, sizeof lead, "%-8s%-12s", grade_names[finding->grade], finding->check);
    bool stressed = finding->grade >= GRADE_WARNING && terminal_colour(stdout);
    if (stressed)
        fputs(finding->grade == GRADE_PROBLEM ? STYLE_ALARM : STYLE_BOLD, stdout);
    print_wrapped(stdout, lead, finding->message);
    if (stressed)
        fputs(STYLE_RESET, stdout);
    snprintf(lead, sizeof lead, "%*s", indent, "-> ");
    if (*finding->remedy)
        print_wrapped(stdout, lead, finding->remedy);
}

/* Returns the number of problems. */
static int print_findings(const struct checkup *checkup, bool json)
{
    int counts[COUNT_OF(grade_names)] = {0};
    LIST_EACH (finding, &checkup->findings) {
        counts[finding->grade]++;
        if (json)
            print_json_line(stdout, fields_to_json(&finding_shape, finding, FIELDS_SUMMARY));
        else
            print_finding(finding);
    }
    if (!json)
        printf("\n%d problem%s, %d warning%s.\n", counts[GRADE_PROBLEM],
               plural(counts[GRADE_PROBLEM]), counts[GRADE_WARNING], plural(counts[GRADE_WARNING]));
    return counts[GRADE_PROBLEM];
}

static int run(int argc, char **argv)
{
    struct checkup checkup = {.sysroot = ""};
    bool json = false;
    for (int option; (option = command_next_option(argc, argv)) != -1;) {
        json |= option == OPTION_JSON;
        if (option == OPTION_SYSROOT)
            checkup.sysroot = optarg;
    }
    if (optind < argc)
        fail_usage("unexpected argument '%s'", argv[optind]);
    checkup.config = command_config();

    AUTO_CLIENT struct client client = client_new(command_socket());
    struct daemon_status daemon;
    int status = get_settled_status(&client, &daemon);
    checkup.daemon = status == EXIT_OK ? &daemon : NULL;
    check_configuration(&checkup);
    check_daemon(&checkup, &client);
    check_admin_group(&checkup);
    check_cgroups(&checkup);
    check_service(&checkup);
    check_gpus(&checkup);
    check_htcondor(&checkup);
    check_dump_dir(&checkup);
    check_delivery(&checkup);

    int problems = print_findings(&checkup, json);
    list_free(&checkup.findings);
    fields_free(&daemon_status_shape, &daemon);
    return status == EXIT_OK && problems ? EXIT_FAILED : status;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "what works on this node, and how to mend the rest",
    .help = "Usage: jobmem doctor [--json] [--sysroot DIR]\n"
            "Check the cgroups, the daemon, its helper and store, and the dump directory.\n"
            "It changes nothing. It exits 1 on a problem, 4 if the daemon is away, and 0 if\n"
            "there are only notes and warnings.\n\n"
            "      --json          one JSON object for each finding\n"
            "      --sysroot DIR   read sys/fs/cgroup, proc, dev and usr below DIR\n\n"
            "Example:\n"
            "  jobmem doctor --json | jq 'select(.grade != \"ok\")'\n",
    .long_options = (const struct option[]){{"json", no_argument, NULL, OPTION_JSON},
                                            {"sysroot", required_argument, NULL, OPTION_SYSROOT},
                                            {0}},
    .run = run,
};
