#include "lib/advice/advice.h"

#include "lib/record/record_json.h"

enum {
    /* What is itself an upper bound, or already above the request, gets no wider margin. */
    MOST_ROOM_MARGIN_PERCENT = 20,
    /* The peak before a kill is only a floor, so the next try gets half as much again. */
    AFTER_KILL_PERCENT = 150,
    /* A job thrashes until nearly all that it uses fits, and each try costs its whole time. */
    AFTER_STARVING_PERCENT = 200,
    /* A retry is for the run that differs from all the others. */
    RETRY_PERCENT = 200,
};

static enum verdict find_verdict(const struct record *record)
{
    if (record_lost_its_kills(record))
        return record->verdict;
    /* The stored verdict of a later release may be a kill that this one cannot see. */
    bool proven = known(record->oom_kill_count) && !record_unfamiliar_value(record, "verdict");
    enum verdict verdict = record->end_cause == END_MEMORY_POLLING ? VERDICT_OOM_LIMIT
                           : record->oom_kill_count > 0            ? VERDICT_OOM_UNKNOWN
                           : proven                                ? VERDICT_NO_OOM
                                                                   : VERDICT_UNKNOWN;
    LIST_EACH (kill, &record->oom_kills)
        verdict = verdict_worse(verdict, kill_verdict(kill));
    return verdict;
}

static enum sizing find_sizing(const struct advice *advice)
{
    const struct record *record = advice->record;
    int64_t allowance_bytes = record_allowance_bytes(record);
    if (advice->verdict == VERDICT_OOM_LIMIT)
        return SIZING_TOO_SMALL;
    if (record_is_starved(record))
        return SIZING_STARVED;
    if (!known(advice->need.peak_bytes))
        return SIZING_UNKNOWN;
    if (record->requested_bytes > 0 && record->peak_needed_bytes > record->requested_bytes)
        return SIZING_OVER_REQUEST;
    if (record_is_tight(record) || advice->growing)
        return SIZING_TIGHT;
    if (!known(allowance_bytes))
        return SIZING_UNKNOWN;
    if ((advice->holds & HOLD_BIT(HOLD_REFAULTS)) ||
        advice->need.room_bytes >= percent_of(allowance_bytes, record->rules.oversized_percent))
        return SIZING_OK;
    /* A running job is sized as it has been so far. */
    return advice->holds & ~HOLD_BIT(HOLD_RUNNING) ? SIZING_UNKNOWN : SIZING_OVERSIZED;
}

static int64_t room_margin_percent(const struct advice *advice)
{
    return max_of(min_of(advice->margin_percent, MOST_ROOM_MARGIN_PERCENT),
                  advice->site_margin_percent);
}

static int64_t plus_percent(int64_t bytes, int64_t percent)
{
    return percent_of(min_of(or_zero(bytes), NUMBER_MAX / 2), 100 + percent);
}

/* Whether the run shows that its request is too low, and not just that the margin is wide. */
static bool calls_for_more(const struct advice *advice, int64_t allowance_bytes)
{
    const struct record *record = advice->record;
    const struct need *need = &advice->need;
    /* More would not have saved a job that kept to its request when something else ran out. */
    if (verdict_is_outside(advice->verdict))
        return need->peak_bytes > allowance_bytes;
    return need->peak_bytes >= percent_of(allowance_bytes, record->rules.tight_percent) ||
           plus_percent(need->peak_bytes, advice->site_margin_percent) > allowance_bytes ||
           need->firm_bytes > allowance_bytes;
}

static void size_from_need(struct advice *advice)
{
    const struct need *need = &advice->need;
    int64_t allowance_bytes = record_allowance_bytes(advice->record);
    int64_t shares = request_shares(advice->record);
    if (!known(need->peak_bytes))
        return;
    int64_t peak_bytes = plus_percent(need->peak_bytes, advice->margin_percent);
    int64_t room_bytes = plus_percent(need->room_bytes, room_margin_percent(advice));
    int64_t request_bytes = request_round(max_of(peak_bytes, room_bytes), shares);
    advice->basis = request_bytes > request_round(peak_bytes, shares) ? BASIS_ROOM : BASIS_PEAK;

    if (known(allowance_bytes) && request_bytes > allowance_bytes) {
        int64_t firm_bytes = plus_percent(need->firm_bytes, room_margin_percent(advice));
        request_bytes = allowance_bytes;
        if (firm_bytes > allowance_bytes && calls_for_more(advice, allowance_bytes)) {
            advice->margin_percent = room_margin_percent(advice);
            request_bytes = request_round(firm_bytes, shares);
            peak_bytes = plus_percent(need->peak_bytes, advice->margin_percent);
            advice->basis =
                request_bytes > request_round(peak_bytes, shares) ? BASIS_ROOM : BASIS_PEAK;
        }
    }
    advice->request_bytes = advice->fitting_bytes = request_bytes;
}

