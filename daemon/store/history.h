/* The store as the event loop sees it. The work is done on a thread of its own, so a locked or hung
 * disk holds up nothing else. Each `done` is called on the loop, at most once, and never from
 * within the call that asked for it. A call that returns an error does not call it at all. */
#pragma once

#include <uv.h>

#include "daemon/store/store.h"

struct history;

/* Fails as store_open() does. A disk that hangs is not a failure: the health says so. */
int history_open(struct history **history, uv_loop_t *loop, const char *directory,
                 struct error *error);

/* Waits for the work that was asked for and calls its `done`, for the start and the stop of the
 * daemon. If a task hangs it fails the queries, leaves the rest waiting and returns false. */
bool history_wait(struct history *history);

/* Waits likewise. The loop must then run once more, to release the memory. */
void history_close(struct history *history);

/* As of the last task, or STORE_HUNG while one takes too long. Changes are logged. */
const struct store_health *history_health(struct history *history);

/* `past` is NULL if the store could not be read: the health says why, and the caller tries again
 * later. It is freed when `done` returns. */
typedef void history_loaded(void *context, const struct store_past *past);
int history_load(struct history *history, history_loaded *done, void *context);

/* Goes ahead of every query, and takes over the contents of `batch`. Until a load has succeeded it
 * writes nothing, since the batch's counters would replace those that were never read. */
typedef void history_written(void *context, const struct store_batch *batch,
                             enum store_outcome outcome);
int history_write(struct history *history, struct store_batch *batch, history_written *done,
                  void *context);

struct history_query {
    /* Runs on the store's thread, perhaps long after `done` has given up on it. So it may touch
     * only its arguments, and `question` belongs to the history until that frees it. */
    int (*search)(struct store *store, const void *question, struct store_found *found);
    void *question;
    void (*free_question)(void *question);

    /* Comes within a few seconds. `result` is 0, -ETIMEDOUT if the store is busy, or -EIO if it is
     * out of order. `found` is empty after an error, and is freed when `done` returns. */
    void (*done)(void *context, int result, struct store_found *found);
    void *context;
    bool urgent; /* goes ahead of the queries that are not */
};

/* Returns -EIO at once while the store is hung, so that nothing piles up behind it. */
int history_query(struct history *history, const struct history_query *query);
