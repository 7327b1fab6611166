#include "daemon/jobs/discovery.h"

#include <errno.h>
#include <fcntl.h>

#include "daemon/jobs/job.h"
#include "daemon/jobs/watches.h"
#include "daemon/log.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

enum { MAX_JOB_DIRS = 8192 };

struct scan {
    struct daemon *daemon;
    bool first;
    int64_t found_count, untracked_count;
    int untracked_error;

    /* Siblings share a parent, so its cap is read once. */
    char parent[PATH_MAX];
    int64_t parent_cap_bytes;
    bool has_parent;
};

struct job_dir *discovery_find(const struct daemon *daemon, const char *path)
{
    struct job_dir *dir;
    HASH_FIND_STR(daemon->dirs, path, dir);
    return dir;
}

static void drop_dir(struct daemon *daemon, struct job_dir *dir)
{
    HASH_DEL(daemon->dirs, dir);
    job_dir_close(dir);
}

static void enter_parent(struct scan *scan, const char *path)
{
    const char *slash = strrchr(path, '/');
    size_t length = slash ? (size_t)(slash - path) : 0;
    if (scan->has_parent && strncmp(scan->parent, path, length) == 0 && !scan->parent[length])
        return;
    snprintf(scan->parent, sizeof scan->parent, "%.*s", (int)length, path);
    scan->parent_cap_bytes = cgroup_read_effective_limit(&scan->daemon->mount, scan->parent);
    scan->has_parent = true;
}

/* Users' own directories are left out of the path, since anyone may ask for the status. */
static void note_layout(struct scan *scan, const char *scheduler_name)
{
    struct layout_state layout = {.job_count = 0};
    TEXT_SET(layout.scheduler, scheduler_name);
    job_dir_layout(scan->parent, layout.path);
    LIST_EACH (old, &scan->daemon->status.layouts)
        if (text_equal(old->scheduler, layout.scheduler) && text_equal(old->path, layout.path))
            return;
    struct layout_state *added = scan->daemon->status.layouts.count < PROTOCOL_MAX_LAYOUTS
                                     ? LIST_ADD(&scan->daemon->status.layouts)
                                     : NULL;
    if (added)
        *added = layout;
}

static void on_job(void *context, const struct found_job *found)
{
    struct scan *scan = context;
    struct daemon *daemon = scan->daemon;
    scan->found_count++;
    enter_parent(scan, found->path);
    struct job_dir *dir = discovery_find(daemon, found->path);
    if (dir && (dir->inode != found->inode || dir->vanished)) {
        drop_dir(daemon, dir);
        dir = NULL;
    }
    if (!dir) {
        /* One that had to wait for a descriptor, or for a new [match], is not new. */
        bool appeared =
            !scan->first && !daemon->status.untracked_job_count && !daemon->rules_changed;
        int error = -E2BIG;
        if (HASH_COUNT(daemon->dirs) < MAX_JOB_DIRS)
            dir = job_dir_open(daemon, found, appeared, &error);
        if (!dir) {
            scan->untracked_count += error != -ENOENT;
            scan->untracked_error = error == -ENOENT ? scan->untracked_error : error;
            return;
        }
        HASH_ADD_KEYPTR(hh, daemon->dirs, dir->path, strlen(dir->path), dir);
        dir->event = scan->first ? EVENT_NONE : EVENT_LAYOUT;
        note_layout(scan, found->scheduler_name);
    }
    dir->found = true;
    dir->source->cap_bytes = scan->parent_cap_bytes;
}

static void on_container(void *context, const char *path)
{
    watches_add_container(((struct scan *)context)->daemon, path);
}

static struct walk walk_of(struct scan *scan)
{
    struct daemon *daemon = scan->daemon;
    return (struct walk){&daemon->mount,
                         daemon_config(daemon),
                         daemon->settings.delegation,
                         on_container,
                         on_job,
                         scan};
}

