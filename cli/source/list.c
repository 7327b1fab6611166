#include "cli/source/list.h"

#include <string.h>

#include "cli/source/slurm_id.h"
#include "cli/source/stream.h"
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
        MUST_ADD(dumps)->record = *record;
    list_free(&records);
    if (status != EXIT_OK)
        source_fall_back(source, status);
}

static bool is_in_memory(struct source *source)
{
    return source->paths.count && !source_given_tree(source);
}

/* `newest` is as for source_stream(). Its size is set here, once it is known who answers. */
static void stream(struct source *source, const struct job_filter *filter, struct shortlist *newest,
                   execution_visitor *visit, void *context)
{
    dump_list loose = {0};
    if (!source->paths.count && !source->daemon_gone)
        gather_from_daemon(source, filter, &loose);
    if (newest)
        newest->most = most_wanted(source, filter);

    struct dump_tree site = {source_dump_dir(), .trusted = false};
    bool in_vain = source->absent_id && filter->ids.count == 1 &&
                   text_equal(source->absent_id, *filter->ids.items);
    bool reads_site = site.path && (source->daemon_gone || filter->for_advice) && !in_vain;
    const struct dump_tree *tree = source->paths.count ? source_given_tree(source)
                                   : reads_site        ? &site
                                                       : NULL;
    int result =
        source_stream(source, tree, filter, &loose, filter->most ? newest : NULL, visit, context);
    if (result < 0 && source->paths.count)
        fail(EXIT_FAILED, "cannot read %s: %s", *source->paths.items, strerror(-result));
    source_check_dump_dir(source, result);
}

execution_list source_gather(struct source *source, const struct job_filter *filter)
{
    struct shortlist newest = {0};
    stream(source, filter, &newest, shortlist_offer, &newest);
    return *MUST_ADD(&source->fetched) = shortlist_finish(&newest);
}

void source_list(struct source *source, const struct job_filter *filter, execution_refs *found)
{
    /* What an id means shows only among all that it may mean, so the limit comes after that. */
    struct job_filter wide = *filter;
    wide.most = filter->ids.count ? 0 : filter->most;
    execution_list executions =
        is_in_memory(source) ? *source_given(source) : source_gather(source, &wide);
    LIST_EACH (execution, &executions)
        if (filter_passes(filter, execution))
            *MUST_ADD(found) = execution;
    filter_prefer_whole_ids(filter, found);
    if (found->count > most_wanted(source, filter))
        found->count = most_wanted(source, filter);
}

void source_each(struct source *source, const struct job_filter *filter, execution_visitor *visit,
                 void *context)
{
    if (!filter->most && !filter->ids.count && !is_in_memory(source)) {
        stream(source, filter, NULL, visit, context);
        return;
    }
    AUTO_LIST execution_refs found = {0};
    source_list(source, filter, &found);
    execution_refs_sort_by_job(&found);
    LIST_EACH (execution, &found) {
        struct execution lent = **execution;
        lent.borrowed = true;
        visit(&lent, context);
    }
}
