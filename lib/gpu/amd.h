/* AMD's GPUs, from the files of the kernel's compute driver. A read can wait on that driver. */
#pragma once

#include "lib/gpu/census.h"

#define AMD_PROCESSES_DIR "sys/class/kfd/kfd/proc"

void amd_take_census(int root_fd, struct gpu_census *census);
