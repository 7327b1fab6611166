#include "daemon/inputs/watches.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uthash.h>

#include "daemon/poll.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

#define DIRECTORY_EVENTS (IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO | IN_ONLYDIR)

/* Each job that reclaims at its limit sends a hundred events a second. */
enum { BUSY_WAKES_PER_SECOND = 50, BUSY_PAUSE_MS = 20 };

/* The kernel queues 16,384 events by default, which this many reads take in. */
enum { BUFFER_BYTES = 16384, READS_PER_DRAIN = 64 };

struct watch {
    int handle;
    void *job;  /* NULL for a container, */
    char *path; /* which has this instead */
    bool swept;
    UT_hash_handle hh;
};

struct watches {
    const struct cgroup_mount *mount;
    struct watch_listener listener;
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

static int add(struct watches *watches, const char *path, const char *inner, uint32_t events,
               struct watch **watch)
{
    if (!watches)
        return -ENOSPC;
    char full[3 * PATH_MAX];
    snprintf(full, sizeof full, "%s/%s/%s", watches->mount->path, path, inner);
    int handle = inotify_add_watch(watches->fd, full, events);
    if (handle < 0)
        return errno == ENOMEM ? -ENOSPC : -errno;
    *watch = find(watches, handle);
    if (!*watch && (*watch = calloc(1, sizeof **watch))) {
        (*watch)->handle = handle;
        HASH_ADD_INT(watches->by_handle, handle, *watch);
    }
    return *watch ? 0 : -ENOSPC;
}

int watches_add_container(struct watches *watches, const char *path)
{
    struct watch *watch = NULL;
    int result = add(watches, path, "", DIRECTORY_EVENTS, &watch);
    if (!watch)
        return result;
    watch->swept = false;
    watch->job = NULL;
    if (!watch->path || !text_equal(watch->path, path)) {
        free(watch->path);
        watch->path = strdup(path);
    }
    return 0;
}

void watches_sweep(struct watches *watches)
{
    struct watch *watch, *next;
    if (!watches)
        return;
    HASH_ITER (hh, watches->by_handle, watch, next) {
        if (watch->swept && !watch->job)
            drop(watches, watch);
        else
            watch->swept = true;
    }
}

int watches_add_inner(struct watches *watches, void *job, const char *path, const char *inner)
{
    struct watch *watch = NULL;
    int result = add(watches, path, inner, DIRECTORY_EVENTS | IN_MODIFY, &watch);
    if (!watch)
        return result;
    watch->job = job;

    /* The kernel sends a file's own events only while its inode is cached. */
    char events[2 * PATH_MAX];
    snprintf(events, sizeof events, "./%s/%s/cgroup.events", path, inner);
    if (watches->mount->version == 2)
        fstatat(watches->mount->fd, events, &(struct stat){0}, 0);
    return watch->handle;
}

void watches_remove_inner(struct watches *watches, const void *job, int handle)
{
    struct watch *watch = watches ? find(watches, handle) : NULL;
    if (watch && watch->job == job)
        drop(watches, watch);
}

static enum place_event classify(const struct inotify_event *event)
{
    static const struct {
        const char *name;
        enum place_event event;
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

static void take_event(struct watches *watches, const struct inotify_event *event)
{
    const struct watch_listener *listener = &watches->listener;
    const struct watch *watch = find(watches, event->wd);
    if (event->mask & IN_Q_OVERFLOW) {
        listener->on_overflow(listener->context);
    } else if (watch && watch->job) {
        listener->on_job_event(watch->job, classify(event));
    } else if (watch && watch->path && event->len && (event->mask & IN_ISDIR)) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s%s", watch->path, *watch->path ? "/" : "", event->name);
        listener->on_entry(listener->context, path, event->mask & IN_CREATE);
    }
}

/* Says whether there were any, and clears `only_counters` if one was of something else. */
static bool read_events(struct watches *watches, bool *only_counters)
{
    char buffer[BUFFER_BYTES] __attribute__((aligned(__alignof__(struct inotify_event))));
    ssize_t length = read(watches->fd, buffer, sizeof buffer);
    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const void *)(buffer + at);
        *only_counters &= classify(event) <= EVENT_COUNTERS;
        take_event(watches, event);
        at += (ssize_t)(sizeof *event + event->len);
    }
    return length > 0;
}

void watches_drain(struct watches *watches)
{
    bool ignored = false;
    int reads = 0;
    while (watches && reads < READS_PER_DRAIN && read_events(watches, &ignored))
        reads++;
    if (reads)
        watches->listener.on_batch_end(watches->listener.context);
}

static void on_events(uv_poll_t *poll, int status, int events);

static void on_pause_over(uv_timer_t *timer)
{
    uv_poll_start(((struct watches *)timer->data)->poll, UV_READABLE, on_events);
}

static void on_events(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct watches *watches = poll->data;
    bool only_counters = true;
    read_events(watches, &only_counters);
    watches->listener.on_batch_end(watches->listener.context);

    int64_t second = clock_steady_ms() / SECOND_MS;
    watches->wakes = second == watches->second ? watches->wakes + only_counters : 0;
    watches->second = second;
    if (watches->wakes > BUSY_WAKES_PER_SECOND && only_counters) {
        uv_poll_stop(poll);
        uv_timer_start(&watches->pause, on_pause_over, BUSY_PAUSE_MS, 0);
    }
}

struct watches *watches_start(uv_loop_t *loop, const struct cgroup_mount *mount,
                              const struct watch_listener *listener)
{
    struct watches *watches = calloc(1, sizeof *watches);
    int fd = watches ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1;
    uv_poll_t *poll = fd < 0 ? NULL : poll_open(loop, fd, on_events, watches);
    if (!poll) {
        free(watches);
        return NULL;
    }
    *watches = (struct watches){.mount = mount, .listener = *listener, .fd = fd, .poll = poll};
    uv_timer_init(loop, &watches->pause);
    watches->pause.data = watches;
    return watches;
}

static void free_watches(uv_handle_t *pause)
{
    free(pause->data);
}

void watches_stop(struct watches *watches)
{
    if (!watches)
        return;
    struct watch *watch, *next;
    HASH_ITER (hh, watches->by_handle, watch, next)
        drop(watches, watch);
    poll_close(&watches->poll);
    uv_close((uv_handle_t *)&watches->pause, free_watches);
}
