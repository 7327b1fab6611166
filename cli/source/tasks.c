#include "cli/source/tasks.h"

#include <string.h>

#include "cli/source/list.h"
#include "cli/source/pick.h"
#include "lib/base/text.h"

static int compare_tasks(const void *left, const void *right)
{
    const struct execution *a = *(struct execution *const *)left;
    const struct execution *b = *(struct execution *const *)right;
    return strverscmp(execution_worst(b)->job_id, execution_worst(a)->job_id);
}

static bool of_one_array(const struct record *a, const struct record *b)
{
    return text_equal(a->array_job_id, b->array_job_id) && a->uid == b->uid &&
           text_equal(a->scheduler, b->scheduler) &&
           (!*a->cluster || !*b->cluster || text_equal(a->cluster, b->cluster));
}

/* One task of the array that `id` names among `runs`: the caller's own, or the only one. */
static const struct record *choose_array(const execution_refs *runs, const char *id)
{
    AUTO_LIST execution_refs arrays = {0};
    LIST_EACH (run, runs) {
        const struct record *task = execution_worst(*run);
        bool listed = !text_equal(task->array_job_id, id);
        LIST_EACH (array, &arrays)
            listed = listed || of_one_array(task, execution_worst(*array));
        if (!listed)
            *MUST_ADD(&arrays) = *run;
    }
    execution_refs_prefer_own(&arrays);
    if (arrays.count > 1)
        pick_fail_ambiguous(id, &arrays);
    return arrays.count ? execution_worst(*arrays.items) : NULL;
}

/* `known_task` may be NULL. */
static void gather_tasks(struct source *source, const char *id, const struct record *known_task,
                         bool by_index, execution_refs *tasks)
{
    AUTO_FILTER struct job_filter filter = JOB_FILTER_NONE;
    filter.ended_too = filter.for_advice = true;
    filter.by_index = by_index;
    *MUST_ADD(&filter.ids) = id;
    if (known_task && known(known_task->uid))
        *MUST_ADD(&filter.uids) = known_task->uid;
    AUTO_LIST execution_refs runs = {0};
    source_list(source, &filter, &runs);
    known_task = known_task ?: choose_array(&runs, id);

    LIST_SORT(&runs, compare_tasks);
    struct execution **latest = NULL;
    LIST_EACH (run, &runs) {
        const struct record *task = execution_worst(*run);
        if (!known_task || !of_one_array(task, known_task))
            continue;
        if (!latest || !records_of_one_job(task, execution_worst(*latest)))
            *(latest = MUST_ADD(tasks)) = *run;
        else if (record_ran_after(task, execution_worst(*latest)))
            *latest = *run;
    }
    pick_drop_heirs(tasks);
}

void source_find_tasks(struct source *source, const char *id, const struct execution *found,
                       execution_refs *tasks)
{
    const struct record *known_task = found ? execution_worst(found) : NULL;
    if (!id || strlen(id) >= ID_SIZE || source->run_number ||
        (known_task && !text_equal(known_task->array_job_id, id)))
        return;
    source->relied_on_index = false;
    gather_tasks(source, id, known_task, true, tasks);
    /* The index cannot know of a task that has since gone into an older job's folder. */
    if (source->relied_on_index &&
        (!tasks->count || (int64_t)tasks->count < execution_worst(*tasks->items)->array_size)) {
        tasks->count = 0;
        gather_tasks(source, id, known_task, false, tasks);
    }
    execution_refs_check_array(tasks, id, UNKNOWN);
}