static void apply_holds(struct advice *advice)
{
    int64_t allowance_bytes = record_allowance_bytes(advice->record);
    bool measured = known(advice->need.peak_bytes) || verdict_is_kill(advice->verdict);
    if (!advice->holds || !measured)
        return;
    if (known(allowance_bytes) && allowance_bytes >= advice->request_bytes) {
        advice->basis = BASIS_HELD;
        advice->request_bytes = allowance_bytes;
    } else if (!known(allowance_bytes) && advice->holds != HOLD_BIT(HOLD_RUNNING)) {
        /* Any figure would be less than the job had. */
        advice->basis = BASIS_NOTHING;
        advice->request_bytes = UNKNOWN;
    }
}

/* Evidence of a shortage: the request becomes `wanted_bytes`, unless it is higher already. */
static void raise_to(struct advice *advice, int64_t wanted_bytes, enum advice_basis basis)
{
    int64_t allowance_bytes = record_allowance_bytes(advice->record);
    wanted_bytes =
        max_of(wanted_bytes, plus_percent(advice->need.firm_bytes, room_margin_percent(advice)));
    if (wanted_bytes <= 0)
        return;
    advice->basis = basis;
    advice->request_bytes = advice->fitting_bytes = max_of(
        advice->request_bytes, wanted_bytes <= allowance_bytes
                                   ? allowance_bytes
                                   : request_round(wanted_bytes, request_shares(advice->record)));
}

static int64_t after_kill(int64_t limit_bytes)
{
    return percent_of(or_zero(limit_bytes), AFTER_KILL_PERCENT);
}

static bool kill_hit_part(const struct record *record, const struct oom_kill *kill)
{
    return kill->scope == SCOPE_INNER || kill_hit_smaller_step(record, kill);
}

static void size_after_limit_kill(struct advice *advice)
{
    const struct record *record = advice->record;
    const struct oom_kill *part_kill = NULL;
    bool polled = record->end_cause == END_MEMORY_POLLING, whole_job = polled;
    int64_t hit_bytes = UNKNOWN;
    LIST_EACH (kill, &record->oom_kills) {
        int64_t limit_bytes = kill_limit_bytes(record, kill);
        if (kill_hit_part(record, kill)) {
            if (!part_kill || limit_bytes > kill_limit_bytes(record, part_kill))
                part_kill = kill;
        } else if (kill_verdict(kill) == VERDICT_OOM_LIMIT) {
            whole_job = true;
            hit_bytes = max_of(hit_bytes, known(limit_bytes) ? limit_bytes : kill->rss_bytes);
        }
    }
    /* An older record lists only its first kills, and a later one may have been the job's. */
    whole_job |=
        record->oom_kill_count > (int64_t)record->oom_kills.count && record_is_tight(record);

    if (part_kill && !whole_job) {
        int64_t limit_bytes = kill_limit_bytes(record, part_kill);
        advice->part_kill = part_kill;
        if (known(limit_bytes))
            advice->part_request_bytes = request_round(after_kill(limit_bytes), 1);
        /* The larger part must fit beside whatever else the job held. */
        int64_t rest_bytes = max_of(record->peak_needed_bytes - or_zero(limit_bytes), 0);
        raise_to(advice, max_of(or_zero(advice->part_request_bytes) + rest_bytes, 1),
                 BASIS_PART_KILL);
        return;
    }
    int64_t allowance_bytes = record_allowance_bytes(record);
    if (polled) {
        /* No limit of the kernel's was hit, and the scheduler will count the same way again. */
        int64_t resident_bytes =
            plus_percent(need_resident_bytes(record), MOST_ROOM_MARGIN_PERCENT);
        raise_to(advice, max_of(after_kill(allowance_bytes), resident_bytes), BASIS_LIMIT_KILL);
        return;
    }
    hit_bytes = hit_bytes > 0 ? hit_bytes : record->limit_bytes;
    raise_to(advice, after_kill(max_of(hit_bytes, allowance_bytes)), BASIS_LIMIT_KILL);
}

/* If only the kernel log tells of a job, its victim may have been one rank of many. Any figure
 * could then be less than the job had. */
