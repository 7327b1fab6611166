#include "lib/gpu/amd.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"

#define NODES_DIR "sys/class/kfd/kfd/topology/nodes"

struct scan {
    int root_fd;
    struct gpu_census *census;
    int64_t gpu_ids[CENSUS_MAX_DEVICES]; /* the kernel's number for each device of the census */
};

struct properties {
    int64_t domain, location_id, render_minor, size_bytes;
};

static const struct file_key property_keys[] = {
    FILE_KEY("domain", struct properties, domain),
    FILE_KEY("location_id", struct properties, location_id),
    FILE_KEY("drm_render_minor", struct properties, render_minor),
    FILE_KEY("size_in_bytes", struct properties, size_bytes),
};

/* The text is empty if the file cannot be read. */
static void read_text(int dir_fd, const char *dir, const char *name, char *text, size_t size)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", dir, name);
    if (file_read(dir_fd, path, text, size) < 0)
        *text = '\0';
}

static int64_t read_number(int dir_fd, const char *dir, const char *name)
{
    char text[WORD_SIZE];
    const char *cursor = text;
    read_text(dir_fd, dir, name, text, sizeof text);
    return text_take_number(&cursor);
}

static void read_name(int dir_fd, const char *dir, const char *name, struct gpu_device *device)
{
    char text[NAME_SIZE];
    read_text(dir_fd, dir, name, text, sizeof text);
    text_clean(device->name, sizeof device->name, text, strcspn(text, "\n"));
}

/* The partitions of a card can share its id, so those after the first get the kernel's number. */
static struct gpu_device *add_device(struct scan *scan, int64_t gpu_id, const char *id)
{
    char uuid[GPU_TEXT_SIZE];
    if (*id && !census_find(scan->census, id))
        TEXT_SET(uuid, id);
    else
        snprintf(uuid, sizeof uuid, "%s-%" PRId64, *id ? id : "kfd", gpu_id);
    struct gpu_device *device = census_add_device(scan->census, uuid);
    if (device)
        scan->gpu_ids[device - scan->census->devices.items] = gpu_id;
    return device;
}

static void add_node(struct scan *scan, int nodes_fd, const char *node)
{
    /* A CPU has the number 0. A card that our device cgroup denies has none that we can read. */
    int64_t gpu_id = read_number(nodes_fd, node, "gpu_id");
    if (gpu_id <= 0)
        return;
    char text[4096], id[GPU_TEXT_SIZE] = "";
    struct properties card, bank;
    read_text(nodes_fd, node, "mem_banks/0/properties", text, sizeof text);
    file_parse_keys(text, property_keys, COUNT_OF(property_keys), &bank);
    read_text(nodes_fd, node, "properties", text, sizeof text);
    file_parse_keys(text, property_keys, COUNT_OF(property_keys), &card);

    /* It takes all 64 bits, which is more than our numbers have. ROCm writes it in this way. */
    const char *unique = strstr(text, "\nunique_id ");
    unsigned long long unique_id = unique ? strtoull(strchr(unique, ' '), NULL, 10) : 0;
    if (unique_id)
        snprintf(id, sizeof id, "GPU-%016llx", unique_id);
    else if (known(card.location_id))
        snprintf(id, sizeof id, "%04x:%02x:%02x.%x", (unsigned)or_zero(card.domain),
                 (unsigned)(card.location_id >> 8), (unsigned)(card.location_id >> 3 & 31),
                 (unsigned)(card.location_id & 7));
    struct gpu_device *device = add_device(scan, gpu_id, id);
    if (!device)
        return;

    char drm[NAME_SIZE];
    snprintf(drm, sizeof drm, "sys/class/drm/renderD%" PRId64 "/device", card.render_minor);
    read_name(scan->root_fd, drm, "product_name", device);
    if (!*device->name)
        read_name(nodes_fd, node, "name", device);
    int64_t card_bytes = read_number(scan->root_fd, drm, "mem_info_vram_total");
    int64_t total_bytes = bank.size_bytes > 0 ? bank.size_bytes : card_bytes;
    device->total_bytes = total_bytes > 0 ? total_bytes : UNKNOWN;
    /* The figure for a whole card says nothing of one of its partitions. */
    if (card_bytes > 0 && llabs(card_bytes - total_bytes) <= card_bytes / 10)
        device->used_bytes = read_number(scan->root_fd, drm, "mem_info_vram_used");
}

