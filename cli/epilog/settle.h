/* All that the shared storage is owed when a job ends: its dump comes, and its snapshot goes. The
 * daemon is told how that went. The functions complain of a failure, and return an enum
 * exit_status. */
#pragma once

#include "cli/epilog/deliver.h"

/* `record` needs its lists. One with no samples is replaced by what a snapshot saved of the job, if
 * there is one. `gid` is as for identity_assume(). */
int settle(const struct delivery *delivery, struct client *client, struct record *record,
           int64_t gid);

/* The same for a record from a list, with nothing written that is there already. Without
 * `may_write` it only looks, and fails in silence if the dump is missing. */
int settle_listed(const struct delivery *delivery, struct client *client,
                  const struct record *listed, bool may_write);
