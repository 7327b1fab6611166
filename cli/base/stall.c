#include "cli/base/stall.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/text.h"

enum { PATIENCE_SECONDS = 3 };

static _Atomic(const char *) watched;
static atomic_uint idle_seconds;

static void *watch(void *unused)
{
    const char *told = NULL;
    for (;;) {
        /* Each change of user signals every thread, and must not count as a second. */
        struct timespec left = {.tv_sec = 1};
        while (nanosleep(&left, &left) < 0)
            continue;
        const char *path = watched;
        if (++idle_seconds <= PATIENCE_SECONDS || !path || path == told)
            continue;
        char clean[PATH_MAX];
        TEXT_SET(clean, told = path);
        /* Not complain(), whose streams the other thread may hold. */
        dprintf(STDERR_FILENO, "jobmem: still waiting for %s after %ds: is that storage hung?\n",
                clean, PATIENCE_SECONDS);
    }
    return unused;
}

const char *stall_watch(const char *path)
{
    static bool started;
    pthread_t thread;
    stall_note_progress();
    if (path && !started && pthread_create(&thread, NULL, watch, NULL) == 0)
        pthread_detach(thread);
    started |= path != NULL;
    return atomic_exchange(&watched, path);
}

void stall_note_progress(void)
{
    atomic_store_explicit(&idle_seconds, 0, memory_order_relaxed);
}
