#include "cli/source/filter.h"

#include <fnmatch.h>
#include <string.h>

#include "cli/base/moment.h"
#include "cli/base/numbers.h"
#include "cli/base/ranges.h"
#include "cli/base/user.h"
#include "cli/dumps/snapshot.h"
#include "cli/source/slurm_id.h"
#include "cli/source/states.h"
#include "lib/base/text.h"
#include "lib/record/protocol.h"

void filter_add_ids(struct job_filter *filter, char *text)
{
    size_t before = filter->ids.count;
    for (char *id; (id = ranges_next_item(&text));)
        *MUST_ADD(&filter->ids) = id;
    if (filter->ids.count == before || filter->ids.count > PROTOCOL_MAX_FILTER_ITEMS)
        fail_usage("-j takes 1 to %d job ids", PROTOCOL_MAX_FILTER_ITEMS);
}

static void add_users(struct job_filter *filter, char *text)
{
    size_t before = filter->uids.count;
    char *rest = NULL;
    for (char *user = strtok_r(text, ", ", &rest); user; user = strtok_r(NULL, ", ", &rest))
        *MUST_ADD(&filter->uids) = user_option("--user", user);
    if (filter->uids.count == before || filter->uids.count > PROTOCOL_MAX_FILTER_ITEMS)
        fail_usage("-u takes 1 to %d users", PROTOCOL_MAX_FILTER_ITEMS);
}

static void add_nodes(struct job_filter *filter, char *text)
{
    size_t before = filter->nodes.count;
    for (char *pattern; (pattern = ranges_next_item(&text));) {
        if (!ranges_valid(pattern))
            fail_usage("--nodelist takes names such as wn-3 or wn-[01-16,20], not '%s'", pattern);
        *MUST_ADD(&filter->nodes) = pattern;
    }
    if (filter->nodes.count == before)
        fail_usage("--nodelist names no node");
}

