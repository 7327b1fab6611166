/* What a job held on one GPU over time, on the same axis of time as its host memory. */
#pragma once

#include "cli/render/phrase.h"
#include "cli/render/stack.h"

/* It has no layers if the record lacks the device's series, or any figure in it. */
struct stack gpu_stack(const struct record *record, const struct gpu *gpu);

/* The line above its plot. */
struct phrase gpu_stack_title(const struct record *record, const struct gpu *gpu, bool name_host);
