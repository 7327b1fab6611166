#include "cli/epilog/job_output.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "cli/epilog/identity.h"
#include "cli/epilog/supervisor.h"
#include "cli/story/job.h"
#include "lib/base/cleanup.h"
#include "lib/base/text.h"

enum { MOST_PADDING = 10 };

/* What the letters of sbatch(1)'s file name patterns stand for. */
struct pattern_values {
    const struct record *record;
    const char *user_name, *node_name;
    const char *task; /* NULL outside arrays */
    struct label restart_count;
};

static bool ran_batch_step(const struct record *record)
{
    LIST_EACH (step, &record->steps)
        if (text_equal(step->name, "batch"))
            return true;
    return false;
}

bool job_output_wanted(const struct record *record)
{
    return record->oom_kill_count > 0 || ran_batch_step(record) || record->node_count <= 1;
}

static const char *array_task(const struct record *record)
{
    LIST_EACH (alias, &record->aliases) {
        const char *rest = text_after(alias->text, record->array_job_id);
        if (*record->array_job_id && rest && rest[0] == '_' && rest[1])
            return rest + 1;
    }
    return NULL;
}

/* NULL for a letter that is no pattern. */
static const char *pattern_value(const struct pattern_values *values, char letter)
{
    const char *task = values->task ?: "4294967294"; /* Slurm's own "no value" */
    switch (letter) {
    case 'A':
        return values->task ? values->record->array_job_id : values->record->job_id;
    case 'a':
        return task;
    case 'b':
        return task + strlen(task) - 1;
    case 'J':
    case 'j':
        return values->record->job_id;
    case 'N':
        return values->node_name;
    case 'n':
    case 't':
        return "0";
    case 'r':
        return values->restart_count.text;
    case 's':
        return "batch";
    case 'u':
        return values->user_name;
    case 'x':
        return values->record->name;
    case '%':
        return "%";
    default:
        return NULL;
    }
}

static void expand(FILE *out, const char *name, const struct pattern_values *values)
{
    /* A backslash anywhere turns the patterns off, and is dropped. */
    bool literal = strchr(name, '\\');
    for (const char *at = name; *at; at++) {
        const char *letter = at + 1;
        int64_t width = min_of(text_take_number(&letter), MOST_PADDING);
        const char *value = *at == '%' && !literal ? pattern_value(values, *letter) : NULL;
        if (!value) {
            if (*at != '\\')
                fputc(*at, out);
            continue;
        }
        for (width -= (int64_t)strlen(value); width > 0 && strchr("AabJjnrt", *letter); width--)
            fputc('0', out);
        fputs(value, out);
        at = letter;
    }
}

static bool slurm_path(const char *directory, const char *name, const struct pattern_values *values,
                       char *path, size_t size)
{
    if (!*name)
        name = values->task ? "slurm-%A_%a.out" : "slurm-%j.out";
    if (*name != '/' && !directory)
        return false;
    AUTO_FREE char *expanded = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&expanded, &length));
    if (*name != '/')
        fprintf(out, "%s/", directory);
    expand(out, name, values);
    fclose(out);
    return (size_t)snprintf(path, size, "%s", expanded) < size;
}

bool job_output_path(const struct hook_input *input, const struct hook_facts *facts,
                     const struct record *record, const char *user_name, char *path, size_t size)
{
    const char *name = facts->output_path;
    if (!text_equal(record->scheduler, "slurm"))
        return *name == '/' && (size_t)snprintf(path, size, "%s", name) < size;

    const char *directory = input->variable("SLURM_JOB_WORK_DIR"), *task = array_task(record);
    struct pattern_values values = {
        record, user_name, input->variable("SLURMD_NODENAME") ?: record->host, NULL, {""}};
    snprintf(values.restart_count.text, sizeof values.restart_count.text, "%" PRId64,
             known(facts->restart_count) ? facts->restart_count : or_zero(record->restart_count));
    /* A job that an array's task submitted inherits the array's variables, and looks like that
     * task. But Slurm has named its file as for a job outside arrays. */
    struct stat status;
    if (task && slurm_path(directory, name, &values, path, size) && lstat(path, &status) == 0)
        return true;
    values.task = task;
    return slurm_path(directory, name, &values, path, size);
}

/* Returns why not, or NULL. */
static const char *append(const char *path, const char *text, bool may_be_missing)
{
    /* Looked at first, because merely opening a device or a FIFO can do something. */
    struct stat before, opened;
    if (lstat(path, &before) < 0)
        return errno == ENOENT && may_be_missing ? NULL : strerror(errno);
    if (S_ISCHR(before.st_mode)) /* /dev/null: the user wants no output */
        return NULL;
    if (!S_ISREG(before.st_mode) || before.st_uid != geteuid())
        return "it is not a regular file of the job's owner";
    AUTO_CLOSE int fd =
        open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &opened) < 0)
        return strerror(errno);
    if (opened.st_dev != before.st_dev || opened.st_ino != before.st_ino)
        return "it has just been replaced";
    return dprintf(fd, "%s", text) < 0 || close(take_fd(&fd)) < 0 ? strerror(errno) : NULL;
}

void job_output_append(const struct hook_input *input, const struct hook_facts *facts,
                       const struct record *record)
{
    supervisor_stage("looking up the owner of job %s: is the name service hung?", record->job_id);
    const struct passwd *account = getpwuid((uid_t)record->uid);
    char user_name[ID_SIZE];
    TEXT_SET(user_name, account ? account->pw_name : "");

    /* Written in one piece, so that the summaries of two nodes do not mix. */
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&text, &length));
    fputc('\n', out);
    summary_print(out, record);
    fclose(out);

    struct error error;
    char path[PATH_MAX] = "";
    const char *problem = NULL;
    if (identity_assume(record->uid, facts->gid, &error) < 0) {
        complain("no summary of job %s: %s", record->job_id, error.text);
        return;
    }
    supervisor_stage("looking for the output of job %s: is that storage hung?", record->job_id);
    if (job_output_path(input, facts, record, user_name, path, sizeof path)) {
        supervisor_stage("adding the summary of job %s to %s: is that storage hung?",
                         record->job_id, path);
        /* A job started by srun or salloc has no output file, and its hook cannot tell. */
        problem = append(path, text, !ran_batch_step(record));
    } else if (ran_batch_step(record)) {
        complain("no summary of job %s: %s", record->job_id,
                 *path ? "the name of its output file is too long"
                       : "its output file is not known, as before Slurm 22.05");
    }
    identity_restore();
    if (problem)
        complain("no summary of job %s in %s: %s", record->job_id, path, problem);
}
