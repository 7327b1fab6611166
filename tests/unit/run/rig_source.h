/* One of the rig's cgroups, as a sampler reads it. It has one step, with one process. */
#pragma once

#include "tests/unit/run/rig.h"

/* The process of each cgroup has this pid plus the cgroup's index. */
enum { RIG_FIRST_PID = 1000 };

struct source *rig_source_new(const struct rig *rig, const struct rig_cgroup *cgroup);

/* Takes NULL too, and returns NULL. */
struct source *rig_source_free(struct source *source);

bool rig_has_process(const struct rig_cgroup *cgroup);
void rig_name_step(const struct rig *rig, const struct rig_cgroup *cgroup, char name[WORD_SIZE]);
