/* The executions that pass a filter. */
#include <string.h>

#include "cli/dumps/directory.h"
#include "cli/slurm_id.h"
#include "cli/source.h"
#include "lib/base/text.h"
#include "lib/record/protocol.h"

static json_t *clean_string(const char *text)
{
    char clean[ID_SIZE];
    TEXT_SET(clean, text);
    return json_string(clean);
}

static json_t *daemon_arguments(const struct source *source, const struct job_filter *filter)
{
    bool needs_lists = filter->for_advice;
    AUTO_JSON json_t *ids = json_array();
    AUTO_JSON json_t *uids = json_array();
    LIST_EACH (id, &filter->ids) {
        struct slurm_id parts;
        json_array_append_new(ids, clean_string(*id));
        if (slurm_id_parse(*id, &parts)) {
            json_array_append_new(ids, json_string(parts.stem));
            needs_lists |= known(parts.step_number);
        }
    }
    LIST_EACH (uid, &filter->uids)
        json_array_append_new(uids, json_integer(*uid));
    if (known(source->uid))
        json_array_append_new(uids, json_integer(source->uid));

    json_t *arguments =
        allocated(json_pack("{sb sb}", "all", filter->ended_too, "lists", needs_lists));
    /* The stems can make them too many for the daemon, and then they are searched for here. */
    if (json_array_size(ids) && json_array_size(ids) <= PROTOCOL_MAX_FILTER_ITEMS)
        json_object_set(arguments, "ids", ids);
    if (json_array_size(uids))
        json_object_set(arguments, "uids", uids);
    if (source->scheduler)
        json_object_set_new(arguments, "scheduler", clean_string(source->scheduler));
    if (known(filter->since_ms))
        json_object_set_new(arguments, "since_ms", json_integer(filter->since_ms));
    if (known(filter->until_ms))
        json_object_set_new(arguments, "until_ms", json_integer(filter->until_ms));
    return arguments;
}

static size_t most_wanted(const struct source *source, const struct job_filter *filter)
{
    bool live = !source->paths.count && !source->daemon_gone && !filter->ended_too;
    return !filter->most || (live && filter->all_running) ? SIZE_MAX : filter->most;
}

static size_t count_passing(const struct job_filter *filter, const record_list *records)
{
    size_t count = 0;
    LIST_EACH (record, records) {
        struct record borrowed = *record;
        struct execution execution = execution_of_record(&borrowed);
        count += filter_passes(filter, &execution);
        list_free(&execution.nodes);
    }
    return count;
}

/* The daemon does not search by name or by trouble, so such a search looks at more and more of its
 * newest runs, until it has enough or has seen them all. */
static void gather_from_daemon(struct source *source, const struct job_filter *filter,
                               dump_list *dumps)
{
    enum { FIRST_SEARCH_RUNS = 1000, SEARCH_GROWTH = 8 };
    AUTO_JSON json_t *arguments = daemon_arguments(source, filter);
    record_list records = {0};
    size_t wanted = most_wanted(source, filter);
    size_t asked =
        filter_needs_search(filter) && wanted < FIRST_SEARCH_RUNS ? FIRST_SEARCH_RUNS : wanted;
    int status;
    while ((status = client_get_jobs(source_client(source), arguments, asked, &records)) ==
               EXIT_OK &&
           records.count >= asked && count_passing(filter, &records) < wanted) {
        record_list_free(&records);
        asked *= SEARCH_GROWTH;
    }
    LIST_EACH (record, &records)
        ((struct dump *)allocated(LIST_ADD(dumps)))->record = *record;
    list_free(&records);
    if (status != EXIT_OK)
        source_fall_back(source, status);
}

static bool may_hold_id(const struct dump_folder *folder, const char *id)
{
    struct slurm_id parts;
    return dump_folder_mentions(source_dump_dir(), folder,
                                slurm_id_parse(id, &parts) ? parts.stem : id);
}

/* Whether the folder may hold a job that passes, judged without reading its dumps whole. */
static bool is_promising(const struct job_filter *filter, const struct dump_folder *folder)
{
    bool uid_fits = !filter->uids.count, id_fits = !filter->ids.count;
    LIST_EACH (uid, &filter->uids)
        uid_fits |= *uid == folder->uid;
    LIST_EACH (id, &filter->ids)
        id_fits = id_fits || (uid_fits && may_hold_id(folder, *id));
    if (!uid_fits || !id_fits || !filter->name_pattern)
        return uid_fits && id_fits;

    char literal[NAME_SIZE];
    const char *start = filter->name_pattern + strspn(filter->name_pattern, "*?");
    text_clean(literal, sizeof literal, start, strcspn(start, "*?[\\"));
    return !*literal || dump_folder_mentions(source_dump_dir(), folder, literal);
}

/* Reads folders, newest first, until enough executions are newer than all that the rest hold. */
static void gather_from_dump_dir(struct source *source, const struct job_filter *filter,
                                 dump_list *dumps)
{
    folder_list folders = {0};
    int result = dump_dir_list(source_dump_dir(), source->uid, &folders);
    if (result < 0 && source->daemon_gone)
        fail(EXIT_NO_DAEMON, "no daemon answers at %s, and the dumps in %s cannot be read: %s",
             command_socket(), source_dump_dir(), strerror(-result));
    size_t count = 0;
    for (size_t i = 0; i < folders.count && (!filter->most || count < filter->most); i++) {
        if (!is_promising(filter, &folders.items[i]))
            continue;
        dump_list read = {0};
        dump_folder_read(source_dump_dir(), &folders.items[i], &read);
        execution_list executions = {0};
        executions_merge(&read, &executions);
        LIST_EACH (execution, &executions) {
            if (!filter_passes(filter, execution))
                continue;
            bool admitted = false;
            LIST_EACH (node, &execution->nodes) {
                admitted |= source_admits(source, &node->record);
                *(struct dump *)allocated(LIST_ADD(dumps)) = *node;
            }
            count += admitted && i + 1 < folders.count &&
                     execution->start_ms >= folders.items[i + 1].newest_start_ms;
            list_free(&execution->nodes);
        }
        execution_list_free(&executions);
    }
    list_free(&folders);
}

void source_list(struct source *source, const struct job_filter *filter, execution_refs *found)
{
    execution_list executions;
    if (source->paths.count) {
        executions = *source_given(source);
    } else {
        dump_list dumps = {0};
        if (!source->daemon_gone)
            gather_from_daemon(source, filter, &dumps);
        if (source_dump_dir() && (source->daemon_gone || filter->for_advice))
            gather_from_dump_dir(source, filter, &dumps);
        executions = source_keep(source, &dumps);
    }
    size_t count = 0;
    LIST_EACH (execution, &executions)
        if (filter_passes(filter, execution) && count++ < most_wanted(source, filter))
            *(struct execution **)allocated(LIST_ADD(found)) = execution;
    filter_prefer_whole_ids(filter, found);
}