/* The nodes are numbered from 0, and their order decides which partition keeps the card's id. */
static void add_nodes(struct scan *scan)
{
    AUTO_CLOSEDIR DIR *nodes = file_open_dir(scan->root_fd, NODES_DIR);
    int64_t last = UNKNOWN;
    for (const struct dirent *entry; nodes && (entry = readdir(nodes));)
        last = max_of(last, text_number(entry->d_name));
    for (int64_t node = 0; nodes && node <= min_of(last, 16 * (int64_t)CENSUS_MAX_DEVICES);
         node++) {
        char name[WORD_SIZE];
        snprintf(name, sizeof name, "%" PRId64, node);
        add_node(scan, dirfd(nodes), name);
    }
}

/* What a process holds counts even on a device of which nothing else is known. */
static struct gpu_device *device_of(struct scan *scan, int64_t gpu_id)
{
    for (size_t i = 0; i < scan->census->devices.count; i++)
        if (scan->gpu_ids[i] == gpu_id)
            return &scan->census->devices.items[i];
    return add_device(scan, gpu_id, "");
}

static bool has_exited(int code)
{
    return code == ENOENT || code == ENODEV;
}

static int add_process(struct scan *scan, int processes_fd, const char *pid)
{
    AUTO_CLOSEDIR DIR *files = file_open_dir(processes_fd, pid);
    if (!files)
        return has_exited(errno) ? 0 : -errno;
    for (const struct dirent *entry; (entry = readdir(files));) {
        int64_t gpu_id = text_number(text_after(entry->d_name, "vram_"));
        if (!known(gpu_id))
            continue;
        char text[WORD_SIZE];
        const char *cursor = text;
        ssize_t length = file_read(dirfd(files), entry->d_name, text, sizeof text);
        int64_t bytes = length < 0 ? UNKNOWN : text_take_number(&cursor);
        /* A process has a file for every card that it may use, also for those that it does not. */
        if (bytes == 0 || (length < 0 && has_exited((int)-length)))
            continue;
        struct gpu_device *device = device_of(scan, gpu_id);
        if (device)
            census_add_holder(scan->census, device, (struct gpu_holder){text_number(pid), bytes});
    }
    return 0;
}

/* The driver names processes by their ids in the first namespace, whose number is fixed. */
static bool has_other_pids(int root_fd)
{
    char target[NAME_SIZE] = "";
    return readlinkat(root_fd, "proc/self/ns/pid", target, sizeof target - 1) > 0 &&
           !text_equal(target, "pid:[4026531836]");
}

void amd_take_census(int root_fd, struct gpu_census *census)
{
    struct scan scan = {.root_fd = root_fd, .census = census};
    add_nodes(&scan);
    if (has_other_pids(root_fd)) {
        /* A container that was given no card misses nothing. */
        if (census->devices.count)
            census_fail(census, "the driver's process ids are the host's, not this container's");
        census_unlist_all(census);
        return;
    }
    AUTO_CLOSEDIR DIR *processes = file_open_dir(root_fd, AMD_PROCESSES_DIR);
    int result = processes ? 0 : -errno;
    for (const struct dirent *entry; processes && result == 0 && (entry = readdir(processes));)
        if (known(text_number(entry->d_name)))
            result = add_process(&scan, dirfd(processes), entry->d_name);
    if (result == 0)
        return;
    census_fail(census, "cannot read /" AMD_PROCESSES_DIR ": %s", strerror(-result));
    census_unlist_all(census);
}
