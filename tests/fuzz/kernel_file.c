/* The input is any file of /proc, of a cgroup or of AMD's driver, or a run of /dev/kmsg records,
 * one on each line. */
#include "lib/gpu/amd.h"
#include "lib/kernel/cgroup.h"
#include "lib/kernel/kmsg.h"
#include "lib/kernel/proc.h"
#include "lib/outcome/probe.h"
#include "tests/fuzz/input_dir.h"

#define AMD_NODE "sys/class/kfd/kfd/topology/nodes/0/"

static const char *const paths[] = {
    "meminfo",
    "1/stat",
    "limits",
    "maps",
    "memory.events",
    "memory.pressure",
    AMD_NODE "gpu_id",
    AMD_NODE "properties",
    AMD_NODE "name",
    AMD_NODE "mem_banks/0/properties",
    AMD_PROCESSES_DIR "/1/vram_1",
    "sys/class/drm/renderD128/device/mem_info_vram_total",
    "sys/class/drm/renderD128/device/mem_info_vram_used",
    NULL,
};

static void read_proc(const char *text)
{
    struct process_status status;
    if (proc_parse_status(text, &status) == 0) {
        require_clean(status.command);
        REQUIRE(known(status.uid));
        require_number(status.rss_bytes);
        require_number(status.peak_rss_bytes);
    }
    char path[64];
    if (proc_parse_cgroup(text, path, sizeof path) > 0)
        REQUIRE(!strchr(path, '\n'));
    struct meminfo meminfo;
    proc_read_meminfo(input_dir.fd, &meminfo);
    require_number(meminfo.total_bytes);
    require_number(meminfo.available_bytes);
    struct process_faults faults = proc_read_faults(input_dir.fd, 1);
    REQUIRE(faults.own >= 0 && faults.of_children >= 0);
    require_number(probe_process(input_dir.fd, "solver").address_limit_bytes);
}

static void read_cgroup(const char *text, int64_t side_bytes)
{
    for (int version = 1; version <= 2; version++) {
        struct memory_parts parts;
        if (cgroup_parse_stat(version, text, side_bytes, &parts) == 0)
            REQUIRE((parts.anon_bytes | parts.shmem_bytes | parts.kernel_bytes | parts.swap_bytes |
                     parts.pinned_bytes | parts.lazy_bytes | parts.cache_bytes |
                     parts.other_droppable_bytes) >= 0);
    }
    static const struct cgroup_mount mount = {.version = 2};
    struct cgroup cgroup;
    struct strain_counters counters;
    REQUIRE(cgroup_open(&cgroup, &mount, input_dir.fd, ".", 0) == 0);
    cgroup_read_strain(&cgroup, &counters);
    cgroup_close(&cgroup);
    require_number(counters.stall_us);
    require_number(counters.limit_hits);
}

/* The daemon must be able to read whatever the helper sends. */
static void read_amd(void)
{
    AUTO_CENSUS struct gpu_census census = {0}, copy = {0};
    amd_take_census(input_dir.fd, &census);
    AUTO_JSON json_t *json = fields_to_json(&census_shape, &census, FIELDS_SUMMARY);
    struct error error;
    REQUIRE(fields_from_json(&census_shape, &copy, json, &error) == 0);
    LIST_EACH (device, &copy.devices)
        REQUIRE(*device->uuid && census_find(&copy, device->uuid) == device);
}

static void read_log(char *text)
{
    struct kmsg_parser parser = {0};
    for (char *rest = text; rest;) {
        AUTO_FREE char *record = strdup(strsep(&rest, "\n"));
        struct logged_kill kill;
        if (!kmsg_parse(&parser, record, &kill))
            continue;
        require_clean(kill.command);
        require_number(kill.pid);
        require_number(kill.rss_bytes);
        require_number(kill.uptime_ms);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = input_text(data, size);
    input_dir_fill(paths, data, size);
    read_proc(text);
    read_cgroup(text, size % 2 ? UNKNOWN : MIB);
    /* This opens many files, and finds no card unless they begin with a number. */
    if (*text >= '0' && *text <= '9')
        read_amd();
    read_log(text);
    return 0;
}
