#include "cli/story/job.h"

#include "cli/render/terminal.h"
#include "cli/story/advice.h"
#include "cli/story/parts.h"
#include "lib/sched/scheduler.h"

struct story story_tell(const struct execution *execution, const struct node_state *at_kill)
{
    const struct record *record = execution_worst(execution);
    struct advice advice = execution_advice(execution);
    struct story story = {.alarming = advice_is_alarming(&advice)};
    phrase_headline(&story.headline, execution, &advice);
    story_add_kills(&story, record, at_kill);
    story_add_facts(&story, execution);
    phrase_advice(&story.advice, &advice);
    /* An array has one request for all its tasks, and each of them gets this report. */
    if (scheduler_is_task(record) && known(advice.request_bytes) &&
        advice.request_bytes < record_allowance_bytes(advice.record))
        phrase_add(&story.advice, " That fits this task alone: 'jobmem advise %s' sizes the array.",
                   record->array_job_id);
    phrase_tuning(&story.advice, &advice);
    phrase_cleaning(&story.advice, execution);
    struct gpu_advice gpus = {0};
    execution_add_to_gpu_advice(execution, &gpus);
    story_advise_gpus(&story, &gpus, NULL);
    return story;
}

void summary_print(FILE *out, const struct record *record)
{
    struct record borrowed = *record;
    struct execution execution = execution_of_record(&borrowed);
    AUTO_STORY struct story story = story_tell(&execution, NULL);
    story_print_evidence(out, &story, false);
    fputc('\n', out);
    print_wrapped(out, "", story.advice.text);
    list_free(&execution.nodes);
}
