/* How each vendor's GPUs are read. A node with none gets no finding. */
#include <inttypes.h>

#include "cli/doctor/checks.h"
#include "lib/base/text.h"

static const char *title_of(const char *vendor)
{
    return text_equal(vendor, "amd") ? "AMD" : text_equal(vendor, "nvidia") ? "NVIDIA" : vendor;
}

static void check_fault(struct checkup *checkup, const struct gpu_source_state *source)
{
    const char *title = title_of(source->vendor);
    if (source->state == GPU_NO_HELPER)
        checkup_add(checkup, "gpus", GRADE_WARNING,
                    "See 'systemctl status jobmem-gpu.socket' and 'journalctl -u jobmem-gpu@*'. "
                    "To do without it, set gpus = no in jobmem.conf.",
                    "The GPU helper is away (%s), so %s GPU memory is not recorded.", source->error,
                    title);
    else if (source->state == GPU_HUNG)
        checkup_add(checkup, "gpus", GRADE_WARNING,
                    "See the kernel log for the driver's errors; a card may need a reset. "
                    "Recording goes on once the driver answers.",
                    "%s's driver hangs (%s), so GPU curves have a gap. Host memory is sampled as "
                    "usual.",
                    title, source->error);
    else
        checkup_add(checkup, "gpus", GRADE_WARNING,
                    "Compare with the vendor's own tool; jobmem-gpu(8) lists the causes. It is "
                    "tried again while jobs run.",
                    "Not all %s GPUs can be read: %s.", title, source->error);
}

static void check_source(struct checkup *checkup, const struct gpu_source_state *source)
{
    const char *title = title_of(source->vendor);
    if (*source->error)
        check_fault(checkup, source);
    else if (!known(source->device_count))
        checkup_add(checkup, "gpus", GRADE_NOTE, NULL,
                    "%s's driver is loaded. Its GPUs have not been read yet, which takes a running "
                    "job.",
                    title);
    else if (source->state == GPU_IDLE)
        checkup_add(checkup, "gpus", GRADE_OK, NULL,
                    "%s's driver is left alone while no job runs; it last showed %" PRId64
                    " GPU%s.",
                    title, source->device_count, plural(source->device_count));
    else
        checkup_add(checkup, "gpus", GRADE_OK, NULL, "Memory is read on %" PRId64 " %s GPU%s.",
                    source->device_count, title, plural(source->device_count));
    if (source->timeout_count > 0 && source->state != GPU_HUNG)
        checkup_add(checkup, "gpus", GRADE_NOTE, NULL,
                    "%s's driver has been late %" PRId64 " time%s, which left gaps in GPU curves.",
                    title, source->timeout_count, plural(source->timeout_count));
}

void check_gpus(struct checkup *checkup)
{
    if (checkup->daemon) {
        LIST_EACH (source, &checkup->daemon->gpu_sources)
            check_source(checkup, source);
    }
}
