/* A client's request, checked and parsed (docs/protocol.md). */
#pragma once

#include "daemon/store/store.h"

enum verb { VERB_UNKNOWN, VERB_JOBS, VERB_JOB, VERB_CURVE, VERB_NODE, VERB_FINISH, VERB_STATUS };

/* An argument that was not given is UNKNOWN, empty or false. */
struct request {
    enum verb verb;
    bool all, lists, recent;
    int64_t limit, run_id, at_ms;
    struct run_filter filter;
    int64_t after_ms; /* the cursor of "curve"; that of "jobs" is in the filter */

    char job_id[ID_SIZE], alias[ID_SIZE], cluster[WORD_SIZE];
    char cgroup[1024];
    bool has_cgroup;
    int64_t uid, exit_code, restart_count, node_count;
    enum outcome outcome;
    enum end_cause end_cause;
};

/* Returns 0, -EPROTONOSUPPORT for another protocol version, or -EINVAL. Free it either way. */
int request_parse(struct request *request, const char *line, size_t length, struct error *error);
void request_free(struct request *request);

/* After a failure there is nothing to free. */
int request_copy(struct request *copy, const struct request *request);
