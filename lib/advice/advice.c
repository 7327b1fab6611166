#include "lib/advice/advice.h"

/* A scheduler's own processes live in the job too, so a smaller request would not start. */
#define SMALLEST_REQUEST_BYTES (50 * MIB)

static int64_t round_up(int64_t value, int64_t step)
{
    return (value + step - 1) / step * step;
}

/* The CPUs or GPUs that the user's figure is multiplied by. */
static int64_t share_count(const struct record *record)
{
    bool shared =
        record->request_form == REQUEST_PER_CPU || record->request_form == REQUEST_PER_GPU;
    return shared && record->request_count > 0 && record->request_count < MIB
               ? record->request_count
               : 1;
}

/* Rounds up so that the figure which the user types is a round one. */
static int64_t round_request(int64_t bytes, int64_t shares)
{
    int64_t share =
        round_up(min_of(max_of(bytes, SMALLEST_REQUEST_BYTES), NUMBER_MAX / 2), shares) / shares;
    int64_t step = share <= GIB ? 10 * MIB : share <= 10 * GIB ? 100 * MIB : GIB;
    return min_of(round_up(share, step), round_up(share, GIB)) * shares;
}

static int64_t with_margin(const struct record *record, int64_t bytes)
{
    return percent_of(or_zero(bytes), 100 + record->rules.margin_percent);
}

/* The peak before a kill is only a floor, so the next try gets half as much again. */
static int64_t after_kill(int64_t limit_bytes)
{
    return or_zero(limit_bytes) + (or_zero(limit_bytes) + 1) / 2;
}

static enum verdict find_verdict(const struct record *record)
{
    enum verdict verdict = known(record->oom_kill_count) ? VERDICT_NO_OOM : VERDICT_UNKNOWN;
    if (record->oom_kill_count > 0) {
        /* A record from a list of jobs has lost its kills, and kept what they proved. */
        bool listed = !record->oom_kills.count && record->verdict > VERDICT_OOM_UNKNOWN;
        verdict = listed ? record->verdict : VERDICT_OOM_UNKNOWN;
    }
    LIST_EACH (kill, &record->oom_kills)
        if (kill_verdict(kill) > verdict)
            verdict = kill_verdict(kill);
    return verdict;
}

/* A mapped file is no need, so that doubt alone holds nothing up. */
static int64_t doubted_peak_bytes(const struct record *record)
{
    bool counts = record->peak_doubt == DOUBT_BRIEF_RISE || record->peak_doubt == DOUBT_UNOBSERVED;
    return max_of(record->peak_needed_bytes, counts ? record->peak_doubt_bytes : UNKNOWN);
}

static enum advice_hold find_hold(const struct record *record, enum verdict verdict, bool all_nodes)
{
    if (record_refaults(record))
        return HOLD_REFAULTS;
    if (record->node_count > 1 && !all_nodes)
        return HOLD_OTHER_NODES;
    if (verdict >= VERDICT_OOM_UNKNOWN)
        return HOLD_CUT_SHORT;
    if (record->state == STATE_RUNNING)
        return HOLD_RUNNING;
    if (record_barely_seen(record))
        return HOLD_BARELY_SEEN;
    return doubted_peak_bytes(record) > record->peak_needed_bytes ? HOLD_DOUBT : HOLD_NONE;
}

static bool is_tight(const struct record *record)
{
    /* The limit bounds resident memory only. */
    return record->limit_bytes > 0 &&
           record->peak_needed_bytes - or_zero(record->peak_swap_bytes) >=
               percent_of(record->limit_bytes, record->rules.tight_percent);
}

static enum sizing find_sizing(const struct record *record, const struct advice *advice)
{
    int64_t allowance_bytes = record_allowance_bytes(record);
    if (advice->verdict == VERDICT_OOM_LIMIT)
        return SIZING_TOO_SMALL;
    if (!known(record->peak_needed_bytes))
        return SIZING_UNKNOWN;
    if (record->requested_bytes > 0 && record->peak_needed_bytes > record->requested_bytes)
        return SIZING_OVER_REQUEST;
    if (is_tight(record))
        return SIZING_TIGHT;
    if (!known(allowance_bytes))
        return SIZING_UNKNOWN;
    if (advice->hold == HOLD_REFAULTS ||
        doubted_peak_bytes(record) >= percent_of(allowance_bytes, record->rules.oversized_percent))
        return SIZING_OK;
    /* A running job is sized as it has been so far. */
    return advice->hold <= HOLD_RUNNING ? SIZING_OVERSIZED : SIZING_UNKNOWN;
}

