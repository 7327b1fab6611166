/* Which run an end-of-job hook speaks of. An id can serve several: a job is requeued, and in time
 * the id goes to another job, perhaps another user's. */
#pragma once

#include "lib/run/places.h"

/* The hook's run, if it is in memory. */
struct run *hook_find_run(struct runs *runs, struct places *places, const struct run_hook *hook);

/* For a hook whose run is not in memory: takes it back from `stored`, which must be all that the
 * store has of that id, or else records a job that was never seen. NULL if it may do neither. */
struct run *hook_recall_run(struct runs *runs, const struct run_hook *hook,
                            const record_list *stored);

/* Takes a last look at the run and finishes it, unless only its user says that it is over and it
 * is not. */
void hook_finish_run(struct places *places, struct run *run, const struct run_hook *hook);

/* Whether the record may soon say more, so that its dump should wait a moment. */
bool hook_is_early(const struct runs *runs, const struct run *run);
