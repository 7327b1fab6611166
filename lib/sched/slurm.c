/* Slurm.
 *   v1          slurm[_NODE]/uid_U/job_J/step_S/task_N
 *   v2          SLICE/[NODE_]slurmstepd.scope/job_J/step_S/{slurm,user/task_N}
 *   v2, 26.05   the same, with an opaque SLUID in place of job_J
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/sched/parse.h"
#include "lib/sched/request.h"

/* After an OOM kill Slurm reports this in place of whatever the script returned. */
enum { OOM_STATUS = 253 };

/* And this when it ended the job itself, as for a node that failed. It only looks like SIGHUP. */
enum { ENDED_BY_SLURM_STATUS = 1 };

static bool is_sluid(const char *name)
{
    return name[0] == 's' && strlen(name) == 14 &&
           strspn(name + 1, "0123456789ABCDEFGHJKMNPQRSTVWXYZ") == 13;
}

static bool slurm_match(const char *path, struct job_match *match)
{
    struct path_name job = path_from_end(path, 0), parent = path_from_end(path, 1);
    bool numbered = known(prefixed_number(job.text, "job_"));
    if (!numbered && !is_sluid(job.text))
        return false;
    TEXT_SET(match->job_id, numbered ? job.text + strlen("job_") : job.text);
    if (text_equal(parent.text, "slurmstepd.scope") ||
        text_ends_with(parent.text, "_slurmstepd.scope"))
        return true;

    struct path_name top = path_from_end(path, 2);
    match->uid = prefixed_number(parent.text, "uid_");
    return numbered && known(match->uid) &&
           (text_equal(top.text, "slurm") || text_after(top.text, "slurm_"));
}

static void slurm_classify(const char *path, struct job_part *part)
{
    struct path_name first = path_from_start(path, 0), second = path_from_start(path, 1),
                     third = path_from_start(path, 2);
    const char *step = text_after(first.text, "step_");
    if (!step)
        return;
    TEXT_SET(part->step, step);
    bool user = text_equal(second.text, "user");
    part->scheduler_only = text_equal(second.text, "slurm");
    part->limits_step = user && !*third.text;
    part->task = prefixed_number(user ? third.text : second.text, "task_");
}

/* What one of the SLURM_MEM_PER_ variables asks for. */
struct request {
    enum request_form form;
    int64_t unit_bytes, count;
};

/* How well a request explains the allocation, which the job's soft limit tells. */
enum fit {
    FIT_NONE,
    FIT_SMALLER,     /* a step's own request */
    FIT_CAPPED,      /* an AllowedRAMSpace below 100, but not below 50, has lowered the limit */
    FIT_WHOLE_UNITS, /* a step has only some of the job's CPUs or GPUs */
    FIT_EXACT,
};

static enum fit request_fit(const struct request *request, int64_t allocated_bytes)
{
    int64_t bytes = request->unit_bytes * request->count;
    if (!known(allocated_bytes) || bytes == allocated_bytes)
        return FIT_EXACT;
    if (bytes > allocated_bytes)
        return bytes <= 2 * allocated_bytes ? FIT_CAPPED : FIT_NONE;
    bool whole = request->form != REQUEST_PER_NODE && allocated_bytes % request->unit_bytes == 0;
    return whole ? FIT_WHOLE_UNITS : FIT_SMALLER;
}

/* A job that another job submitted has that job's variables beside its own, and only the
 * allocation tells them apart. */
static enum fit find_own_request(const json_t *fields, int64_t allocated_bytes, struct request *own)
{
    static const struct {
        enum request_form form;
        const char *size_key, *count_key;
    } forms[] = {
        {REQUEST_PER_NODE, "SLURM_MEM_PER_NODE", NULL},
        {REQUEST_PER_CPU, "SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE"},
        {REQUEST_PER_GPU, "SLURM_MEM_PER_GPU", "SLURM_GPUS_ON_NODE"},
    };
    enum fit best = FIT_NONE;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        int64_t mib = field_number(fields, forms[i].size_key);
        int64_t count = forms[i].count_key ? field_number(fields, forms[i].count_key) : 1;
        if (mib <= 0 || count <= 0 || mib > NUMBER_MAX / MIB / count)
            continue;
        struct request request = {forms[i].form, mib * MIB, count};
        if (best != FIT_NONE && !known(allocated_bytes) &&
            request.unit_bytes * count != own->unit_bytes * own->count)
            return FIT_NONE;
        enum fit fit = request_fit(&request, allocated_bytes);
        if (fit > best) {
            best = fit;
            *own = request;
        }
    }
    return best;
}

