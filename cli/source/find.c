/* From what the user typed, or from where they are, to one execution of one job. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "cli/base/moment.h"
#include "cli/base/numbers.h"
#include "cli/base/stall.h"
#include "cli/base/user.h"
#include "cli/dumps/running.h"
#include "cli/dumps/search.h"
#include "cli/source/slurm_id.h"
#include "cli/source/source.h"
#include "lib/base/text.h"
#include "lib/kernel/proc.h"
#include "lib/sched/scheduler.h"

enum { MOST_CANDIDATES_TOLD = 20, MOST_RUNS = 1000 };

static void tell_candidate(const struct record *record)
{
    complain("  %s --scheduler %s --user %s%s%s (%s, started %s)", record->job_id,
             record->scheduler, user_text(record->uid).text, *record->cluster ? " --cluster " : "",
             record->cluster, *record->name ? record->name : "no name",
             moment_text(record->start_ms, MOMENT_FULL).text);
}

static bool all_one_job(const execution_refs *refs)
{
    LIST_EACH (ref, refs)
        if (!records_of_one_job(execution_worst(*refs->items), execution_worst(*ref)))
            return false;
    return true;
}

__attribute__((noreturn)) static void fail_ambiguous(const char *id, const execution_refs *refs)
{
    if (id)
        complain("%s names more than one job; pick one of:", id);
    else
        complain("the dumps hold more than one job; name one of:");
    for (size_t i = 0; i < refs->count && i < MOST_CANDIDATES_TOLD; i++)
        tell_candidate(execution_worst(refs->items[i]));
    if (refs->count > MOST_CANDIDATES_TOLD)
        complain("  and %zu more, which 'jobmem jobs' lists", refs->count - MOST_CANDIDATES_TOLD);
    exit(id ? EXIT_FAILED : EXIT_USAGE);
}

/* By insertion, since record_ran_after() is no total order and the runs are nearly in order. */
static void put_latest_first(execution_refs *runs)
{
    for (size_t i = 1; i < runs->count; i++) {
        struct execution *run = runs->items[i];
        size_t at = i;
        for (; at && record_ran_after(execution_worst(run), execution_worst(runs->items[at - 1]));
             at--)
            runs->items[at] = runs->items[at - 1];
        runs->items[at] = run;
    }
}

/* Of runs that are latest first. An id that came round again starts its count of restarts anew. */
static void link_requeued(const execution_refs *runs)
{
    for (size_t i = 1; i < runs->count; i++)
        if (execution_worst(runs->items[i - 1])->restart_count >
            or_zero(execution_worst(runs->items[i])->restart_count))
            runs->items[i - 1]->earlier = runs->items[i];
}

static int compare_claims(const void *left, const void *right)
{
    const struct record *a = execution_worst(*(struct execution *const *)left);
    const struct record *b = execution_worst(*(struct execution *const *)right);
    return strcmp(record_label(a), record_label(b)) ?: strverscmp(a->job_id, b->job_id);
}

/* Leaves out the jobs that only inherited the name of an array's task. */
static void drop_heirs(execution_refs *refs)
{
    AUTO_LIST execution_refs claims = {0};
    LIST_EACH (ref, refs)
        *MUST_ADD(&claims) = *ref;
    LIST_SORT(&claims, compare_claims);
    for (size_t first = 0, i = 1; i < claims.count; i++) {
        if (!record_is_heir_of(execution_worst(claims.items[i]),
                               execution_worst(claims.items[first]))) {
            first = i;
            continue;
        }
        for (size_t at = refs->count; at--;)
            if (refs->items[at] == claims.items[i])
                LIST_REMOVE(refs, at);
    }
}

/* The wanted run among `executions`, which are newest first. A NULL `id` fits any. */
static struct execution *pick(const struct source *source, const execution_list *executions,
                              const char *id)
{
    AUTO_LIST execution_refs refs = {0};
    enum id_match best = ID_ALIAS;
    LIST_EACH (execution, executions) {
        enum id_match match = id ? execution_match_id(execution, id) : ID_EXACT;
        if (match > best)
            refs.count = 0;
        if (match >= best) {
            best = match;
            *MUST_ADD(&refs) = execution;
        }
    }
    if (!refs.count)
        return NULL;
    if (best == ID_ALIAS)
        drop_heirs(&refs);
    if (!all_one_job(&refs))
        fail_ambiguous(id, &refs);
    put_latest_first(&refs);
    link_requeued(&refs);

    size_t number = source->run_number ? (size_t)source->run_number : refs.count;
    if (number > refs.count)
        fail(EXIT_NO_JOB, "job %s has %zu known run%s", execution_worst(*refs.items)->job_id,
             refs.count, refs.count == 1 ? "" : "s");
    struct execution *picked = refs.items[refs.count - number];
    picked->number = number;
    picked->of_many = refs.count;
    return picked;
}

