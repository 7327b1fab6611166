/* One record's way from the daemon to DIR/UID/JOB_ID/HOST.START_MS.json. */
#pragma once

#include "cli/client.h"
#include "cli/epilog/dump_dir.h"

struct delivery {
    struct dump_dir dir;
    const struct config *config;
    bool verbose; /* prints each file that is written or removed */
};

/* Whether dump_keep and dump_min_duration let this record through. */
bool deliver_wanted(const struct config *config, const struct record *record);

/* Whether the record's dump is there, and was written after the job's end. */
bool deliver_done(const struct delivery *delivery, const struct record *record);

/* Fetches the curve and writes the dump. `gid` is as for identity_assume(). Complains of a failure,
 * and returns an enum exit_status. */
int deliver(const struct delivery *delivery, struct client *client, struct record *record,
            int64_t gid);