static bool hit_an_unread_limit(const struct record *record)
{
    if (known(record_allowance_bytes(record)) || record->end_cause == END_MEMORY_POLLING)
        return false;
    LIST_EACH (kill, &record->oom_kills)
        if (known(kill_limit_bytes(record, kill)))
            return false;
    return true;
}

static void size_after_shortage(struct advice *advice)
{
    const struct record *record = advice->record;
    int64_t allowance_bytes = record_allowance_bytes(record);
    if (advice->growing)
        raise_to(advice, after_kill(max_of(allowance_bytes, record_own_limit_bytes(record))),
                 BASIS_GROWING);
    if (record_is_starved(record)) {
        int64_t had_bytes = known(allowance_bytes) ? allowance_bytes : record->peak_total_bytes;
        raise_to(advice, percent_of(or_zero(had_bytes), AFTER_STARVING_PERCENT), BASIS_STARVED);
    }
    if (advice->verdict == VERDICT_OOM_LIMIT && hit_an_unread_limit(record)) {
        if (advice->basis != BASIS_GROWING && advice->basis != BASIS_STARVED) {
            advice->basis = BASIS_UNREAD_LIMIT;
            advice->request_bytes = advice->fitting_bytes = UNKNOWN;
        }
        return;
    }
    /* A kill of unknown cause right at the limit is best treated as the limit's. */
    if (advice->verdict == VERDICT_OOM_LIMIT ||
        (advice->verdict == VERDICT_OOM_UNKNOWN && record_is_tight(record)))
        size_after_limit_kill(advice);
}

/* `weight` says which reason is given when two nodes or runs ask for the same. */
static const struct {
    int weight;
    bool outgrew_limit;
} bases[] = {
    [BASIS_NOTHING] = {0, false},        [BASIS_PEAK] = {1, false},
    [BASIS_ROOM] = {1, false},           [BASIS_HELD] = {2, false},
    [BASIS_NEWER] = {3, false},          [BASIS_PART_KILL] = {4, false},
    [BASIS_GROWING] = {5, true},         [BASIS_STARVED] = {6, true},
    [BASIS_LIMIT_KILL] = {7, true},      [BASIS_EARLIER] = {7, false},
    [BASIS_NODE_TOO_SMALL] = {8, false}, [BASIS_UNREAD_LIMIT] = {7, true},
};

static void cap_at_node(struct advice *advice)
{
    const struct record *record = advice->record;
    int64_t node_bytes = record_node_bytes(record);
    if (node_bytes <= 0 || advice->request_bytes <= node_bytes)
        return;
    advice->request_bytes =
        max_of(request_largest(record), min_of(record_allowance_bytes(record), node_bytes));
    advice->fitting_bytes = min_of(advice->fitting_bytes, advice->request_bytes);
    advice->capped = true;

    /* What the node can give is no answer if the job has already outgrown it. */
    int64_t outgrown_bytes = record->peak_needed_bytes;
    if (bases[advice->basis].outgrew_limit)
        outgrown_bytes =
            max_of(outgrown_bytes, max_of(record->limit_bytes, record_allowance_bytes(record)));
    if (advice->request_bytes <= outgrown_bytes) {
        advice->basis = BASIS_NODE_TOO_SMALL;
        advice->request_bytes = advice->fitting_bytes = UNKNOWN;
    }
    advice->part_request_bytes = min_of(advice->part_request_bytes, advice->request_bytes);
}

void advice_set_retry(struct advice *advice, int64_t earlier_bytes)
{
    const struct record *record = advice->record;
    int64_t request_bytes = advice->request_bytes;
    int64_t retry_bytes =
        min_known(max_of(earlier_bytes, request_round(percent_of(request_bytes, RETRY_PERCENT),
                                                      request_shares(record))),
                  request_largest(record));
    advice->retry_bytes =
        known(request_bytes) && retry_bytes > request_bytes ? retry_bytes : UNKNOWN;
}

void advice_size(struct advice *advice, int64_t margin_percent)
{
    const struct record *record = advice->record;
    advice->margin_percent = max_of(margin_percent, advice->site_margin_percent);
    advice->basis = BASIS_NOTHING;
    advice->request_bytes = advice->fitting_bytes = advice->part_request_bytes = UNKNOWN;
    advice->part_kill = NULL;
    advice->capped = false;

    advice->sizing = find_sizing(advice);
    size_from_need(advice);
    apply_holds(advice);
    size_after_shortage(advice);
    cap_at_node(advice);
    if ((advice->holds & HOLD_BIT(HOLD_NEWER)) &&
        record->suggested_request_bytes > advice->request_bytes) {
        advice->basis = BASIS_NEWER;
        advice->request_bytes = record->suggested_request_bytes;
        advice->capped = false;
    }
    advice_set_retry(advice, record_allowance_bytes(record));
}

