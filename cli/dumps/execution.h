/* One execution of a job across its nodes. */
#pragma once

#include <jansson.h>

#include "cli/dumps/peers.h"
#include "cli/dumps/read.h"
#include "lib/advice/advice.h"

struct execution {
    dump_list nodes; /* in the order of records_compare_worst_first() */
    int64_t start_ms, end_ms;
    int64_t node_count;     /* that the job had; never fewer than reported */
    size_t number, of_many; /* its place among the runs of a requeued job, from 1; 0 if unknown */
    struct execution *earlier; /* the run that was requeued as this one, if that was found */
    bool tasks_missing;        /* of its array, which was asked for */
    bool borrowed;             /* a copy that owns nothing */
    json_t *unfamiliar;        /* with several nodes: as in a record, for the whole */
};

typedef LIST_OF(struct execution) execution_list;
typedef LIST_OF(struct execution *) execution_refs;

/* Is lent one execution after another. It may take one over by copying it and zeroing it. */
typedef void execution_visitor(struct execution *execution, void *context);

void executions_sort_newest_first(execution_list *executions);
void execution_refs_sort_by_job(execution_refs *refs);
void execution_free(struct execution *execution);
void execution_list_free(execution_list *executions);

/* Whether it is the caller's. Root has none. */
bool execution_is_own(const struct execution *execution);

/* Keeps only the caller's own, if there are any. Other users may give quite different work the same
 * name or id. */
void execution_refs_prefer_own(execution_refs *refs);

/* Sets tasks_missing in the tasks of that array, if they are too few to speak for it. `seen_count`
 * is how many were seen if `refs` has only a sample of them, and else UNKNOWN. */
void execution_refs_check_array(const execution_refs *refs, const char *array_id,
                                int64_t seen_count);

/* Takes over `dump`. A node that started earlier must be added earlier. */
void execution_add_node(struct execution *execution, const struct dump *dump);

/* Takes over `record`. */
struct execution execution_of_record(struct record *record);

static inline struct record *execution_worst(const struct execution *execution)
{
    return &execution->nodes.items->record;
}

/* The best match of any node. */
enum id_match execution_match_id(const struct execution *execution, const char *id);

/* The record that tells how the job ended: that of the node which ran its script. */
const struct record *execution_ending(const struct execution *execution);

/* By the node that ran the script, or the worst one. An overdue snapshot does not count. */
bool execution_is_running(const struct execution *execution);

/* Whether one of several nodes never saw the job, and may be the one that ran its script. */
bool execution_times_in_doubt(const struct execution *execution);

/* One piece of advice for all nodes. It points into `execution`. */
struct advice execution_advice(const struct execution *execution);

/* What the job was seen to leave on all its nodes. It is 0 only if each was seen to have none. */
int64_t execution_left_behind_bytes(const struct execution *execution);

/* The worst node's record with the times, outcome, judgement and leftovers of the whole, and the
 * GPUs of the node that held most on one. It shares the lists of `execution`, and is not freed. */
struct record execution_record(const struct execution *execution);

/* That record, with the worst node's own times and GPUs; with several nodes, also each one's in
 * "nodes". */
json_t *execution_to_json(const struct execution *execution, unsigned groups);
