#include "daemon/inputs/discovery.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <uthash.h>

#include "daemon/inputs/watches.h"
#include "daemon/log.h"
#include "daemon/poll.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/model/cgroup_source.h"

enum {
    MAX_JOB_DIRS = 8192,
    /* For the store, the clients, the reader, and files that are opened for one read. */
    SPARE_FDS = 48,
    /* A job can make events at will, and must not take the daemon from the others. */
    EVENT_WORK_MS_PER_SECOND = 100,
};

struct job_dir {
    struct discovery *discovery;
    char *path;
    int64_t inode;
    struct source *source;
    struct place *place;
    size_t layout; /* its index among the layouts, which may be past their cap */
    bool found;    /* by the scan in progress */

    enum place_event event;
    int64_t event_work_ms; /* spent on events since the last tick */
    uv_poll_t *leader_exit;
    int64_t leader_pid;
    UT_hash_handle hh;
};

struct discovery {
    struct discovery_setup with;
    struct watches *watches;
    struct job_dir *dirs; /* by path */
    LIST_OF(struct layout_state) layouts;
    int64_t untracked_count, unwatched_count;
};

struct scan {
    struct discovery *discovery;
    enum place_past past; /* of the directories that it finds */
    int64_t found_count, untracked_count;
    int untracked_error;

    /* Siblings share a parent, so its cap is read once. */
    char parent[PATH_MAX];
    int64_t parent_cap_bytes;
    bool has_parent;
};

static struct job_dir *find_dir(const struct discovery *discovery, const char *path)
{
    struct job_dir *dir;
    HASH_FIND_STR(discovery->dirs, path, dir);
    return dir;
}

static int watch_inner(void *context, const char *path)
{
    struct job_dir *dir = context;
    int handle = watches_add_inner(dir->discovery->watches, dir, dir->path, path);
    dir->discovery->unwatched_count += handle == -ENOSPC;
    return handle;
}

static void unwatch_inner(void *context, int handle)
{
    watches_remove_inner(((struct job_dir *)context)->discovery->watches, context, handle);
}

static void free_dir(struct job_dir *dir)
{
    poll_close(&dir->leader_exit);
    if (dir->source)
        dir->source->free(dir->source);
    free(dir->path);
    free(dir);
}

static void drop_dir(struct discovery *discovery, struct job_dir *dir)
{
    HASH_DEL(discovery->dirs, dir);
    places_close(discovery->with.places, dir->place);
    free_dir(dir);
}

static void enter_parent(struct scan *scan, const char *path)
{
    const char *slash = strrchr(path, '/');
    size_t length = slash ? (size_t)(slash - path) : 0;
    if (scan->has_parent && strncmp(scan->parent, path, length) == 0 && !scan->parent[length])
        return;
    snprintf(scan->parent, sizeof scan->parent, "%.*s", (int)length, path);
    scan->parent_cap_bytes =
        cgroup_read_effective_limit(&scan->discovery->with.host->mount, scan->parent);
    scan->has_parent = true;
}

/* The path is cut before any part that names a user, since anyone may ask for the status. */
static size_t note_layout(struct discovery *discovery, const char *parent, const char *scheduler)
{
    static const char *const user_parts[] = {"/uid_", "/oar-u"};
    size_t length = strlen(parent), index = 0;
    for (size_t i = 0; i < COUNT_OF(user_parts); i++) {
        const char *part = strstr(parent, user_parts[i]);
        length = part && (size_t)(part - parent) < length ? (size_t)(part - parent) : length;
    }
    struct layout_state layout = {.job_count = 0};
    TEXT_SET(layout.scheduler, scheduler);
    text_clean(layout.path, sizeof layout.path, parent, length);
    LIST_EACH (old, &discovery->layouts) {
        if (text_equal(old->scheduler, layout.scheduler) && text_equal(old->path, layout.path))
            return index;
        index++;
    }
    struct layout_state *added =
        index < PROTOCOL_MAX_LAYOUTS ? LIST_ADD(&discovery->layouts) : NULL;
    if (added)
        *added = layout;
    return index;
}

