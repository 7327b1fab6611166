/* NVIDIA's GPUs, through its management library, which is loaded at run time. Any call into that
 * can hang for good, so only the GPU helper takes a census. */
#pragma once

#include "lib/gpu/census.h"

#define NVIDIA_DRIVER_DIR "proc/driver/nvidia"

/* It leaves the driver alone. */
bool nvidia_has_library(void);

/* The first call takes hold of the driver, or fails for good. With `own_only`, a driver that is
 * missing and a card that is denied to us are no errors: our processes cannot use them either. */
void nvidia_take_census(bool own_only, struct gpu_census *census);

/* Lets go of the driver, if it is held. */
void nvidia_close(void);
