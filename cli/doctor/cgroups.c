/* These checks look at the tree themselves, so they hold with the daemon down. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "cli/command.h"
#include "cli/doctor/checks.h"
#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"
#include "lib/sched/walk.h"

struct inventory {
    const struct cgroup_mount *mount;
    LIST_OF(struct layout_state) layouts;
    int64_t job_count, unaccounted_count, unlimited_count;
    bool accounted_seen, peak_seen; /* in any cgroup, job or not */
};

static void report_no_controller(struct checkup *checkup, const char *mount_path)
{
    char path[PATH_MAX], text[4096];
    snprintf(path, sizeof path, "%s/proc/cmdline", checkup->sysroot);
    file_read(AT_FDCWD, path, text, sizeof text);
    bool disabled = strstr(text, "cgroup_disable=memory");
    checkup_add(checkup, "cgroup", GRADE_PROBLEM,
                disabled ? "Take cgroup_disable=memory off the kernel's command line, and reboot."
                         : "Mount cgroups there; some kernels also need cgroup_enable=memory on "
                           "their command line.",
                "There is no memory controller at %s, so no job can be measured.", mount_path);
}

/* Says whether the memory controller is switched on for this directory. */
static bool look_at(struct inventory *inventory, const char *path)
{
    struct cgroup cgroup;
    int64_t bytes;
    bool accounted = cgroup_open(&cgroup, inventory->mount, inventory->mount->fd, path, 0) == 0 &&
                     cgroup_read_total(&cgroup, &bytes) == 0;
    inventory->accounted_seen |= accounted;
    inventory->peak_seen |= accounted && known(cgroup_read_peak(&cgroup));
    cgroup_close(&cgroup);
    return accounted;
}

static void on_container(void *context, const char *path)
{
    struct inventory *inventory = context;
    if (!inventory->peak_seen)
        look_at(inventory, path);
}

/* One entry for each scheduler, with the first place where it was seen. */
static void add_layout(struct inventory *inventory, const struct layout_state *seen)
{
    LIST_EACH (layout, &inventory->layouts)
        if (text_equal(layout->scheduler, seen->scheduler)) {
            layout->job_count += seen->job_count;
            return;
        }
    *MUST_ADD(&inventory->layouts) = *seen;
}

static void on_job(void *context, const struct found_job *job)
{
    struct inventory *inventory = context;
    bool accounted = look_at(inventory, job->path);
    if (faccessat(inventory->mount->fd, job->path, F_OK, 0) < 0) /* it has just ended */
        return;
    inventory->job_count++;
    inventory->unaccounted_count += !accounted;
    inventory->unlimited_count +=
        accounted && !known(cgroup_read_limit(inventory->mount, inventory->mount->fd, job->path));
    struct layout_state layout = {.job_count = 1};
    TEXT_SET(layout.scheduler, job->scheduler_name);
    TEXT_SET(layout.path, job->path);
    add_layout(inventory, &layout);
}

static void report_no_layout(struct checkup *checkup)
{
    AUTO_FREE char *places = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&places, &length));
    for (const struct scheduler *const *each = schedulers; *each; each++)
        fprintf(out, "%s%s at %s", each == schedulers ? "" : "; ", (*each)->name, (*each)->layout);
    LIST_EACH (match, &checkup->config->matches)
        fprintf(out, "; [match %s]", match->name);
    fclose(out);
    checkup_add(checkup, "layouts", GRADE_NOTE,
                "If jobs are running, have the scheduler put them in cgroups (Slurm: "
                "ProctrackType=proctrack/cgroup and TaskPlugin=task/cgroup), or describe their "
                "paths in a [match] section of jobmem.conf.",
                "No job was found. Looked for %s.", places);
}