static int open_dir(struct scan *scan, const struct found_job *found)
{
    struct discovery *discovery = scan->discovery;
    const struct host *host = discovery->with.host;
    if (HASH_COUNT(discovery->dirs) >= MAX_JOB_DIRS)
        return -E2BIG;
    struct job_dir *dir = malloc(sizeof *dir);
    if (!dir)
        return -ENOMEM;
    *dir = (struct job_dir){.discovery = discovery,
                            .path = strdup(found->path),
                            .inode = found->inode,
                            .event = EVENT_LAYOUT};
    struct cgroup_source_setup source = {
        .mount = &host->mount,
        .path = found->path,
        .proc_fd = host->proc_fd,
        .keep_below_fd = host->fd_limit / 2 - SPARE_FDS,
        .refuse_from_fd = host->fd_limit - SPARE_FDS,
        .scheduler = found->scheduler,
        .observer = {watch_inner, unwatch_inner, dir},
    };
    int result = dir->path ? cgroup_source_open(&source, &dir->source) : -ENOMEM;
    int64_t scheduler_uid = own_users_uid(&discovery->with.settings->own_users, found->scheduler);
    struct place_setup place = {found, dir->source, scan->past, scheduler_uid, dir};
    if (result < 0 || !(dir->place = places_open(discovery->with.places, &place))) {
        free_dir(dir);
        return result < 0 ? result : -ENOMEM;
    }
    dir->layout = note_layout(discovery, scan->parent, found->scheduler_name);
    HASH_ADD_KEYPTR(hh, discovery->dirs, dir->path, strlen(dir->path), dir);
    return 0;
}

static void on_job(void *context, const struct found_job *found)
{
    struct scan *scan = context;
    struct discovery *discovery = scan->discovery;
    scan->found_count++;
    enter_parent(scan, found->path);
    struct job_dir *dir = find_dir(discovery, found->path);
    if (dir && (dir->inode != found->inode || place_is_gone(dir->place))) {
        drop_dir(discovery, dir);
        dir = NULL;
    }
    int result = dir ? 0 : open_dir(scan, found);
    if (result < 0 && result != -ENOENT) {
        scan->untracked_count++;
        scan->untracked_error = result;
    }
    dir = dir ? dir : find_dir(discovery, found->path);
    if (dir) {
        dir->found = true;
        dir->source->cap_bytes = scan->parent_cap_bytes;
    }
}

static void on_container(void *context, const char *path)
{
    struct discovery *discovery = ((struct scan *)context)->discovery;
    discovery->unwatched_count += watches_add_container(discovery->watches, path) == -ENOSPC;
}

static struct walk walk_of(struct scan *scan)
{
    const struct discovery_setup *with = &scan->discovery->with;
    return (struct walk){.mount = &with->host->mount,
                         .config = &with->settings->config,
                         .delegation = with->settings->delegation,
                         .on_container = on_container,
                         .on_job = on_job,
                         .context = scan};
}

/* A directory that has had to wait for a descriptor is not new. */
static enum place_past past_of_unknown_dir(const struct discovery *discovery)
{
    return discovery->untracked_count ? PLACE_FOUND : PLACE_NEW;
}

/* With --watch-self our own cgroup is the only job. */
static int find_self(struct scan *scan)
{
    const struct discovery_setup *with = &scan->discovery->with;
    char path[PATH_MAX];
    int result = proc_read_own_cgroup(with->host->proc_fd, path, sizeof path);
    if (result < 0)
        return result;
    /* A container may see the host's path and have only its own cgroup mounted. */
    if (faccessat(with->host->mount.fd, path, F_OK, 0) < 0)
        *path = '\0';
    struct found_job self = {.path = path, .scheduler_name = "cgroup", .match.uid = getuid()};
    TEXT_SET(self.match.job_id, with->watch_self);
    /* What the cgroup did before now is no part of the job. */
    scan->past = PLACE_USED;
    on_job(scan, &self);
    return 0;
}

