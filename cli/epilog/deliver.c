/* A dump's modification time is the job's end. Pruning goes by it, and so does the test for a dump
 * that was written while the job still ran. */
#include "cli/epilog/deliver.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "cli/dumps/directory.h"
#include "cli/epilog/identity.h"
#include "cli/epilog/supervisor.h"
#include "cli/replace_file.h"
#include "lib/base/text.h"
#include "lib/model/curve.h"
#include "lib/record/record_json.h"

struct dump_path {
    char user_dir[PATH_MAX], file[NAME_MAX + 1];
    struct dump_name job;
};

static void find_path(const struct dump_dir *dir, const struct record *record,
                      struct dump_path *path)
{
    snprintf(path->user_dir, sizeof path->user_dir, "%s/%" PRId64, dir->path, record->uid);
    path->job = dump_name_of(record->job_id);
    snprintf(path->file, sizeof path->file, "%s.%" PRId64 ".json", dump_name_of(record->host).text,
             or_zero(record->start_ms));
}

bool deliver_wanted(const struct config *config, const struct record *record)
{
    if (record->oom_kill_count > 0)
        return true;
    if (config->dump_keep != DUMP_KEEP_ALL)
        return false;
    /* A job that was found running may be older than anything that we know of it. */
    return !known(config->dump_min_duration_ms) || !record->seen_from_start ||
           or_zero(record_duration_ms(record)) >= config->dump_min_duration_ms;
}

bool deliver_done(const struct delivery *delivery, const struct record *record)
{
    struct dump_path path;
    find_path(&delivery->dir, record, &path);
    supervisor_stage("looking in %s: is that storage hung?", path.user_dir);
    struct error ignored;
    struct stat status;
    AUTO_CLOSE int user_fd = dump_dir_enter(&delivery->dir, record->uid, UNKNOWN, false, &ignored);
    AUTO_CLOSE int job_fd =
        dump_dir_open_owned(user_fd, path.user_dir, path.job.text, record->uid, &ignored);
    /* A power cut can leave an empty file. Some file systems keep whole seconds only. */
    bool done = job_fd >= 0 && fstatat(job_fd, path.file, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                S_ISREG(status.st_mode) && status.st_size > 0 &&
                status.st_mtime >= record->end_ms / SECOND_MS;
    identity_restore();
    return done;
}

static int write_below(int user_fd, const struct dump_path *path, const struct record *record,
                       const char *text, int64_t modified_ms, struct error *error)
{
    /* A setgid directory passes on the admins' group. Any other group must not read. */
    struct stat status;
    bool for_admins = fstat(user_fd, &status) == 0 && status.st_mode & S_ISGID;
    bool made = mkdirat(user_fd, path->job.text, for_admins ? 0750 : 0700) == 0;
    if (!made && errno != EEXIST)
        return error_set(error, -errno, "cannot make %s/%s: %s", path->user_dir, path->job.text,
                         strerror(errno));
    AUTO_CLOSE int job_fd =
        dump_dir_open_owned(user_fd, path->user_dir, path->job.text, record->uid, error);
    if (job_fd < 0)
        return job_fd;
    for_admins = for_admins && fstat(job_fd, &status) == 0 && status.st_mode & S_ISGID;

    int result = replace_file(job_fd, path->file, text, for_admins ? 0640 : 0600, modified_ms);
    if (result == 0)
        return 0;
    if (made)
        unlinkat(user_fd, path->job.text, AT_REMOVEDIR);
    return error_set(error, result, "cannot write %s/%s/%s: %s", path->user_dir, path->job.text,
                     path->file, strerror(-result));
}

static int write_dump(const struct delivery *delivery, const struct record *record, int64_t gid,
                      bool curve_incomplete, struct error *error)
{
    /* A dump that lacks something is dated early, so that the catch-up writes it again. */
    bool running = record->state == STATE_RUNNING;
    int64_t modified_ms = running ? record->last_sample_ms : record->end_ms;
    if (running || curve_incomplete)
        modified_ms = max_of(modified_ms - SECOND_MS, UNKNOWN);

    AUTO_JSON json_t *json = allocated(record_to_json(record, FIELDS_LISTS | FIELDS_CURVE));
    AUTO_FREE char *text = allocated(json_dumps(json, JSON_COMPACT));
    size_t length = strlen(text);
    text = allocated(realloc(text, length + 2));
    memcpy(text + length, "\n", 2);

    struct dump_path path;
    find_path(&delivery->dir, record, &path);
    supervisor_stage(
        "writing the dump of job %s in %s: is that storage, or the name service, hung?",
        record->job_id, path.user_dir);
    AUTO_CLOSE int user_fd = dump_dir_enter(&delivery->dir, record->uid, gid, true, error);
    int result =
        user_fd < 0 ? user_fd : write_below(user_fd, &path, record, text, modified_ms, error);
    identity_restore();
    if (result == 0 && delivery->verbose)
        dprintf(STDOUT_FILENO, "wrote %s/%s/%s\n", path.user_dir, path.job.text, path.file);
    return result;
}

int deliver(const struct delivery *delivery, struct client *client, struct record *record,
            int64_t gid)
{
    supervisor_stage("fetching the curve of job %s from the daemon", record->job_id);
    int status = client_get_curve(client, record);
    struct error error = client->error;
    if (status == EXIT_OK) {
        if (curve_thin_record(record, (size_t)delivery->config->dump_points) < 0)
            fail(EXIT_FAILED, "out of memory");
        if (write_dump(delivery, record, gid, client->curve_incomplete, &error) < 0)
            status = EXIT_FAILED;
    }
    if (status != EXIT_OK)
        complain("no dump of job %s: %s", record->job_id, error.text);
    return status;
}
