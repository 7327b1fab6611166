/* What `top` knows of the node at one moment. */
#pragma once

#include "cli/client.h"

#define SCENE_ENDED_MS HOUR_MS

struct scene {
    struct node_state node;
    record_list jobs;
};

struct scene_query {
    int64_t uid; /* UNKNOWN for every job that the caller may see */
    bool recent; /* with the values for a sparkline */
    bool ended;  /* with the jobs that ended in the last SCENE_ENDED_MS */
};

/* Replaces `scene`, which is zeroed at first; a failure leaves it as it was. */
int scene_fetch(struct scene *scene, struct client *client, const struct scene_query *query);
void scene_free(struct scene *scene);

/* The jobs that the caller may not see, as one row. It has no lists to free. False if none. */
bool scene_others(const struct scene *scene, struct record *row);