static void report_layouts(struct checkup *checkup, struct inventory *inventory)
{
    if (checkup->daemon)
        LIST_EACH (seen, &checkup->daemon->layouts) {
            struct layout_state earlier = *seen;
            earlier.job_count = 0;
            add_layout(inventory, &earlier);
        }
    LIST_EACH (layout, &inventory->layouts) {
        if (layout->job_count)
            checkup_add(checkup, "layouts", GRADE_OK, NULL, "%s: %" PRId64 " job%s, %s %s.",
                        layout->scheduler, layout->job_count, plural(layout->job_count),
                        layout->job_count == 1 ? "at" : "such as", layout->path);
        else
            checkup_add(checkup, "layouts", GRADE_OK, NULL,
                        "%s: no job now; earlier ones were in %s.", layout->scheduler,
                        layout->path);
    }
    if (!inventory->layouts.count)
        report_no_layout(checkup);
    if (inventory->unaccounted_count)
        checkup_add(checkup, "controller", GRADE_PROBLEM,
                    "Have the scheduler account for memory (Slurm: ConstrainRAMSpace=yes), and "
                    "give its unit Delegate=yes.",
                    "The memory controller is off for %" PRId64 " of %" PRId64 " job%s.",
                    inventory->unaccounted_count, inventory->job_count,
                    plural(inventory->job_count));
}

static void report_jobs(struct checkup *checkup, const struct inventory *inventory)
{
    if (inventory->peak_seen)
        checkup_add(checkup, "kernel_peak", GRADE_OK, NULL,
                    "The kernel keeps each job's peak, so spikes between samples are caught.");
    else if (inventory->accounted_seen)
        checkup_add(checkup, "kernel_peak", GRADE_WARNING, "Linux has memory.peak from 5.19.",
                    "This kernel keeps no peak, so a very brief spike can be missed.");
    else
        checkup_add(checkup, "kernel_peak", GRADE_NOTE, NULL,
                    "No cgroup is accounted yet, so there is no peak to look at.");

    if (inventory->unlimited_count)
        checkup_add(checkup, "limits", GRADE_WARNING,
                    "Have the scheduler enforce requests (Slurm: ConstrainRAMSpace=yes; HTCondor: "
                    "CGROUP_MEMORY_LIMIT_POLICY = hard).",
                    "No memory limit is set for %" PRId64 " of %" PRId64
                    " job%s. Such a job can get its neighbours killed.",
                    inventory->unlimited_count, inventory->job_count, plural(inventory->job_count));
    else if (inventory->job_count > inventory->unaccounted_count)
        checkup_add(checkup, "limits", GRADE_OK, NULL, "Every job has a memory limit.");
}

void check_cgroups(struct checkup *checkup)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s" DEFAULT_CGROUP_MOUNT, checkup->sysroot);
    /* The daemon knows of a mount in an unusual place. */
    if (!*checkup->sysroot && checkup->daemon && *checkup->daemon->cgroup_mount)
        TEXT_SET(path, checkup->daemon->cgroup_mount);
    struct cgroup_mount mount;
    if (cgroup_mount_open(&mount, path) < 0) {
        report_no_controller(checkup, path);
        return;
    }
    checkup_add(checkup, "cgroup", GRADE_OK, NULL, "Version %d, with the memory controller at %s.",
                mount.version, mount.path);

    snprintf(path, sizeof path, "%s/etc/passwd", checkup->sysroot);
    struct inventory inventory = {.mount = &mount};
    struct walk walk = {.mount = &mount,
                        .config = checkup->config,
                        .delegation = walk_find_delegation(path),
                        .on_container = on_container,
                        .on_job = on_job,
                        .context = &inventory};
    int result = walk_cgroups(&walk, "");
    if (result < 0)
        checkup_add(checkup, "layouts", GRADE_WARNING, NULL, "Part of the tree is unreadable: %s.",
                    strerror(-result));
    report_layouts(checkup, &inventory);
    report_jobs(checkup, &inventory);
    list_free(&inventory.layouts);
    cgroup_mount_close(&mount);
}
