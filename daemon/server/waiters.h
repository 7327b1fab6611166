/* The connections of `jobmem wait`, which stay open for as long as a job runs.
 *
 * They are kept apart from the server's: each holds a descriptor and a few words, has no deadline,
 * and counts against bounds of its own. It gets one reply, and is then closed. */
#pragma once

#include "daemon/parts.h"
#include "lib/record/warning.h"
#include "lib/run/run.h"

struct waiters;

struct wish {
    int64_t run_id;
    struct warning_rule rule;
    bool stay; /* even when nothing else is left of the job */
};

/* NULL when memory is short. It is stopped with the server, and freed after the loop has closed its
 * handles. */
struct waiters *waiters_start(const struct parts *parts);
void waiters_stop(struct waiters *waiters);
void waiters_free(struct waiters *waiters);

bool waiters_have_room(const struct waiters *waiters, int64_t uid, int64_t run_id);
size_t waiters_count(const struct waiters *waiters);

/* Takes `fd` over. If memory is short it closes it, and the client asks again. */
void waiters_add(struct waiters *waiters, int fd, const struct wish *wish);

/* How the run stands by the rule; WARNING_ENDED if it is over. */
struct warning waiters_judge(struct run *run, struct warning_rule rule);

/* The members of a reply to "wait". NULL when memory is short. */
json_t *waiters_describe(struct run *run, const struct warning *warning);
