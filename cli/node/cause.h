/* What held the node's memory outside jobs at one moment. Only an admin is told. */
#pragma once

#include "cli/client.h"
#include "lib/record/node_history.h"

struct node_cause {
    int64_t time_ms;           /* UNKNOWN if nothing was asked */
    struct error error;        /* empty unless the daemon could not tell */
    struct node_events events; /* around that time */

    const struct shortage *shortage; /* the note that fits it best, or NULL */
    struct holder hog; /* the largest holder at that very time; held_bytes is UNKNOWN without one */
    int64_t jobs_bytes; /* the most that all jobs are known to have held then */
};

/* With an UNKNOWN time, or a daemon of an earlier release, it stays empty. */
void node_cause_fetch(struct client *client, int64_t time_ms, struct node_cause *cause);

/* Sets `shortage` and `hog`, and raises `jobs_bytes`, from the time and the events. */
void node_cause_choose(struct node_cause *cause);
void node_cause_free(struct node_cause *cause);