static void advise_after_limit_kill(const struct record *record, struct advice *advice)
{
    int64_t job_limit_bytes = UNKNOWN, step_limit_bytes = UNKNOWN;
    LIST_EACH (kill, &record->oom_kills) {
        int64_t limit_bytes = kill_limit_bytes(record, kill);
        if (kill_hit_smaller_step(record, kill)) {
            if (limit_bytes > step_limit_bytes)
                advice->step_kill = kill;
            step_limit_bytes = max_of(step_limit_bytes, limit_bytes);
        } else if (kill_verdict(kill) == VERDICT_OOM_LIMIT) {
            job_limit_bytes = max_of(job_limit_bytes, or_zero(limit_bytes));
        }
    }

    int64_t allowance_bytes = record_allowance_bytes(record), wanted_bytes;
    if (advice->step_kill && !known(job_limit_bytes)) {
        advice->basis = BASIS_STEP_KILL;
        advice->step_request_bytes = round_request(after_kill(step_limit_bytes), 1);
        /* The larger step must fit beside whatever else the job held. */
        wanted_bytes =
            advice->step_request_bytes + max_of(record->peak_needed_bytes - step_limit_bytes, 0);
    } else {
        advice->basis = BASIS_LIMIT_KILL;
        advice->step_kill = NULL;
        int64_t hit_bytes = job_limit_bytes > 0 ? job_limit_bytes : record->limit_bytes;
        wanted_bytes = after_kill(max_of(hit_bytes, allowance_bytes));
    }
    wanted_bytes = max_of(wanted_bytes, with_margin(record, record->peak_needed_bytes));
    if (wanted_bytes == 0)
        advice->basis = BASIS_NOTHING;
    else
        advice->request_bytes = advice->least_bytes =
            wanted_bytes <= allowance_bytes ? allowance_bytes
                                            : round_request(wanted_bytes, share_count(record));
}

static void advise_from_peak(const struct record *record, struct advice *advice)
{
    int64_t allowance_bytes = record_allowance_bytes(record), shares = share_count(record);
    if (!known(record->peak_needed_bytes))
        return;
    advice->least_bytes = round_request(with_margin(record, record->peak_needed_bytes), shares);
    if (with_margin(record, record->peak_needed_bytes) <= allowance_bytes)
        advice->least_bytes = min_of(advice->least_bytes, allowance_bytes);
    /* More would not have saved a job that kept to its request on a node that ran out. */
    if (advice->verdict == VERDICT_OOM_NODE && advice->sizing != SIZING_OVER_REQUEST)
        advice->least_bytes = min_known(advice->least_bytes, allowance_bytes);

    int64_t held_bytes = advice->hold > HOLD_DOUBT ? allowance_bytes : UNKNOWN;
    if (advice->hold != HOLD_NONE && !known(held_bytes)) {
        if (advice->hold != HOLD_DOUBT && advice->hold != HOLD_RUNNING)
            return;
        held_bytes =
            min_known(round_request(with_margin(record, doubted_peak_bytes(record)), shares),
                      allowance_bytes);
    }
    advice->basis = held_bytes > advice->least_bytes ? BASIS_HELD : BASIS_PEAK;
    advice->request_bytes = max_of(held_bytes, advice->least_bytes);
}

static void cap_at_node(const struct record *record, struct advice *advice)
{
    int64_t node_bytes = min_known(record->node_cap_bytes, record->node_total_bytes);
    if (node_bytes <= 0 || advice->request_bytes <= node_bytes)
        return;
    int64_t shares = share_count(record), share = node_bytes / shares;
    int64_t step = share > 10 * GIB ? GIB : MIB;
    advice->request_bytes = share / step * step * shares;
    advice->least_bytes = min_of(advice->least_bytes, advice->request_bytes);
    advice->capped = true;

    /* What the node can give is no answer if the job has already outgrown it. */
    int64_t outgrown_bytes = record->peak_needed_bytes;
    if (advice->basis == BASIS_LIMIT_KILL)
        outgrown_bytes = max_of(outgrown_bytes, record->limit_bytes);
    if (advice->request_bytes <= outgrown_bytes) {
        advice->basis = BASIS_NODE_TOO_SMALL;
        advice->request_bytes = advice->least_bytes = UNKNOWN;
    }
    advice->step_request_bytes = min_of(advice->step_request_bytes, advice->request_bytes);
}

