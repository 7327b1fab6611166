/* Torque 6, on v1 only: torque/ID, and in it R<request>.t<task> for each task of a -L request. */
#include "lib/base/text.h"
#include "lib/sched/parse.h"
#include "lib/sched/pbs_family.h"
#include "lib/sched/request.h"

static bool torque_match(const char *path, struct job_match *match)
{
    return text_equal(path_from_end(path, 1).text, "torque") &&
           pbs_family_match(path_from_end(path, 0).text, match);
}

/* Each task has a limit of its own, which makes it a step. */
static void torque_classify(const char *path, struct job_part *part)
{
    struct path_name first = path_from_start(path, 0);
    const char *cursor = first.text;
    if (!skip_text(&cursor, "R") || !skip_number(&cursor))
        return;
    part->task = prefixed_number(cursor, ".t");
    if (known(part->task))
        TEXT_SET(part->step, first.text);
}

static bool torque_describe(const json_t *fields, struct record *record)
{
    if (!pbs_family_describe(fields, record))
        return false;
    record->node_count = field_number(fields, "PBS_NUM_NODES");
    return true;
}

/* mem is for the whole job, and is divided among its nodes. */
static struct label torque_format_request(const struct record *record, int64_t bytes)
{
    int64_t nodes = min_of(max_of(record->node_count, 1), NUMBER_MAX / max_of(bytes, 1));
    return request_label("-l mem=", bytes * nodes, "mb", "gb");
}

static const char *const environment_keys[] = {"PBS_JOBID", "PBS_JOBNAME", "PBS_NUM_NODES",
                                               "PBS_QUEUE", NULL};

const struct scheduler torque_scheduler = {
    .name = "torque",
    .layout = "torque/ID",
    .match = torque_match,
    .classify = torque_classify,
    .environment_keys = environment_keys,
    .describe = torque_describe,
    .read_hook = pbs_family_read_hook,
    .format_request = torque_format_request,
    .request_source = REQUEST_IS_LIMIT,
};
