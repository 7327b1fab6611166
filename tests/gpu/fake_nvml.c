/* A stand-in for libnvidia-ml.so.1 that follows its documented behaviour. Each census reads the
 * file that FAKE_NVML names. Its lines describe the node, with sizes in MiB:
 *
 *   gpu UUID TOTAL NAME...      a card; a TOTAL of 0 has no memory of its own
 *   mig SLOT UUID TOTAL         an instance of that card, which is thereby in MIG mode
 *   compute|graphics|mps PID SIZE   a process on the device above; a SIZE of -1 is not available
 *   fail CALL CODE              CALL is a member of NV_CALLS: for the device above, or else for all
 *   hang CALL                   it does not return until this line has gone
 *
 * While the driver is held, the process has a shared lock on the file FAKE_NVML.lock, if that
 * exists. */
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "lib/gpu/nvml_abi.h"

enum { MOST_DEVICES = 80, MOST_PROCESSES = 4096, MIG_SLOTS = 7, RESERVED_MIB = 500, WORD = 32 };

#define DECLARE(member, symbol, required, ...) enum nv_result symbol(__VA_ARGS__);
NV_CALLS(DECLARE)

struct nv_device {
    char uuid[NV_TEXT_SIZE], name[NV_TEXT_SIZE];
    long total_mib, slot;
    const struct nv_device *card; /* of an instance */
    bool divided;
    char failing_call[WORD];
    enum nv_result failure;
};

static struct {
    struct nv_device all; /* holds a failure of every device */
    struct nv_device devices[MOST_DEVICES];
    size_t device_count, process_count;
    struct process {
        const struct nv_device *device;
        char list[WORD];
        long pid, mib;
    } processes[MOST_PROCESSES];
    char hanging_call[WORD];
} node;

static bool initialized;
static int lock_fd = -1;

static const char *next_word(void)
{
    return strtok(NULL, " \n") ?: "";
}

static long next_number(void)
{
    return strtol(next_word(), NULL, 10);
}

static void take_line(char *line, struct nv_device **card, struct nv_device **device)
{
    const char *verb = strtok(line, " \n") ?: "";
    bool is_card = !strcmp(verb, "gpu"), is_instance = !strcmp(verb, "mig") && *card;
    if ((is_card || is_instance) && node.device_count < MOST_DEVICES) {
        struct nv_device *added = *device = &node.devices[node.device_count++];
        *added = (struct nv_device){.card = is_card ? NULL : *card};
        added->slot = is_card ? 0 : next_number();
        snprintf(added->uuid, sizeof added->uuid, "%s", next_word());
        added->total_mib = next_number();
        if (is_card) {
            snprintf(added->name, sizeof added->name, "%s", strtok(NULL, "\n") ?: "");
            *card = added;
        } else {
            snprintf(added->name, sizeof added->name, "%s MIG", (*card)->name);
            (*card)->divided = true;
        }
    } else if (!strcmp(verb, "fail")) {
        snprintf((*device)->failing_call, WORD, "%s", next_word());
        (*device)->failure = (enum nv_result)next_number();
    } else if (!strcmp(verb, "hang")) {
        snprintf(node.hanging_call, WORD, "%s", next_word());
    } else if (*verb && node.process_count < MOST_PROCESSES) {
        struct process *process = &node.processes[node.process_count++];
        process->device = *device;
        snprintf(process->list, WORD, "%s", verb);
        process->pid = next_number();
        process->mib = next_number();
    }
}

static void read_node(void)
{
    node.device_count = node.process_count = 0;
    *node.hanging_call = *node.all.failing_call = '\0';
    struct nv_device *card = NULL, *device = &node.all;
    FILE *file = fopen(getenv("FAKE_NVML") ?: "", "re");
    for (char line[256]; file && fgets(line, sizeof line, file);)
        take_line(line, &card, &device);
    if (file)
        fclose(file);
}

/* What every call does first. `device` may be NULL. */
static enum nv_result enter(const char *call, const struct nv_device *device)
{
    while (!strcmp(node.hanging_call, call)) {
        usleep(50000);
        read_node();
    }
    if (!initialized && strcmp(call, "init") != 0)
        return NV_UNINITIALIZED;
    if (!strcmp(node.all.failing_call, call))
        return node.all.failure;
    return device && !strcmp(device->failing_call, call) ? device->failure : NV_SUCCESS;
}

enum nv_result nvmlInit_v2(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.lock", getenv("FAKE_NVML") ?: "");
    if (lock_fd < 0 && (lock_fd = open(path, O_RDONLY | O_CLOEXEC)) >= 0)
        flock(lock_fd, LOCK_SH);
    read_node();
    enum nv_result result = enter("init", NULL);
    initialized = result == NV_SUCCESS;
    return result;
}

