/* A running job's snapshot on the shared storage. All of it is done as the job's owner. */
#pragma once

#include "cli/epilog/deliver.h"

/* Whether this site, with its present interval, would have saved one of this run. */
bool job_snapshot_is_due(const struct config *config, const struct record *record);

/* These two complain of a failure, and return an enum exit_status. `gid` is as for
 * identity_assume(). A snapshot that is not there counts as removed. */
int job_snapshot_write(const struct delivery *delivery, const struct record *record,
                       const char *text);
int job_snapshot_remove(const struct delivery *delivery, const struct record *record, int64_t gid);

/* `unseen` is the empty record of a job that the daemon heard of only from its hook. If a snapshot
 * shows that the job did run here, this makes an ended record of it in `recovered`. */
bool job_snapshot_recover(const struct delivery *delivery, const struct record *unseen, int64_t gid,
                          struct record *recovered);
