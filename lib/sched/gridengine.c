/* Grid Engine. S is the cluster's slice name, and an ID is J, or J.T for an array's task.
 *   Open Cluster Scheduler   S.slice/S-jobs.slice/S.ID.scope
 *     a parallel job         S.slice/S-jobs.slice/S-jobs-ID.slice/S.ID{.master,-TASK,.TASK}.scope
 *   Univa and Altair, v1     UGE/J.T, where T is 1 outside arrays too
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/sched/parse.h"
#include "lib/sched/request.h"

static bool match_id(const char *id, struct job_match *match)
{
    const char *cursor = id;
    if (!skip_number(&cursor) || (*cursor && !known(prefixed_number(cursor, "."))))
        return false;
    TEXT_SET(match->job_id, id);
    text_clean(match->array_job_id, ID_SIZE, id, *cursor ? (size_t)(cursor - id) : 0);
    return true;
}

static bool gridengine_match(const char *path, struct job_match *match)
{
    struct path_name job = path_from_end(path, 0), parent = path_from_end(path, 1),
                     top = path_from_end(path, 2);
    if (text_equal(parent.text, "UGE"))
        return strchr(job.text, '.') && match_id(job.text, match);

    const char *id = job.text;
    if (!path_name_strip(&parent, "-jobs.slice") || !path_name_strip(&top, ".slice") ||
        !text_equal(parent.text, top.text) || !skip_text(&id, top.text))
        return false;
    const char *suffix = skip_text(&id, "-jobs-") ? ".slice"
                         : skip_text(&id, ".")    ? ".scope"
                                                  : NULL;
    return suffix && text_ends_with(id, suffix) && path_name_strip(&job, suffix) &&
           match_id(id, match);
}

/* A parallel task's own name is "NUMBER.HOST". An array's index before it is left out. */
static void gridengine_classify(const char *path, struct job_part *part)
{
    struct path_name scope = path_from_start(path, 0);
    if (!path_name_strip(&scope, ".scope"))
        return;
    const char *cursor = strchrnul(scope.text, '.');
    if (!skip_text(&cursor, ".") || !skip_number(&cursor))
        return;
    if (text_ends_with(cursor, ".master"))
        TEXT_SET(part->step, "master");
    else if (skip_text(&cursor, "-") ||
             (skip_text(&cursor, ".") && skip_number(&cursor) && skip_text(&cursor, ".")))
        TEXT_SET(part->step, cursor);
}

static bool gridengine_describe(const json_t *fields, struct record *record)
{
    if (!field_text(fields, "JOB_ID"))
        return false;
    describe_name(fields, "JOB_NAME", record);
    describe_account(fields, "SGE_ACCOUNT", record);
    describe_partition(fields, "QUEUE", record);
    record->node_count = field_number(fields, "NHOSTS");

    /* Only the environment tells a plain job under UGE from an array's first task. */
    const char *task = field_text(fields, "SGE_TASK_ID");
    if (task && !known(text_number(task)) && text_ends_with(record->job_id, ".1") &&
        *record->array_job_id) {
        describe_id(record->array_job_id, record);
        *record->array_job_id = '\0';
    }

    const char *granted = field_text(fields, "SGE_HGR_m_mem_free");
    if (granted && !known(record->requested_bytes) && size_parse(granted, 1) > 0) {
        record->requested_bytes = size_parse(granted, 1);
        record->request_form = REQUEST_PER_NODE;
    }
    /* Memory is asked for by the slot. How the slots are spread over several hosts is not told. */
    int64_t slots = field_number(fields, "NSLOTS") / max_of(record->node_count, 1);
    if (slots > 1) {
        record->request_form = REQUEST_PER_CPU;
        record->request_count = slots;
    }
    return true;
}

static bool gridengine_read_hook(const struct hook_input *input, struct hook_facts *facts)
{
    /* JOB_ID alone is too common a name to trust. */
    int64_t job = text_number(input->variable("JOB_ID"));
    const char *task_text = input->variable("SGE_TASK_ID");
    if (!known(job) || (!task_text && !input->variable("SGE_ROOT")))
        return false;
    int64_t task = text_number(task_text);
    if (known(task)) {
        snprintf(facts->job_id, ID_SIZE, "%" PRId64 ".%" PRId64, job, task);
    } else {
        snprintf(facts->job_id, ID_SIZE, "%" PRId64, job);
        snprintf(facts->alias, ID_SIZE, "%" PRId64 ".1", job);
    }
    facts->node_count = text_number(input->variable("NHOSTS"));
    hook_set_output(facts, input->variable("SGE_STDOUT_PATH"));
    hook_set_output(facts, input->variable("SGE_STDERR_PATH"));
    return true;
}

static struct label gridengine_format_request(const struct record *record, int64_t bytes)
{
    return request_label("-l h_vmem=", request_share(record, bytes), "M", "G");
}

static const char *const environment_keys[] = {
    "JOB_ID",      "JOB_NAME", "SGE_TASK_ID", "NSLOTS", "NHOSTS", "SGE_HGR_m_mem_free",
    "SGE_ACCOUNT", "QUEUE",    NULL,
};

const struct scheduler gridengine_scheduler = {
    .name = "gridengine",
    .layout = "S.slice/S-jobs.slice/{S.ID.scope,S-jobs-ID.slice}, UGE/J.T",
    .match = gridengine_match,
    .classify = gridengine_classify,
    .environment_keys = environment_keys,
    .describe = gridengine_describe,
    .read_hook = gridengine_read_hook,
    .format_request = gridengine_format_request,
    .request_source = REQUEST_IS_LIMIT,
};
