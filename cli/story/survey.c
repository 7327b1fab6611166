#include "cli/story/survey.h"

#include <inttypes.h>

#include "cli/base/numbers.h"
#include "cli/render/job_table.h"
#include "cli/story/advice.h"
#include "cli/story/parts.h"
#include "lib/advice/runs.h"
#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/sched/scheduler.h"

enum { MOST_IDS_TOLD = 5 };

static const struct {
    const char *label, *words;
    bool trouble;
} kinds[RUN_KIND_COUNT] = {
    [RUN_LIMIT_KILL] = {"Killed", "at a limit, where the peak is only a floor", true},
    [RUN_NODE_KILL] = {"Killed", "because a node ran out", true},
    [RUN_OTHER_KILL] = {"Killed", "for memory, at a NUMA binding or an unknown limit", true},
    [RUN_STARVED] = {"Starved", "held up by a limit", true},
    [RUN_RUNNING] = {"Running", "with the peak so far", false},
    [RUN_TIMEOUT] = {"Timeout", "at the time limit", true},
    [RUN_FAILED] = {"Failed", "with a status other than 0", true},
    [RUN_INTERRUPTED] = {"Cut short", "by a signal, or with the node", true},
    [RUN_PROGRAM_DIED] = {"Died", "whose main program did not end well", true},
    [RUN_UNKNOWN] = {"Unknown", "that may not have finished", false},
    [RUN_COMPLETED] = {"Completed", NULL, false},
};

static enum run_kind kind_of(const struct advice *advice)
{
    static const struct {
        enum hold hold;
        enum run_kind kind;
    } by_hold[] = {
        {HOLD_RUNNING, RUN_RUNNING},         {HOLD_NODE_DOWN, RUN_INTERRUPTED},
        {HOLD_TIME_LIMIT, RUN_TIMEOUT},      {HOLD_FAILED, RUN_FAILED},
        {HOLD_INTERRUPTED, RUN_INTERRUPTED}, {HOLD_PROGRAM_DIED, RUN_PROGRAM_DIED},
        {HOLD_OUTCOME, RUN_UNKNOWN},         {HOLD_NEWER, RUN_UNKNOWN},
    };
    if (verdict_is_kill(advice->verdict))
        return advice->verdict == VERDICT_OOM_LIMIT  ? RUN_LIMIT_KILL
               : advice->verdict == VERDICT_OOM_NODE ? RUN_NODE_KILL
                                                     : RUN_OTHER_KILL;
    if (advice->sizing == SIZING_STARVED)
        return RUN_STARVED;
    for (size_t i = 0; i < COUNT_OF(by_hold); i++)
        if (advice->holds & HOLD_BIT(by_hold[i].hold))
            return by_hold[i].kind;
    return RUN_COMPLETED;
}

struct survey survey_of(const execution_refs *executions)
{
    struct survey survey = {0};
    AUTO_FREE struct advice *each = allocated(calloc(executions->count, sizeof *each));
    for (size_t i = 0; i < executions->count; i++) {
        each[i] = execution_advice(executions->items[i]);
        struct survey_run *run = MUST_ADD(&survey.runs);
        *run = (struct survey_run){execution_record(executions->items[i]), kind_of(&each[i])};
        run->row.peak_needed_bytes = each[i].need.peak_bytes;
        spread_add(&survey.peaks, each[i].need.peak_bytes);
        execution_add_to_gpu_advice(executions->items[i], &survey.gpus);
        spread_add(&survey.gpu_peaks, record_gpu_peak_bytes(&run->row));
        survey.counts[run->kind]++;
        survey.from_dumps |= executions->items[i]->nodes.items->path != NULL;
    }
    survey.advice = advice_for_runs(each, executions->count);
    return survey;
}

void survey_free(struct survey *survey)
{
    list_free(&survey->peaks);
    list_free(&survey->gpu_peaks);
    list_free(&survey->runs);
    list_free(&survey->table_rows);
}

static json_t *request_or_null(const struct advice *advice, int64_t bytes)
{
    return known(bytes) ? json_string(scheduler_format_request(advice->record, bytes).text)
                        : json_null();
}

static json_t *cell_to_json(const char *column, const struct record *row)
{
    struct cell cell = column_read(job_column(column), row);
    return *cell.text ? json_string(cell.text) : json_null();
}

