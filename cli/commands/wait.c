/* jobmem wait: blocks until a job is near its limit, or heading for it. */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>

#include "cli/base/numbers.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/own/job.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/record/warning.h"

enum { OPTION_ABOVE = FIRST_LONG_OPTION, OPTION_WITHIN, OPTION_SCHEDULER };

enum {
    /* A daemon without watches finds a new job at its next rescan, and then has to name it. */
    OWN_JOB_PATIENCE_MS = 15000,
    NAMED_JOB_PATIENCE_MS = 2000,
    /* Enough for an upgrade. A waiter that no daemon can release must not hold its job for good. */
    DAEMON_PATIENCE_MS = 10 * MINUTE_MS,
    /* A pause lasts up to twice this, so that a node's waiters do not come all at once. */
    PAUSE_MS = 500,
};

/* What the daemon last said of the run. */
struct standing {
    int64_t run_id, oom_kill_count;
    char scheduler[WORD_SIZE], job_id[ID_SIZE];
    struct warning warning;
};

static const struct field standing_fields[] = {
    TEXT_FIELD(struct standing, scheduler),
    TEXT_FIELD(struct standing, job_id),
    NUMBER_FIELD(struct standing, run_id),
    NUMBER_FIELD(struct standing, oom_kill_count),
};
static const struct shape standing_shape = SHAPE(struct standing, standing_fields);

struct waiter {
    struct client client;
    struct warning_rule rule;
    const char *id, *scheduler; /* from the arguments or the environment; either may be NULL */
    bool named;                 /* by an argument */
    char cgroup[PATH_MAX];      /* the caller's; empty once it is known to be no job's */
    bool interactive;
    struct standing standing;
};

static json_t *text_or_null(const char *text)
{
    char clean[PATH_MAX];
    TEXT_SET(clean, text ?: "");
    return *clean ? json_string(clean) : json_null();
}

/* `key` and `value`, which is taken over, say which run. */
static int ask(struct waiter *waiter, const char *key, json_t *value, bool block)
{
    AUTO_JSON json_t *arguments = allocated(json_pack(
        "{so so so sb sb}", key, value, "above_percent", number_or_null(waiter->rule.above_percent),
        "within_ms", number_or_null(waiter->rule.within_ms), "block", block, "stay",
        waiter->interactive));
    AUTO_JSON json_t *reply = NULL;
    waiter->client.timeout_ms = block ? DAY_MS : CLIENT_TIMEOUT_MS;
    int status = client_call(&waiter->client, "wait", arguments, &reply);
    waiter->client.timeout_ms = CLIENT_TIMEOUT_MS;
    client_close(&waiter->client);
    if (text_equal(waiter->client.error_code, "bad_request") &&
        text_after(waiter->client.error.text, "verb must be"))
        fail(EXIT_FAILED, "the daemon is too old to wait: it must be upgraded and restarted");
    if (status != EXIT_OK)
        return status;

    struct standing *standing = &waiter->standing;
    struct error cause;
    fields_init(&standing_shape, standing);
    fields_init(&warning_shape, &standing->warning);
    if (fields_from_json(&standing_shape, standing, reply, &cause) < 0 ||
        fields_from_json(&warning_shape, &standing->warning, json_object_get(reply, "warning"),
                         &cause) < 0)
        fail(EXIT_FAILED, "cannot read the daemon's reply: %s", cause.text);
    return EXIT_OK;
}

/* Looks a run up in the daemon's history too. `arguments` is taken over. */
static int look_up(struct waiter *waiter, json_t *arguments)
{
    AUTO_JSON json_t *owned = allocated(arguments);
    AUTO_RECORD struct record record;
    int status = client_get_job(&waiter->client, "job", owned, &record);
    if (waiter->client.candidates.count)
        fail(EXIT_FAILED, "%s; name its scheduler, or wait from inside it",
             waiter->client.error.text);
    if (status != EXIT_OK)
        return status;
    struct standing *standing = &waiter->standing;
    *standing = (struct standing){.run_id = record.run_id, .oom_kill_count = record.oom_kill_count};
    TEXT_SET(standing->scheduler, record.scheduler);
    TEXT_SET(standing->job_id, record.job_id);
    fields_init(&warning_shape, &standing->warning);
    standing->warning.event = record.state == STATE_ENDED ? WARNING_ENDED : WARNING_NONE;
    return EXIT_OK;
}

