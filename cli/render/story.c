/* The frame that the story's parts fill. */
#include "cli/render/story.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "cli/command.h"
#include "cli/render/summary.h"
#include "cli/render/terminal.h"
#include "lib/base/text.h"
#include "lib/sched/scheduler.h"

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

static void add_name(struct phrase *phrase, const char *whole)
{
    char name[NAME_SHOWN_SIZE];
    TEXT_SET(name, whole);
    phrase_add(phrase, "%s%s", name, strlen(name) < strlen(whole) ? "..." : "");
}

void phrase_name(struct phrase *phrase, const struct record *record)
{
    if (!*record->name)
        return;
    phrase_add(phrase, " (");
    add_name(phrase, record->name);
    phrase_add(phrase, ")");
}

void phrase_job(struct phrase *phrase, const struct record *record)
{
    if (*record->name && text_equal(record->scheduler, "run")) {
        phrase_add(phrase, "The command ");
        add_name(phrase, record->name);
    } else {
        phrase_add(phrase, "Job %s", record_label(record));
        phrase_name(phrase, record);
    }
}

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
