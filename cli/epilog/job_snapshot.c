#include "cli/epilog/job_snapshot.h"

#include <inttypes.h>
#include <string.h>

#include "cli/dumps/snapshot.h"
#include "cli/epilog/identity.h"
#include "cli/epilog/supervisor.h"
#include "lib/advice/advice.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"

bool job_snapshot_is_due(const struct config *config, const struct record *record)
{
    /* A job that was found running may be older than anything that we know of it. */
    return known(config->snapshot_interval_ms) && known(record->uid) && record->sample_count > 0 &&
           (!record->seen_from_start || record_duration_ms(record) >= config->snapshot_interval_ms);
}

int job_snapshot_write(const struct delivery *delivery, const struct record *record,
                       const char *text)
{
    struct error error;
    struct snapshot_name name = snapshot_name_of(record);
    struct user_file file = {record->uid, UNKNOWN, SNAPSHOT_JOBS_DIR, name.text};
    supervisor_stage("writing the snapshot of job %s in %s: is that storage, or the name service, "
                     "hung?",
                     record->job_id, delivery->dir.path);
    if (deliver_file(delivery, &file, text, UNKNOWN, &error) == 0)
        return EXIT_OK;
    complain("no snapshot of job %s: %s", record->job_id, error.text);
    return EXIT_FAILED;
}

/* Follow it with identity_restore(). */
static int enter(const struct delivery *delivery, const struct record *record, int64_t gid,
                 struct error *error)
{
    supervisor_stage("looking for the snapshot of job %s in %s: is that storage hung?",
                     record->job_id, delivery->dir.path);
    return dump_dir_enter_folder(&delivery->dir, record->uid, gid, SNAPSHOT_JOBS_DIR, error);
}

int job_snapshot_remove(const struct delivery *delivery, const struct record *record, int64_t gid)
{
    struct error error;
    struct snapshot_name name = snapshot_name_of(record);
    AUTO_CLOSE int fd = enter(delivery, record, gid, &error);
    int result = fd;
    if (fd >= 0 && (result = unlinkat(fd, name.text, 0)) < 0)
        result = error_set(&error, -errno, "%s", strerror(errno));
    identity_restore();
    if (result == 0 && delivery->verbose)
        dprintf(STDOUT_FILENO, "removed %s/%" PRId64 "/" SNAPSHOT_JOBS_DIR "/%s\n",
                delivery->dir.path, record->uid, name.text);
    if (result == 0 || result == -ENOENT)
        return EXIT_OK;
    complain("the snapshot of job %s stays: %s", record->job_id, error.text);
    return EXIT_FAILED;
}

static bool is_of_job(const struct record *snapshot, const struct record *unseen)
{
    return snapshot->uid == unseen->uid && text_equal(snapshot->job_id, unseen->job_id) &&
           text_equal(snapshot->host, unseen->host) &&
           text_equal(snapshot->scheduler, unseen->scheduler) &&
           snapshot->start_ms <= unseen->end_ms;
}

static bool find_latest(int dir_fd, const struct record *unseen, struct record *latest)
{
    struct snapshot_name start = snapshot_name_start(unseen->job_id, unseen->host);
    AUTO_CLOSEDIR DIR *files = file_open_dir(dir_fd, ".");
    for (const struct dirent *file; files && (file = readdir(files));) {
        if (!text_after(file->d_name, start.text))
            continue;
        struct record record;
        struct error ignored;
        if (snapshot_read(dir_fd, file->d_name, &record, &ignored) == 0 &&
            is_of_job(&record, unseen) && record.start_ms > latest->start_ms) {
            record_free(latest);
            *latest = record;
        } else {
            record_free(&record);
        }
    }
    return known(latest->start_ms);
}

/* The hook's exit status is left out: after a crash, Slurm gives 0 for a job that never exited. */
static void end_unseen(struct record *record, const struct record *unseen)
{
    int64_t seen_ms = max_of(record->last_sample_ms, record->start_ms);
    int64_t boot_ms = clock_wall_ms() - clock_steady_ms();
    bool went_down = boot_ms > seen_ms && boot_ms <= unseen->end_ms;
    record->state = STATE_ENDED;
    record->outcome = OUTCOME_UNKNOWN;
    record->end_cause = went_down ? END_NODE_DOWN : END_CAUSE_UNKNOWN;
    record->end_ms = went_down ? boot_ms : max_of(unseen->end_ms, seen_ms + 1);
    record_add_gap(record, seen_ms, record->end_ms);
    record->snapshot_ms = record->snapshot_interval_ms = UNKNOWN;
    record->peak_needed_max_bytes = UNKNOWN;
    record->growth_bytes_per_min = record->time_to_limit_ms = UNKNOWN;
    if (record->oom_kill_count == 0)
        record->oom_kill_count = UNKNOWN;
    if (*unseen->comment)
        TEXT_SET(record->comment, unseen->comment);
    record_judge(record);
}

bool job_snapshot_recover(const struct delivery *delivery, const struct record *unseen, int64_t gid,
                          struct record *recovered)
{
    struct error ignored;
    record_init(recovered);
    AUTO_CLOSE int fd = enter(delivery, unseen, gid, &ignored);
    bool found = fd >= 0 && find_latest(fd, unseen, recovered);
    identity_restore();
    if (found)
        end_unseen(recovered, unseen);
    return found;
}
