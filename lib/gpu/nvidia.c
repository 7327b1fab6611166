#include "lib/gpu/nvidia.h"

#include <dlfcn.h>
#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/gpu/nvml_abi.h"

enum {
    /* Processes can start between the call that gives their number and the next. */
    SPARE_PROCESSES = 32,
    MOST_TRIES = 4,
};

#define DECLARE(member, symbol, required, ...) enum nv_result (*(member))(__VA_ARGS__);

/* The library keeps its state for the whole process, and so do we. */
static struct {
    bool tried, held;
    enum nv_result init_result;
    char load_error[NAME_SIZE];
    NV_CALLS(DECLARE)
} nv;

typedef enum nv_result process_lister(struct nv_device *, unsigned *, struct nv_process *);

static const char *meaning_of(enum nv_result result)
{
    switch (result) {
    case NV_NOT_SUPPORTED:
        return "it is not supported";
    case NV_NO_PERMISSION:
    case NV_OPERATING_SYSTEM:
        return "access to the device is denied";
    case NV_INSUFFICIENT_SIZE:
        return "there are too many";
    case NV_DRIVER_NOT_LOADED:
        return "the driver is not loaded, or its device files are out of reach";
    case NV_GPU_IS_LOST:
        return "the GPU is lost";
    case NV_RESET_REQUIRED:
        return "the GPU needs a reset";
    case NV_VERSION_MISMATCH:
        return "the library does not match the loaded driver";
    default:
        return "the call failed";
    }
}

static void fail(struct gpu_census *census, const char *action, const char *subject,
                 enum nv_result result)
{
    census_fail(census, "cannot %s %s: %s (NVML error %u)", action, subject, meaning_of(result),
                (unsigned)result);
}

static void *find_symbol(void *library, const char *symbol, bool required)
{
    void *address = dlsym(library, symbol);
    if (!address && required && !*nv.load_error)
        snprintf(nv.load_error, sizeof nv.load_error, NV_LIBRARY " is too old: it lacks %s",
                 symbol);
    return address;
}

static void open_library(void)
{
    nv.tried = true;
    void *library = dlopen(NV_LIBRARY, RTLD_LAZY);
    if (!library) {
        TEXT_SET(nv.load_error, dlerror() ?: "cannot load " NV_LIBRARY);
        return;
    }
#define FIND(member, symbol, required, ...) nv.member = find_symbol(library, #symbol, required);
    NV_CALLS(FIND)
    if (*nv.load_error)
        return;
    nv.init_result = nv.init();
    nv.held = nv.init_result == NV_SUCCESS;
}

bool nvidia_has_library(void)
{
    return dlopen(NV_LIBRARY, RTLD_LAZY);
}

void nvidia_close(void)
{
    if (nv.held)
        nv.shutdown();
    nv.held = false;
}

static int64_t bytes_of(unsigned long long value)
{
    return value <= (unsigned long long)NUMBER_MAX ? (int64_t)value : UNKNOWN;
}

static enum nv_result add_holders(struct gpu_census *census, struct gpu_device *device,
                                  struct nv_device *handle, process_lister *list)
{
    enum nv_result result = list ? NV_INSUFFICIENT_SIZE : NV_FUNCTION_NOT_FOUND;
    unsigned count = 0;
    for (int try = 0; try < MOST_TRIES && result == NV_INSUFFICIENT_SIZE; try++) {
        if (count > CENSUS_MAX_HOLDERS)
            break;
        unsigned room = count += SPARE_PROCESSES;
        AUTO_FREE struct nv_process *processes = calloc(room, sizeof *processes);
        if (!processes)
            break;
        result = list(handle, &count, processes);
        for (unsigned i = 0; result == NV_SUCCESS && i < count && i < room; i++)
            census_add_holder(census, device,
                              (struct gpu_holder){processes[i].pid, bytes_of(processes[i].used)});
    }
    return result;
}

