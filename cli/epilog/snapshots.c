/* One pass of the snapshot timer. The state directory has a copy of each snapshot that is out. So a
 * pass asks the daemon only for the curve since the last one, and knows what to remove without a
 * look at the shared storage. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "cli/base/numbers.h"
#include "cli/base/replace_file.h"
#include "cli/dumps/snapshot.h"
#include "cli/epilog/job_snapshot.h"
#include "cli/epilog/node_snapshot.h"
#include "cli/epilog/settle.h"
#include "cli/epilog/stamp.h"
#include "cli/epilog/supervisor.h"
#include "cli/epilog/upkeep.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"
#include "lib/model/curve.h"

enum {
    /* A plot has about as many columns, and the points are most of a snapshot's bytes. */
    SNAPSHOT_POINTS = 100,
    MOST_JOBS = 10000,
};

struct pass {
    const struct delivery *delivery;
    struct client *client;
    int state_fd;
};

static int fetch_curve(const struct pass *pass, struct record *record)
{
    AUTO_RECORD struct record copy;
    struct error ignored;
    if (snapshot_read(pass->state_fd, snapshot_name_of(record).text, &copy, &ignored) == 0) {
        record->curve = copy.curve;
        record->series = copy.series;
        copy.curve = (point_list){0};
        copy.series = (series_list){0};
    }
    size_t count = record->curve.count;
    return client_extend_curve(pass->client, record,
                               count ? record->curve.items[count - 1].time_ms : UNKNOWN);
}

static int save_job(const struct pass *pass, int64_t run_id)
{
    const struct config *config = pass->delivery->config;
    supervisor_stage("fetching a job from the daemon");
    AUTO_RECORD struct record record;
    int status = client_get_run(pass->client, run_id, &record);
    if (status == EXIT_NO_JOB || (status == EXIT_OK && record.state != STATE_RUNNING))
        return EXIT_OK;
    record.snapshot_ms = clock_wall_ms();
    record.snapshot_interval_ms = config->snapshot_interval_ms;
    if (status != EXIT_OK || (status = fetch_curve(pass, &record)) != EXIT_OK) {
        complain("no snapshot of run %" PRId64 ": %s", run_id, pass->client->error.text);
        return status;
    }
    if (curve_thin_record(&record, (size_t)min_of(config->dump_points, SNAPSHOT_POINTS)) < 0)
        fail_out_of_memory();

    AUTO_FREE char *text = deliver_text(&record);
    /* The copy comes first, so that a write which hangs and lands later is not forgotten. One with
     * a hole in its curve would keep that hole for good. */
    if (pass->state_fd >= 0 && !pass->client->curve_incomplete) {
        int result =
            replace_file(pass->state_fd, snapshot_name_of(&record).text, text, 0600, UNKNOWN);
        if (result < 0)
            complain("cannot write in the state directory: %s", strerror(-result));
    }
    return job_snapshot_write(pass->delivery, &record, text);
}

/* The hook has most likely done this already, but it may be missing or have been overtaken. */
static int withdraw(const struct pass *pass, const struct record *copy)
{
    supervisor_stage("fetching job %s from the daemon", copy->job_id);
    AUTO_RECORD struct record now;
    int status = client_get_run(pass->client, copy->run_id, &now);
    /* If the daemon has lost its history, the snapshot is all that is left of the job. */
    if (status == EXIT_NO_JOB || (status == EXIT_OK && !text_equal(now.job_id, copy->job_id)))
        return EXIT_OK;
    if (status != EXIT_OK)
        complain("the snapshot of job %s stays: %s", copy->job_id, pass->client->error.text);
    else if (now.state == STATE_ENDED)
        status = settle_listed(pass->delivery, pass->client, &now, true);
    return status == EXIT_OK ? job_snapshot_remove(pass->delivery, copy, UNKNOWN) : status;
}

static bool is_among(const record_list *running, const char *name)
{
    LIST_EACH (record, running)
        if (text_equal(snapshot_name_of(record).text, name))
            return true;
    return false;
}

static int withdraw_all_but(const struct pass *pass, const record_list *running)
{
    int status = EXIT_OK;
    AUTO_CLOSEDIR DIR *copies = pass->state_fd < 0 ? NULL : file_open_dir(pass->state_fd, ".");
    for (const struct dirent *file; copies && (file = readdir(copies));) {
        if (!text_ends_with(file->d_name, SNAPSHOT_SUFFIX) || is_among(running, file->d_name))
            continue;
        AUTO_RECORD struct record copy;
        struct error ignored;
        int result = snapshot_read(pass->state_fd, file->d_name, &copy, &ignored) == 0
                         ? withdraw(pass, &copy)
                         : EXIT_OK;
        if (result == EXIT_NO_DAEMON)
            return result;
        /* After a failure the catch-up goes on trying, and copies must not pile up meanwhile. */
        status = status == EXIT_OK ? result : status;
        unlinkat(pass->state_fd, file->d_name, 0);
    }
    return status;
}

static int save_all(const struct pass *pass, const record_list *running)
{
    int status = node_snapshot_write(pass->delivery, pass->client);
    /* A full quota fails all of a user's jobs, and the first message says it all. */
    AUTO_LIST number_list failed = {0};
    LIST_EACH (record, running) {
        if (!job_snapshot_is_due(pass->delivery->config, record) ||
            number_list_has(&failed, record->uid) || (geteuid() != 0 && record->uid != geteuid()))
            continue;
        int saved = save_job(pass, record->run_id);
        if (saved == EXIT_NO_DAEMON)
            return saved;
        if (saved != EXIT_OK)
            *MUST_ADD(&failed) = record->uid;
        status = status == EXIT_OK ? saved : status;
    }
    return status;
}

int upkeep_snapshots(const struct delivery *delivery, int state_fd)
{
    int64_t interval_ms = delivery->config->snapshot_interval_ms, now_ms = clock_wall_ms();
    AUTO_CLIENT struct client client = client_new(command_socket());
    struct pass pass = {delivery, &client, state_fd};
    record_list running = {0};
    supervisor_stage("listing the daemon's jobs");
    int status = known(interval_ms) ? client_get_jobs(&client, NULL, MOST_JOBS, &running) : EXIT_OK;
    if (status != EXIT_OK) {
        complain("%s", client.error.text);
        record_list_free(&running);
        return status;
    }
    if (known(interval_ms) && now_ms - stamp_read(state_fd, "saved") >= interval_ms) {
        stamp_write(state_fd, "saved", now_ms);
        status = save_all(&pass, &running);
    }
    int withdrawn = withdraw_all_but(&pass, &running);
    record_list_free(&running);
    return status == EXIT_OK ? withdrawn : status;
}
