/* Plays a recording of a real job (tests/recordings/README.md) into ordinary files, and lets the
 * real cgroup source and sampler follow them as the daemon would. */
#pragma once

#include "lib/model/sampler.h"

/* How closely the job is watched, and what the kernel offers. */
struct replay_setup {
    int64_t interval_ms, first_tick_ms;
    bool quick_looks;
    bool no_kernel_log, no_kernel_peak;
};

struct replay {
    struct record record;
    int64_t maxrss_bytes;   /* as GNU time gave it; UNKNOWN if the job did not run under it */
    struct warning warning; /* the first by the default rule; it has no event if there was none */
};

/* Free the record afterwards. */
void replay_run(struct replay *replay, const char *guest, const char *name,
                struct replay_setup setup);