struct reading {
    running_list running;
    dump_list *dumps;
};

static void read_folder(const struct dump_user *user, const char *folder, int64_t last_start_ms,
                        void *context)
{
    (void)last_start_ms;
    struct reading *reading = context;
    dump_folder_read(user, folder, reading->dumps);
    running_take(&reading->running, user, folder, reading->dumps);
}

static bool has_id(const dump_list *dumps, const char *id)
{
    LIST_EACH (dump, dumps)
        if (record_match_id(&dump->record, id) != ID_NO_MATCH)
            return true;
    return false;
}

/* Only its snapshot tells the alias or the array of a job that has no dump yet. */
static void read_running_by_id(const struct dump_user *user, const char *id,
                               struct reading *reading)
{
    LIST_EACH (file, &reading->running) {
        if (file->uid != user->uid || file->taken)
            continue;
        dump_list snapshots = {0};
        running_take(&reading->running, user, file->folder, &snapshots);
        if (has_id(&snapshots, id))
            read_folder(user, file->folder, UNKNOWN, reading);
        dump_list_free(&snapshots);
    }
}

/* Looks in the folder of that name, then by the index, then in the snapshots and last in every
 * folder, until some dump has the id. Says whether one has. */
static bool read_by_id(const struct dump_tree *tree, const number_list *uids, const char *id,
                       bool exact_only, dump_list *dumps)
{
    struct dump_name key;
    TEXT_SET(key.text, id);
    struct dump_query query = DUMP_QUERY_ALL;
    query.ids.items = &key;
    query.ids.count = 1;
    /* Where "10.0" is a job's alias, it is so by the name of its folder. */
    struct slurm_id parts;
    bool may_have_moved = !slurm_id_parse(id, &parts);

    struct reading reading = {running_list_of(tree, uids), dumps};
    enum { BY_NAME, BY_INDEX, IN_SNAPSHOTS, IN_ALL };
    bool found = false;
    for (int way = BY_NAME, last = exact_only ? BY_NAME : IN_SNAPSHOTS; way <= last && !found;
         way++) {
        if (way == IN_SNAPSHOTS && !reading.running.count)
            continue;
        dump_list_free(dumps);
        LIST_EACH (uid, uids) {
            AUTO_DUMP_USER struct dump_user user = dump_user_open(tree, *uid);
            if (way == BY_NAME)
                read_folder(&user, dump_name_of(id).text, UNKNOWN, &reading);
            else if (way == IN_SNAPSHOTS)
                read_running_by_id(&user, id, &reading);
            else if (way == IN_ALL)
                dump_search(&user, &query, false, read_folder, &reading);
            else if (dump_search_quickly(&user, id, read_folder, &reading) && may_have_moved)
                last = IN_ALL;
        }
        found = has_id(dumps, id);
    }
    running_list_free(&reading.running);
    return found;
}

static struct execution *find_in_dump_dir(struct source *source, const char *id, int64_t uid,
                                          bool exact_only)
{
    struct dump_tree tree = {source_dump_dir(), .trusted = false};
    if (!tree.path)
        return NULL;
    STALL_WATCH(tree.path);
    AUTO_LIST number_list others = {0}, own = {0};
    source_check_dump_dir(source, dump_tree_list_users(&tree, uid, &others, NULL));
    /* Another user could write a dump with any id, and must not hide the caller's own. */
    for (size_t i = others.count; geteuid() != 0 && i--;) {
        if (others.items[i] == geteuid()) {
            *MUST_ADD(&own) = others.items[i];
            LIST_REMOVE(&others, i);
        }
    }
    const number_list *const in_turn[] = {&own, &others};
    bool is_anywhere = false;
    for (size_t i = 0; i < COUNT_OF(in_turn); i++) {
        dump_list dumps = {0};
        is_anywhere |= read_by_id(&tree, in_turn[i], id, exact_only, &dumps);
        execution_list executions = source_keep(source, &dumps);
        struct execution *found = pick(source, &executions, id);
        if (found)
            return found;
    }
    source->absent_id = is_anywhere || exact_only ? source->absent_id : id;
    return NULL;
}

/* NULL if --from has no such job. */
static struct execution *find_in_given(struct source *source, const char *id)
{
    if (!source_given_tree(source))
        return pick(source, source_given(source), id);
    AUTO_FILTER struct job_filter filter = JOB_FILTER_NONE;
    *MUST_ADD(&filter.ids) = id;
    execution_list executions = source_gather(source, &filter);
    return pick(source, &executions, id);
}

