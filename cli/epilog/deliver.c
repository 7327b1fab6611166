/* A dump's modification time is the job's end. Pruning goes by it, and so does the test for a dump
 * that was written while the job still ran. */
#include "cli/epilog/deliver.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/base/replace_file.h"
#include "cli/dumps/directory.h"
#include "cli/epilog/identity.h"
#include "cli/epilog/supervisor.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"
#include "lib/model/curve.h"
#include "lib/record/record_json.h"

struct dump_file_name {
    char text[NAME_MAX + 1];
};

static struct dump_file_name file_name_of(const struct record *record)
{
    struct dump_file_name name;
    snprintf(name.text, sizeof name.text, "%s.%" PRId64 ".json", dump_name_of(record->host).text,
             or_zero(record->start_ms));
    return name;
}

/* A power cut can leave an empty file. Some file systems keep whole seconds only. */
static bool is_final(int job_fd, const char *name, const struct record *record)
{
    struct stat status;
    return fstatat(job_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode) &&
           status.st_size > 0 && status.st_mtime >= record->end_ms / SECOND_MS;
}

/* A dump that was made from a snapshot has an earlier start than the record that it stands for. */
static bool has_stand_in(int job_fd, const struct record *record)
{
    struct dump_name host = dump_name_of(record->host);
    AUTO_CLOSEDIR DIR *files = file_open_dir(job_fd, ".");
    for (const struct dirent *file; files && (file = readdir(files));) {
        const char *rest = text_after(file->d_name, host.text);
        if (!rest || *rest++ != '.')
            continue;
        if (text_take_number(&rest) < record->start_ms && text_equal(rest, ".json") &&
            is_final(job_fd, file->d_name, record))
            return true;
    }
    return false;
}

bool deliver_done(const struct delivery *delivery, const struct record *record)
{
    supervisor_stage("looking in %s/%" PRId64 ": is that storage hung?", delivery->dir.path,
                     record->uid);
    struct error ignored;
    AUTO_CLOSE int job_fd = dump_dir_enter_folder(&delivery->dir, record->uid, UNKNOWN,
                                                  dump_name_of(record->job_id).text, &ignored);
    bool done = job_fd >= 0 && (is_final(job_fd, file_name_of(record).text, record) ||
                                (record->sample_count <= 0 && has_stand_in(job_fd, record)));
    identity_restore();
    return done;
}

/* A setgid directory passes on the admins' group. Any other group must not read. */
static bool is_for_admins(int dir_fd)
{
    struct stat status;
    return fstat(dir_fd, &status) == 0 && status.st_mode & S_ISGID;
}

static int write_below(int user_fd, const char *user_dir, const struct user_file *file,
                       const char *text, int64_t modified_ms, struct error *error)
{
    bool for_admins = is_for_admins(user_fd);
    bool made = mkdirat(user_fd, file->folder, for_admins ? 0750 : 0700) == 0;
    if (!made && errno != EEXIST)
        return error_set(error, -errno, "cannot make %s/%s: %s", user_dir, file->folder,
                         strerror(errno));
    AUTO_CLOSE int folder_fd =
        dump_dir_open_owned(user_fd, user_dir, file->folder, file->uid, error);
    if (folder_fd < 0)
        return folder_fd;
    mode_t mode = for_admins && is_for_admins(folder_fd) ? 0640 : 0600;
    int result = replace_file(folder_fd, file->name, text, mode, modified_ms);
    if (result == 0)
        return 0;
    if (made)
        unlinkat(user_fd, file->folder, AT_REMOVEDIR);
    return error_set(error, result, "cannot write %s/%s/%s: %s", user_dir, file->folder, file->name,
                     strerror(-result));
}

int deliver_file(const struct delivery *delivery, const struct user_file *file, const char *text,
                 int64_t modified_ms, struct error *error)
{
    char user_dir[PATH_MAX];
    snprintf(user_dir, sizeof user_dir, "%s/%" PRId64, delivery->dir.path, file->uid);
    AUTO_CLOSE int user_fd = dump_dir_enter(&delivery->dir, file->uid, file->gid, true, error);
    int result =
        user_fd < 0 ? user_fd : write_below(user_fd, user_dir, file, text, modified_ms, error);
    identity_restore();
    if (result == 0 && delivery->verbose)
        dprintf(STDOUT_FILENO, "wrote %s/%s/%s\n", user_dir, file->folder, file->name);
    return result;
}

char *deliver_json_line(const json_t *json)
{
    char *text = allocated(json_dumps(json, JSON_COMPACT));
    size_t length = strlen(text);
    text = allocated(realloc(text, length + 2));
    memcpy(text + length, "\n", 2);
    return text;
}

char *deliver_text(const struct record *record)
{
    AUTO_JSON json_t *json = allocated(record_to_json(record, FIELDS_LISTS | FIELDS_CURVE));
    return deliver_json_line(json);
}

int deliver_whole(const struct delivery *delivery, const struct record *record, int64_t gid,
                  int64_t modified_ms)
{
    AUTO_FREE char *text = deliver_text(record);
    struct dump_name folder = dump_name_of(record->job_id);
    struct dump_file_name name = file_name_of(record);
    struct user_file file = {record->uid, gid, folder.text, name.text};
    supervisor_stage("writing the dump of job %s in %s/%" PRId64
                     ": is that storage, or the name service, hung?",
                     record->job_id, delivery->dir.path, record->uid);
    struct error error;
    if (deliver_file(delivery, &file, text, modified_ms, &error) == 0)
        return EXIT_OK;
    complain("no dump of job %s: %s", record->job_id, error.text);
    return EXIT_FAILED;
}

int deliver(const struct delivery *delivery, struct client *client, struct record *record,
            int64_t gid)
{
    supervisor_stage("fetching the curve of job %s from the daemon", record->job_id);
    int status = client_get_curve(client, record);
    if (status != EXIT_OK) {
        complain("no dump of job %s: %s", record->job_id, client->error.text);
        return status;
    }
    if (curve_thin_record(record, (size_t)delivery->config->dump_points) < 0)
        fail_out_of_memory();

    /* A dump that lacks something is dated early, so that the catch-up writes it again. */
    bool running = record->state == STATE_RUNNING;
    int64_t modified_ms = running ? record->last_sample_ms : record->end_ms;
    if (running || client->curve_incomplete)
        modified_ms = max_of(modified_ms - SECOND_MS, UNKNOWN);
    return deliver_whole(delivery, record, gid, modified_ms);
}