static void scan_all(struct discovery *discovery, enum place_past past, bool events_lost)
{
    if (discovery->with.host->mount.fd < 0)
        return;
    struct job_dir *dir, *next;
    HASH_ITER (hh, discovery->dirs, dir, next)
        dir->found = false;
    discovery->unwatched_count = 0;

    struct scan scan = {.discovery = discovery, .past = past};
    struct walk walk = walk_of(&scan);
    int result = discovery->with.watch_self ? find_self(&scan) : walk_cgroups(&walk, "");
    if (scan.untracked_count && !discovery->untracked_count)
        log_print(LOG_WARNING, "%lld jobs are not being sampled: %s",
                  (long long)scan.untracked_count,
                  scan.untracked_error == -E2BIG ? "there are too many"
                                                 : strerror(-scan.untracked_error));
    discovery->untracked_count = scan.untracked_count;
    HASH_ITER (hh, discovery->dirs, dir, next) {
        bool sampled = place_is_sampled(dir->place), silent = !dir->source->reports_changes;
        discovery->unwatched_count += sampled && dir->source->lacks_watches;
        if (events_lost || (!sampled && silent))
            dir->event = EVENT_LAYOUT;
        /* After a walk that failed, a directory that it did not find may still be there. */
        if (!dir->found && result == 0)
            drop_dir(discovery, dir);
    }
    if (result == 0)
        watches_sweep(discovery->watches);
}

void discovery_rescan(struct discovery *discovery, bool rules_changed)
{
    scan_all(discovery, rules_changed ? PLACE_FOUND : past_of_unknown_dir(discovery), false);
}

static void on_overflow(void *context)
{
    scan_all(context, past_of_unknown_dir(context), true);
}

/* Which job had a slot is not in its path, so nothing could be recorded of one. */
static void record_missed(struct discovery *discovery, const struct found_job *job,
                          int64_t since_ms)
{
    if (!job->scheduler || !job->scheduler->reuses_cgroup)
        runs_missed(discovery->with.runs, job, since_ms);
}

static void on_entry(void *context, const char *path, bool created)
{
    struct discovery *discovery = context;
    struct scan scan = {.discovery = discovery, .past = past_of_unknown_dir(discovery)};
    struct walk walk = walk_of(&scan);
    struct found_job missed = {.path = path};
    struct stat status;
    if (created && fstatat(walk.mount->fd, path, &status, 0) == 0)
        runs_hear_late(discovery->with.runs, clock_wall_ms() - clock_ms_of(status.st_ctim));
    if (walk_cgroups(&walk, path) < 0 || scan.found_count)
        return;
    struct job_dir *dir = find_dir(discovery, path);
    if (dir)
        drop_dir(discovery, dir);
    else if (created && walk_match(&walk, &missed))
        record_missed(discovery, &missed, runs_stalled_since_ms(discovery->with.runs));
}

static void on_job_event(void *job, enum place_event event)
{
    struct job_dir *dir = job;
    dir->event = event > dir->event ? event : dir->event;
}

static void on_batch_end(void *context)
{
    discovery_handle_events(context, false);
}

