/* The node as a snapshot has it: its state at one moment, and the time before. */
#pragma once

#include "cli/node/cause.h"
#include "cli/node/past.h"

struct node_saved {
    int64_t snapshot_ms, snapshot_interval_ms;
    int64_t started_ms; /* of the daemon */
    struct node_state node;
    struct node_past past;   /* when read back, its jobs have only names and coarse curves */
    struct node_cause cause; /* of the worst moment of that time */
};

/* Returns an enum exit_status, with the reason in the client. Free the result either way. */
int node_saved_fetch(struct client *client, int64_t interval_ms, struct node_saved *saved);
void node_saved_free(struct node_saved *saved);

json_t *node_saved_to_json(const struct node_saved *saved);

/* Returns 0 or a negative errno. Free the result either way. */
int node_saved_parse(const char *text, struct node_saved *saved, struct error *error);
