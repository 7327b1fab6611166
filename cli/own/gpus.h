/* The GPUs of `jobmem run`: a helper for each vendor that the machine has. They are not our
 * children, so they count as no part of the command, and one that hangs keeps nobody waiting. */
#pragma once

#include "lib/gpu/line.h"
#include "lib/model/sampler.h"

struct own_gpus {
    struct gpu_line lines[GPU_VENDOR_COUNT];
    size_t count;
};

/* Call it before becoming a subreaper. */
void own_gpus_start(struct own_gpus *gpus);
void own_gpus_stop(struct own_gpus *gpus);

/* After a look: gives the sampler the censuses that have come, and on a `tick` asks for more. */
void own_gpus_sample(struct own_gpus *gpus, struct sampler *sampler, bool tick);
