/* The GPU helper: the process that calls drivers, so that a sampler never waits on one. A request
 * is a vendor's name and a reply is a census as JSON, each in one SOCK_SEQPACKET message. */
#pragma once

#include "lib/gpu/census.h"

struct gpu_vendor {
    const char *name;
    const char *driver_dir; /* below the root; it is there while the driver is loaded */
    bool holds_driver;      /* its helper stands in the way of a reset, so it must not idle */
};

enum { VENDOR_AMD, VENDOR_NVIDIA };
extern const struct gpu_vendor gpu_vendors[GPU_VENDOR_COUNT];

/* It only looks a directory up. */
bool gpu_vendor_is_present(const struct gpu_vendor *vendor, int root_fd);

/* Answers on `fd` until the other end closes. `sysroot` may be NULL, and `own_only` is as for
 * nvidia_take_census(). A driver that hangs ends the process by SIGALRM, if the kernel lets it.
 * Returns 0 or a negative errno. */
int gpu_helper_serve(int fd, const char *sysroot, bool own_only);
