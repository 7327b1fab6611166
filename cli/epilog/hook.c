#include "cli/epilog/hook.h"

#include <pwd.h>
#include <string.h>

#include "cli/epilog/job_output.h"
#include "cli/epilog/settle.h"
#include "cli/epilog/supervisor.h"
#include "cli/own/job.h"
#include "lib/kernel/file.h"
#include "lib/sched/variables.h"

enum { MOST_AD_BYTES = 4 << 20, END_RETRY_MS = 50, END_RETRIES = 10 };

/* NULL where the scheduler passes no ad. */
static json_t *read_ad(const struct scheduler *scheduler)
{
    if (!scheduler || !scheduler->ad_keys || isatty(STDIN_FILENO))
        return NULL;
    supervisor_stage("reading the job ad from standard input");
    AUTO_FREE char *text = NULL;
    ssize_t length = file_read_fd(STDIN_FILENO, MOST_AD_BYTES, &text);
    if (length < 0)
        fail(EXIT_FAILED, "cannot read the job ad from standard input: %s", strerror((int)-length));
    json_t *ad = allocated(json_object());
    variables_from_ad(text, scheduler->ad_keys, ad);
    return ad;
}

static void look_up_owner(struct hook_facts *facts)
{
    if (known(facts->uid) || !*facts->user)
        return;
    supervisor_stage("looking up the user %s", facts->user);
    const struct passwd *account = getpwnam(facts->user);
    if (account)
        facts->uid = account->pw_uid;
}

static void add_number(json_t *request, const char *key, int64_t value)
{
    if (known(value))
        json_object_set_new(request, key, json_integer(value));
}

static void add_text(json_t *request, const char *key, const char *text)
{
    if (*text)
        json_object_set_new(request, key, json_string(text));
}

static json_t *finish_request(const struct scheduler *scheduler, const struct hook_facts *facts)
{
    json_t *request =
        allocated(json_pack("{ss ss}", "scheduler", scheduler->name, "job_id", facts->job_id));
    add_text(request, "alias", facts->alias);
    add_text(request, "cluster", facts->cluster);
    add_text(request, "account", facts->account);
    add_text(request, "partition", facts->partition);
    add_text(request, "comment", facts->comment);
    add_number(request, "uid", known(facts->uid) || geteuid() == 0 ? facts->uid : geteuid());
    add_number(request, "exit_code", facts->exit_code);
    if (facts->outcome)
        json_object_set_new(request, "outcome", json_string(outcome_name(facts->outcome)));
    if (facts->end_cause)
        json_object_set_new(request, "end_cause", json_string(end_cause_names[facts->end_cause]));
    add_number(request, "restart_count", facts->restart_count);
    add_number(request, "node_count", facts->node_count);
    return request;
}

/* A hook can start while the job's last processes are still going: wait a little. */
static int finish(struct client *client, const json_t *request, struct record *record)
{
    for (int retries = 0;; retries++) {
        int status = client_get_job(client, "finish", request, record);
        bool settled = record->state != STATE_RUNNING && !client->awaits_exit;
        if (status != EXIT_OK || settled || retries == END_RETRIES ||
            supervisor_time_left_ms() < END_RETRIES * END_RETRY_MS)
            return status;
        record_free(record);
        usleep(END_RETRY_MS * 1000);
    }
}

void hook_run(const struct delivery *delivery, const char *scheduler_name, char *const *arguments)
{
    AUTO_JSON json_t *ad = read_ad(scheduler_name ? scheduler_find(scheduler_name) : NULL);
    struct hook_input input = {own_variable, arguments, ad};
    struct hook_facts facts;
    const struct scheduler *scheduler = scheduler_read_hook(scheduler_name, &input, &facts);
    if (!scheduler) {
        complain("nothing here names a job; run this from %s's end-of-job hook",
                 scheduler_name ?: "a scheduler");
        return;
    }
    look_up_owner(&facts);

    /* A stalled daemon is given up on early enough to be named as the cause. */
    supervisor_stage("waiting for the daemon to finish job %s", facts.job_id);
    AUTO_CLIENT struct client client = client_new(command_socket());
    client.timeout_ms = max_of(supervisor_time_left_ms() * 3 / 4, 1);
    AUTO_JSON json_t *request = finish_request(scheduler, &facts);
    AUTO_RECORD struct record record;
    int status = finish(&client, request, &record);
    if (status != EXIT_OK) {
        complain("no dump of job %s: %s", facts.job_id,
                 status == EXIT_NO_JOB ? "the daemon never saw it" : client.error.text);
        return;
    }
    if (!known(record.uid)) {
        complain("no dump of job %s: neither the daemon nor the hook knows its owner",
                 facts.job_id);
        return;
    }
    if (delivery->dir.path)
        settle(delivery, &client, &record, facts.gid);
    if (record.sample_count <= 0)
        complain("the daemon never saw job %s run here, so its record has no samples",
                 facts.job_id);
    if (delivery->config->epilog_summary && job_output_wanted(&record))
        job_output_append(&input, &facts, &record);
}
