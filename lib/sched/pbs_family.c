#include "lib/sched/pbs_family.h"

#include <string.h>

#include "lib/base/text.h"
#include "lib/sched/parse.h"

#define HOST_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

enum { ID_ARGUMENT = 1, USER_ARGUMENT = 2, EXIT_ARGUMENT = 10 };

bool pbs_family_match(const char *id, struct job_match *match)
{
    const char *cursor = id;
    if (!skip_number(&cursor) || text_ends_with(id, ".orphan"))
        return false;
    size_t number_length = (size_t)(cursor - id);
    bool in_array = skip_text(&cursor, "[");
    if (in_array && !(skip_number(&cursor) && skip_text(&cursor, "]")))
        return false;
    if (*cursor && (*cursor != '.' || !cursor[1] || cursor[strspn(cursor, HOST_LETTERS)]))
        return false;
    TEXT_SET(match->job_id, id);
    text_clean(match->alias, ID_SIZE, id, *cursor ? (size_t)(cursor - id) : 0);
    text_clean(match->array_job_id, ID_SIZE, id, in_array ? number_length : 0);
    return true;
}

bool pbs_family_describe(const json_t *fields, struct record *record)
{
    if (!field_text(fields, "PBS_JOBID") && !field_text(fields, "PBS_JOBNAME"))
        return false;
    describe_name(fields, "PBS_JOBNAME", record);
    describe_account(fields, "PBS_ACCOUNT", record);
    describe_partition(fields, "PBS_QUEUE", record);

    /* qstat cuts the server's name at its first dot. */
    char alias[ID_SIZE];
    const char *server = strchrnul(record->job_id, '.');
    const char *domain = *server ? strchrnul(server + 1, '.') : server;
    text_clean(alias, sizeof alias, record->job_id, (size_t)(server - record->job_id));
    record_add_alias(record, alias);
    text_clean(alias, sizeof alias, record->job_id, (size_t)(domain - record->job_id));
    record_add_alias(record, alias);
    return true;
}

/* A signal is added to 256. A status below 0 is the scheduler's own reason for ending the job. */
static void read_status(const char *text, struct hook_facts *facts)
{
    enum { SIGNAL_BASE = 256, SIGNAL_COUNT = 128 };
    enum { OVER_VMEM = 26, OVER_MEM = 27, OVER_WALLTIME = 29 };
    int64_t status = text_number(text), reason = text ? prefixed_number(text, "-") : UNKNOWN;
    if (status > SIGNAL_BASE && status < SIGNAL_BASE + SIGNAL_COUNT)
        hook_set_status(facts, status - SIGNAL_BASE);
    else
        facts->exit_code = status;
    if (reason > 0)
        facts->outcome = reason == OVER_WALLTIME ? OUTCOME_TIMEOUT : OUTCOME_INTERRUPTED;
    if (reason == OVER_VMEM || reason == OVER_MEM)
        facts->end_cause = END_MEMORY_POLLING;
}

bool pbs_family_read_hook(const struct hook_input *input, struct hook_facts *facts)
{
    const char *argument = hook_argument(input, ID_ARGUMENT);
    const char *id = argument ? argument : input->variable("PBS_JOBID");
    struct job_match match;
    if (!id || !pbs_family_match(id, &match))
        return false;
    TEXT_SET(facts->job_id, match.job_id);
    TEXT_SET(facts->alias, match.alias);
    const char *user = hook_argument(input, USER_ARGUMENT);
    TEXT_SET(facts->user, user ? user : "");
    read_status(hook_argument(input, EXIT_ARGUMENT), facts);
    return true;
}
