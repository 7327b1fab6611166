/* OpenPBS and PBS Professional.
 *   18        pbspro/ID
 *   19        pbspro.slice/pbspro-ID.slice, with the id escaped as systemd does it
 *   from 20   PREFIX.service/jobid/ID
 *   v2        pbs_jobs.service/jobs/NUMBER[.N], with neither the server nor an array's index
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/sched/parse.h"
#include "lib/sched/pbs_family.h"
#include "lib/sched/request.h"

/* "12\x5b3\x5d.srv\x2da" is 12[3].srv-a. */
static struct path_name unescape(const char *text)
{
    struct path_name plain = {""};
    for (char *out = plain.text; *text; out++) {
        const char *hex = text_after(text, "\\x");
        bool escaped = hex && isxdigit((unsigned char)hex[0]) && isxdigit((unsigned char)hex[1]) &&
                       !text_after(hex, "00");
        *out = *text;
        if (escaped)
            *out = (char)strtol((char[]){hex[0], hex[1], '\0'}, NULL, 16);
        text += escaped ? strlen("\\x00") : 1;
    }
    return plain;
}

static bool is_v2_name(const char *name)
{
    return skip_number(&name) && (!skip_text(&name, ".") || skip_number(&name)) && !*name;
}

static bool pbs_match(const char *path, struct job_match *match)
{
    struct path_name job = path_from_end(path, 0), parent = path_from_end(path, 1),
                     top = path_from_end(path, 2);
    if (text_equal(parent.text, "pbspro.slice")) {
        const char *id = text_after(job.text, "pbspro-");
        return id && path_name_strip(&job, ".slice") && pbs_family_match(unescape(id).text, match);
    }
    bool is_job_directory =
        text_equal(parent.text, "pbspro") ||
        (text_equal(parent.text, "jobid") && text_ends_with(top.text, ".service")) ||
        (text_equal(parent.text, "jobs") && text_equal(top.text, "pbs_jobs.service"));
    return is_job_directory && pbs_family_match(job.text, match);
}

static bool pbs_describe(const json_t *fields, struct record *record)
{
    /* On v2 the job completes its id, but cannot change the number. */
    const char *id = field_text(fields, "PBS_JOBID");
    struct job_match told;
    if (id && is_v2_name(record->job_id) && pbs_family_match(id, &told) &&
        strtoll(id, NULL, 10) == strtoll(record->job_id, NULL, 10)) {
        describe_id(told.job_id, record);
        TEXT_SET(record->array_job_id, told.array_job_id);
    }
    return pbs_family_describe(fields, record);
}

static bool pbs_read_hook(const struct hook_input *input, struct hook_facts *facts)
{
    const char *version = input->variable("PBS_VERSION");
    return !(version && text_after(version, "TORQUE")) && pbs_family_read_hook(input, facts);
}

/* Without -l, because it belongs inside the job's select statement if there is one. */
static struct label pbs_format_request(const struct record *record, int64_t bytes)
{
    (void)record;
    return request_label("mem=", bytes, "mb", "gb");
}

static const char *const environment_keys[] = {"PBS_JOBID", "PBS_JOBNAME", "PBS_ACCOUNT",
                                               "PBS_QUEUE", NULL};

const struct scheduler pbs_scheduler = {
    .name = "pbs",
    .layout = "PREFIX.service/jobid/ID, pbs_jobs.service/jobs/J, pbspro[.slice]/ID",
    .match = pbs_match,
    .environment_keys = environment_keys,
    .describe = pbs_describe,
    .read_hook = pbs_read_hook,
    .format_request = pbs_format_request,
    .request_source = REQUEST_IS_LOWER_LIMIT,
};
