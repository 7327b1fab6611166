/* Keeps the set of job directories true to the cgroup tree. */
#pragma once

#include "daemon/jobs/job_dir.h"

/* Finds the directories that are there, and begins no run in them yet. */
void discovery_start(struct daemon *daemon);
void discovery_stop(struct daemon *daemon);

/* Walks the whole tree. `events_lost` has every job looked at thoroughly as well. */
void discovery_rescan(struct daemon *daemon, bool events_lost);

/* Looks at one path that has been created or removed. */
void discovery_visit(struct daemon *daemon, const char *path, bool created);

/* Acts on what the watches have reported. At a tick it also probes the directories that wait for
 * their first process. */
void discovery_handle_events(struct daemon *daemon, bool at_tick);

/* Begins the runs of all directories that have processes. */
void discovery_probe_all(struct daemon *daemon);

struct job_dir *discovery_find(const struct daemon *daemon, const char *path);
