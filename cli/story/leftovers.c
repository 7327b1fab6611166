/* What the job left in the memory of its nodes, and what to do about it. */
#include "cli/story/parts.h"

void story_add_leftovers(struct story *story, const struct execution *execution)
{
    const struct record *most = execution_worst(execution);
    size_t count = 0;
    LIST_EACH (node, &execution->nodes) {
        count += node->record.left_behind_bytes > 0;
        if (node->record.left_behind_bytes > most->left_behind_bytes)
            most = &node->record;
    }
    int64_t bytes = execution_left_behind_bytes(execution);
    if (!record_left_much(most))
        return;
    struct phrase *line = story_add_fact(story, "Left");
    phrase_add(line, "%s of shared memory and tmpfs files outlived its last process",
               size_phrase(bytes).text);
    if (count > 1)
        phrase_add(line, ", on %zu nodes; the most on %s, %s", count, most->host,
                   size_phrase(most->left_behind_bytes).text);
    else if (execution->node_count > 1)
        phrase_add(line, ", on %s", most->host);
}

void phrase_cleaning(struct phrase *line, const struct execution *execution)
{
    LIST_EACH (node, &execution->nodes) {
        if (!record_left_much(&node->record))
            continue;
        phrase_add(line, " Delete what the job puts in /dev/shm, or in a /tmp that is in memory, "
                         "before it exits (ipcrm for System V segments): unless the site cleans "
                         "up, later jobs lose that memory.");
        return;
    }
}