/* A job that is known by its id is followed as one run, so a requeue ends the wait. */
static int ask_by_id(struct waiter *waiter, bool block)
{
    struct standing *standing = &waiter->standing;
    int status = EXIT_NO_JOB;
    if (known(standing->run_id)) {
        status = ask(waiter, "run_id", json_integer(standing->run_id), block);
        if (status != EXIT_NO_JOB)
            return status;
        status = look_up(waiter, json_pack("{sI}", "run_id", (json_int_t)standing->run_id));
    }
    /* A daemon that has yet to read its history gives ids that it takes back. */
    if (status == EXIT_NO_JOB || text_equal(waiter->client.error_code, "store_unavailable"))
        status = look_up(waiter, json_pack("{so so}", "job_id", text_or_null(waiter->id),
                                           "scheduler", text_or_null(waiter->scheduler)));
    if (status != EXIT_OK || standing->warning.event == WARNING_ENDED)
        return status;
    return ask(waiter, "run_id", json_integer(standing->run_id), false);
}

/* The caller's cgroup tells its job for sure. In a container only the environment does. */
static int ask_of_job(struct waiter *waiter, bool block)
{
    if (!*waiter->cgroup)
        return ask_by_id(waiter, block);
    int status = ask(waiter, "cgroup", text_or_null(waiter->cgroup), block);
    if (status != EXIT_NO_JOB)
        return status;
    /* It was found before, so its hook may have ended the run around this process. */
    if (known(waiter->standing.run_id))
        return look_up(waiter, json_pack("{sI}", "run_id", (json_int_t)waiter->standing.run_id));
    if (!waiter->id)
        fail_usage("this is not inside a job, so name one; 'jobmem jobs' lists them");
    status = ask_by_id(waiter, false);
    if (status == EXIT_OK)
        *waiter->cgroup = '\0';
    return status;
}

static void pause_a_moment(void)
{
    poll(NULL, 0, PAUSE_MS + (int)(random() % PAUSE_MS));
}

static bool may_pass(const struct client *client)
{
    return text_equal(client->error_code, "busy") ||
           text_equal(client->error_code, "store_unavailable");
}

/* The caller is alive, so a run of its own job that has ended is an earlier one. */
static bool is_found(const struct waiter *waiter)
{
    return waiter->named || waiter->standing.warning.event != WARNING_ENDED;
}

static void find_job(struct waiter *waiter)
{
    char cgroup[PATH_MAX];
    memcpy(cgroup, waiter->cgroup, sizeof cgroup);
    int64_t patience_ms = waiter->named ? NAMED_JOB_PATIENCE_MS : OWN_JOB_PATIENCE_MS;
    for (int64_t began_ms = clock_steady_ms();; pause_a_moment()) {
        waiter->standing.run_id = UNKNOWN;
        memcpy(waiter->cgroup, cgroup, sizeof cgroup);
        int status = ask_of_job(waiter, false);
        int64_t waited_ms = clock_steady_ms() - began_ms;
        if (status == EXIT_OK && (is_found(waiter) || waited_ms > patience_ms))
            return;
        /* A daemon that has a socket and is slow to answer may be starting. */
        bool is_slow = status == EXIT_NO_DAEMON && waiter->client.may_be_running;
        if (status == EXIT_OK || (status == EXIT_NO_JOB && waited_ms <= patience_ms) ||
            ((is_slow || may_pass(&waiter->client)) && waited_ms <= DAEMON_PATIENCE_MS))
            client_close(&waiter->client);
        else
            fail((enum exit_status)status, "%s", waiter->client.error.text);
    }
}

/* A reply with no event comes from a daemon that has no room for another waiter. Asking again and
 * again then costs it little, since no record is built. */
static void await_event(struct waiter *waiter)
{
    int64_t failing_since_ms = UNKNOWN;
    while (waiter->standing.warning.event == WARNING_NONE) {
        int64_t asked_ms = clock_steady_ms();
        int status = ask_of_job(waiter, true);
        int64_t now_ms = clock_steady_ms();
        client_close(&waiter->client);
        if (status == EXIT_OK || now_ms - asked_ms > 2 * CLIENT_TIMEOUT_MS)
            failing_since_ms = UNKNOWN;
        if (status != EXIT_OK)
            failing_since_ms = min_known(failing_since_ms, now_ms);
        int64_t patience_ms = status == EXIT_NO_JOB ? OWN_JOB_PATIENCE_MS : DAEMON_PATIENCE_MS;
        if (status != EXIT_OK && now_ms - failing_since_ms > patience_ms)
            fail((enum exit_status)status, "%s", waiter->client.error.text);
        if (waiter->standing.warning.event == WARNING_NONE)
            pause_a_moment();
    }
}

