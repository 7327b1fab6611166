/* Adds jobs up by user, account and so on. A job is folded in and then forgotten, so memory grows
 * with the groups and not with the jobs. */
#pragma once

#include "cli/dumps/execution.h"

enum group_key { BY_USER, BY_ACCOUNT, BY_PARTITION, BY_NAME, BY_HOST, BY_DAY, GROUP_KEY_COUNT };

/* What can be said of a job. It has at most one of these: the first that applies. */
enum finding {
    FOUND_LIMIT_KILL,
    FOUND_NODE_KILL,
    FOUND_OTHER_KILL, /* under a NUMA binding, or of unknown cause */
    FOUND_STARVED,
    FOUND_OVER_REQUEST,
    FOUND_OVERSIZED, /* by the rules of advice, which take proof */
    FOUND_UNPROVEN,  /* its peak is as low, and that is no proof */
    FINDING_COUNT,
};

struct tally {
    int64_t job_count;
    char example[ID_SIZE]; /* of oversized jobs the one with most unused; of others the latest */
    double example_rank;
};

/* A sum over the nodes that have what it takes. It is not known until one has. */
struct usage {
    double gib_hours;
    bool known;
};

struct group {
    char key[NAME_SIZE]; /* empty for the jobs that have none */
    int64_t job_count, oom_job_count;
    int64_t partial_job_count; /* with a node, request, peak or length that the sums lack */
    struct usage requested, unused;
    struct usage proven; /* the part of `unused` that oversized jobs had no use for */
    struct tally found[FINDING_COUNT];
};

/* Begin with one that is zeroed but for `by`. */
struct groups {
    enum group_key by;
    LIST_OF(struct group) list; /* may be sorted after the last job */
    struct group total;         /* here a job counts once, also if it is in several groups */
    int64_t start_ms, end_ms;   /* of all the jobs, if there is one */
    json_t *places;             /* each key's index in `list` */
};

void groups_add(struct groups *groups, const struct execution *execution);
void groups_free(struct groups *groups);
#define AUTO_GROUPS __attribute__((cleanup(groups_free)))

const char *group_key_name(enum group_key by);
