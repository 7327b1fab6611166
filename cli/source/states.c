#include "cli/source/states.h"

#include <string.h>

#include "cli/command.h"
#include "cli/dumps/snapshot.h"
#include "lib/advice/traits.h"

static const struct {
    unsigned state;
    const char *names[4];
} states[] = {
    {IS_RUNNING, {"running", "r"}},      {IS_ENDED, {"ended"}},
    {IS_COMPLETED, {"completed", "cd"}}, {IS_FAILED, {"failed", "f"}},
    {IS_TIMEOUT, {"timeout", "to"}},     {IS_CANCELLED, {"cancelled", "ca", "interrupted"}},
    {IS_NODE_FAIL, {"node_fail", "nf"}}, {IS_OUT_OF_MEMORY, {"out_of_memory", "oom"}},
    {IS_UNKNOWN, {"unknown"}},
};

static unsigned find_state(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(states); i++)
        for (const char *const *name = states[i].names; *name; name++)
            if (!strcasecmp(*name, word))
                return states[i].state;
    fail_usage("--state takes what a node can see: running, ended, completed, failed, timeout, "
               "cancelled, node_fail, out_of_memory or unknown, not '%s'",
               word);
}

unsigned states_option(char *text)
{
    unsigned wanted = 0;
    char *rest = NULL;
    for (char *word = strtok_r(text, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest))
        wanted |= find_state(word);
    return wanted ?: find_state("");
}

unsigned states_of(const struct record *whole)
{
    unsigned killed = verdict_is_kill(whole->verdict) ? IS_OUT_OF_MEMORY : 0;
    if (whole->state == STATE_RUNNING)
        return (record_is_overdue(whole) ? IS_UNKNOWN : IS_RUNNING) | killed;
    if (whole->end_cause == END_NODE_DOWN)
        return IS_ENDED | IS_NODE_FAIL | killed;
    if (whole->outcome == OUTCOME_TIMEOUT)
        return IS_ENDED | IS_TIMEOUT | killed;
    /* As in Slurm, a kill counts for more than the status that the job then exits with. */
    return IS_ENDED | (killed                                  ? killed
                       : whole->outcome == OUTCOME_COMPLETED   ? IS_COMPLETED
                       : whole->outcome == OUTCOME_FAILED      ? IS_FAILED
                       : whole->outcome == OUTCOME_INTERRUPTED ? IS_CANCELLED
                                                               : IS_UNKNOWN);
}