void discovery_handle_events(struct discovery *discovery, bool at_tick)
{
    int64_t interval_ms = max_of(discovery->with.settings->config.interval_ms, SECOND_MS);
    struct job_dir *dir, *next;
    HASH_ITER (hh, discovery->dirs, dir, next) {
        if (at_tick)
            dir->event_work_ms = 0;
        if (dir->event == EVENT_NONE ||
            dir->event_work_ms > EVENT_WORK_MS_PER_SECOND * interval_ms / SECOND_MS)
            continue;
        int64_t start_cpu_ms = clock_read_ms(CLOCK_THREAD_CPUTIME_ID);
        enum place_event event = dir->event;
        dir->event = EVENT_NONE;
        places_notice(discovery->with.places, dir->place, event);
        dir->event_work_ms += clock_read_ms(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ms;
    }
}

void discovery_search(struct discovery *discovery, const char *path, int64_t since_ms)
{
    watches_drain(discovery->watches);
    struct scan scan = {.discovery = discovery};
    struct walk walk = walk_of(&scan);
    struct found_job job;
    char job_path[PATH_MAX];
    if (!path || discovery->with.watch_self || !walk_find_holder(&walk, path, job_path, &job))
        return;
    if (faccessat(walk.mount->fd, job_path, F_OK, 0) < 0)
        record_missed(discovery, &job, since_ms);
    else
        on_entry(discovery, job_path, true);
    discovery_handle_events(discovery, false);
}

bool discovery_is_in_job(struct discovery *discovery, const char *path, char *job_id)
{
    if (!*path || *path == '/')
        return false;
    RUNS_EACH (run, discovery->with.runs)
        if (discovery->with.watch_self && run_path_below(run, path))
            return true;
    struct scan scan = {.discovery = discovery};
    struct walk walk = walk_of(&scan);
    struct found_job job;
    char job_path[PATH_MAX];
    if (!walk_find_holder(&walk, path, job_path, &job))
        return false;
    /* A slot's path does not tell which job had it. */
    if (job_id && !(job.scheduler && job.scheduler->reuses_cgroup))
        text_clean(job_id, ID_SIZE, job.match.job_id, SIZE_MAX);
    return true;
}

struct discovery *discovery_start(const struct discovery_setup *setup)
{
    struct discovery *discovery = calloc(1, sizeof *discovery);
    if (!discovery)
        return NULL;
    discovery->with = *setup;
    struct watch_listener listener = {discovery, on_entry, on_job_event, on_overflow, on_batch_end};
    discovery->watches = watches_start(setup->loop, &setup->host->mount, &listener);
    scan_all(discovery, PLACE_FOUND, false);
    return discovery;
}

void discovery_stop(struct discovery *discovery)
{
    struct job_dir *dir = discovery->dirs;
    HASH_CLEAR(hh, discovery->dirs);
    for (struct job_dir *next; dir; dir = next) {
        next = dir->hh.next;
        free_dir(dir);
    }
    watches_stop(discovery->watches);
    list_free(&discovery->layouts);
    free(discovery);
}

bool discovery_is_prompt(const struct discovery *discovery)
{
    return !discovery->unwatched_count;
}

static void on_leader_exit(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct job_dir *dir = poll->data;
    poll_close(&dir->leader_exit);
    places_notice(dir->discovery->with.places, dir->place, EVENT_PROCESSES);
}

void discovery_watch_leader(void *owner, int64_t pid)
{
    struct job_dir *dir = owner;
    const struct discovery_setup *with = &dir->discovery->with;
    if (dir->leader_exit || pid == dir->leader_pid)
        return;
    dir->leader_pid = pid;
    /* Before Linux 5.3 this fails, and the removal of the job's steps is our only cue. */
    int fd = (int)syscall(SYS_pidfd_open, (pid_t)pid, 0);
    if (fd >= with->host->fd_limit / 2)
        close(fd);
    else if (fd >= 0)
        dir->leader_exit = poll_open(with->loop, fd, on_leader_exit, dir);
}

void discovery_report(struct discovery *discovery, struct daemon_status *status)
{
    LIST_EACH (layout, &discovery->layouts)
        layout->job_count = 0;
    for (const struct job_dir *dir = discovery->dirs; dir; dir = dir->hh.next)
        if (dir->layout < discovery->layouts.count)
            discovery->layouts.items[dir->layout].job_count += place_is_sampled(dir->place);
    status->layouts.items = discovery->layouts.items;
    status->layouts.count = discovery->layouts.count;
    status->untracked_job_count = discovery->untracked_count;
    status->unwatched_dir_count = discovery->unwatched_count;
}