static bool is_lacking(enum nv_result result)
{
    return result == NV_NOT_SUPPORTED || result == NV_FUNCTION_NOT_FOUND;
}

static void add_device(struct gpu_census *census, struct nv_device *handle, const char *card)
{
    char text[NV_TEXT_SIZE + 1] = "";
    enum nv_result result = nv.uuid(handle, text, NV_TEXT_SIZE);
    if (result != NV_SUCCESS || !*text) {
        fail(census, "identify", card, result);
        return;
    }
    struct gpu_device *device = census_add_device(census, text);
    if (!device)
        return;
    if (nv.name(handle, text, NV_TEXT_SIZE) == NV_SUCCESS)
        TEXT_SET(device->name, text);
    /* A GPU that shares the host's memory has no size of its own, but has figures by process. */
    struct nv_memory memory = {0};
    if (nv.memory(handle, &memory) == NV_SUCCESS && memory.total) {
        device->total_bytes = bytes_of(memory.total);
        device->used_bytes = bytes_of(memory.used);
    }

    result = add_holders(census, device, handle, nv.compute);
    process_lister *others[] = {nv.graphics, nv.mps};
    for (size_t i = 0; i < COUNT_OF(others) && result == NV_SUCCESS; i++) {
        result = add_holders(census, device, handle, others[i]);
        result = is_lacking(result) ? NV_SUCCESS : result;
    }
    if (result != NV_SUCCESS) {
        fail(census, "list the processes of", device->uuid, result);
        census_unlist(device);
    }
}

/* Handles expire when a card is divided anew, so they are asked for each time. */
static void add_instances(struct gpu_census *census, struct nv_device *handle, const char *card,
                          bool own_only)
{
    unsigned count = 0;
    enum nv_result result =
        nv.mig_count && nv.mig_device ? nv.mig_count(handle, &count) : NV_FUNCTION_NOT_FOUND;
    if (result != NV_SUCCESS) {
        fail(census, "count the MIG instances of", card, result);
        return;
    }
    for (unsigned slot = 0; slot < count && slot < CENSUS_MAX_DEVICES; slot++) {
        struct nv_device *instance;
        result = nv.mig_device(handle, slot, &instance);
        if (result == NV_SUCCESS)
            add_device(census, instance, card);
        else if (result != NV_NOT_FOUND && !(own_only && result == NV_NO_PERMISSION))
            fail(census, "open a MIG instance of", card, result);
    }
}

static void add_card(struct gpu_census *census, unsigned index, bool own_only)
{
    char card[WORD_SIZE];
    snprintf(card, sizeof card, "GPU %u", index);
    struct nv_device *handle;
    enum nv_result result = nv.device(index, &handle);
    if (result != NV_SUCCESS) {
        if (!(own_only && result == NV_NO_PERMISSION))
            fail(census, "open", card, result);
        return;
    }
    unsigned mode = 0, pending_mode;
    result = nv.mig_mode ? nv.mig_mode(handle, &mode, &pending_mode) : NV_FUNCTION_NOT_FOUND;
    if (result != NV_SUCCESS && !is_lacking(result))
        fail(census, "read", card, result);
    else if (result == NV_SUCCESS && mode == NV_MIG_ENABLED)
        add_instances(census, handle, card, own_only);
    else
        add_device(census, handle, card);
}

void nvidia_take_census(bool own_only, struct gpu_census *census)
{
    if (!nv.tried)
        open_library();
    if (*nv.load_error) {
        census_fail(census, "%s", nv.load_error);
        return;
    }
    if (own_only && nv.init_result == NV_DRIVER_NOT_LOADED)
        return;
    unsigned count = 0;
    enum nv_result result = nv.held ? nv.count(&count) : nv.init_result;
    if (result != NV_SUCCESS) {
        fail(census, "use", NV_LIBRARY, result);
        return;
    }
    for (unsigned index = 0; index < count && index <= CENSUS_MAX_DEVICES; index++)
        add_card(census, index, own_only);
}
