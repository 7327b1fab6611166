#include "daemon/jobs/watches.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/jobs/discovery.h"
#include "daemon/jobs/ticker.h"
#include "daemon/poll.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

#define DIRECTORY_EVENTS (IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO | IN_ONLYDIR)

/* Each job that reclaims at its limit sends a hundred events a second. */
enum { BUSY_WAKES_PER_SECOND = 50, BUSY_PAUSE_MS = 20 };

struct watch {
    int handle;
    struct job_dir *dir; /* or, for a container: */
    char *path;
    bool swept;
    UT_hash_handle hh;
};

struct watches {
    int fd;
    uv_poll_t *poll;
    uv_timer_t pause;
    struct watch *by_handle;
    int64_t second, wakes;
};

static struct watch *find(struct watches *watches, int handle)
{
    struct watch *watch;
    HASH_FIND_INT(watches->by_handle, &handle, watch);
    return watch;
}

static void drop(struct watches *watches, struct watch *watch)
{
    inotify_rm_watch(watches->fd, watch->handle);
    HASH_DEL(watches->by_handle, watch);
    free(watch->path);
    free(watch);
}

static struct watch *add(struct daemon *daemon, const char *path, const char *inner,
                         uint32_t events)
{
    struct watches *watches = daemon->watches;
    char full[3 * PATH_MAX];
    snprintf(full, sizeof full, "%s/%s/%s", daemon->mount.path, path, inner);
    int handle = watches ? inotify_add_watch(watches->fd, full, events) : -1;
    if (handle < 0) {
        daemon->status.unwatched_dir_count += !watches || errno == ENOSPC || errno == ENOMEM;
        return NULL;
    }
    struct watch *watch = find(watches, handle);
    if (!watch && (watch = calloc(1, sizeof *watch))) {
        watch->handle = handle;
        HASH_ADD_INT(watches->by_handle, handle, watch);
    }
    return watch;
}

void watches_add_container(struct daemon *daemon, const char *path)
{
    struct watch *watch = add(daemon, path, "", DIRECTORY_EVENTS);
    if (!watch)
        return;
    watch->swept = false;
    watch->dir = NULL;
    if (!watch->path || !text_equal(watch->path, path)) {
        free(watch->path);
        watch->path = strdup(path);
    }
}

void watches_sweep(struct daemon *daemon)
{
    struct watch *watch, *next;
    if (!daemon->watches)
        return;
    HASH_ITER (hh, daemon->watches->by_handle, watch, next) {
        if (watch->swept && !watch->dir)
            drop(daemon->watches, watch);
        else
            watch->swept = true;
    }
}

int watches_add_inner(void *context, const char *path)
{
    struct job_dir *dir = context;
    struct daemon *daemon = dir->daemon;
    struct watch *watch = add(daemon, dir->path, path, DIRECTORY_EVENTS | IN_MODIFY);
    if (!watch)
        return -ENOSPC;
    watch->dir = dir;

    /* The kernel sends a file's own events only while its inode is cached. */
    char events[2 * PATH_MAX];
    snprintf(events, sizeof events, "./%s/%s/cgroup.events", dir->path, path);
    if (daemon->mount.version == 2)
        fstatat(daemon->mount.fd, events, &(struct stat){0}, 0);
    return watch->handle;
}

void watches_remove_inner(void *context, int handle)
{
    struct job_dir *dir = context;
    struct watch *watch = dir->daemon->watches ? find(dir->daemon->watches, handle) : NULL;
    if (watch && watch->dir == dir)
        drop(dir->daemon->watches, watch);
}

static enum dir_event classify(const struct inotify_event *event)
{
    static const struct {
        const char *name;
        enum dir_event event;
    } files[] = {
        {"memory.events", EVENT_COUNTERS},
        {"memory.oom_control", EVENT_COUNTERS},
        {"cgroup.events", EVENT_PROCESSES},
        {"cgroup.procs", EVENT_PROCESSES},
        {"tasks", EVENT_PROCESSES},
        {"cgroup.subtree_control", EVENT_LAYOUT},
        {"memory.max", EVENT_LAYOUT},
        {"memory.high", EVENT_LAYOUT},
        {"memory.swap.max", EVENT_LAYOUT},
        {"memory.limit_in_bytes", EVENT_LAYOUT},
        {"memory.soft_limit_in_bytes", EVENT_LAYOUT},
        {"memory.memsw.limit_in_bytes", EVENT_LAYOUT},
    };
    if (event->mask & IN_ISDIR)
        return EVENT_LAYOUT;
    for (size_t i = 0; event->len && i < COUNT_OF(files); i++)
        if (text_equal(event->name, files[i].name))
            return files[i].event;
    return EVENT_NONE;
}

static void take_event(struct daemon *daemon, const struct inotify_event *event)
{
    const struct watch *watch = find(daemon->watches, event->wd);
    if (event->mask & IN_Q_OVERFLOW) {
        discovery_rescan(daemon, true);
    } else if (watch && watch->dir) {
        enum dir_event kind = classify(event);
        watch->dir->event = kind > watch->dir->event ? kind : watch->dir->event;
    } else if (watch && watch->path && event->len && (event->mask & IN_ISDIR)) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s%s", watch->path, *watch->path ? "/" : "", event->name);
        discovery_visit(daemon, path, event->mask & IN_CREATE);
    }
}

static void on_events(uv_poll_t *poll, int status, int events);

static void on_pause_over(uv_timer_t *timer)
{
    struct daemon *daemon = timer->data;
    uv_poll_start(daemon->watches->poll, UV_READABLE, on_events);
}

static void on_events(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct daemon *daemon = poll->data;
    struct watches *watches = daemon->watches;
    char buffer[16384] __attribute__((aligned(__alignof__(struct inotify_event))));
    ssize_t length = read(watches->fd, buffer, sizeof buffer);
    bool only_counters = true;
    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const void *)(buffer + at);
        only_counters &= classify(event) <= EVENT_COUNTERS;
        take_event(daemon, event);
        at += (ssize_t)(sizeof *event + event->len);
    }
    discovery_handle_events(daemon, false);
    ticker_schedule(daemon);

    int64_t second = clock_steady_ms() / SECOND_MS;
    watches->wakes = second == watches->second ? watches->wakes + only_counters : 0;
    watches->second = second;
    if (watches->wakes > BUSY_WAKES_PER_SECOND && only_counters) {
        uv_poll_stop(poll);
        uv_timer_start(&watches->pause, on_pause_over, BUSY_PAUSE_MS, 0);
    }
}

void watches_start(struct daemon *daemon)
{
    struct watches *watches = calloc(1, sizeof *watches);
    int fd = watches ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1;
    uv_poll_t *poll = fd < 0 ? NULL : poll_open(&daemon->loop, fd, on_events, daemon);
    if (!poll) {
        free(watches);
        return;
    }
    *watches = (struct watches){.fd = fd, .poll = poll};
    uv_timer_init(&daemon->loop, &watches->pause);
    watches->pause.data = daemon;
    daemon->watches = watches;
}

static void free_watches(uv_handle_t *pause)
{
    free(pause->data);
}

void watches_stop(struct daemon *daemon)
{
    struct watches *watches = daemon->watches;
    if (!watches)
        return;
    struct watch *watch, *next;
    HASH_ITER (hh, watches->by_handle, watch, next)
        drop(watches, watch);
    poll_close(&watches->poll);
    watches->pause.data = watches;
    uv_close((uv_handle_t *)&watches->pause, free_watches);
    daemon->watches = NULL;
}
