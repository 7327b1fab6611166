/* The GPUs of a job, over all its nodes. */
#pragma once

#include "cli/dumps/execution.h"
#include "lib/advice/gpus.h"

typedef LIST_OF(struct gpu_use) gpu_use_list;

/* Each device of each node, with the highest peak first. It points into `execution`. */
gpu_use_list execution_gpus(const struct execution *execution);

void execution_add_to_gpu_advice(const struct execution *execution, struct gpu_advice *advice);