static json_t *troubled_to_json(const struct survey *survey)
{
    json_t *list = json_array();
    LIST_EACH (run, &survey->runs) {
        const struct record *row = &run->row;
        if (kinds[run->kind].trouble)
            json_array_append_new(list, json_pack("{ss ss so so so so}", "job_id", row->job_id,
                                                  "label", record_label(row), "outcome",
                                                  cell_to_json("OUTCOME", row), "exit_code",
                                                  number_or_null(row->exit_code), "verdict",
                                                  cell_to_json("VERDICT", row), "sizing",
                                                  cell_to_json("SIZING", row)));
    }
    return list;
}

json_t *survey_to_json(struct survey *survey)
{
    const struct advice *advice = &survey->advice;
    struct record whole = *advice->record;
    whole.verdict = advice->verdict;
    whole.sizing = advice->sizing;
    struct phrase words = {0};
    phrase_advice(&words, advice);
    json_t *ids = json_array();
    LIST_EACH (run, &survey->runs)
        json_array_append_new(ids, json_string(run->row.job_id));

    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"verdict", cell_to_json("VERDICT", &whole)},
        {"sizing", cell_to_json("SIZING", &whole)},
        {"suggested_request_bytes", number_or_null(advice->request_bytes)},
        {"suggested_request", request_or_null(advice, advice->request_bytes)},
        {"suggested_step_bytes", number_or_null(advice->part_request_bytes)},
        {"retry_request_bytes", number_or_null(advice->retry_bytes)},
        {"retry_request", request_or_null(advice, advice->retry_bytes)},
        {"advice", json_string(words.text)},
        {"job_id", json_string(advice->record->job_id)},
        {"run_count", json_integer((json_int_t)survey->runs.count)},
        {"measured_count", json_integer((json_int_t)survey->peaks.count)},
        {"completed_count", json_integer(survey->counts[RUN_COMPLETED])},
        {"oom_limit_count", json_integer(survey->counts[RUN_LIMIT_KILL])},
        {"oom_node_count", json_integer(survey->counts[RUN_NODE_KILL])},
        {"lowest_peak_bytes", number_or_null(spread_at(&survey->peaks, 0))},
        {"median_peak_bytes", number_or_null(spread_at(&survey->peaks, 50))},
        {"p95_peak_bytes", number_or_null(spread_at(&survey->peaks, 95))},
        {"highest_peak_bytes", number_or_null(spread_at(&survey->peaks, 100))},
        {"job_ids", ids},
        {"troubled", troubled_to_json(survey)},
    };
    json_t *json = json_object();
    for (size_t i = 0; i < COUNT_OF(members); i++)
        json_object_set_new(json, members[i].key, members[i].value);
    return json;
}

static void tell_kind(struct story *story, const struct survey *survey, enum run_kind kind,
                      const char *noun)
{
    int64_t count = survey->counts[kind], told = 0;
    if (!count || !kinds[kind].words)
        return;
    struct phrase *line = story_add_fact(story, kinds[kind].label);
    phrase_add(line, "%" PRId64 " %s%s %s", count, noun, plural(count), kinds[kind].words);
    if (!kinds[kind].trouble)
        return;
    for (size_t i = survey->runs.count; i-- && told < MOST_IDS_TOLD;)
        if (survey->runs.items[i].kind == kind)
            phrase_add(line, "%s%s", told++ ? ", " : ": ",
                       record_label(&survey->runs.items[i].row));
    if (told < count)
        phrase_add(line, " and %" PRId64 " more", count - told);
}

static bool peaks_read_the_same(struct spread *peaks)
{
    return text_equal(size_phrase(spread_at(peaks, 0)).text,
                      size_phrase(spread_at(peaks, 100)).text);
}