struct advice advice_for_node(const struct record *record, const struct record *ending,
                              struct in_view in_view)
{
    struct advice advice = {.record = record,
                            .ending = ending,
                            .verdict = find_verdict(record),
                            .need = need_of(record),
                            .growing = record_heads_for_limit(record),
                            .finished_count = 1,
                            .site_margin_percent = margin_of_site(record)};
    advice.holds = holds_find(record, ending, advice.verdict, in_view);
    advice_size(&advice, margin_for_runs(1, 0, 0));
    return advice;
}

struct advice advice_for(const struct record *record)
{
    return advice_for_node(record, record, (struct in_view){0});
}

void record_judge(struct record *record)
{
    record->sizing = SIZING_UNKNOWN; /* an earlier judgement of ours is no evidence */
    struct advice advice = advice_for(record);
    record->verdict = advice.verdict;
    record->sizing = advice.sizing;
    record->suggested_request_bytes = advice.request_bytes;
}

static bool outweighs(const struct advice *a, int64_t a_bytes, const struct advice *b,
                      int64_t b_bytes)
{
    if ((a->basis == BASIS_NODE_TOO_SMALL) != (b->basis == BASIS_NODE_TOO_SMALL))
        return a->basis == BASIS_NODE_TOO_SMALL;
    if (a_bytes != b_bytes)
        return a_bytes > b_bytes;
    int order = bases[a->basis].weight - bases[b->basis].weight;
    return order ? order > 0 : a->need.room_bytes > b->need.room_bytes;
}

bool advice_outweighs(const struct advice *a, const struct advice *b)
{
    return outweighs(a, a->request_bytes, b, b->request_bytes);
}

/* The node whose limit was never read had the same request as the one that decides. */
static void size_after_unread_node(struct advice *whole)
{
    int64_t allowance_bytes = record_allowance_bytes(whole->record);
    if (!known(allowance_bytes) || !known(whole->request_bytes))
        return;
    raise_to(whole, after_kill(allowance_bytes), BASIS_LIMIT_KILL);
    cap_at_node(whole);
}

void advice_add_node(struct advice *whole, const struct advice *node)
{
    const struct advice before = *whole;
    /* Nodes can hold different numbers of CPUs, and one figure for each CPU must suit them all. */
    if (outweighs(node, node->request_bytes / request_shares(node->record), whole,
                  whole->request_bytes / request_shares(whole->record)))
        *whole = *node;
    whole->verdict = verdict_worse(before.verdict, node->verdict);
    whole->sizing = sizing_worse(before.sizing, node->sizing);
    whole->need = need_join(&before.need, &node->need);
    whole->holds = before.holds | node->holds;
    whole->fitting_bytes = max_of(before.fitting_bytes, node->fitting_bytes);

    /* A node that was not measured, or has a hold and no request to keep, may need more. */
    if (known(before.need.peak_bytes) != known(node->need.peak_bytes))
        whole->holds |= HOLD_BIT(HOLD_OTHER_NODES);
    if (whole->basis == BASIS_PEAK || whole->basis == BASIS_ROOM)
        apply_holds(whole);
    if (before.basis == BASIS_UNREAD_LIMIT || node->basis == BASIS_UNREAD_LIMIT)
        size_after_unread_node(whole);
    if (whole->sizing == SIZING_OVERSIZED &&
        (before.sizing == SIZING_UNKNOWN || node->sizing == SIZING_UNKNOWN))
        whole->sizing = SIZING_UNKNOWN;
    advice_set_retry(whole, record_allowance_bytes(whole->record));
}

bool record_ran_script(const struct record *record)
{
    return record_has_step(record, "batch") || record_has_step(record, "master");
}

bool record_tells_ending(const struct record *a, const struct record *b)
{
    if (record_ran_script(a) != record_ran_script(b))
        return record_ran_script(a);
    return outcome_weight(record_outcome(a)) > outcome_weight(record_outcome(b));
}

bool advice_is_alarming(const struct advice *advice)
{
    return verdict_is_kill(advice->verdict) || advice->sizing == SIZING_STARVED || advice->growing;
}

const struct oom_kill *advice_deciding_kill(const struct advice *advice)
{
    LIST_EACH (kill, &advice->record->oom_kills)
        if (kill_verdict(kill) == advice->verdict &&
            kill_hit_part(advice->record, kill) == (advice->part_kill != NULL))
            return kill;
    return NULL;
}
