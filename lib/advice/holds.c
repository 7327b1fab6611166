#include "lib/advice/holds.h"

#include <string.h>

#include "lib/advice/evidence.h"
#include "lib/advice/traits.h"
#include "lib/record/record_json.h"
#include "lib/sched/scheduler.h"

/* In the order in which they are told. */
static const struct {
    enum hold hold;
    bool lasting;
} traits[HOLD_COUNT] = {
    {HOLD_NEWER, true},        {HOLD_KILLED, false},       {HOLD_NODE_DOWN, false},
    {HOLD_TIME_LIMIT, false},  {HOLD_NO_ADDRESSES, true},  {HOLD_FAILED, false},
    {HOLD_INTERRUPTED, false}, {HOLD_PROGRAM_DIED, false}, {HOLD_RUNNING, false},
    {HOLD_RUNTIME, true},      {HOLD_ADDRESSES, true},     {HOLD_REFAULTS, true},
    {HOLD_STALLED, true},      {HOLD_OTHER_NODES, true},   {HOLD_OTHER_TASKS, true},
    {HOLD_UNOBSERVED, false},  {HOLD_BARELY_SEEN, false},  {HOLD_KILLS_UNSEEN, false},
    {HOLD_OUTCOME, false},
};

static bool judged_by_newer(const struct record *record)
{
    static const char *const names[] = {"outcome", "verdict", "sizing", "end_cause", "starvation"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (record_unfamiliar_value(record, names[i]))
            return true;
    const json_t *kills = json_object_get(record->unfamiliar, "oom_kills");
    for (size_t i = 0; i < json_array_size(kills); i++)
        if (json_object_get(json_array_get(kills, i), "scope"))
            return true;
    return false;
}

/* Grid Engine applies h_vmem to the address space too, whether or not the limit was read. */
static bool asks_for_addresses(const struct record *record)
{
    return record_address_follows_request(record) ||
           strstr(scheduler_format_request(record, GIB).text, "h_vmem");
}

hold_set holds_find(const struct record *record, const struct record *ending, enum verdict verdict,
                    struct in_view in_view)
{
    enum outcome outcome = record_outcome(ending);
    const bool applies[HOLD_COUNT] = {
        [HOLD_KILLED] = verdict_is_kill(verdict),
        [HOLD_NODE_DOWN] = record->end_cause == END_NODE_DOWN || ending->end_cause == END_NODE_DOWN,
        [HOLD_TIME_LIMIT] = outcome == OUTCOME_TIMEOUT || ending->end_cause == END_TIME_LIMIT,
        [HOLD_NO_ADDRESSES] = ending->end_cause == END_ADDRESS_LIMIT,
        [HOLD_FAILED] = outcome == OUTCOME_FAILED,
        [HOLD_INTERRUPTED] = outcome == OUTCOME_INTERRUPTED,
        [HOLD_PROGRAM_DIED] = *record->died_command || *ending->died_command,
        [HOLD_RUNNING] = record->state == STATE_RUNNING || ending->state == STATE_RUNNING,
        [HOLD_NEWER] = judged_by_newer(record),
        [HOLD_RUNTIME] = *record->runtime && !known(record->runtime_heap_bytes),
        [HOLD_ADDRESSES] = asks_for_addresses(record),
        [HOLD_REFAULTS] = record_refaults(record),
        [HOLD_STALLED] = record_stalled(record),
        [HOLD_OTHER_NODES] = record->node_count > 1 && !in_view.all_nodes,
        [HOLD_OTHER_TASKS] = in_view.tasks_missing,
        [HOLD_UNOBSERVED] = record_unobserved(record),
        [HOLD_BARELY_SEEN] = record_barely_seen(record),
        /* Without a request there is none to lower, as for most commands under `jobmem run`. */
        [HOLD_KILLS_UNSEEN] = verdict == VERDICT_UNKNOWN && known(record_allowance_bytes(record)),
        [HOLD_OUTCOME] = outcome == OUTCOME_UNKNOWN,
    };
    hold_set holds = 0;
    for (unsigned hold = 0; hold < HOLD_COUNT; hold++)
        holds |= applies[hold] ? HOLD_BIT(hold) : 0;
    return holds;
}

hold_set holds_lasting(hold_set holds)
{
    for (size_t i = 0; i < COUNT_OF(traits); i++)
        if (!traits[i].lasting)
            holds &= ~HOLD_BIT(traits[i].hold);
    return holds;
}

enum hold holds_first(hold_set holds)
{
    for (size_t i = 0; i < COUNT_OF(traits); i++)
        if (holds & HOLD_BIT(traits[i].hold))
            return traits[i].hold;
    return HOLD_COUNT;
}
