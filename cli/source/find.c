#include "cli/source/find.h"

#include <limits.h>
#include <string.h>

#include "cli/base/numbers.h"
#include "cli/base/stall.h"
#include "cli/dumps/by_id.h"
#include "cli/own/job.h"
#include "cli/source/list.h"
#include "cli/source/missing.h"
#include "cli/source/pick.h"
#include "cli/source/slurm_id.h"
#include "lib/base/text.h"

enum { MOST_RUNS = 1000 };

static struct execution *find_in_dump_dir(struct source *source, const char *id, int64_t uid,
                                          enum id_reach reach)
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
        is_anywhere |= dumps_read_by_id(&tree, in_turn[i], id, reach, &dumps);
        execution_list executions = source_keep(source, &dumps);
        struct execution *found = pick_run(&executions, id, source->run_number);
        if (found)
            return found;
    }
    if (!is_anywhere && reach != REACH_FOLDER)
        source->absent_id = id;
    return NULL;
}

/* NULL if --from has no such job. */
static struct execution *find_in_given(struct source *source, const char *id)
{
    if (!source_given_tree(source))
        return pick_run(source_given(source), id, source->run_number);
    AUTO_FILTER struct job_filter filter = JOB_FILTER_NONE;
    *MUST_ADD(&filter.ids) = id;
    execution_list executions = source_gather(source, &filter);
    return pick_run(&executions, id, source->run_number);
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
    return pick_run(&executions, NULL, source->run_number);
}

/* The daemon sees one node of a job, and the dumps of an ended one see them all. */
static struct execution *widen(struct source *source, struct execution *local)
{
    const struct record *record = execution_worst(local);
    if (record->node_count <= 1 || record->state != STATE_ENDED || !known(record->uid))
        return local;
    source->scheduler = source->scheduler ?: record->scheduler;
    struct execution *whole = find_in_dump_dir(source, record->job_id, record->uid, REACH_FOLDER);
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
            pick_tell_candidate(candidate);
        exit(EXIT_FAILED);
    }
    if (status != EXIT_NO_JOB)
        source_fall_back(source, status);
    return NULL;
}

static struct execution *find_own_job(struct source *source)
{
    if (source->paths.count) {
        const char *scheduler = source->scheduler, *id = own_job_id(&scheduler);
        struct execution *own = id ? find_in_given(source, id) : NULL;
        own = own ?: pick_run(source_given(source), NULL, source->run_number);
        if (!own)
            fail(EXIT_NO_JOB, "none of the dumps fits the options");
        return own;
    }
    char cgroup[PATH_MAX];
    own_cgroup(cgroup);
    struct execution *own = ask_daemon(source, "cgroup", cgroup);
    if (own)
        return own;
    const char *id = own_job_id(&source->scheduler);
    if (!id)
        fail_usage("this is not inside a job, so name one; 'jobmem jobs --all' lists them");
    return source_find(source, id);
}

static struct execution *find_in_file(struct source *source, const char *path)
{
    dump_list dumps = {0};
    source_read_path(source, path, &dumps);
    execution_list executions = source_keep(source, &dumps);
    struct execution *found = pick_run(&executions, NULL, source->run_number);
    if (!found)
        fail(EXIT_FAILED, "found no dump in %s", path);
    return found;
}

static struct execution *find_by_id(struct source *source, const char *id)
{
    if (source->paths.count)
        return find_in_given(source, id);
    struct execution *found = strlen(id) < ID_SIZE ? ask_daemon(source, "job_id", id) : NULL;
    /* Where "10.0" is a job's alias, it is so by the name of its folder. */
    struct slurm_id parts;
    enum id_reach reach = slurm_id_parse(id, &parts) ? REACH_INDEX : REACH_ALL;
    return found ?: find_in_dump_dir(source, id, source->uid, reach);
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

struct execution *source_find(struct source *source, const char *id)
{
    struct execution *found = source_try_find(source, id);
    if (!found)
        source_fail_missing(source, id);
    return found;
}
