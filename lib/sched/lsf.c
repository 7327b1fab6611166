/* IBM LSF, on v1 and v2: lsf/CLUSTER/job.J.N.TIME, or job.J[I].N.TIME for an array's element. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/sched/parse.h"
#include "lib/sched/request.h"

/* A reservation this many times below the limit was counted in a larger unit than we assumed. */
enum { IMPLAUSIBLE_RATIO = 256 };

static bool lsf_match(const char *path, struct job_match *match)
{
    struct path_name job = path_from_end(path, 0);
    const char *id = text_after(job.text, "job."), *cursor = id;
    if (!id || !text_equal(path_from_end(path, 2).text, "lsf") || !skip_number(&cursor))
        return false;
    size_t number_length = (size_t)(cursor - id);
    if (skip_text(&cursor, "[")) {
        if (!skip_number(&cursor) || !skip_text(&cursor, "]"))
            return false;
        text_clean(match->array_job_id, ID_SIZE, id, number_length);
    }
    text_clean(match->job_id, ID_SIZE, id, (size_t)(cursor - id));
    return skip_text(&cursor, ".") && skip_number(&cursor) && skip_text(&cursor, ".") &&
           skip_number(&cursor) && !*cursor;
}

/* LSB_MCPU_HOSTS is "HOST SLOTS HOST SLOTS ...". */
static int64_t count_hosts(const char *hosts)
{
    int64_t words = 0;
    for (const char *at = hosts; at && *at; at++)
        words += *at != ' ' && (at == hosts || at[-1] == ' ');
    return words >= 2 ? words / 2 : UNKNOWN;
}

/* "select[mem>512] rusage[swp=10:mem=2000.00:duration=8h] span[hosts=1]" */
static int64_t reserved_bytes(const json_t *fields)
{
    const char *requirement = field_text(fields, "LSB_EFFECTIVE_RSRCREQ");
    const char *at = requirement ? strstr(requirement, "rusage[") : NULL;
    if (!at)
        return UNKNOWN;
    for (at += strlen("rusage["); !skip_text(&at, "mem="); at += strspn(at, ":, ")) {
        at += strcspn(at, ":,]");
        if (!*at || *at == ']')
            return UNKNOWN;
    }
    char size[WORD_SIZE], unit[WORD_SIZE];
    size_t length = strcspn(at, ":,/]");
    text_clean(size, sizeof size, at, length);
    const char *unit_name = field_text(fields, "LSF_UNIT_FOR_LIMITS");
    snprintf(unit, sizeof unit, "1%s", unit_name ? unit_name : "");
    return at[length] ? size_parse(size, size_parse(unit, MIB)) : UNKNOWN;
}

static bool lsf_describe(const json_t *fields, struct record *record)
{
    if (!field_text(fields, "LSB_JOBID"))
        return false;
    describe_name(fields, "LSB_JOBNAME", record);
    describe_account(fields, "LSB_PROJECT_NAME", record);
    describe_partition(fields, "LSB_QUEUE", record);
    const char *hosts = field_text(fields, "LSB_MCPU_HOSTS");
    if (hosts && strlen(hosts) < NAME_SIZE - 1)
        record->node_count = count_hosts(hosts);

    /* The site decides the unit, and whether a reservation is for the job or for each task. The
     * job is told neither, so the limit, which requested_bytes holds so far, has to tell. */
    int64_t limit = record->requested_bytes, bytes = reserved_bytes(fields);
    if (bytes <= 0 || limit / bytes >= IMPLAUSIBLE_RATIO)
        return true;
    int64_t tasks = field_number(fields, "LSB_DJOB_NUMPROC") / max_of(record->node_count, 1);
    bool per_task = tasks > 1 && limit % bytes == 0 && limit / bytes == tasks;
    record->requested_bytes = per_task ? limit : bytes;
    record->request_form = per_task ? REQUEST_PER_CPU : REQUEST_PER_NODE;
    record->request_count = per_task ? tasks : UNKNOWN;
    return true;
}

/* "SIGNAL -25 SIG_TERM_MEMLIMIT", where LSF ended the job itself. */
static void read_exit_info(const char *info, struct hook_facts *facts)
{
    if (info && strstr(info, "TERM_RUNLIMIT")) {
        facts->outcome = OUTCOME_TIMEOUT;
    } else if (info && strstr(info, "TERM_MEMLIMIT")) {
        facts->outcome = OUTCOME_INTERRUPTED;
        facts->end_cause = END_MEMORY_POLLING;
    }
}

static bool lsf_read_hook(const struct hook_input *input, struct hook_facts *facts)
{
    int64_t job = text_number(input->variable("LSB_JOBID"));
    int64_t index = text_number(input->variable("LSB_JOBINDEX"));
    if (!known(job))
        return false;
    if (index > 0)
        snprintf(facts->job_id, ID_SIZE, "%" PRId64 "[%" PRId64 "]", job, index);
    else
        snprintf(facts->job_id, ID_SIZE, "%" PRId64, job);
    hook_set_status(facts, text_number(input->variable("LSB_JOBEXIT_STAT")));
    read_exit_info(input->variable("LSB_JOBEXIT_INFO"), facts);
    facts->node_count = count_hosts(input->variable("LSB_MCPU_HOSTS"));
    /* An error file that cannot be found from here is no reason to write in the job's data. */
    const char *errors = input->variable("LSB_ERRORFILE");
    bool has_errors = errors && *errors && !text_equal(errors, "/dev/null");
    hook_set_output(facts, has_errors ? errors : input->variable("LSB_OUTPUTFILE"));
    return true;
}

static struct label lsf_format_request(const struct record *record, int64_t bytes)
{
    struct label label, size = request_label("", request_share(record, bytes), "MB", "GB");
    snprintf(label.text, sizeof label.text, "-M %s -R \"rusage[mem=%s]\"", size.text, size.text);
    return label;
}

static const char *const environment_keys[] = {
    "LSB_JOBID",        "LSB_JOBNAME",         "LSB_PROJECT_NAME",
    "LSB_QUEUE",        "LSB_MCPU_HOSTS",      "LSB_EFFECTIVE_RSRCREQ",
    "LSB_DJOB_NUMPROC", "LSF_UNIT_FOR_LIMITS", NULL,
};

const struct scheduler lsf_scheduler = {
    .name = "lsf",
    .layout = "lsf/CLUSTER/job.J.N.TIME",
    .match = lsf_match,
    .environment_keys = environment_keys,
    .describe = lsf_describe,
    .read_hook = lsf_read_hook,
    .format_request = lsf_format_request,
    .request_source = REQUEST_IS_LIMIT,
};
