/* Where the reports get their jobs: the dumps that --from names; else the daemon, and the site's
 * dump_dir where there is no daemon or it does not know the job. A failure here ends the program
 * with the right message and status. */
#pragma once

#include "cli/client.h"
#include "cli/dumps/directory.h"
#include "cli/dumps/merge.h"
#include "cli/source/filter.h"

struct source {
    LIST_OF(const char *) paths;
    const char *scheduler, *cluster, *host;
    int64_t uid;
    int64_t run_number; /* of a requeued job, from 1; 0 for the latest */
    bool with_curves;   /* source_load_curve() may be called */

    struct client client;
    bool daemon_gone, daemon_broken; /* broken: it has a socket, and does not answer */
    bool relied_on_index;            /* a search by id did, so a slower one may find more */
    const char *absent_id;           /* no dump in dump_dir has it, in any sense */
    bool given_read, tree_sought;
    struct dump_tree tree;           /* the one of `paths`, if it is laid out as dump_dir is */
    execution_list given;            /* a view of the executions from `paths` */
    LIST_OF(execution_list) fetched; /* all that was handed out */
};

enum {
    OPTION_FROM = FIRST_LONG_OPTION + 100,
    OPTION_SCHEDULER,
    OPTION_CLUSTER,
    OPTION_HOST,
    OPTION_RUN
};
#define SOURCE_SHORT_OPTIONS "u:"
// clang-format off
#define SOURCE_LIST_OPTIONS \
    {"from", required_argument, NULL, OPTION_FROM}, \
    {"user", required_argument, NULL, 'u'}, \
    {"scheduler", required_argument, NULL, OPTION_SCHEDULER}, \
    {"cluster", required_argument, NULL, OPTION_CLUSTER}, \
    {"host", required_argument, NULL, OPTION_HOST}
#define SOURCE_LONG_OPTIONS SOURCE_LIST_OPTIONS, {"run", required_argument, NULL, OPTION_RUN}
// clang-format on
#define SOURCE_LIST_HELP                                                                           \
    "      --from PATH     read dumps: a file, a directory, or - for standard input\n"             \
    "      --scheduler S   only this scheduler's jobs\n"                                           \
    "      --cluster NAME  only this cluster's dumps\n"                                            \
    "      --host NAME     only this node's dumps\n"
#define SOURCE_OPTIONS_HELP                                                                        \
    SOURCE_LIST_HELP                                                                               \
    "  -u, --user USER     only this user's jobs\n"                                                \
    "      --run N         the Nth run of a requeued job, not the latest\n"

struct source source_new(bool with_curves);
void source_free(struct source *source);
#define AUTO_SOURCE __attribute__((cleanup(source_free)))

/* Takes a result of command_next_option(), with optarg, and says whether it was a source's. */
bool source_take_option(struct source *source, int option);

/* The job that `id` names. It may also be the path of a dump. NULL is the only job of the given
 * dumps, or the job that the caller runs in. The result stays the source's. */
struct execution *source_find(struct source *source, const char *id);

/* The same, but NULL if there is no such job. */
struct execution *source_try_find(struct source *source, const char *id);

/* Appends the latest run of each task if `id` is an array's, highest id first. `found` is what
 * source_try_find() made of that id: in Slurm an array's id is also that of one of its tasks. */
void source_find_tasks(struct source *source, const char *id, const struct execution *found,
                       execution_refs *tasks);

/* Says where a job was looked for in vain, and what to try. `read_dumps`: dump_dir was searched
 * even though the daemon answers. */
void source_tell_missing(const struct source *source, const char *id, bool read_dumps);

/* Ends the program with what to say of a job that source_try_find() did not find. */
__attribute__((noreturn)) void source_fail_missing(const struct source *source, const char *id);

/* The executions of the dumps that --from names, newest first. */
execution_list *source_given(struct source *source);

/* Appends the newest executions that pass, newest first. They stay the source's. */
void source_list(struct source *source, const struct job_filter *filter, execution_refs *found);

/* Visits those that pass, in no order but that the runs of one job follow each other. Unless the
 * filter has ids or a limit, memory does not grow with the dumps of a tree. */
void source_each(struct source *source, const struct job_filter *filter, execution_visitor *visit,
                 void *context);

/* Takes over executions that were taken from source_each(), and appends them to `found`. */
void source_adopt(struct source *source, execution_list executions, execution_refs *found);

/* Why dump_dir cannot be entered, as an errno; 0 if it can. */
int source_dump_dir_problem(void);

/* Loads the worst node's curve. If it cannot, it complains and returns the status to exit with. */
int source_load_curve(struct source *source, struct execution *execution);

/* For the other source_*.c files. */
struct client *source_client(struct source *source);
const char *source_dump_dir(void);
bool source_admits(const struct source *source, const struct record *record);

/* What --from names, if that can be read folder by folder; else NULL. */
const struct dump_tree *source_given_tree(struct source *source);

/* The list of source_list(), as a view. It is not for what source_given() holds. */
execution_list source_gather(struct source *source, const struct job_filter *filter);

/* Empties `dumps`, and returns the executions of those that the options admit. */
execution_list source_merge(const struct source *source, dump_list *dumps);

/* Merges the dumps that the options admit into a list that the source keeps, newest first. The
 * executions stay where they are, but the returned list is only a view. */
execution_list source_keep(struct source *source, dump_list *dumps);

/* Reads `path` as --from does. */
void source_read_path(struct source *source, const char *path, dump_list *dumps);

/* Exits if there is no daemon to stand in for dump_dir, which gave this negative errno. */
void source_check_dump_dir(const struct source *source, int result);

/* Notes a failed request. Returns if dump_dir can stand in for the daemon; else exits. */
void source_fall_back(struct source *source, int status);
