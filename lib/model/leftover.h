/* The shared memory and tmpfs files that are still charged to a job whose processes have gone. The
 * scheduler may remove the cgroup within milliseconds, and then nothing can be known of them. */
#pragma once

#include "lib/model/members.h"

/* Zeroed at first. */
struct leftover {
    bool seen;
    int64_t bytes;
};

/* Call it after each listing of the processes. `latest` is the reading of that look. */
void leftover_observe(struct leftover *leftover, struct source *source,
                      const struct members *members, const struct reading *latest,
                      bool work_is_over);

/* What a cgroup with no work in it holds of such memory. */
int64_t leftover_in(const struct reading *reading);

/* The job's own part, given what the cgroup held before it came; UNKNOWN if nothing was seen. */
int64_t leftover_bytes(const struct leftover *leftover, int64_t inherited_bytes);