static void print_json(const struct standing *standing)
{
    AUTO_JSON json_t *json = allocated(fields_to_json(&standing_shape, standing, FIELDS_SUMMARY));
    AUTO_JSON json_t *warning =
        allocated(fields_to_json(&warning_shape, &standing->warning, FIELDS_SUMMARY));
    json_object_update(json, warning);
    json_dumpf(json, stdout, JSON_COMPACT);
    putchar('\n');
}

static int report(const struct standing *standing, bool as_json)
{
    enum warning_event event = standing->warning.event;
    bool warns = event == WARNING_ABOVE || event == WARNING_WITHIN;
    if (as_json)
        print_json(standing);
    else if (warns)
        printf("Job %s %s.\n", standing->job_id, warning_describe(&standing->warning).text);
    else
        complain("job %s %s%s", standing->job_id,
                 event == WARNING_ENDED ? "has ended" : "has nothing left but this wait",
                 standing->oom_kill_count > 0 ? ", after an OOM kill; see 'jobmem show'" : "");
    return warns ? EXIT_OK : EXIT_JOB_ENDED;
}

static int64_t parse_percent(const char *text)
{
    char number[16];
    TEXT_SET(number, text);
    if (text_ends_with(number, "%"))
        number[strlen(number) - 1] = '\0';
    return command_number("--above", number, 1, 100);
}

static int run(int argc, char **argv)
{
    struct waiter waiter = {.rule = {UNKNOWN, UNKNOWN}};
    bool as_json = false;
    prctl(PR_SET_NAME, WAITER_COMMAND);
    for (int option; (option = command_next_option(argc, argv)) != -1;) {
        if (option == OPTION_ABOVE)
            waiter.rule.above_percent = parse_percent(optarg);
        else if (option == OPTION_WITHIN && (waiter.rule.within_ms = duration_parse(optarg)) <= 0)
            fail_usage("--within takes a duration such as 90s or 5m, not '%s'", optarg);
        else if (option == OPTION_SCHEDULER)
            waiter.scheduler = optarg;
        as_json |= option == OPTION_JSON;
    }
    if (argc - optind > 1)
        fail_usage("wait takes one job at most");
    waiter.named = optind < argc;
    waiter.id = waiter.named ? argv[optind] : own_job_id(&waiter.scheduler);
    if (!waiter.named)
        own_cgroup(waiter.cgroup);
    else if (!*waiter.id || strlen(waiter.id) >= ID_SIZE)
        fail_usage("the job's id is %s", *waiter.id ? "too long" : "empty");

    /* A shell with a terminal is no sign of a job that is over: its user may be thinking. */
    int terminal_fd = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    waiter.interactive = terminal_fd >= 0;
    close_fd(&terminal_fd);
    srandom((unsigned)(getpid() ^ clock_steady_ms()));

    waiter.client = client_new(command_socket());
    find_job(&waiter);
    if (waiter.standing.warning.event == WARNING_NONE &&
        waiter.standing.warning.bound == BOUND_NODE)
        complain("job %s has no limit, and no request that is known; going by the node's %s",
                 waiter.standing.job_id, size_text(waiter.standing.warning.limit_bytes).text);
    await_event(&waiter);
    client_close(&waiter.client);
    return report(&waiter.standing, as_json);
}

const struct command wait_command = {
    .name = "wait",
    .summary = "block until a job is near its limit, or heading for it",
    .help = "Usage: jobmem wait [OPTION]... [JOB]\n"
            "Block until the calling job, or JOB, is near its memory limit or heading for it.\n"
            "It then prints one line and exits 0. If the job ends first, it exits 5.\n"
            "Either condition is enough. With neither, it takes the site's tight_percent (90)\n"
            "and 5m. Page cache does not count.\n\n"
            "      --above PERCENT    the job needs this share of its limit\n"
            "      --within DURATION  it is expected to reach the limit in this time\n"
            "      --scheduler S      JOB is this scheduler's\n"
            "      --json             print the line as JSON, also when the job has ended\n\n"
            "Example:\n"
            "  solver & pid=$!\n"
            "  (jobmem wait --above 90 --within 5m && kill -USR1 $pid) &\n"
            "  wait $pid\n",
    .long_options =
        (const struct option[]){{"above", required_argument, NULL, OPTION_ABOVE},
                                {"within", required_argument, NULL, OPTION_WITHIN},
                                {"scheduler", required_argument, NULL, OPTION_SCHEDULER},
                                {"json", no_argument, NULL, OPTION_JSON},
                                {0}},
    .run = run,
};
