/* Answering a request. Each verb has up to three stages: it tries memory, then looks in the store
 * on the store's thread, then joins the two back on the loop. Memory is the newer, and wins.
 * If the store fails, the join is still made: it answers what memory can, and else gives the error.
 */
#pragma once

#include "daemon/server/caller.h"
#include "daemon/server/reply.h"
#include "daemon/server/request.h"
#include "daemon/server/waiters.h"
#include "daemon/store/history.h"
#include "lib/run/places.h"

struct answer {
    const struct parts *parts;
    const int64_t *refused_count; /* of clients that the server has turned away */
    const struct waiters *waiters;
    struct caller caller;
    struct request request;

    /* Set by a `start` that has no reply yet: the connection then goes to the waiters. */
    bool waits;
    struct wish wish;

    /* What the store's thread found: valid during the join, and empty after a failure. */
    int store_result;
    struct store_found stored;
};

/* `start` returns the reply, or NULL to go on to `search` and `join`. `search` gets a copy of the
 * caller and the request, and no parts. */
struct verb_handler {
    json_t *(*start)(struct answer *answer);
    int (*search)(struct store *store, const struct answer *answer, struct store_found *found);
    json_t *(*join)(struct answer *answer);
};

extern const struct verb_handler jobs_handler, job_handler, curve_handler, node_handler,
    finish_handler, delivery_handler, status_handler, wait_handler, node_spans_handler,
    node_events_handler;

json_t *reply_store_failed(const struct answer *answer);

/* Says so only if the store was read and holds no damaged record that could be the job's. */
json_t *reply_no_such_job(const struct answer *answer);

/* The latest of the damaged records that were found, if the caller may see it and it is later than
 * the run `run_id`. One that is in memory does not count, since memory has it whole. */
const struct record *answer_damaged_after(const struct answer *answer, int64_t run_id);

/* Names the damaged records in `reply`, up to the place `last` if that is not NULL. */
json_t *reply_add_skipped(json_t *reply, const struct answer *answer, const struct run_key *last);

/* The sampled run that holds the request's cgroup, whoever asks; or NULL. */
struct run *answer_run_of_cgroup(const struct answer *answer);

/* A run that an answer may hold: `run` is NULL for one from the store. */
struct candidate {
    struct run_key key;
    struct record *record;
    struct run *run;
};

typedef LIST_OF(struct candidate) candidate_list;

/* The runs in memory and those of answer->stored that are not, as far as the caller may see them
 * and `keep` agrees. The caller frees the list. */
candidate_list answer_candidates(struct answer *answer,
                                 bool (*keep)(const struct answer *, const struct record *));

/* The record, brought up to date and judged by today's rules. */
json_t *candidate_to_json(const struct answer *answer, const struct candidate *candidate,
                          unsigned groups);