/* Adds the other runs of the job that the daemon has found, where they matter. */
static struct execution *adopt(struct source *source, struct record *record)
{
    record_list runs = {0};
    if (source->run_number || record->restart_count > 0) {
        AUTO_JSON json_t *arguments =
            allocated(json_pack("{sb sb s[s] ss}", "all", 1, "lists", 1, "ids", record->job_id,
                                "scheduler", record->scheduler));
        int status = client_get_jobs(source_client(source), arguments, MOST_RUNS, &runs);
        if (status != EXIT_OK)
            fail((enum exit_status)status, "%s", source->client.error.text);
    }
    dump_list dumps = {0};
    MUST_ADD(&dumps)->record = *record;
    LIST_EACH (run, &runs)
        if (run->run_id != record->run_id && records_of_one_job(run, record))
            MUST_ADD(&dumps)->record = *run;
        else
            record_free(run);
    list_free(&runs);
    execution_list executions = source_keep(source, &dumps);
    return pick(source, &executions, NULL);
}

/* The daemon sees one node of a job, and the dumps of an ended one see them all. */
static struct execution *widen(struct source *source, struct execution *local)
{
    const struct record *record = execution_worst(local);
    if (record->node_count <= 1 || record->state != STATE_ENDED || !known(record->uid))
        return local;
    source->scheduler = source->scheduler ?: record->scheduler;
    struct execution *whole = find_in_dump_dir(source, record->job_id, record->uid, true);
    source->scheduler = source->scheduler == record->scheduler ? NULL : source->scheduler;
    for (size_t i = 0; whole && whole->nodes.count > 1 && i < whole->nodes.count; i++) {
        const struct record *node = &whole->nodes.items[i].record;
        if (text_equal(node->host, record->host) && node->start_ms == record->start_ms)
            return whole;
    }
    return local;
}

/* `key` is "job_id" or "cgroup". */
static struct execution *ask_daemon(struct source *source, const char *key, const char *value)
{
    if (source->daemon_gone)
        return NULL;
    char clean[PATH_MAX], scheduler[WORD_SIZE];
    TEXT_SET(clean, value);
    TEXT_SET(scheduler, source->scheduler ?: "");
    AUTO_JSON json_t *arguments = allocated(json_pack("{ss}", key, clean));
    if (*scheduler)
        json_object_set_new(arguments, "scheduler", json_string(scheduler));
    if (known(source->uid))
        json_object_set_new(arguments, "uid", json_integer(source->uid));

    struct record record;
    struct client *client = source_client(source);
    int status = client_get_job(client, "job", arguments, &record);
    if (status == EXIT_OK) {
        struct execution *local = adopt(source, &record);
        return local ? widen(source, local) : NULL;
    }
    if (client->candidates.count) {
        complain("%s names more than one job; pick one of:", value);
        LIST_EACH (candidate, &client->candidates)
            tell_candidate(candidate);
        exit(EXIT_FAILED);
    }
    if (status != EXIT_NO_JOB)
        source_fall_back(source, status);
    return NULL;
}

static const char *read_variable(const char *name)
{
    return getenv(name);
}

static const char *id_from_environment(struct source *source)
{
    static struct hook_facts facts;
    struct hook_input input = {read_variable, (char *[]){NULL}, NULL};
    const struct scheduler *scheduler = scheduler_read_hook(source->scheduler, &input, &facts);
    if (scheduler)
        source->scheduler = scheduler->name;
    return scheduler ? facts.job_id : NULL;
}

static struct execution *find_own_job(struct source *source)
{
    if (source->paths.count) {
        const char *id = id_from_environment(&(struct source){.scheduler = source->scheduler});
        struct execution *own = id ? find_in_given(source, id) : NULL;
        own = own ?: pick(source, source_given(source), NULL);
        if (!own)
            fail(EXIT_NO_JOB, "none of the dumps fits the options");
        return own;
    }
    char cgroup[PATH_MAX];
    AUTO_CLOSE int proc_fd = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool in_cgroup = proc_read_own_cgroup(proc_fd, cgroup, sizeof cgroup) > 0;
    struct execution *own = ask_daemon(source, "cgroup", in_cgroup && *cgroup ? cgroup : "/");
    if (own)
        return own;
    const char *id = id_from_environment(source);
    if (!id)
        fail_usage("this is not inside a job, so name one; 'jobmem jobs --all' lists them");
    return source_find(source, id);
}

static struct execution *find_in_file(struct source *source, const char *path)
{
    dump_list dumps = {0};
    source_read_path(source, path, &dumps);
    execution_list executions = source_keep(source, &dumps);
    struct execution *found = pick(source, &executions, NULL);
    if (!found)
        fail(EXIT_FAILED, "found no dump in %s", path);
    return found;
}