enum nv_result nvmlShutdown(void)
{
    enum nv_result result = enter("shutdown", NULL);
    initialized = false;
    if (lock_fd >= 0)
        close(lock_fd);
    lock_fd = -1;
    return result;
}

enum nv_result nvmlDeviceGetCount_v2(unsigned *count)
{
    read_node();
    enum nv_result result = enter("count", NULL);
    *count = 0;
    for (size_t i = 0; i < node.device_count; i++)
        *count += !node.devices[i].card;
    return result;
}

enum nv_result nvmlDeviceGetHandleByIndex_v2(unsigned index, struct nv_device **device)
{
    for (size_t i = 0; i < node.device_count; i++)
        if (!node.devices[i].card && !index--)
            return enter("device", *device = &node.devices[i]);
    return NV_INVALID_ARGUMENT;
}

static enum nv_result copy_text(enum nv_result result, const char *text, char *out, unsigned size)
{
    if (result != NV_SUCCESS)
        return result;
    return snprintf(out, size, "%s", text) < (int)size ? NV_SUCCESS : NV_INSUFFICIENT_SIZE;
}

enum nv_result nvmlDeviceGetUUID(struct nv_device *device, char *out, unsigned size)
{
    return copy_text(enter("uuid", device), device->uuid, out, size);
}

enum nv_result nvmlDeviceGetName(struct nv_device *device, char *out, unsigned size)
{
    return copy_text(enter("name", device), device->name, out, size);
}

enum nv_result nvmlDeviceGetMemoryInfo(struct nv_device *device, struct nv_memory *memory)
{
    enum nv_result result = enter("memory", device);
    if (result != NV_SUCCESS || !device->total_mib)
        return result != NV_SUCCESS ? result : NV_NOT_SUPPORTED;
    long used_mib = RESERVED_MIB;
    for (const struct process *each = node.processes; each < node.processes + node.process_count;
         each++)
        if (each->device == device && each->mib > 0 && strcmp(each->list, "graphics") != 0)
            used_mib += each->mib;
    memory->total = (unsigned long long)device->total_mib << 20;
    memory->used = (unsigned long long)used_mib << 20;
    memory->free = memory->total - memory->used;
    return NV_SUCCESS;
}

static enum nv_result list(const char *call, const struct nv_device *device, unsigned *count,
                           struct nv_process *out)
{
    enum nv_result result = enter(call, device);
    if (result != NV_SUCCESS || device->divided)
        return result != NV_SUCCESS ? result : NV_NO_PERMISSION;
    unsigned room = *count, instance = device->card ? (unsigned)device->slot : UINT_MAX;
    *count = 0;
    for (const struct process *each = node.processes; each < node.processes + node.process_count;
         each++)
        if (each->device == device && !strcmp(each->list, call) && (*count)++ < room)
            out[*count - 1] = (struct nv_process){
                (unsigned)each->pid,
                each->mib < 0 ? NV_NOT_AVAILABLE : (unsigned long long)each->mib << 20, instance,
                instance};
    return *count > room ? NV_INSUFFICIENT_SIZE : NV_SUCCESS;
}

enum nv_result nvmlDeviceGetComputeRunningProcesses_v2(struct nv_device *device, unsigned *count,
                                                       struct nv_process *out)
{
    return list("compute", device, count, out);
}

enum nv_result nvmlDeviceGetGraphicsRunningProcesses_v2(struct nv_device *device, unsigned *count,
                                                        struct nv_process *out)
{
    return list("graphics", device, count, out);
}

enum nv_result nvmlDeviceGetMPSComputeRunningProcesses_v2(struct nv_device *device, unsigned *count,
                                                          struct nv_process *out)
{
    return list("mps", device, count, out);
}

enum nv_result nvmlDeviceGetMigMode(struct nv_device *device, unsigned *mode, unsigned *pending)
{
    *mode = *pending = device->divided ? NV_MIG_ENABLED : 0;
    return enter("mig_mode", device);
}

enum nv_result nvmlDeviceGetMaxMigDeviceCount(struct nv_device *device, unsigned *count)
{
    *count = MIG_SLOTS;
    return enter("mig_count", device);
}

enum nv_result nvmlDeviceGetMigDeviceHandleByIndex(struct nv_device *card, unsigned slot,
                                                   struct nv_device **device)
{
    for (size_t i = 0; i < node.device_count; i++)
        if (node.devices[i].card == card && node.devices[i].slot == slot)
            return enter("mig_device", *device = &node.devices[i]);
    return slot < MIG_SLOTS ? NV_NOT_FOUND : NV_INVALID_ARGUMENT;
}
