#include "lib/advice/traits.h"

static const struct {
    int weight;
    bool kill, outside;
} verdicts[] = {
    [VERDICT_NO_OOM] = {.weight = 0},
    [VERDICT_UNKNOWN] = {.weight = 1}, /* no_oom needs proof of every part */
    [VERDICT_OOM_UNKNOWN] = {.weight = 2, .kill = true},
    [VERDICT_OOM_NODE] = {.weight = 3, .kill = true, .outside = true},
    [VERDICT_OOM_NUMA] = {.weight = 4, .kill = true, .outside = true},
    [VERDICT_OOM_LIMIT] = {.weight = 5, .kill = true},
};

static const int sizing_weights[] = {
    [SIZING_UNKNOWN] = 0,      [SIZING_OVERSIZED] = 1, [SIZING_OK] = 2,        [SIZING_TIGHT] = 3,
    [SIZING_OVER_REQUEST] = 4, [SIZING_STARVED] = 5,   [SIZING_TOO_SMALL] = 6,
};

static const int outcome_weights[] = {
    [OUTCOME_UNKNOWN] = 0, [OUTCOME_COMPLETED] = 1, [OUTCOME_INTERRUPTED] = 2,
    [OUTCOME_FAILED] = 3,  [OUTCOME_TIMEOUT] = 4,   [OUTCOME_NONE] = 5, /* it is not over */
};

static const enum verdict scope_verdicts[] = {
    [SCOPE_UNKNOWN] = VERDICT_OOM_UNKNOWN, [SCOPE_STEP] = VERDICT_OOM_LIMIT,
    [SCOPE_JOB] = VERDICT_OOM_LIMIT,       [SCOPE_INNER] = VERDICT_OOM_LIMIT,
    [SCOPE_NODE] = VERDICT_OOM_NODE,       [SCOPE_NUMA] = VERDICT_OOM_NUMA,
};

bool verdict_is_kill(enum verdict verdict)
{
    return verdicts[verdict].kill;
}

bool verdict_is_outside(enum verdict verdict)
{
    return verdicts[verdict].outside;
}

enum verdict verdict_worse(enum verdict a, enum verdict b)
{
    return verdicts[b].weight > verdicts[a].weight ? b : a;
}

enum sizing sizing_worse(enum sizing a, enum sizing b)
{
    return sizing_weights[b] > sizing_weights[a] ? b : a;
}

int outcome_weight(enum outcome outcome)
{
    return outcome_weights[outcome];
}

enum verdict kill_verdict(const struct oom_kill *kill)
{
    /* A scheduler kills only for the job's own request. */
    return kill->source == KILL_FROM_SCHEDULER ? VERDICT_OOM_LIMIT : scope_verdicts[kill->scope];
}
