/* What `top` knows of the node at one moment. */
#pragma once

#include "cli/client.h"

#define SNAPSHOT_ENDED_MS HOUR_MS

struct snapshot {
    struct node_state node;
    record_list jobs;
};

struct snapshot_query {
    int64_t uid; /* UNKNOWN for every job that the caller may see */
    bool recent; /* with the values for a sparkline */
    bool ended;  /* with the jobs that ended in the last SNAPSHOT_ENDED_MS */
};

/* Replaces `snapshot`, which is zeroed at first; a failure leaves it as it was. */
int snapshot_take(struct snapshot *snapshot, struct client *client,
                  const struct snapshot_query *query);
void snapshot_free(struct snapshot *snapshot);

/* The jobs that the caller may not see, as one row. It has no lists to free. False if none. */
bool snapshot_others(const struct snapshot *snapshot, struct record *row);
