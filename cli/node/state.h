/* The node at one moment, in words. `past` says that this is not the present. */
#pragma once

#include "cli/node/saved.h"
#include "cli/render/story.h"

/* The headline, and the sums over the jobs. */
void story_add_node_state(struct story *story, const struct node_state *node, bool past);

/* The kills of the day before, and who held the node if it ran out then or is short now. */
void story_add_node_trouble(struct story *story, struct client *client,
                            const struct node_state *node, bool past);

/* `earlier_ms` is what node_saved_load() returned. */
void story_add_snapshot_age(struct story *story, const struct node_saved *saved,
                            int64_t earlier_ms);
