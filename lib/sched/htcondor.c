/* HTCondor. X is the execute directory, '_' and the slot's name, with each '/' turned into '_'.
 *   up to 24.7      [PARENT/]htcondor/condorX
 *   from 24.8, v1   htcondor/X
 *   from 24.8, v2   PARENT/htcondor/X.slice/X.scope, with the limit on the slice
 * The path names a slot. The job is known only from its ad, a file that the job can rewrite. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "lib/base/text.h"
#include "lib/sched/parse.h"
#include "lib/sched/request.h"

/* Nothing marks where the execute directory ends. A slot is "slot1", "slot1_2@host", or "host" on
 * a machine with one slot; a site may choose another word than "slot". */
static const char *slot_name(const char *directory)
{
    const char *start = strchrnul(directory, '@');
    const char *word = NULL, *last = NULL;
    while (start > directory && !word) {
        if (*--start != '_')
            continue;
        last = last ? last : start + 1;
        if (start[1] < '0' || start[1] > '9')
            word = start + 1;
    }
    return word && (text_after(word, "slot") || strchr(word, '@')) ? word : last;
}

static bool htcondor_match(const char *path, struct job_match *match)
{
    /* Many sites set BASE_CGROUP to the service's own cgroup. */
    struct path_name job = path_from_end(path, 0), parent = path_from_end(path, 1);
    if (!text_equal(parent.text, "htcondor") && !text_equal(parent.text, "condor.service"))
        return false;
    const char *execute = job.text;
    skip_text(&execute, "condor");
    if (!skip_text(&execute, "_") || !strchr(execute, '_'))
        return false;
    path_name_strip(&job, ".slice");
    const char *slot = slot_name(job.text);
    if (!slot || !*slot)
        return false;
    TEXT_SET(match->job_id, slot);
    return true;
}

/* condor_ssh_to_job's sessions. Any other name inside a job is the job's own choice. */
static void htcondor_classify(const char *path, struct job_part *part)
{
    if (text_equal(path_from_start(path, 0).text, "sshd"))
        TEXT_SET(part->step, "sshd");
}

static const char *ad_text(const json_t *ad, const char *key)
{
    const char *text = field_text(ad, key);
    return text && *text && strcasecmp(text, "undefined") != 0 ? text : NULL;
}

static bool read_id(const json_t *ad, char job_id[ID_SIZE])
{
    int64_t cluster = field_number(ad, "ClusterId"), process = field_number(ad, "ProcId");
    if (!known(cluster) || !known(process))
        return false;
    snprintf(job_id, ID_SIZE, "%" PRId64 ".%" PRId64, cluster, process);
    return true;
}

/* "schedd#12.0#1798200209". One without the job's own id in it could be any other job's id. */
static const char *global_id(const json_t *ad, const char *job_id)
{
    char middle[ID_SIZE + 2];
    snprintf(middle, sizeof middle, "#%s#", job_id);
    const char *id = field_text(ad, "GlobalJobId");
    return id && strstr(id, middle) ? id : "";
}

static bool htcondor_describe(const json_t *ad, struct record *record)
{
    if (!read_id(ad, record->job_id))
        return false;
    record->id_from_job = true;
    record_add_alias(record, global_id(ad, record->job_id));
    text_clean(record->array_job_id, ID_SIZE, record->job_id, strcspn(record->job_id, "."));
    record->restart_count = field_number(ad, "NumJobStarts");
    record->node_count = field_number(ad, "MinHosts");

    const char *name = ad_text(ad, "JobBatchName");
    const char *command = ad_text(ad, "OrigCmd") ? ad_text(ad, "OrigCmd") : ad_text(ad, "Cmd");
    if (name || command)
        TEXT_SET(record->name, name ? name : basename(command));
    describe_account(ad, "AcctGroup", record);

    /* An expression that the starter left unevaluated is no size, and stays unknown. */
    const char *request = ad_text(ad, "RequestMemory");
    int64_t bytes = request ? size_parse(request, MIB) : UNKNOWN;
    if (bytes > 0) {
        record->requested_bytes = bytes;
        record->request_form = REQUEST_PER_NODE;
    }
    return true;
}

static void read_output(const json_t *ad, const char *key, struct hook_facts *facts)
{
    const char *file = ad_text(ad, key), *directory = ad_text(ad, "Iwd");
    char path[2 * NAME_SIZE];
    if (!file || (*file != '/' && !directory))
        return;
    int length = *file == '/' ? snprintf(path, sizeof path, "%s", file)
                              : snprintf(path, sizeof path, "%s/%s", directory, file);
    /* A value that was cut or cleaned would name another file. */
    if (length < NAME_SIZE - 4 && !strchr(path, '?'))
        hook_set_output(facts, path);
}

static bool htcondor_read_hook(const struct hook_input *input, struct hook_facts *facts)
{
    if (!read_id(input->ad, facts->job_id))
        return false;
    TEXT_SET(facts->alias, global_id(input->ad, facts->job_id));
    const char *signalled = field_text(input->ad, "ExitBySignal");
    int64_t signal_number = field_number(input->ad, "ExitSignal");
    if (!signalled || strcasecmp(signalled, "true") != 0)
        facts->exit_code = field_number(input->ad, "ExitCode");
    else if (signal_number > 0 && signal_number < 128)
        hook_set_status(facts, signal_number);
    /* The other reasons are "remove", "hold" and "evict", which a job may answer with status 0. */
    const char *reason = hook_argument(input, 1);
    if (reason && !text_equal(reason, "exit"))
        facts->outcome = OUTCOME_INTERRUPTED;
    read_output(input->ad, "Out", facts);
    read_output(input->ad, "Err", facts);
    return true;
}

static struct label htcondor_format_request(const struct record *record, int64_t bytes)
{
    (void)record;
    return request_label("request_memory = ", bytes, "M", "G");
}

static const char *const ad_keys[] = {
    "ClusterId", "ProcId",        "GlobalJobId",  "JobBatchName", "Cmd",          "OrigCmd",
    "MinHosts",  "RequestMemory", "NumJobStarts", "ExitCode",     "ExitBySignal", "ExitSignal",
    "Out",       "Err",           "Iwd",          "AcctGroup",    NULL,
};

static bool htcondor_may_be_plain(const struct record *record)
{
    return text_ends_with(record->job_id, ".0");
}

const struct scheduler htcondor_scheduler = {
    .name = "htcondor",
    .layout = "htcondor/[condor]_EXECUTE_SLOT[.slice]",
    .match = htcondor_match,
    .classify = htcondor_classify,
    .ad_variable = "_CONDOR_JOB_AD",
    .ad_keys = ad_keys,
    .describe = htcondor_describe,
    .read_hook = htcondor_read_hook,
    .format_request = htcondor_format_request,
    .may_be_plain = htcondor_may_be_plain,
    .reuses_cgroup = true,
};
