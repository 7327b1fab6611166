/* inotify on the cgroup tree. It only makes discovery and last reads prompt: whatever it misses, or
 * has no watches left for, a rescan finds. libuv's own wrapper would hide a queue overflow. */
#pragma once

#include "daemon/daemon.h"

/* Without inotify the daemon goes on, by rescans alone. */
void watches_start(struct daemon *daemon);
void watches_stop(struct daemon *daemon);

/* A directory in which jobs may appear. */
void watches_add_container(struct daemon *daemon, const char *path);

/* Forgets the containers that were not added again since the last call. */
void watches_sweep(struct daemon *daemon);

/* For struct dir_observer; `context` is the struct job_dir. */
int watches_add_inner(void *context, const char *path);
void watches_remove_inner(void *context, int handle);
