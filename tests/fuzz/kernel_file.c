/* The input is a file of /proc or of a cgroup. */
#include "lib/kernel/cgroup.h"
#include "lib/kernel/proc.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = input_text(data, size);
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
    for (int version = 1; version <= 2; version++) {
        struct memory_parts parts;
        if (cgroup_parse_stat(version, text, size % 2 ? UNKNOWN : MIB, &parts) == 0)
            REQUIRE((parts.anon_bytes | parts.shmem_bytes | parts.kernel_bytes | parts.swap_bytes |
                     parts.pinned_bytes | parts.lazy_bytes | parts.cache_bytes |
                     parts.other_droppable_bytes) >= 0);
    }
    return 0;
}
