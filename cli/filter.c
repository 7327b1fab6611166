#include "cli/filter.h"

#include <fnmatch.h>
#include <string.h>

#include "cli/moment.h"
#include "cli/user.h"
#include "lib/record/protocol.h"

void filter_add_ids(struct job_filter *filter, char *text)
{
    size_t before = filter->ids.count;
    char *rest = NULL;
    for (char *id = strtok_r(text, ", \t\r\n", &rest); id; id = strtok_r(NULL, ", \t\r\n", &rest))
        *(const char **)allocated(LIST_ADD(&filter->ids)) = id;
    if (filter->ids.count == before || filter->ids.count > PROTOCOL_MAX_FILTER_ITEMS)
        fail_usage("-j takes 1 to %d job ids", PROTOCOL_MAX_FILTER_ITEMS);
}

static void add_users(struct job_filter *filter, char *text)
{
    size_t before = filter->uids.count;
    char *rest = NULL;
    for (char *user = strtok_r(text, ", ", &rest); user; user = strtok_r(NULL, ", ", &rest))
        *(int64_t *)allocated(LIST_ADD(&filter->uids)) = user_option("--user", user);
    if (filter->uids.count == before || filter->uids.count > PROTOCOL_MAX_FILTER_ITEMS)
        fail_usage("-u takes 1 to %d users", PROTOCOL_MAX_FILTER_ITEMS);
}

bool filter_take_option(struct job_filter *filter, int option)
{
    if (option == 'a')
        filter->ended_too = true;
    else if (option == 'j')
        filter_add_ids(filter, optarg);
    else if (option == 'u')
        add_users(filter, optarg);
    else if (option == 'S')
        filter->since_ms = moment_option("--starttime", optarg);
    else if (option == 'E')
        filter->until_ms = moment_option("--endtime", optarg);
    else if (option == OPTION_NAME)
        filter->name_pattern = optarg;
    else if (option == OPTION_LIMIT)
        filter->most = (size_t)command_number("--limit", optarg, 1, INT32_MAX);
    else if (option == OPTION_FAILED)
        filter->failed = true;
    else if (option == OPTION_KILLED)
        filter->killed = true;
    else if (option == OPTION_STARVED)
        filter->starved = true;
    else
        return false;
    return true;
}

static bool asks_for_trouble(const struct job_filter *filter)
{
    return filter->failed || filter->killed || filter->starved;
}

void filter_finish(struct job_filter *filter)
{
    if (known(filter->until_ms) && filter->since_ms > filter->until_ms)
        fail_usage("--starttime is after --endtime");
    filter->ended_too |= filter->ids.count || known(filter->since_ms) || known(filter->until_ms) ||
                         asks_for_trouble(filter);
}

bool filter_needs_search(const struct job_filter *filter)
{
    return filter->name_pattern || asks_for_trouble(filter);
}

static bool has_trouble(const struct job_filter *filter, const struct execution *execution)
{
    struct record whole = execution_record(execution);
    bool starved = false;
    LIST_EACH (node, &execution->nodes)
        starved |= record_is_starved(&node->record);
    bool failed = whole.outcome == OUTCOME_FAILED || whole.outcome == OUTCOME_TIMEOUT ||
                  whole.outcome == OUTCOME_INTERRUPTED || whole.end_cause == END_NODE_DOWN;
    return (filter->failed && failed) || (filter->killed && verdict_is_kill(whole.verdict)) ||
           (filter->starved && starved);
}

bool filter_passes(const struct job_filter *filter, const struct execution *execution)
{
    const struct record *record = execution_worst(execution);
    bool id_fits = !filter->ids.count, uid_fits = !filter->uids.count;
    bool name_fits = !filter->name_pattern;
    LIST_EACH (id, &filter->ids)
        id_fits |= execution_match_id(execution, *id) != ID_NO_MATCH;
    LIST_EACH (uid, &filter->uids)
        uid_fits |= *uid == record->uid;
    LIST_EACH (node, &execution->nodes)
        name_fits = name_fits || fnmatch(filter->name_pattern, node->record.name, 0) == 0;
    return id_fits && uid_fits && name_fits &&
           (record->state == STATE_RUNNING || execution->end_ms >= filter->since_ms) &&
           (!known(filter->until_ms) || execution->start_ms <= filter->until_ms) &&
           (!asks_for_trouble(filter) || has_trouble(filter, execution));
}

void filter_free(struct job_filter *filter)
{
    list_free(&filter->ids);
    list_free(&filter->uids);
}