static void describe_request(const json_t *fields, struct record *record)
{
    int64_t allocated_bytes = record->requested_bytes;
    struct request own = {0};
    enum fit fit = find_own_request(fields, allocated_bytes, &own);
    if (fit == FIT_NONE)
        return;
    if (fit == FIT_WHOLE_UNITS)
        own.count = allocated_bytes / own.unit_bytes;
    record->requested_bytes = max_of(own.unit_bytes * own.count, allocated_bytes);
    record->request_form = own.form;
    record->request_count = own.form == REQUEST_PER_NODE ? UNKNOWN : own.count;
}

/* Slurm says this from 23.02 on, and gives a job that has no time limit a year. */
static int64_t planned_end_ms(const json_t *fields)
{
    int64_t start_s = field_number(fields, "SLURM_JOB_START_TIME");
    int64_t end_s = field_number(fields, "SLURM_JOB_END_TIME");
    bool unlimited = known(start_s) && end_s - start_s >= 365 * DAY_MS / SECOND_MS;
    return end_s <= 0 || end_s > NUMBER_MAX / SECOND_MS || unlimited ? UNKNOWN : end_s * SECOND_MS;
}

/* Where one alias is shown it is the first, and a task's name says more than its SLUID. */
static void add_first_alias(struct record *record, const char *text)
{
    record_add_alias(record, text);
    LIST_EACH (alias, &record->aliases)
        if (text_equal(alias->text, text)) {
            struct alias first = *record->aliases.items;
            *record->aliases.items = *alias;
            *alias = first;
            return;
        }
}

static bool slurm_describe(const json_t *fields, struct record *record)
{
    const char *name = field_text(fields, "SLURM_JOB_NAME");
    if (!name)
        return false;
    TEXT_SET(record->name, name);
    describe_account(fields, "SLURM_JOB_ACCOUNT", record);
    describe_partition(fields, "SLURM_JOB_PARTITION", record);
    const char *cluster = field_text(fields, "SLURM_CLUSTER_NAME");
    if (cluster && !*record->cluster)
        TEXT_SET(record->cluster, cluster);
    record->restart_count = or_zero(field_number(fields, "SLURM_RESTART_COUNT"));
    record->node_count = field_number(fields, "SLURM_JOB_NUM_NODES");
    record->planned_end_ms = planned_end_ms(fields);
    describe_request(fields, record);

    int64_t array = field_number(fields, "SLURM_ARRAY_JOB_ID");
    int64_t task = field_number(fields, "SLURM_ARRAY_TASK_ID");
    if (known(array) && known(task)) {
        char alias[ID_SIZE];
        snprintf(alias, sizeof alias, "%" PRId64 "_%" PRId64, array, task);
        add_first_alias(record, alias);
        snprintf(record->array_job_id, sizeof record->array_job_id, "%" PRId64, array);
        record->array_size = field_number(fields, "SLURM_ARRAY_TASK_COUNT");
    }
    return true;
}

/* "slurmstepd: [3385.extern]" */
static bool slurm_read_title(const char *title, char job_id[ID_SIZE])
{
    const char *cursor = text_after(title, "slurmstepd: [");
    int64_t id = cursor ? text_take_number(&cursor) : UNKNOWN;
    if (!cursor || !known(id) || *cursor != '.')
        return false;
    snprintf(job_id, ID_SIZE, "%" PRId64, id);
    return true;
}

