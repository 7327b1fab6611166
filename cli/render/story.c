/* The headline, and the frame that the story's other parts fill. */
#include "cli/render/story.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "cli/command.h"
#include "cli/render/summary.h"
#include "cli/render/terminal.h"
#include "lib/base/text.h"

/* A longer name would bury the answer. */
enum { NAME_SHOWN_SIZE = 64 };

static bool exact_sizes;

void sizes_set_exact(bool exact)
{
    exact_sizes = exact;
}

bool sizes_exact(void)
{
    return exact_sizes;
}

struct label size_phrase(int64_t bytes)
{
    struct label label = size_text(bytes);
    if (exact_sizes && bytes >= 0)
        snprintf(label.text, sizeof label.text, "%" PRId64 " B", bytes);
    return label;
}

void phrase_add(struct phrase *phrase, const char *format, ...)
{
    char more[sizeof phrase->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(more, sizeof more, format, arguments);
    va_end(arguments);
    size_t used = strlen(phrase->text);
    text_clean(phrase->text + used, sizeof phrase->text - used, more, SIZE_MAX);
}

struct phrase *story_add_fact(struct story *story, const char *label)
{
    struct fact *fact = allocated(LIST_ADD(&story->facts));
    TEXT_SET(fact->label.text, label);
    return &fact->body;
}

void phrase_job(struct phrase *phrase, const struct record *record)
{
    char name[NAME_SHOWN_SIZE];
    TEXT_SET(name, record->name);
    const char *cut = strlen(name) < strlen(record->name) ? "..." : "";
    if (*name && text_equal(record->scheduler, "run"))
        phrase_add(phrase, "The command %s%s", name, cut);
    else if (*name)
        phrase_add(phrase, "Job %s (%s%s)", record->job_id, name, cut);
    else
        phrase_add(phrase, "Job %s", record->job_id);
}

/* The first kill of the kind that gave the verdict. */
static const struct oom_kill *deciding_kill(const struct record *record, enum verdict verdict)
{
    LIST_EACH (kill, &record->oom_kills)
        if (kill_verdict(kill) == verdict)
            return kill;
    return NULL;
}

static void tell_kill(struct phrase *line, const struct execution *execution)
{
    const struct record *record = execution_worst(execution);
    enum verdict verdict = advice_for(record, false).verdict;
    const struct oom_kill *kill = deciding_kill(record, verdict);
    if (verdict != VERDICT_OOM_LIMIT)
        phrase_add(line, " lost %s to the OOM killer",
                   record->oom_kill_count > 1 ? "processes" : "a process");
    else if (kill && kill_hit_smaller_step(record, kill))
        phrase_add(line, " ran out of the memory limit of its step %s", kill->step);
    else
        phrase_add(line, " ran out of its own memory limit");
    if (execution->nodes.count > 1)
        phrase_add(line, " on %s", record->host);
    if (kill && kill->time_ms >= execution->start_ms)
        phrase_add(line, " after %s", duration_text(kill->time_ms - execution->start_ms).text);

    if (verdict == VERDICT_OOM_NODE)
        phrase_add(line, ": the node ran out of memory, not the job's own limit");
    else if (verdict == VERDICT_OOM_UNKNOWN)
        phrase_add(line, "; whose limit it was is unknown");
    phrase_add(line, ".");
    if (record->state == STATE_RUNNING)
        phrase_add(line, " It is still running.");
    else if (record->exit_code == 0)
        phrase_add(line, " It still exited with status 0, so check its results.");
}

bool peak_is_inferred(const struct record *record)
{
    return known(record->peak_needed_min_bytes) &&
           record->peak_needed_bytes > percent_of(record->peak_needed_min_bytes, 105);
}

static void tell_need(struct phrase *line, const struct execution *execution)
{
    const struct record *record = execution_worst(execution);
    bool running = record->state == STATE_RUNNING;
    if (!known(record->peak_needed_bytes)) {
        phrase_add(line, running ? " has not been sampled yet." : " ended without being sampled.");
        return;
    }
    bool floor_only = record_barely_seen(record) &&
                      (!known(record->peak_needed_max_bytes) ||
                       record->peak_needed_max_bytes > percent_of(record->peak_needed_bytes, 200));
    if (floor_only && record->peak_needed_bytes == 0 && !running) {
        phrase_add(line, " was over too soon to be measured.");
        return;
    }
    const char *hedge = peak_is_inferred(record) ? "about " : floor_only ? "at least " : "";
    phrase_add(line, " %s %s%s", running ? "has so far needed" : "needed", hedge,
               size_phrase(record->peak_needed_bytes).text);
    if (execution->nodes.count > 1)
        phrase_add(line, " on %s", record->host);

    enum sizing sizing = advice_for(record, true).sizing;
    if (sizing == SIZING_OVER_REQUEST)
        phrase_add(line, ", more than the %s it asked for",
                   size_phrase(record->requested_bytes).text);
    else if (sizing == SIZING_TIGHT)
        phrase_add(line, ", close to its limit of %s", size_phrase(record->limit_bytes).text);
    else if (known(record->requested_bytes))
        phrase_add(line, " of the %s it asked for", size_phrase(record->requested_bytes).text);
    else if (known(record_allowance_bytes(record)))
        phrase_add(line, " of its %s limit", size_phrase(record->limit_bytes).text);
    phrase_add(line, ".");
}

struct story story_tell(const struct execution *execution, const struct node_state *at_kill)
{
    const struct record *record = execution_worst(execution);
    struct advice advice = execution_advice(execution);
    struct story story = {.alarming = advice.verdict >= VERDICT_OOM_UNKNOWN};

    phrase_job(&story.headline, record);
    if (execution->nodes.count == 1 && *record->host)
        phrase_add(&story.headline, " on %s", record->host);
    if (story.alarming)
        tell_kill(&story.headline, execution);
    else
        tell_need(&story.headline, execution);

    story_add_kills(&story, record, at_kill);
    story_add_facts(&story, execution);
    phrase_advice(&story.advice, &advice);
    if (!story.alarming && advice.sizing == SIZING_OVERSIZED && advice.basis == BASIS_PEAK &&
        record->exit_code > 0)
        phrase_add(&story.advice,
                   " It failed with status %" PRId64 ", so it may have stopped short of its peak.",
                   record->exit_code);
    return story;
}

void story_free(struct story *story)
{
    list_free(&story->facts);
}

void story_print_evidence(FILE *out, const struct story *story, bool colour)
{
    fputs(!colour ? "" : story->alarming ? STYLE_ALARM : STYLE_BOLD, out);
    print_wrapped(out, "", story->headline.text);
    fputs(colour ? STYLE_RESET "\n" : "\n", out);
    LIST_EACH (fact, &story->facts) {
        char lead[sizeof fact->label.text + 4];
        snprintf(lead, sizeof lead, "  %-9s ", fact->label.text);
        print_wrapped(out, lead, fact->body.text);
    }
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