static struct execution *find_by_id(struct source *source, const char *id)
{
    if (source->paths.count)
        return find_in_given(source, id);
    struct execution *found = strlen(id) < ID_SIZE ? ask_daemon(source, "job_id", id) : NULL;
    return found ?: find_in_dump_dir(source, id, source->uid, false);
}

struct execution *source_try_find(struct source *source, const char *id)
{
    if (!id)
        return find_own_job(source);
    if (!*id || strlen(id) >= PATH_MAX)
        fail_usage("the job's id is %s", *id ? "too long" : "empty");
    if (dump_file_name(id) || (strchr(id, '/') && access(id, F_OK) == 0))
        return find_in_file(source, id);
    struct execution *found = find_by_id(source, id);
    struct slurm_id parts;
    if (found || !slurm_id_parse(id, &parts) || parts.has_range)
        return found;
    found = find_by_id(source, parts.job);
    source->absent_id = NULL;
    if (!found || !slurm_id_covers(id, found))
        return NULL;
    slurm_id_tell_of_step(id);
    return found;
}

static int compare_tasks(const void *left, const void *right)
{
    const struct execution *a = *(struct execution *const *)left;
    const struct execution *b = *(struct execution *const *)right;
    return strverscmp(execution_worst(b)->job_id, execution_worst(a)->job_id);
}

static bool of_one_array(const struct record *a, const struct record *b)
{
    return text_equal(a->array_job_id, b->array_job_id) && a->uid == b->uid &&
           text_equal(a->scheduler, b->scheduler) &&
           (!*a->cluster || !*b->cluster || text_equal(a->cluster, b->cluster));
}

/* One task of the array that `id` names among `runs`: the caller's own, or the only one. */
static const struct record *choose_array(const execution_refs *runs, const char *id)
{
    AUTO_LIST execution_refs arrays = {0};
    LIST_EACH (run, runs) {
        const struct record *task = execution_worst(*run);
        bool listed = !text_equal(task->array_job_id, id);
        LIST_EACH (array, &arrays)
            listed = listed || of_one_array(task, execution_worst(*array));
        if (!listed)
            *MUST_ADD(&arrays) = *run;
    }
    execution_refs_prefer_own(&arrays);
    if (arrays.count > 1)
        fail_ambiguous(id, &arrays);
    return arrays.count ? execution_worst(*arrays.items) : NULL;
}

/* `known_task` may be NULL. */
static void gather_tasks(struct source *source, const char *id, const struct record *known_task,
                         bool by_index, execution_refs *tasks)
{
    AUTO_FILTER struct job_filter filter = JOB_FILTER_NONE;
    filter.ended_too = filter.for_advice = true;
    filter.by_index = by_index;
    *MUST_ADD(&filter.ids) = id;
    if (known_task && known(known_task->uid))
        *MUST_ADD(&filter.uids) = known_task->uid;
    AUTO_LIST execution_refs runs = {0};
    source_list(source, &filter, &runs);
    known_task = known_task ?: choose_array(&runs, id);

    LIST_SORT(&runs, compare_tasks);
    struct execution **latest = NULL;
    LIST_EACH (run, &runs) {
        const struct record *task = execution_worst(*run);
        if (!known_task || !of_one_array(task, known_task))
            continue;
        if (!latest || !records_of_one_job(task, execution_worst(*latest)))
            *(latest = MUST_ADD(tasks)) = *run;
        else if (record_ran_after(task, execution_worst(*latest)))
            *latest = *run;
    }
    drop_heirs(tasks);
}

void source_find_tasks(struct source *source, const char *id, const struct execution *found,
                       execution_refs *tasks)
{
    const struct record *known_task = found ? execution_worst(found) : NULL;
    if (!id || strlen(id) >= ID_SIZE || source->run_number ||
        (known_task && !text_equal(known_task->array_job_id, id)))
        return;
    source->relied_on_index = false;
    gather_tasks(source, id, known_task, true, tasks);
    /* The index cannot know of a task that has since gone into an older job's folder. */
    if (source->relied_on_index &&
        (!tasks->count || (int64_t)tasks->count < execution_worst(*tasks->items)->array_size)) {
        tasks->count = 0;
        gather_tasks(source, id, known_task, false, tasks);
    }
    execution_refs_check_array(tasks, id, UNKNOWN);
}

struct execution *source_find(struct source *source, const char *id)
{
    struct execution *found = source_try_find(source, id);
    if (!found)
        source_fail_missing(source, id);
    return found;
}