static bool slurm_read_hook(const struct hook_input *input, struct hook_facts *facts)
{
    const char *id = input->variable("SLURM_JOB_ID");
    if (!known(text_number(id)))
        return false;
    TEXT_SET(facts->job_id, id);
    TEXT_SET(facts->alias, input->variable("SLURM_JOB_SLUID") ?: "");
    TEXT_SET(facts->cluster, input->variable("SLURM_CLUSTER_NAME") ?: "");
    TEXT_SET(facts->account, input->variable("SLURM_JOB_ACCOUNT") ?: "");
    TEXT_SET(facts->partition, input->variable("SLURM_JOB_PARTITION") ?: "");
    /* The job's own environment lacks the comment. */
    TEXT_SET(facts->comment, input->variable("SLURM_JOB_COMMENT") ?: "");
    /* Without --error this is empty, and errors go to the output. */
    const char *output = input->variable("SLURM_JOB_STDERR");
    output = output && *output ? output : input->variable("SLURM_JOB_STDOUT");
    snprintf(facts->output_path, sizeof facts->output_path, "%s", output ? output : "");
    facts->uid = text_number(input->variable("SLURM_JOB_UID"));
    facts->gid = text_number(input->variable("SLURM_JOB_GID"));
    int64_t status = text_number(input->variable("SLURM_JOB_EXIT_CODE"));
    hook_set_status(facts, status == OOM_STATUS ? UNKNOWN : status);
    if (status == ENDED_BY_SLURM_STATUS)
        facts->exit_code = UNKNOWN;
    facts->restart_count = text_number(input->variable("SLURM_JOB_RESTART_COUNT"));
    facts->node_count = text_number(input->variable("SLURM_JOB_NUM_NODES"));
    return true;
}

static struct label slurm_format_request(const struct record *record, int64_t bytes)
{
    if (record->request_form == REQUEST_PER_CPU)
        return request_label("--mem-per-cpu=", request_share(record, bytes), "M", "G");
    if (record->request_form == REQUEST_PER_GPU)
        return request_label("--mem-per-gpu=", request_share(record, bytes), "M", "G");
    return request_label("--mem=", bytes, "M", "G");
}

/* These steps last as long as the job. A node without one loses the cgroup between sruns. */
static bool slurm_ends_with_cgroup(const struct record *record)
{
    LIST_EACH (step, &record->steps)
        if (text_equal(step->name, "batch") || text_equal(step->name, "extern") ||
            text_equal(step->name, "interactive"))
            return true;
    return false;
}

static enum launch slurm_launch_of_step(const char *step)
{
    if (text_equal(step, "batch") || text_equal(step, "interactive"))
        return LAUNCH_SCRIPT;
    return known(text_take_number(&step)) ? LAUNCH_TASK : LAUNCH_ASIDE;
}

static const char *const environment_keys[] = {
    "SLURM_JOB_START_TIME",
    "SLURM_JOB_END_TIME",
    "SLURM_JOB_NAME",
    "SLURM_CLUSTER_NAME",
    "SLURM_RESTART_COUNT",
    "SLURM_JOB_NUM_NODES",
    "SLURM_MEM_PER_NODE",
    "SLURM_MEM_PER_CPU",
    "SLURM_CPUS_ON_NODE",
    "SLURM_MEM_PER_GPU",
    "SLURM_GPUS_ON_NODE",
    "SLURM_ARRAY_JOB_ID",
    "SLURM_ARRAY_TASK_ID",
    "SLURM_ARRAY_TASK_COUNT",
    "SLURM_JOB_ACCOUNT",
    "SLURM_JOB_PARTITION",
    NULL,
};

const struct scheduler slurm_scheduler = {
    .name = "slurm",
    .layout = "slurm[_NODE]/uid_U/job_J, [NODE_]slurmstepd.scope/{job_J,SLUID}",
    .match = slurm_match,
    .classify = slurm_classify,
    .environment_keys = environment_keys,
    .describe = slurm_describe,
    .needs_title = is_sluid,
    .read_title = slurm_read_title,
    .read_hook = slurm_read_hook,
    .format_request = slurm_format_request,
    .ends_with_cgroup = slurm_ends_with_cgroup,
    .launch_of_step = slurm_launch_of_step,
    .launcher = "slurmstepd",
    .hook_gives_0_when_cut_short = true,
    .request_source = REQUEST_IS_SOFT_LIMIT,
};
