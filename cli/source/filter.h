/* Which jobs a list holds: the options that `jobs`, `advise` and `report` share. */
#pragma once

#include "cli/base/numbers.h"
#include "cli/command.h"
#include "cli/dumps/execution.h"

typedef LIST_OF(const char *) word_list;

struct job_filter {
    LIST_OF(const char *) ids; /* ids, aliases or arrays' ids */
    number_list uids;
    LIST_OF(const char *) nodes; /* patterns of ranges.h */
    unsigned states;             /* of states.h; 0 for any */
    int64_t since_ms, until_ms;
    word_list accounts, partitions;
    const char *name_pattern, *comment_pattern; /* for fnmatch */
    bool failed, killed, starved;               /* with several, a job passes by any of them */
    bool ended_too;   /* from the daemon; dumps are listed whatever their state */
    bool for_advice;  /* with lists, and from dump_dir as well as the daemon */
    size_t most;      /* the newest that pass; 0 for all */
    bool all_running; /* `most` does not apply to the daemon's list of running jobs */
    bool by_index;    /* of its one id, what dump_search_quickly() finds will do */
};

#define JOB_FILTER_NONE ((struct job_filter){.since_ms = UNKNOWN, .until_ms = UNKNOWN})

enum {
    OPTION_LIMIT = FIRST_LONG_OPTION + 300,
    OPTION_NAME,
    OPTION_COMMENT,
    OPTION_FAILED,
    OPTION_KILLED,
    OPTION_STARVED
};
#define FILTER_SHORT_OPTIONS "aj:u:S:E:s:N:A:r:"
// clang-format off
#define FILTER_LONG_OPTIONS \
    {"all", no_argument, NULL, 'a'}, \
    {"limit", required_argument, NULL, OPTION_LIMIT}, \
    {"jobs", required_argument, NULL, 'j'}, \
    {"name", required_argument, NULL, OPTION_NAME}, \
    {"comment", required_argument, NULL, OPTION_COMMENT}, \
    {"account", required_argument, NULL, 'A'}, \
    {"accounts", required_argument, NULL, 'A'}, \
    {"partition", required_argument, NULL, 'r'}, \
    {"starttime", required_argument, NULL, 'S'}, \
    {"endtime", required_argument, NULL, 'E'}, \
    {"state", required_argument, NULL, 's'}, \
    {"nodelist", required_argument, NULL, 'N'}, \
    {"failed", no_argument, NULL, OPTION_FAILED}, \
    {"killed", no_argument, NULL, OPTION_KILLED}, \
    {"starved", no_argument, NULL, OPTION_STARVED}, \
    OLD_ABBREVIATION("co", required_argument, OPTION_CONFIG), \
    OLD_ABBREVIATION("st", required_argument, 'S'), \
    OLD_ABBREVIATION("sta", required_argument, 'S'), \
    OLD_ABBREVIATION("star", required_argument, 'S')
#define FILTER_OPTIONS_HELP \
    "  -j, --jobs IDS      these jobs; an array's id means its tasks\n" \
    "  -u, --user USERS    these users' jobs\n" \
    "      --name PATTERN  jobs with such a name, as in 'align-*'\n" \
    "      --comment PATTERN  jobs with such a comment\n" \
    "  -A, --account LIST  jobs of these accounts\n" \
    "  -r, --partition LIST  jobs in these partitions or queues\n" \
    "  -S, --starttime T   jobs that ran at or after T\n" \
    "  -E, --endtime T     jobs that ran at or before T\n" \
    "  -s, --state STATES  jobs in these states, as in running,completed,failed,oom\n" \
    "  -N, --nodelist L    jobs that ran on any of these nodes, as in 'wn-[01-16]'\n" \
    "      --failed        jobs that failed, timed out or were cut short\n" \
    "      --killed        jobs that lost a process for lack of memory\n" \
    "      --starved       jobs that their limit held up\n"
// clang-format on

/* Takes a result of command_next_option(), with optarg, and says whether it was a filter's. */
bool filter_take_option(struct job_filter *filter, int option);

/* Takes a list of ids, and splits `text` in place. */
void filter_add_ids(struct job_filter *filter, char *text);

/* After the last option: refuses what cannot be meant, and sets what the options imply. */
void filter_finish(struct job_filter *filter);

/* Whether it asks for something that the daemon cannot select by. */
bool filter_needs_search(const struct job_filter *filter);

/* Whether it picks one piece of work, by name or by comment. */
bool filter_names_work(const struct job_filter *filter);

/* Whether nothing but its ids can leave a job out. */
bool filter_has_only_ids(const struct job_filter *filter);

bool filter_passes(const struct job_filter *filter, const struct execution *execution);

/* Drops the jobs that passed only as the owner of a step, such as Slurm's 10 for "10.0", if that is
 * also the very id of another job among them. */
void filter_prefer_whole_ids(const struct job_filter *filter, execution_refs *found);

void filter_free(struct job_filter *filter);
#define AUTO_FILTER __attribute__((cleanup(filter_free)))
