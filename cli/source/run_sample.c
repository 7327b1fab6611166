#include "cli/source/run_sample.h"

#include "cli/base/numbers.h"
#include "cli/source/shortlist.h"
#include "lib/base/text.h"

enum { NEWEST_RUNS = 3000, SHORT_RUNS = 100, HEAVIEST_RUNS = 200 };

struct sample {
    /* What falls out of one is offered to the next. */
    struct shortlist newest, by_shortage, by_request, by_peak;
    bool prefers_own, has_own;
};

struct scale {
    int64_t (*weigh)(const struct advice *advice);
};

struct weighed {
    int64_t bytes;
    struct execution execution;
};

static int compare_heaviest_first(const void *left, const void *right)
{
    const struct weighed *a = left, *b = right;
    return compare_numbers(b->bytes, a->bytes)
               ?: compare_numbers(b->execution.start_ms, a->execution.start_ms);
}

static void rank(execution_list *executions, const void *context)
{
    const struct scale *scale = context;
    AUTO_LIST LIST_OF(struct weighed) runs = {0};
    LIST_EACH (execution, executions) {
        struct advice advice = execution_advice(execution);
        *MUST_ADD(&runs) = (struct weighed){scale->weigh(&advice), *execution};
    }
    LIST_SORT(&runs, compare_heaviest_first);
    for (size_t i = 0; i < runs.count; i++)
        executions->items[i] = runs.items[i].execution;
}

/* A run that was killed or starved may set the size with neither the largest request nor the
 * highest peak, since its peak is only a floor. */
static int64_t shortage_of(const struct advice *advice)
{
    bool was_short = verdict_is_kill(advice->verdict) || advice->sizing == SIZING_STARVED;
    return was_short ? or_zero(advice->request_bytes) : UNKNOWN;
}

static int64_t request_of(const struct advice *advice)
{
    return advice->request_bytes;
}

/* Runs that failed keep a request that finished ones may overrule. They must not crowd out the run
 * that needed most. */
static int64_t room_of(const struct advice *advice)
{
    return advice->need.room_bytes;
}

static void start(struct sample *sample)
{
    static const struct scale room = {room_of}, request = {request_of}, shortage = {shortage_of};
    sample->by_peak = (struct shortlist){HEAVIEST_RUNS, rank, &room, .next = NULL};
    sample->by_request =
        (struct shortlist){HEAVIEST_RUNS, rank, &request, .next = &sample->by_peak};
    sample->by_shortage =
        (struct shortlist){SHORT_RUNS, rank, &shortage, .next = &sample->by_request};
    sample->newest = (struct shortlist){.most = NEWEST_RUNS, .next = &sample->by_shortage};
}

static execution_list finish(struct sample *sample)
{
    execution_list runs = shortlist_finish(&sample->newest);
    for (struct shortlist *older = sample->newest.next; older; older = older->next) {
        AUTO_LIST execution_list kept = shortlist_finish(older);
        LIST_EACH (execution, &kept)
            *MUST_ADD(&runs) = *execution;
    }
    executions_sort_newest_first(&runs);
    return runs;
}

static void offer(struct execution *execution, void *context)
{
    struct sample *sample = context;
    bool is_own = sample->prefers_own && execution_is_own(execution);
    if (is_own && !sample->has_own) {
        execution_list of_others = finish(sample);
        execution_list_free(&of_others);
        start(sample);
        sample->has_own = true;
    }
    if (is_own || !sample->has_own)
        shortlist_offer(execution, &sample->newest);
}

bool run_sample_gather(struct source *source, const struct job_filter *filter, bool prefers_own,
                       execution_refs *found)
{
    struct sample sample = {.prefers_own = prefers_own};
    start(&sample);
    source_each(source, filter, offer, &sample);
    execution_list runs = finish(&sample);
    source_adopt(source, runs, found);
    size_t count = sample.newest.offered_count;
    if (count > runs.count)
        complain(
            "of %zu runs, the newest %d are counted, and the %zu older ones that call for most "
            "memory; --limit %zu counts all",
            count, NEWEST_RUNS, runs.count - NEWEST_RUNS, count);
    return count > runs.count;
}

struct task_count {
    const struct record *task;
    char last_id[ID_SIZE];
    int64_t count;
};

static void count_task(struct execution *execution, void *context)
{
    struct task_count *tasks = context;
    const struct record *record = execution_worst(execution);
    if (record->uid != tasks->task->uid ||
        !text_equal(record->array_job_id, tasks->task->array_job_id))
        return;
    tasks->count += !text_equal(tasks->last_id, record->job_id);
    TEXT_SET(tasks->last_id, record->job_id);
}

int64_t run_sample_count_tasks(struct source *source, const struct job_filter *filter,
                               const struct record *task)
{
    struct task_count tasks = {.task = task};
    source_each(source, filter, count_task, &tasks);
    return tasks.count;
}
