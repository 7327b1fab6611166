/* OAR. Memory comes with the cores, so there is no request.
 *   2.5, v1        oar/USER_J
 *   from 2.6, v2   oar.slice/oar-uU.slice/oar-uU-jJ.slice
 * The job's cgroup also holds OAR's sshd and oarexec, which is in Perl. That runs another perl as
 * the user, which runs the job's command and then exits 0.
 */
#include <string.h>

#include "lib/base/text.h"
#include "lib/sched/parse.h"

static bool oar_match(const char *path, struct job_match *match)
{
    struct path_name job = path_from_end(path, 0), parent = path_from_end(path, 1);
    const char *id = NULL;
    if (text_equal(parent.text, "oar")) {
        const char *underscore = strrchr(job.text, '_');
        id = underscore && underscore != job.text ? underscore + 1 : NULL;
    } else if (text_equal(path_from_end(path, 2).text, "oar.slice") &&
               path_name_strip(&parent, ".slice") && path_name_strip(&job, ".slice")) {
        match->uid = prefixed_number(parent.text, "oar-u");
        const char *rest = text_after(job.text, parent.text);
        id = rest && known(match->uid) ? text_after(rest, "-j") : NULL;
    }
    if (!id || !known(text_number(id)))
        return false;
    TEXT_SET(match->job_id, id);
    return true;
}

/* A job is told only its length. oarexec comes a little after OAR has started the clock, but on the
 * other nodes a run begins with the first oarsh, which alone sets OAR_JOB_USER. */
static int64_t planned_end_ms(const json_t *fields, const struct record *record)
{
    int64_t walltime_s = field_number(fields, "OAR_JOB_WALLTIME_SECONDS");
    if (!record->seen_from_start || field_text(fields, "OAR_JOB_USER") || walltime_s <= 0 ||
        walltime_s > (NUMBER_MAX - record->start_ms) / SECOND_MS)
        return UNKNOWN;
    return record->start_ms + walltime_s * SECOND_MS;
}

static bool oar_describe(const json_t *fields, struct record *record)
{
    if (!field_text(fields, "OAR_JOB_ID"))
        return false;
    describe_name(fields, "OAR_JOB_NAME", record);
    describe_account(fields, "OAR_PROJECT_NAME", record);
    record->planned_end_ms = planned_end_ms(fields, record);
    if (known(field_number(fields, "OAR_ARRAY_ID")))
        TEXT_SET(record->array_job_id, field_text(fields, "OAR_ARRAY_ID"));
    return true;
}

/* The epilogue's arguments are the id, the user and the node file. */
static bool oar_read_hook(const struct hook_input *input, struct hook_facts *facts)
{
    const char *argument = hook_argument(input, 1), *user = hook_argument(input, 2);
    const char *id = argument ? argument : input->variable("OAR_JOB_ID");
    if (!known(text_number(id)))
        return false;
    TEXT_SET(facts->job_id, id);
    TEXT_SET(facts->user, user ? user : "");
    return true;
}

static bool oar_may_be_plain(const struct record *record)
{
    return text_equal(record->job_id, record->array_job_id);
}

static const char *const environment_keys[] = {
    "OAR_JOB_ID",   "OAR_JOB_NAME", "OAR_ARRAY_ID", "OAR_PROJECT_NAME", "OAR_JOB_WALLTIME_SECONDS",
    "OAR_JOB_USER", NULL,
};

const struct scheduler oar_scheduler = {
    .name = "oar",
    .layout = "oar/USER_J, oar.slice/oar-uU.slice/oar-uU-jJ.slice",
    .match = oar_match,
    .environment_keys = environment_keys,
    .describe = oar_describe,
    .read_hook = oar_read_hook,
    .may_be_plain = oar_may_be_plain,
    .wrapper = "perl",
    .own_user = "oar",
};
