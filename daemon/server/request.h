/* A client's request, checked and parsed (docs/protocol.md). */
#pragma once

#include "daemon/store/store.h"
#include "lib/record/warning.h"

enum verb {
    VERB_UNKNOWN,
    VERB_JOBS,
    VERB_JOB,
    VERB_CURVE,
    VERB_NODE,
    VERB_NODE_SPANS,
    VERB_NODE_EVENTS,
    VERB_FINISH,
    VERB_DELIVERY,
    VERB_STATUS,
    VERB_WAIT
};

/* An argument that was not given is UNKNOWN, empty or false. */
struct request {
    enum verb verb;
    bool all, lists, recent;
    int64_t limit, run_id, at_ms, span_count;
    struct run_filter filter;
    int64_t after_ms; /* the cursor of "curve" and "node_spans"; that of "jobs" is in the filter */

    char job_id[ID_SIZE], alias[ID_SIZE], cluster[WORD_SIZE];
    char account[LABEL_SIZE], partition[LABEL_SIZE], comment[NAME_SIZE];
    char cgroup[1024];
    bool has_cgroup;
    int64_t uid, exit_code, restart_count, node_count;
    enum outcome outcome;
    enum end_cause end_cause;
    bool saved;

    struct warning_rule rule;
    bool block, stay;
};

/* Returns 0, -EPROTONOSUPPORT for another protocol version, or -EINVAL. Free it either way. */
int request_parse(struct request *request, const char *line, size_t length, struct error *error);
void request_free(struct request *request);

/* After a failure there is nothing to free. */
int request_copy(struct request *copy, const struct request *request);
