#include "cli/epilog/settle.h"

#include <sys/stat.h>

#include "cli/epilog/job_snapshot.h"
#include "cli/epilog/supervisor.h"
#include "lib/base/text.h"

/* A node that keeps no state comes back from a crash knowing nothing of its jobs. */
static bool may_be_forgotten(const struct config *config, const struct record *record)
{
    return known(config->snapshot_interval_ms) && record->state == STATE_ENDED &&
           record->sample_count <= 0;
}

static bool is_same_directory(const char *a, const char *b)
{
    struct stat first, second;
    return text_equal(a, b) || (stat(a, &first) == 0 && stat(b, &second) == 0 &&
                                first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

/* The daemon counts the dumps that dump_dir lacks. One of an earlier release refuses to hear of it,
 * and the catch-up repeats a message that was lost, so a failure here is not reported. */
static void tell_daemon(const struct delivery *delivery, struct client *client, int64_t run_id,
                        int status)
{
    const char *site_dir = delivery->config->dump_dir;
    if (status == EXIT_NO_DAEMON || (*site_dir && !is_same_directory(site_dir, delivery->dir.path)))
        return;
    supervisor_stage("telling the daemon of a dump");
    AUTO_JSON json_t *request =
        allocated(json_pack("{sI sb}", "run_id", (json_int_t)run_id, "saved", status == EXIT_OK));
    AUTO_JSON json_t *reply = NULL;
    client_call(client, "delivery", request, &reply);
}

/* Returns how the dump fared. */
static int write_dump(const struct delivery *delivery, struct client *client, struct record *record,
                      int64_t gid, bool *has_snapshot)
{
    if (may_be_forgotten(delivery->config, record)) {
        struct record recovered;
        *has_snapshot = job_snapshot_recover(delivery, record, gid, &recovered);
        /* A crash is trouble as a kill is, so this dump is written whatever dump_keep says. It is
         * dated as the empty record, for which it stands. */
        if (*has_snapshot) {
            int64_t modified_ms = record->end_ms;
            record_free(record);
            *record = recovered;
            return deliver_whole(delivery, record, gid, modified_ms);
        }
        if (deliver_done(delivery, record))
            return EXIT_OK;
    }
    return config_keeps_dump(delivery->config, record) ? deliver(delivery, client, record, gid)
                                                       : EXIT_OK;
}

int settle(const struct delivery *delivery, struct client *client, struct record *record,
           int64_t gid)
{
    int64_t run_id = record->run_id;
    bool has_snapshot = job_snapshot_is_due(delivery->config, record);
    int status = write_dump(delivery, client, record, gid, &has_snapshot);
    tell_daemon(delivery, client, run_id, status);
    /* Until the dump can be written, the snapshot is the best that there is. */
    return status == EXIT_OK && has_snapshot ? job_snapshot_remove(delivery, record, gid) : status;
}

int settle_listed(const struct delivery *delivery, struct client *client,
                  const struct record *listed, bool may_write)
{
    const struct config *config = delivery->config;
    bool in_order = !config_keeps_dump(config, listed) || deliver_done(delivery, listed);
    if (!may_write || (in_order && !may_be_forgotten(config, listed))) {
        tell_daemon(delivery, client, listed->run_id, in_order ? EXIT_OK : EXIT_FAILED);
        if (!in_order)
            return EXIT_FAILED;
        return may_write && job_snapshot_is_due(config, listed)
                   ? job_snapshot_remove(delivery, listed, UNKNOWN)
                   : EXIT_OK;
    }
    supervisor_stage("fetching job %s from the daemon", listed->job_id);
    AUTO_RECORD struct record record;
    int status = client_get_run(client, listed->run_id, &record);
    if (status == EXIT_OK)
        return settle(delivery, client, &record, UNKNOWN);
    if (status == EXIT_NO_JOB) /* past the daemon's retention since it was listed */
        return EXIT_OK;
    complain("no dump of job %s: %s", listed->job_id, client->error.text);
    return status;
}