struct advice advice_for(const struct record *record, bool all_nodes)
{
    struct advice advice = {.record = record,
                            .verdict = find_verdict(record),
                            .request_bytes = UNKNOWN,
                            .least_bytes = UNKNOWN,
                            .step_request_bytes = UNKNOWN};
    advice.hold = find_hold(record, advice.verdict, all_nodes);
    advice.sizing = find_sizing(record, &advice);
    /* A kill of unknown cause right at the limit is best treated as the limit's. */
    if (advice.verdict == VERDICT_OOM_LIMIT ||
        (advice.verdict == VERDICT_OOM_UNKNOWN && is_tight(record)))
        advise_after_limit_kill(record, &advice);
    else
        advise_from_peak(record, &advice);
    cap_at_node(record, &advice);
    return advice;
}

void record_judge(struct record *record)
{
    struct advice advice = advice_for(record, false);
    record->verdict = advice.verdict;
    record->sizing = advice.sizing;
    record->suggested_request_bytes = advice.request_bytes;
}

/* Takes the more demanding advice, and the worse verdict and sizing. */
static void take_larger(struct advice *whole, const struct advice *other, bool other_is_larger)
{
    enum verdict verdict = other->verdict > whole->verdict ? other->verdict : whole->verdict;
    enum sizing sizing = other->sizing > whole->sizing ? other->sizing : whole->sizing;
    if (verdict == VERDICT_NO_OOM && other->verdict != whole->verdict)
        verdict = VERDICT_UNKNOWN;
    if (whole->basis != BASIS_NODE_TOO_SMALL &&
        (other_is_larger || other->basis == BASIS_NODE_TOO_SMALL))
        *whole = *other;
    whole->verdict = verdict;
    whole->sizing = sizing;
}

void advice_add_node(struct advice *whole, const struct advice *node)
{
    /* Nodes can hold different numbers of CPUs, and one figure for each CPU must suit them all. */
    int64_t share = node->request_bytes / share_count(node->record);
    int64_t whole_share = whole->request_bytes / share_count(whole->record);
    bool unsure = whole->sizing == SIZING_UNKNOWN || node->sizing == SIZING_UNKNOWN;
    bool tie = share == whole_share;
    take_larger(whole, node,
                tie && node->basis == whole->basis ? node->least_bytes > whole->least_bytes
                : tie                              ? node->basis > whole->basis
                                                   : share > whole_share);
    if (unsure && whole->sizing == SIZING_OVERSIZED)
        whole->sizing = SIZING_UNKNOWN;
}

static bool is_partial(const struct advice *advice)
{
    return advice->basis <= BASIS_HELD && advice->hold >= HOLD_RUNNING &&
           advice->hold <= HOLD_CUT_SHORT;
}

/* A partial run as a floor under the advice of a complete one. */
static struct advice as_floor(const struct advice *partial)
{
    struct advice floor = *partial;
    floor.request_bytes = floor.least_bytes;
    floor.basis = known(floor.least_bytes) ? BASIS_PEAK : BASIS_NOTHING;
    floor.hold = HOLD_NONE;
    return floor;
}

void advice_add_run(struct advice *whole, const struct advice *run)
{
    struct advice other = *run;
    if (is_partial(whole) && !is_partial(run) && run->basis != BASIS_NOTHING)
        *whole = as_floor(whole);
    else if (is_partial(run) && !is_partial(whole) && whole->basis != BASIS_NOTHING)
        other = as_floor(run);
    int64_t least_bytes = max_of(whole->least_bytes, other.least_bytes);
    take_larger(whole, &other, other.request_bytes > whole->request_bytes);
    whole->least_bytes = least_bytes;
}
