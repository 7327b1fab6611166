/* Where the reports get their jobs: the dumps that --from names; else the daemon, and the site's
 * dump_dir where there is no daemon or it does not know the job. A failure here ends the program
 * with the right message and status. */
#pragma once

#include "cli/client.h"
#include "cli/dumps/directory.h"
#include "cli/dumps/execution.h"

struct source {
    /* What was asked for. A command may read and narrow it. */
    LIST_OF(const char *) paths;
    const char *scheduler, *cluster, *host;
    int64_t uid;
    int64_t run_number; /* of a requeued job, from 1; 0 for the latest */
    bool with_curves;   /* source_load_curve() may be called */

    bool daemon_gone; /* dump_dir stands in for it; a command may read this after a search */

    /* The rest belongs to the files of this folder. */
    struct client client;
    bool daemon_broken;    /* it is gone, though it has a socket */
    bool relied_on_index;  /* a search by id did, so a slower one may find more */
    const char *absent_id; /* no dump in dump_dir has it, in any sense */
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

/* The executions of the dumps that --from names, newest first. */
execution_list *source_given(struct source *source);

/* Takes over executions that were taken from source_each(), and appends them to `found`. */
void source_adopt(struct source *source, execution_list executions, execution_refs *found);

struct client *source_client(struct source *source);

/* NULL if the site has none. */
const char *source_dump_dir(void);

/* Why dump_dir cannot be entered, as an errno; 0 if it can. */
int source_dump_dir_problem(void);

/* Loads the worst node's curve. If it cannot, it complains and returns the status to exit with. */
int source_load_curve(struct source *source, struct execution *execution);

/* The rest is for the other files of this folder. */

/* What --from names, if that can be read folder by folder; else NULL. */
const struct dump_tree *source_given_tree(struct source *source);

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
