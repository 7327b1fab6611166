#include "cli/epilog/settle.h"

#include "cli/epilog/job_snapshot.h"
#include "cli/epilog/supervisor.h"

/* A node that keeps no state comes back from a crash knowing nothing of its jobs. */
static bool may_be_forgotten(const struct config *config, const struct record *record)
{
    return known(config->snapshot_interval_ms) && record->state == STATE_ENDED &&
           record->sample_count <= 0;
}

/* A crash is trouble as a kill is, so this dump is written whatever dump_keep says. */
static int keep_recovered(const struct delivery *delivery, struct record *record,
                          struct record *recovered, int64_t gid)
{
    /* It is dated as the empty record, for which it stands. */
    int status = deliver_whole(delivery, recovered, gid, record->end_ms);
    record_free(record);
    *record = *recovered;
    return status == EXIT_OK ? job_snapshot_remove(delivery, record, gid) : status;
}

int settle(const struct delivery *delivery, struct client *client, struct record *record,
           int64_t gid)
{
    if (may_be_forgotten(delivery->config, record)) {
        struct record recovered;
        if (job_snapshot_recover(delivery, record, gid, &recovered))
            return keep_recovered(delivery, record, &recovered, gid);
        if (deliver_done(delivery, record))
            return EXIT_OK;
    }
    int status =
        deliver_wanted(delivery->config, record) ? deliver(delivery, client, record, gid) : EXIT_OK;
    /* Until the dump can be written, the snapshot is the best that there is. */
    if (status == EXIT_OK && job_snapshot_is_due(delivery->config, record))
        status = job_snapshot_remove(delivery, record, gid);
    return status;
}

int settle_listed(const struct delivery *delivery, struct client *client,
                  const struct record *listed)
{
    const struct config *config = delivery->config;
    if (!may_be_forgotten(config, listed) &&
        (!deliver_wanted(config, listed) || deliver_done(delivery, listed)))
        return job_snapshot_is_due(config, listed) ? job_snapshot_remove(delivery, listed, UNKNOWN)
                                                   : EXIT_OK;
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
