#include "lib/sched/scheduler.h"

#include <string.h>

#include "lib/base/text.h"
#include "lib/sched/request.h"

extern const struct scheduler slurm_scheduler, htcondor_scheduler, lsf_scheduler, pbs_scheduler,
    torque_scheduler, gridengine_scheduler, flux_scheduler, oar_scheduler;

/* Slurm comes before the schedulers whose variables its wrappers imitate, and PBS before Torque. */
const struct scheduler *const schedulers[] = {
    &slurm_scheduler,      &htcondor_scheduler, &lsf_scheduler, &pbs_scheduler, &torque_scheduler,
    &gridengine_scheduler, &flux_scheduler,     &oar_scheduler, NULL,
};

const struct scheduler *scheduler_find(const char *name)
{
    for (const struct scheduler *const *each = schedulers; *each; each++)
        if (text_equal((*each)->name, name))
            return *each;
    return NULL;
}

const struct scheduler *scheduler_match(const char *path, struct job_match *match)
{
    for (const struct scheduler *const *each = schedulers; *each; each++) {
        *match = (struct job_match){.uid = UNKNOWN};
        if ((*each)->match(path, match))
            return *each;
    }
    return NULL;
}

void scheduler_classify(const struct scheduler *scheduler, const char *path, struct job_part *part)
{
    *part = (struct job_part){.task = UNKNOWN};
    if (scheduler && scheduler->classify)
        scheduler->classify(path, part);
}

enum kill_scope scheduler_limit_scope(const struct scheduler *scheduler, const char *path)
{
    if (!*path || text_equal(path, "."))
        return SCOPE_JOB;
    struct job_part part;
    scheduler_classify(scheduler, path, &part);
    bool steps_own = *part.step && !strchr(path, '/');
    return steps_own || part.limits_step || part.scheduler_only ? SCOPE_STEP : SCOPE_INNER;
}

const struct scheduler *scheduler_read_hook(const char *name, const struct hook_input *input,
                                            struct hook_facts *facts)
{
    for (const struct scheduler *const *each = schedulers; *each; each++) {
        if (!(*each)->read_hook || (name && !text_equal((*each)->name, name)))
            continue;
        *facts = (struct hook_facts){.uid = UNKNOWN,
                                     .gid = UNKNOWN,
                                     .exit_code = UNKNOWN,
                                     .restart_count = UNKNOWN,
                                     .node_count = UNKNOWN};
        if ((*each)->read_hook(input, facts))
            return *each;
    }
    return NULL;
}

bool scheduler_is_task(const struct record *record)
{
    const struct scheduler *scheduler = scheduler_find(record->scheduler);
    return *record->array_job_id &&
           !(scheduler && scheduler->may_be_plain && scheduler->may_be_plain(record));
}

struct label scheduler_format_request(const struct record *record, int64_t bytes)
{
    const struct scheduler *scheduler = scheduler_find(record->scheduler);
    if (scheduler && scheduler->format_request)
        return scheduler->format_request(record, bytes);
    return request_label("", bytes, " MiB", " GiB");
}
