/* The part of NVIDIA's management library that we call, declared here so that nothing of NVIDIA's
 * is needed to build. `make check-nvml` holds it against the real header. */
#pragma once

#define NV_LIBRARY "libnvidia-ml.so.1"

enum nv_result {
    NV_SUCCESS = 0,
    NV_UNINITIALIZED = 1,
    NV_INVALID_ARGUMENT = 2,
    NV_NOT_SUPPORTED = 3,
    NV_NO_PERMISSION = 4,
    NV_NOT_FOUND = 6,
    NV_INSUFFICIENT_SIZE = 7,
    NV_DRIVER_NOT_LOADED = 9,
    NV_FUNCTION_NOT_FOUND = 13,
    NV_GPU_IS_LOST = 15,
    NV_RESET_REQUIRED = 16,
    NV_OPERATING_SYSTEM = 17,
    NV_VERSION_MISMATCH = 18,
    NV_UNKNOWN = 999,
};

enum { NV_TEXT_SIZE = 96, NV_MIG_ENABLED = 1 };

#define NV_NOT_AVAILABLE (~0ULL)

/* The check defines these as the real types, and so compares the calls' signatures. */
#ifndef NV_RESULT
#define NV_RESULT enum nv_result
#define NV_DEVICE struct nv_device *
#define NV_MEMORY struct nv_memory
#define NV_PROCESS struct nv_process
#endif

struct nv_device;

struct nv_memory {
    unsigned long long total, free, used; /* `used` has the driver's reserve */
};

struct nv_process {
    unsigned pid;
    unsigned long long used;
    unsigned gpu_instance, compute_instance;
};

/* The lists are called as _v2, since the entries of _v3 changed their size within driver 535.
 * A driver that is older than MIG or MPS lacks the calls that are not required. */
#define NV_CALLS(CALL)                                                                             \
    CALL(init, nvmlInit_v2, true, void)                                                            \
    CALL(shutdown, nvmlShutdown, true, void)                                                       \
    CALL(count, nvmlDeviceGetCount_v2, true, unsigned *)                                           \
    CALL(device, nvmlDeviceGetHandleByIndex_v2, true, unsigned, NV_DEVICE *)                       \
    CALL(uuid, nvmlDeviceGetUUID, true, NV_DEVICE, char *, unsigned)                               \
    CALL(name, nvmlDeviceGetName, true, NV_DEVICE, char *, unsigned)                               \
    CALL(memory, nvmlDeviceGetMemoryInfo, true, NV_DEVICE, NV_MEMORY *)                            \
    CALL(compute, nvmlDeviceGetComputeRunningProcesses_v2, true, NV_DEVICE, unsigned *,            \
         NV_PROCESS *)                                                                             \
    CALL(graphics, nvmlDeviceGetGraphicsRunningProcesses_v2, false, NV_DEVICE, unsigned *,         \
         NV_PROCESS *)                                                                             \
    CALL(mps, nvmlDeviceGetMPSComputeRunningProcesses_v2, false, NV_DEVICE, unsigned *,            \
         NV_PROCESS *)                                                                             \
    CALL(mig_mode, nvmlDeviceGetMigMode, false, NV_DEVICE, unsigned *, unsigned *)                 \
    CALL(mig_count, nvmlDeviceGetMaxMigDeviceCount, false, NV_DEVICE, unsigned *)                  \
    CALL(mig_device, nvmlDeviceGetMigDeviceHandleByIndex, false, NV_DEVICE, unsigned, NV_DEVICE *)
