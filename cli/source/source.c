#include "cli/source/source.h"

#include <string.h>

#include "cli/base/stall.h"
#include "cli/base/user.h"
#include "cli/dumps/merge.h"
#include "cli/dumps/search.h"
#include "lib/base/text.h"
#include "lib/sched/scheduler.h"

struct source source_new(bool with_curves)
{
    return (struct source){.uid = UNKNOWN, .with_curves = with_curves, .client = client_new(NULL)};
}

void source_free(struct source *source)
{
    LIST_EACH (executions, &source->fetched)
        execution_list_free(executions);
    list_free(&source->fetched);
    list_free(&source->paths);
    client_close(&source->client);
}

/* Schedulers are named in lower case, and people write Slurm and HTCondor. */
static const char *scheduler_option(const char *text)
{
    for (const struct scheduler *const *each = schedulers; *each; each++)
        if (!strcasecmp((*each)->name, text))
            return (*each)->name;
    return text;
}

bool source_take_option(struct source *source, int option)
{
    if (option == OPTION_FROM)
        *MUST_ADD(&source->paths) = optarg;
    else if (option == OPTION_SCHEDULER)
        source->scheduler = scheduler_option(optarg);
    else if (option == OPTION_CLUSTER)
        source->cluster = optarg;
    else if (option == OPTION_HOST)
        source->host = optarg;
    else if (option == OPTION_RUN)
        source->run_number = command_number("--run", optarg, 1, 1000000);
    else if (option == 'u')
        source->uid = user_option("--user", optarg);
    else
        return false;

    return true;
}

struct client *source_client(struct source *source)
{
    source->client.path = command_socket();
    return &source->client;
}

const char *source_dump_dir(void)
{
    const char *dir = command_config()->dump_dir;
    return *dir ? dir : NULL;
}

int source_dump_dir_problem(void)
{
    STALL_WATCH(source_dump_dir());
    return source_dump_dir() && access(source_dump_dir(), X_OK) < 0 ? errno : 0;
}

void source_check_dump_dir(const struct source *source, int result)
{
    if (result < 0 && source->daemon_gone)
        fail(EXIT_NO_DAEMON, "no daemon answers at %s, and the dumps in %s cannot be read: %s",
             command_socket(), source_dump_dir(), strerror(-result));
}

static bool fits(const char *wanted, const char *text)
{
    return !wanted || text_equal(wanted, text);
}

static bool admits(const struct source *source, const struct record *record)
{
    return fits(source->scheduler, record->scheduler) && fits(source->cluster, record->cluster) &&
           fits(source->host, record->host) && (!known(source->uid) || source->uid == record->uid);
}

execution_list source_merge(const struct source *source, dump_list *dumps)
{
    size_t count = 0;
    LIST_EACH (dump, dumps)
        if (admits(source, &dump->record))
            dumps->items[count++] = *dump;
        else
            dump_free(dump);
    dumps->count = count;
    execution_list executions = {0};
    executions_merge(dumps, &executions);
    return executions;
}

void source_adopt(struct source *source, execution_list executions, execution_refs *found)
{
    *MUST_ADD(&source->fetched) = executions;
    LIST_EACH (execution, &executions)
        *MUST_ADD(found) = execution;
}

execution_list source_keep(struct source *source, dump_list *dumps)
{
    execution_list *executions = MUST_ADD(&source->fetched);
    *executions = source_merge(source, dumps);
    executions_sort_newest_first(executions);
    return *executions;
}

void source_read_path(struct source *source, const char *path, dump_list *dumps)
{
    enum curve_keeping keeping =
        source->host || source->cluster ? KEEP_ALL_CURVES : KEEP_WORST_CURVES;
    int result = dumps_read_path(path, source->with_curves ? keeping : KEEP_NO_CURVES, dumps);
    if (result < 0)
        fail(EXIT_FAILED, "cannot read %s: %s", path, strerror(-result));
}

execution_list *source_given(struct source *source)
{
    if (source->given_read)
        return &source->given;
    dump_list dumps = {0};
    LIST_EACH (path, &source->paths)
        source_read_path(source, *path, &dumps);
    if (!dumps.count)
        fail(EXIT_FAILED, "found no dump in %s%s",
             text_equal(*source->paths.items, "-") ? "standard input" : *source->paths.items,
             source->paths.count > 1 ? " or the other paths" : "");
    source->given = source_keep(source, &dumps);
    source->given_read = true;
    return &source->given;
}

const struct dump_tree *source_given_tree(struct source *source)
{
    if (!source->tree_sought && source->paths.count == 1 &&
        !text_equal(*source->paths.items, "-")) {
        struct dump_tree tree = {*source->paths.items, .trusted = true};
        STALL_WATCH(tree.path);
        if (dump_search_finds_layout(&tree))
            source->tree = tree;
    }
    source->tree_sought = true;
    return source->tree.path ? &source->tree : NULL;
}

void source_fall_back(struct source *source, int status)
{
    if (status == EXIT_NO_DAEMON && !source_dump_dir() && command_config_error())
        complain("%s", command_config_error());
    if (status != EXIT_NO_DAEMON || !source_dump_dir())
        fail((enum exit_status)status, "%s", source->client.error.text);
    source->daemon_gone = true;
    /* A login node has no socket, and nothing is amiss there. */
    if (access(command_socket(), F_OK) == 0) {
        complain("%s; reading the dumps in %s instead", source->client.error.text,
                 source_dump_dir());
        source->daemon_broken = true;
    }
}

int source_load_curve(struct source *source, struct execution *execution)
{
    struct dump *dump = execution->nodes.items;
    struct error error;
    STALL_WATCH(!dump->path || dump->spooled ? NULL
                : source->paths.count        ? *source->paths.items
                                             : source_dump_dir());
    if (dump->path && dump_load_curve(dump, &error) < 0) {
        complain("skipping the curve in %s: %s", dump->path, error.text);
        return EXIT_FAILED;
    }
    int status = dump->path ? EXIT_OK : client_get_curve(source_client(source), &dump->record);
    if (status != EXIT_OK)
        complain("%s", source->client.error.text);
    return status;
}
