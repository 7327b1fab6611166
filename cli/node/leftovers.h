/* The jobs that left shared memory or tmpfs files on this node. The kernel does not say whose such
 * memory is once the cgroup has gone, so what remains of it is known only by an upper bound. */
#pragma once

#include "cli/client.h"
#include "cli/render/story.h"

struct leftovers {
    record_list jobs; /* since the boot, largest first; less those whose files must be gone */
    bool cut;         /* there are earlier ones, which were not looked at */
    int64_t remaining_bytes; /* at most so much of it is still there; may be UNKNOWN */
};

/* `node` is the node now. Returns an exit status. */
int leftovers_fetch(struct client *client, const struct node_state *node,
                    struct leftovers *leftovers);
void leftovers_free(struct leftovers *leftovers);
#define AUTO_LEFTOVERS __attribute__((cleanup(leftovers_free)))

/* These fetch them, and add them to the node's story or to its JSON object. */
void story_add_node_leftovers(struct story *story, struct client *client,
                              const struct node_state *node);
void node_json_add_leftovers(json_t *json, struct client *client, const struct node_state *node);
