/* Folds the node's points into the spans of a window. A span keeps its lowest moment whole, so no
 * dip is lost, and its sizes add up. */
#pragma once

#include "lib/record/node_history.h"

struct fold {
    struct node_window window;
    int64_t first_index; /* of the first span that is wanted */
    struct node_spans result;
    struct node_point held; /* the latest point, which holds until the next */
};

/* Makes the spans from `first_index` on. Returns 0 or -ENOMEM; free it either way. */
int fold_init(struct fold *fold, const struct node_window *window, int64_t first_index);
void fold_free(struct fold *fold);

/* Points come in rising time, from the last before the first span on. Others are ignored. */
void fold_add(struct fold *fold, const struct node_point *point);

/* Leaves only the first `count` spans. */
void fold_cut(struct fold *fold, size_t count);

/* There are no more points. */
void fold_finish(struct fold *fold);
