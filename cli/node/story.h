/* The node's past in words. */
#pragma once

#include "cli/node/cause.h"
#include "cli/node/past.h"
#include "cli/render/story.h"

/* `cause` is of the moment that node_past_worst_ms() gives. */
struct story node_story_tell(const struct node_past *past, const struct node_cause *cause);

/* When the node last ran out; else its lowest moment, if it was short then; else UNKNOWN. */
int64_t node_past_worst_ms(const struct node_past *past);

/* Adds who held memory outside jobs, and the hog to the headline if it is a large part of
 * `total_bytes`, which may be UNKNOWN. A caller who is no admin gets nothing. */
void story_add_cause(struct story *story, const struct node_cause *cause, int64_t total_bytes);

/* The same for a job's story, after what it says of the node, and with the kills outside jobs. */
void story_insert_cause(struct story *story, const struct node_cause *cause, int64_t total_bytes);

/* Adds the counts of the kills, and the latest `most` of them, those for the node first. `period`
 * follows the counts, and may be empty. A kill on another day than `beside_ms` gets its date. */
void story_add_node_kills(struct story *story, const struct node_events *events, size_t most,
                          const char *period, int64_t beside_ms);