static void add_words(word_list *words, const char *option, char *text)
{
    size_t before = words->count;
    char *rest = NULL;
    for (char *word = strtok_r(text, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest))
        *MUST_ADD(words) = word;
    if (words->count == before)
        fail_usage("%s names none", option);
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
        filter->until_ms = moment_end_option("--endtime", optarg);
    else if (option == 's')
        filter->states |= states_option(optarg);
    else if (option == 'N')
        add_nodes(filter, optarg);
    else if (option == OPTION_NAME)
        filter->name_pattern = optarg;
    else if (option == OPTION_COMMENT)
        filter->comment_pattern = optarg;
    else if (option == 'A')
        add_words(&filter->accounts, "--account", optarg);
    else if (option == 'r')
        add_words(&filter->partitions, "--partition", optarg);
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

static bool asks_for_labels(const struct job_filter *filter)
{
    return filter->comment_pattern || filter->accounts.count || filter->partitions.count;
}

bool filter_names_work(const struct job_filter *filter)
{
    return filter->name_pattern || filter->comment_pattern;
}

void filter_finish(struct job_filter *filter)
{
    if (known(filter->until_ms) && filter->since_ms > filter->until_ms)
        fail_usage("--starttime is after --endtime");
    filter->ended_too |= filter->ids.count || known(filter->since_ms) || known(filter->until_ms) ||
                         filter->nodes.count || filter->states & ~(unsigned)IS_RUNNING ||
                         asks_for_trouble(filter) || asks_for_labels(filter);
}

bool filter_needs_search(const struct job_filter *filter)
{
    struct slurm_id parts;
    LIST_EACH (id, &filter->ids)
        if (slurm_id_parse(*id, &parts))
            return true;
    return filter->name_pattern || filter->nodes.count || filter->states ||
           asks_for_trouble(filter) || asks_for_labels(filter);
}

bool filter_has_only_ids(const struct job_filter *filter)
{
    return !filter->uids.count && !filter->nodes.count && !filter->states &&
           !known(filter->since_ms) && !known(filter->until_ms) && !filter->name_pattern &&
           !asks_for_trouble(filter) && !asks_for_labels(filter) && !filter->most;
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

/* With a window, sacct goes by the state that a job was in during it, and so does this. */
static bool was_in_state(const struct job_filter *filter, const struct execution *execution)
{
    if (filter->states & IS_RUNNING && (known(filter->since_ms) || known(filter->until_ms)))
        return true;
    struct record whole = execution_record(execution);
    return filter->states & states_of(&whole) &&
           (!known(filter->until_ms) || execution->end_ms <= filter->until_ms);
}

/* Schedulers mostly know a node by its short name, and its host name may be the long one. */
static bool is_node(const char *pattern, const char *host)
{
    char short_name[NAME_SIZE];
    text_clean(short_name, sizeof short_name, host, strcspn(host, "."));
    return ranges_match(pattern, host) || ranges_match(pattern, short_name);
}

static bool ran_on_nodes(const struct job_filter *filter, const struct execution *execution)
{
    LIST_EACH (pattern, &filter->nodes)
        LIST_EACH (node, &execution->nodes)
            if (is_node(*pattern, node->record.host))
                return true;
    return false;
}

static bool fits_pattern(const char *pattern, const char *text)
{
    return !pattern || fnmatch(pattern, text, 0) == 0;
}

static bool is_among(const word_list *words, const char *text)
{
    LIST_EACH (word, words)
        if (!strcasecmp(*word, text))
            return true;
    return !words->count;
}

/* A node on which no process could be read has learned none of these, so any node may tell. */
static bool has_labels(const struct job_filter *filter, const struct execution *execution)
{
    bool name = false, comment = false, account = false, partition = false;
    LIST_EACH (node, &execution->nodes) {
        name = name || fits_pattern(filter->name_pattern, node->record.name);
        comment = comment || fits_pattern(filter->comment_pattern, node->record.comment);
        account = account || is_among(&filter->accounts, node->record.account);
        partition = partition || is_among(&filter->partitions, node->record.partition);
    }
    return name && comment && account && partition;
}

bool filter_passes(const struct job_filter *filter, const struct execution *execution)
{
    const struct record *record = execution_worst(execution);
    bool id_fits = !filter->ids.count;
    LIST_EACH (id, &filter->ids)
        id_fits |=
            execution_match_id(execution, *id) != ID_NO_MATCH || slurm_id_covers(*id, execution);
    bool uid_fits = !filter->uids.count || number_list_has(&filter->uids, record->uid);
    return id_fits && uid_fits && has_labels(filter, execution) &&
           ((record->state == STATE_RUNNING && !record_is_overdue(record)) ||
            execution->end_ms >= filter->since_ms) &&
           (!known(filter->until_ms) || execution->start_ms <= filter->until_ms) &&
           (!filter->nodes.count || ran_on_nodes(filter, execution)) &&
           (!filter->states || was_in_state(filter, execution)) &&
           (!asks_for_trouble(filter) || has_trouble(filter, execution));
}

void filter_prefer_whole_ids(const struct job_filter *filter, execution_refs *found)
{
    if (!filter->ids.count)
        return;
    bool is_whole[PROTOCOL_MAX_FILTER_ITEMS] = {0};
    for (size_t i = 0; i < filter->ids.count; i++)
        LIST_EACH (execution, found)
            is_whole[i] |= execution_match_id(*execution, filter->ids.items[i]) != ID_NO_MATCH;
    size_t count = 0;
    LIST_EACH (execution, found) {
        bool meant = false;
        for (size_t i = 0; i < filter->ids.count; i++)
            meant |= is_whole[i]
                         ? execution_match_id(*execution, filter->ids.items[i]) != ID_NO_MATCH
                         : slurm_id_covers(filter->ids.items[i], *execution);
        if (meant)
            found->items[count++] = *execution;
    }
    found->count = count;
}

void filter_free(struct job_filter *filter)
{
    list_free(&filter->ids);
    list_free(&filter->uids);
    list_free(&filter->nodes);
    list_free(&filter->accounts);
    list_free(&filter->partitions);
}