/* --watch-self: our own cgroup is the only job. */
static int find_self(struct scan *scan)
{
    struct daemon *daemon = scan->daemon;
    char path[PATH_MAX];
    int result = proc_read_own_cgroup(daemon->proc_fd, path, sizeof path);
    if (result < 0)
        return result;
    /* A container may see the host's path and have only its own cgroup mounted. */
    if (faccessat(daemon->mount.fd, path, F_OK, 0) < 0)
        *path = '\0';
    struct found_job self = {.path = path, .scheduler_name = "cgroup", .match.uid = getuid()};
    TEXT_SET(self.match.job_id, daemon->options.watch_self);
    on_job(scan, &self);
    /* What the cgroup did before now is no part of the job. */
    if (daemon->dirs)
        daemon->dirs->leftover = true;
    return 0;
}

static void scan_all(struct daemon *daemon, bool first)
{
    if (daemon->mount.fd < 0)
        return;
    struct job_dir *dir, *next;
    HASH_ITER (hh, daemon->dirs, dir, next)
        dir->found = false;
    daemon->status.unwatched_dir_count = 0;

    struct scan scan = {.daemon = daemon, .first = first};
    struct walk walk = walk_of(&scan);
    int result = daemon->options.watch_self ? find_self(&scan) : walk_cgroups(&walk, "");
    if (scan.untracked_count && !daemon->status.untracked_job_count)
        log_print(LOG_WARNING, "%lld jobs are not being sampled: %s",
                  (long long)scan.untracked_count,
                  scan.untracked_error == -E2BIG ? "there are too many"
                                                 : strerror(-scan.untracked_error));
    daemon->status.untracked_job_count = scan.untracked_count;
    daemon->rules_changed = false;
    if (result < 0)
        return;
    HASH_ITER (hh, daemon->dirs, dir, next)
        if (!dir->found)
            drop_dir(daemon, dir);
    watches_sweep(daemon);
}

void discovery_start(struct daemon *daemon)
{
    watches_start(daemon);
    scan_all(daemon, true);
}

void discovery_stop(struct daemon *daemon)
{
    struct job_dir *dir, *next;
    HASH_ITER (hh, daemon->dirs, dir, next)
        drop_dir(daemon, dir);
    watches_stop(daemon);
}

void discovery_rescan(struct daemon *daemon, bool events_lost)
{
    scan_all(daemon, false);
    struct job_dir *dir, *next;
    HASH_ITER (hh, daemon->dirs, dir, next) {
        daemon->status.unwatched_dir_count += dir->job && !dir->source->reports_changes;
        if (events_lost || (!dir->job && !dir->source->reports_changes))
            dir->event = EVENT_LAYOUT;
    }
}

void discovery_visit(struct daemon *daemon, const char *path, bool created)
{
    struct scan scan = {.daemon = daemon};
    struct walk walk = walk_of(&scan);
    struct job_dir *dir = discovery_find(daemon, path);
    bool was_known = dir;
    if (walk_cgroups(&walk, path) < 0 || scan.found_count)
        return;
    if (was_known) {
        drop_dir(daemon, dir);
        return;
    }
    struct found_job missed = {.path = path};
    if (created && walk_match(&walk, &missed) &&
        !(missed.scheduler && missed.scheduler->reuses_cgroup))
        job_record_unseen(daemon, &missed);
}

void discovery_handle_events(struct daemon *daemon, bool at_tick)
{
    struct job_dir *dir, *next;
    HASH_ITER (hh, daemon->dirs, dir, next) {
        if (at_tick && !dir->job && dir->appeared && !dir->served &&
            dir->opened_steady_ms > clock_steady_ms() - MINUTE_MS)
            dir->event = EVENT_LAYOUT;
        job_dir_handle_event(dir, at_tick);
    }
}

void discovery_probe_all(struct daemon *daemon)
{
    struct job_dir *dir, *next;
    HASH_ITER (hh, daemon->dirs, dir, next) {
        if (dir->job)
            job_look(dir->job, LOOK_THOROUGH);
        else
            job_dir_probe(dir);
    }
}
