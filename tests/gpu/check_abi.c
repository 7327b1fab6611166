/* Compiles only if lib/gpu/nvml_abi.h agrees with NVIDIA's own header, which NVML_HEADER names. The
 * linters have no such header, and see nothing here. */
#ifdef NVML_HEADER
#include <stdbool.h>
#include <stddef.h>

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include NVML_HEADER

#define NV_RESULT nvmlReturn_t
#define NV_DEVICE nvmlDevice_t
#define NV_MEMORY nvmlMemory_t
#define NV_PROCESS nvmlProcessInfo_v2_t
#include "lib/gpu/nvml_abi.h"

#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours)
#define SAME_MEMBER(our_type, ours, their_type, theirs)                                            \
    SAME(offsetof(our_type, ours), offsetof(their_type, theirs));                                  \
    _Static_assert(__builtin_types_compatible_p(__typeof__(((our_type *)0)->ours),                 \
                                                __typeof__(((their_type *)0)->theirs)),            \
                   #ours)

SAME(NV_SUCCESS, NVML_SUCCESS);
SAME(NV_UNINITIALIZED, NVML_ERROR_UNINITIALIZED);
SAME(NV_INVALID_ARGUMENT, NVML_ERROR_INVALID_ARGUMENT);
SAME(NV_NOT_SUPPORTED, NVML_ERROR_NOT_SUPPORTED);
SAME(NV_NO_PERMISSION, NVML_ERROR_NO_PERMISSION);
SAME(NV_NOT_FOUND, NVML_ERROR_NOT_FOUND);
SAME(NV_INSUFFICIENT_SIZE, NVML_ERROR_INSUFFICIENT_SIZE);
SAME(NV_DRIVER_NOT_LOADED, NVML_ERROR_DRIVER_NOT_LOADED);
SAME(NV_FUNCTION_NOT_FOUND, NVML_ERROR_FUNCTION_NOT_FOUND);
SAME(NV_GPU_IS_LOST, NVML_ERROR_GPU_IS_LOST);
SAME(NV_RESET_REQUIRED, NVML_ERROR_RESET_REQUIRED);
SAME(NV_OPERATING_SYSTEM, NVML_ERROR_OPERATING_SYSTEM);
SAME(NV_VERSION_MISMATCH, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
SAME(NV_UNKNOWN, NVML_ERROR_UNKNOWN);
SAME(NV_TEXT_SIZE, NVML_DEVICE_UUID_V2_BUFFER_SIZE);
SAME(NV_TEXT_SIZE, NVML_DEVICE_NAME_V2_BUFFER_SIZE);
SAME(NV_MIG_ENABLED, NVML_DEVICE_MIG_ENABLE);
SAME(NV_NOT_AVAILABLE, NVML_VALUE_NOT_AVAILABLE);

SAME(sizeof(enum nv_result), sizeof(nvmlReturn_t));
SAME(sizeof(struct nv_device *), sizeof(nvmlDevice_t));

SAME(sizeof(struct nv_memory), sizeof(nvmlMemory_t));
SAME_MEMBER(struct nv_memory, total, nvmlMemory_t, total);
SAME_MEMBER(struct nv_memory, free, nvmlMemory_t, free);
SAME_MEMBER(struct nv_memory, used, nvmlMemory_t, used);

SAME(sizeof(struct nv_process), sizeof(nvmlProcessInfo_v2_t));
SAME_MEMBER(struct nv_process, pid, nvmlProcessInfo_v2_t, pid);
SAME_MEMBER(struct nv_process, used, nvmlProcessInfo_v2_t, usedGpuMemory);
SAME_MEMBER(struct nv_process, gpu_instance, nvmlProcessInfo_v2_t, gpuInstanceId);
SAME_MEMBER(struct nv_process, compute_instance, nvmlProcessInfo_v2_t, computeInstanceId);

#define SAME_CALL(member, symbol, required, ...)                                                   \
    _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), NV_RESULT(__VA_ARGS__)),       \
                   #symbol);
NV_CALLS(SAME_CALL)
#endif
