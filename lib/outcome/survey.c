#include "lib/outcome/survey.h"

#include "lib/base/text.h"
#include "lib/outcome/runtime.h"

/* Below this a process is a shell or a tool, or a runtime that has yet to load its libraries. */
#define LEAST_BYTES (8 * MIB)

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH_SURVEYED(each, survey)                                                                \
    for (__typeof__(*(survey)->processes) *each = (survey)->processes;                             \
         each < (survey)->processes + SURVEY_PROCESSES; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A heap that follows the limit is what makes a lower limit unsafe, so it outranks any set heap. */
static bool outranks(const struct surveyed *process, const struct surveyed *other)
{
    if (known(process->heap_bytes) != known(other->heap_bytes))
        return !known(process->heap_bytes);
    return known(process->heap_bytes) ? process->heap_bytes > other->heap_bytes
                                      : process->peak_rss_bytes > other->peak_rss_bytes;
}

/* Whether another process that is gone would give survey_write() all that this one does. */
static bool is_needless(const struct survey *survey, const struct surveyed *process)
{
    EACH_SURVEYED (other, survey)
        if (other != process && !other->listed &&
            other->peak_rss_bytes >= process->peak_rss_bytes &&
            other->answered >= process->answered &&
            (!process->runtime || (other->runtime && !outranks(process, other))))
            return true;
    return false;
}

void survey_begin_listing(struct survey *survey)
{
    EACH_SURVEYED (each, survey)
        if (!each->listed && is_needless(survey, each))
            *each = (struct surveyed){.pid = 0};
    EACH_SURVEYED (each, survey)
        each->listed = false;
}

/* A runtime keeps its place against a process of ten times its size: see survey_write(). */
static int64_t weight(const char *runtime, int64_t peak_rss_bytes)
{
    return runtime ? 10 * peak_rss_bytes : peak_rss_bytes;
}

static int64_t weight_of(const struct surveyed *process)
{
    return weight(process->runtime, process->peak_rss_bytes);
}

static struct surveyed *find_place(struct survey *survey, int64_t pid, int64_t newcomer_weight)
{
    struct surveyed *lightest = survey->processes;
    EACH_SURVEYED (each, survey) {
        if (each->pid == pid)
            return each;
        if (weight_of(each) < weight_of(lightest))
            lightest = each;
    }
    /* Ranks of about one size would otherwise push each other out for ever. */
    if (newcomer_weight <= percent_of(weight_of(lightest), 125))
        return NULL;
    *lightest =
        (struct surveyed){.pid = pid, .heap_bytes = UNKNOWN, .address_limit_bytes = UNKNOWN};
    return lightest;
}

void survey_note(struct survey *survey, const struct process_status *status)
{
    const char *runtime = runtime_of_command(status->command);
    if (status->peak_rss_bytes < (runtime ? 1 : LEAST_BYTES))
        return;
    struct surveyed *place =
        find_place(survey, status->pid, weight(runtime, status->peak_rss_bytes));
    if (!place)
        return;
    place->listed = true;
    place->uid = status->uid;
    place->peak_rss_bytes = max_of(place->peak_rss_bytes, status->peak_rss_bytes);
    if (runtime && !place->runtime) {
        place->runtime = runtime;
        place->asked_at_bytes = 0;
    }
}

/* A program can load a runtime late, as R and Python do with the JVM, and grows when it does. */
static bool is_worth_asking(const struct surveyed *process)
{
    return process->listed && !known(process->heap_bytes) &&
           process->peak_rss_bytes > 2 * process->asked_at_bytes;
}

const struct surveyed *survey_next_question(struct survey *survey, int64_t now_ms)
{
    /* Each question costs a fork, so a job that keeps starting programs is asked ever less. */
    enum { PAUSE_STEP_MS = 100 };
    struct surveyed *heaviest = NULL;
    if (now_ms < survey->next_question_ms)
        return NULL;
    EACH_SURVEYED (each, survey)
        if (is_worth_asking(each) && (!heaviest || weight_of(each) > weight_of(heaviest)))
            heaviest = each;
    if (!heaviest)
        return NULL;
    heaviest->asked_at_bytes = heaviest->peak_rss_bytes;
    survey->next_question_ms = now_ms + min_of(survey->question_count++ * PAUSE_STEP_MS, MINUTE_MS);
    return heaviest;
}

bool survey_take_answer(struct survey *survey, int64_t pid, const struct probe *answer)
{
    EACH_SURVEYED (each, survey) {
        if (each->pid != pid)
            continue;
        each->answered = true;
        each->address_limit_bytes = answer->address_limit_bytes;
        if (answer->runtime && runtime_find(answer->runtime)) {
            each->runtime = runtime_find(answer->runtime);
            each->heap_bytes = answer->heap_bytes;
        }
        return true;
    }
    return false;
}

void survey_resume(struct survey *survey, const struct record *earlier)
{
    const char *runtime = runtime_find(earlier->runtime);
    if (!runtime && !known(earlier->address_limit_bytes))
        return;
    int64_t peak_bytes = max_of(earlier->peak_needed_bytes, LEAST_BYTES);
    /* No process has this pid. */
    struct surveyed *place = find_place(survey, NUMBER_MAX, weight(runtime, peak_bytes));
    if (place)
        *place = (struct surveyed){.pid = NUMBER_MAX,
                                   .peak_rss_bytes = peak_bytes,
                                   .answered = true,
                                   .runtime = runtime,
                                   .heap_bytes = earlier->runtime_heap_bytes,
                                   .address_limit_bytes = earlier->address_limit_bytes};
}

void survey_write(const struct survey *survey, struct record *record)
{
    const struct surveyed *largest_answered = NULL, *managed = NULL;
    int64_t largest_bytes = 0;
    EACH_SURVEYED (each, survey) {
        largest_bytes = max_of(largest_bytes, each->peak_rss_bytes);
        if (each->answered &&
            (!largest_answered || each->peak_rss_bytes > largest_answered->peak_rss_bytes))
            largest_answered = each;
    }
    /* The JVM takes a quarter of the limit. One that is a tenth of the largest process therefore
     * fits any limit that holds the job, and has no say. */
    EACH_SURVEYED (each, survey)
        if (each->runtime && weight_of(each) >= largest_bytes &&
            (!managed || outranks(each, managed)))
            managed = each;
    if (!largest_bytes)
        return;
    TEXT_SET(record->runtime, managed ? managed->runtime : "");
    record->runtime_heap_bytes = managed ? managed->heap_bytes : UNKNOWN;
    record->address_limit_bytes =
        largest_answered ? largest_answered->address_limit_bytes : UNKNOWN;
}
