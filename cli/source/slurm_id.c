#include "cli/source/slurm_id.h"

#include <string.h>

#include "cli/base/ranges.h"
#include "cli/command.h"
#include "lib/base/text.h"

static bool is_step(const char *name)
{
    return known(text_number(name)) || text_equal(name, "batch") || text_equal(name, "extern") ||
           text_equal(name, "interactive");
}

bool slurm_id_parse(const char *text, struct slurm_id *id)
{
    *id = (struct slurm_id){0};
    const char *step = strchrnul(text, '.'), *range = strstr(text, "_[");
    if (strlen(text) >= ID_SIZE || !strspn(text, "0123456789") || (*step && !is_step(step + 1)) ||
        (range ? !ranges_valid(text) : !*step))
        return false;
    text_clean(id->job, sizeof id->job, text, (size_t)(step - text));
    text_clean(id->stem, sizeof id->stem, text, (size_t)((range ?: step) - text));
    id->has_step = *step;
    id->step_number = *step ? text_number(step + 1) : UNKNOWN;
    id->has_range = range;
    return true;
}

static bool ran_step(const struct execution *execution, int64_t number)
{
    LIST_EACH (node, &execution->nodes)
        LIST_EACH (step, &node->record.steps)
            if (text_number(step->name) == number)
                return true;
    return false;
}

bool slurm_id_covers(const char *text, const struct execution *execution)
{
    const struct record *record = execution_worst(execution);
    struct slurm_id id;
    if (!text_equal(record->scheduler, "slurm") || !slurm_id_parse(text, &id))
        return false;
    /* Without such a step, 10.0 is more likely an HTCondor job that is not in view. */
    if (known(id.step_number) && !ran_step(execution, id.step_number))
        return false;
    return id.has_range ? ranges_match(id.job, record_label(record))
                        : execution_match_id(execution, id.job) != ID_NO_MATCH;
}

void slurm_id_tell_of_step(const char *text)
{
    struct slurm_id id;
    if (slurm_id_parse(text, &id) && id.has_step)
        complain("%s names a step, but these figures are of all of job %s; "
                 "'jobmem show --all' lists a job's steps",
                 text, id.job);
}
