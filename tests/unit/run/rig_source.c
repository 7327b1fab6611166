#include "tests/unit/run/rig_source.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

struct rig_source {
    struct source source;
    const struct rig *rig;
    const struct rig_cgroup *cgroup;
    int64_t read_kill_count;
};

static struct rig_source *self_of(struct source *source)
{
    return (struct rig_source *)source;
}

bool rig_has_process(const struct rig_cgroup *cgroup)
{
    return !known(cgroup->end_ms);
}

static int64_t pid_of(const struct rig *rig, const struct rig_cgroup *cgroup)
{
    return RIG_FIRST_PID + (cgroup - rig->cgroups);
}

void rig_name_step(const struct rig *rig, const struct rig_cgroup *cgroup, char name[WORD_SIZE])
{
    if (rig->runs[cgroup->run].has_script)
        snprintf(name, WORD_SIZE, "batch");
    else
        snprintf(name, WORD_SIZE, "%d", cgroup->step);
}

static int read_total(struct source *source, int64_t *bytes)
{
    *bytes = self_of(source)->cgroup->anon_bytes;
    return self_of(source)->cgroup->exists ? 0 : -ENODEV;
}

static int64_t read_peak(struct source *source)
{
    return self_of(source)->cgroup->peak_bytes;
}

static int read_parts(struct source *source, struct memory_parts *parts)
{
    *parts = (struct memory_parts){0};
    return read_total(source, &parts->anon_bytes);
}

static int read_step(struct source *source, int32_t key, struct reading *reading)
{
    (void)key;
    reading->kernel_peak_bytes = read_peak(source);
    read_total(source, &reading->total_bytes);
    return read_parts(source, &reading->parts);
}

/* On v1 the count is in the step's directory, which goes with its process. */
static int read_kills(struct source *source, struct source_kills *kills)
{
    struct rig_source *self = self_of(source);
    bool v1 = source->cgroup_version == 1, lost = v1 && !rig_has_process(self->cgroup);
    if (!self->cgroup->exists)
        return -ENODEV;
    if (!lost && self->cgroup->kill_count > self->read_kill_count) {
        struct kill_site *site = LIST_ADD(&source->kill_sites);
        *site = (struct kill_site){.count = self->cgroup->kill_count - self->read_kill_count};
        rig_name_step(self->rig, self->cgroup, site->step);
        self->read_kill_count = self->cgroup->kill_count;
    }
    *kills = (struct source_kills){.victims = self->read_kill_count,
                                   .counts_victims_once = true,
                                   .job_ooms = v1 ? UNKNOWN : self->read_kill_count,
                                   .step_ooms = v1 ? UNKNOWN : 0,
                                   .lost_count = lost};
    return 0;
}

static int list_processes(struct source *source, source_process_list *processes)
{
    struct rig_source *self = self_of(source);
    if (rig_has_process(self->cgroup))
        *LIST_ADD(processes) =
            (struct source_process){(int32_t)pid_of(self->rig, self->cgroup), 1, false};
    return 0;
}

static int read_process(struct source *source, int64_t pid, struct process_status *status)
{
    const struct rig_source *self = self_of(source);
    int64_t bytes = self->cgroup->anon_bytes;
    *status = (struct process_status){.pid = pid,
                                      .uid = self->rig->runs[self->cgroup->run].uid,
                                      .command = "solver",
                                      .rss_bytes = bytes,
                                      .anon_bytes = bytes,
                                      .peak_rss_bytes = bytes};
    return 0;
}

static void refresh(struct source *source)
{
    if (source->steps.count)
        return;
    struct source_step *step = LIST_ADD(&source->steps);
    *step = (struct source_step){.key = 1, .limit_bytes = UNKNOWN};
    rig_name_step(self_of(source)->rig, self_of(source)->cgroup, step->name);
}

struct source *rig_source_new(const struct rig *rig, const struct rig_cgroup *cgroup)
{
    struct rig_source *self = malloc(sizeof *self);
    *self = (struct rig_source){.source = {.read_total = read_total,
                                           .read_peak = read_peak,
                                           .read_parts = read_parts,
                                           .read_kills = read_kills,
                                           .list_processes = list_processes,
                                           .read_process = read_process,
                                           .refresh = refresh,
                                           .read_step = read_step,
                                           .limits = {GIB, GIB, UNKNOWN},
                                           .cap_bytes = UNKNOWN,
                                           .cgroup_version = rig->cgroup_version},
                                .rig = rig,
                                .cgroup = cgroup};
    return &self->source;
}

struct source *rig_source_free(struct source *source)
{
    if (source) {
        list_free(&source->steps);
        list_free(&source->kill_sites);
    }
    free(source);
    return NULL;
}