static void tell_headline(struct phrase *line, struct survey *survey, const char *array_id)
{
    size_t count = survey->runs.count;
    struct spread *peaks = &survey->peaks;
    if (array_id) {
        phrase_add(line, "Array %s", array_id);
        phrase_name(line, survey->advice.record);
        phrase_add(line, ": ");
    }
    const char *noun = array_id ? "tasks" : "runs";
    struct label lowest = size_phrase(spread_at(peaks, 0));
    struct label highest = size_phrase(spread_at(peaks, 100));
    if (!peaks->count)
        phrase_add(line, "%s of %zu %s was measured", array_id ? "none" : "None", count, noun);
    else if (peaks_read_the_same(peaks))
        phrase_add(line, "%zu %s needed %s each", count, noun, highest.text);
    else
        phrase_add(line, "%zu %s needed from %s to %s", count, noun, lowest.text, highest.text);

    int64_t trouble_count = 0;
    for (size_t kind = 0; kind < RUN_KIND_COUNT; kind++)
        trouble_count += kinds[kind].trouble ? survey->counts[kind] : 0;
    if (trouble_count)
        phrase_add(line, ", and %" PRId64 " did not go well", trouble_count);
    phrase_add(line, ".");
}

static void tell_gpus(struct story *story, struct spread *peaks, const char *noun)
{
    if (!peaks->count)
        return;
    struct phrase *line = story_add_fact(story, "GPU");
    phrase_add(line, "%zu %s%s held ", peaks->count, noun, plural((int64_t)peaks->count));
    if (!peaks_read_the_same(peaks))
        phrase_add(line, "from %s to ", size_phrase(spread_at(peaks, 0)).text);
    phrase_add(line, "%s at the peak, on one device", size_phrase(spread_at(peaks, 100)).text);
}

struct story survey_tell(struct survey *survey, const char *array_id)
{
    enum { FEWEST_FOR_PERCENTILES = 4 }; /* of fewer, the headline and the table say it all */
    const struct advice *advice = &survey->advice;
    const char *noun = array_id ? "task" : "run";
    struct story story = {.alarming = advice_is_alarming(advice)};
    tell_headline(&story.headline, survey, array_id);
    if (survey->peaks.count >= FEWEST_FOR_PERCENTILES && !peaks_read_the_same(&survey->peaks))
        phrase_add(story_add_fact(&story, "Peaks"), "half stayed within %s, and 95%% within %s",
                   size_phrase(spread_at(&survey->peaks, 50)).text,
                   size_phrase(spread_at(&survey->peaks, 95)).text);
    tell_gpus(&story, &survey->gpu_peaks, noun);
    for (enum run_kind kind = 0; kind < RUN_KIND_COUNT; kind++)
        tell_kind(&story, survey, kind, noun);
    int64_t unmeasured_count = (int64_t)(survey->runs.count - survey->peaks.count);
    if (unmeasured_count)
        phrase_add(story_add_fact(&story, "Unseen"), "%" PRId64 " %s%s never sampled",
                   unmeasured_count, noun, plural(unmeasured_count));

    if (array_id && !survey->from_dumps)
        phrase_add(story_add_fact(&story, "Seen"), "only the tasks that ran on this node");

    phrase_add(&story.advice, "%s %s sets the size. ", array_id ? "Task" : "Job",
               record_label(advice->record));
    phrase_advice(&story.advice, advice);
    if (record_outcome(advice->ending) == OUTCOME_UNKNOWN && !advice->holds &&
        (int64_t)advice->finished_count > survey->counts[RUN_COMPLETED])
        phrase_add(&story.advice, " The %ss agree, so they are taken to have finished.", noun);
    story_advise_gpus(&story, &survey->gpus, noun);
    return story;
}

static int compare_trouble_first(const void *left, const void *right)
{
    const struct survey_run *a = left, *b = right;
    int order = compare_numbers(kinds[b->kind].trouble, kinds[a->kind].trouble);
    order = order ?: compare_numbers(b->row.peak_needed_bytes, a->row.peak_needed_bytes);
    return order ?: compare_numbers(a->row.start_ms, b->row.start_ms);
}

struct detail survey_detail(struct survey *survey, size_t most)
{
    LIST_SORT(&survey->runs, compare_trouble_first);
    survey->table_rows.count = 0;
    for (size_t i = 0; i < survey->runs.count && i < most; i++) {
        struct record *row = MUST_ADD(&survey->table_rows);
        *row = survey->runs.items[i].row;
        job_table_use_label(row);
    }
    return (struct detail){.title = "Runs",
                           .table = &job_table,
                           .columns = "JOBID,ELAPSED,PEAK,REQUESTED,OUTCOME,VERDICT,NAME",
                           .rows = survey->table_rows.items,
                           .count = survey->table_rows.count};
}
