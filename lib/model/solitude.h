/* Whether a job has nothing left to do but to wait for its waiters. */
#pragma once

#include "lib/model/members.h"

/* Whether some of `waiter_pids` are in the job, and all else of its work is a shell or a wrapper
 * from which one of them descends. `roots_job` is as for member_is_work(). */
bool solitude_holds(const struct members *members, bool roots_job, const int64_t *waiter_pids,
                    size_t count);
