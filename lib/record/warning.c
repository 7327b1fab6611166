#include "lib/record/warning.h"

#include <inttypes.h>

#include "lib/base/units.h"

static const char *const events[] = {
    [WARNING_ABOVE] = "above",
    [WARNING_WITHIN] = "within",
    [WARNING_ENDED] = "ended",
    [WARNING_ALONE] = "alone",
};

static const char *const bounds[] = {
    [BOUND_JOB] = "job",
    [BOUND_STEP] = "step",
    [BOUND_REQUEST] = "request",
    [BOUND_NODE] = "node",
};

static const struct field warning_fields[] = {
    CHOICE_FIELD(struct warning, event, events),
    CHOICE_FIELD(struct warning, bound, bounds),
    TEXT_FIELD(struct warning, step),
    NUMBER_FIELD(struct warning, limit_bytes),
    NUMBER_FIELD(struct warning, used_bytes),
    NUMBER_FIELD(struct warning, time_to_limit_ms),
};
const struct shape warning_shape = SHAPE(struct warning, warning_fields);

struct warning_rule warning_default_rule(const struct advice_rules *rules)
{
    /* Five minutes are enough for most programs to write a checkpoint. */
    return (struct warning_rule){rules->tight_percent, 5 * MINUTE_MS};
}

const char *warning_event_name(enum warning_event event)
{
    return events[event];
}

const char *warning_bound_name(enum warning_bound bound)
{
    return bounds[bound];
}

struct warning_text warning_describe(const struct warning *warning)
{
    static const char *const names[] = {
        [BOUND_UNKNOWN] = "a limit",
        [BOUND_JOB] = "its limit",
        [BOUND_STEP] = "that step's limit",
        [BOUND_REQUEST] = "its request",
        [BOUND_NODE] = "the node's memory for jobs",
    };
    char step[2 * WORD_SIZE] = "", forecast[128] = "";
    if (*warning->step)
        snprintf(step, sizeof step, " in step %s", warning->step);
    if (known(warning->time_to_limit_ms))
        snprintf(forecast, sizeof forecast, ", and at this rate reaches it in %s",
                 duration_text(warning->time_to_limit_ms).text);
    struct warning_text text;
    snprintf(text.text, sizeof text.text, "needs %s%s, %" PRId64 "%% of %s (%s)%s",
             size_text(warning->used_bytes).text, step,
             100 * warning->used_bytes / max_of(warning->limit_bytes, 1), names[warning->bound],
             size_text(warning->limit_bytes).text, forecast);
    return text;
}
