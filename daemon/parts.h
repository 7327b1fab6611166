/* The daemon's parts, for the ticker and the server, which call on most of them. service.c makes
 * them, and each keeps its own state. All of them belong to the event loop's thread. */
#pragma once

#include <uv.h>

#include "daemon/host.h"
#include "daemon/settings.h"

struct parts {
    uv_loop_t *loop;
    const struct host *host;
    const struct settings *settings;
    struct admin_group *admin_group;

    struct runs *runs;
    struct places *places;
    struct owed *owed;
    struct node_log *node_log;
    struct node_watch *node_watch;

    struct discovery *discovery;
    struct kernel_log *kernel_log;
    struct exits *exits;
    struct gpus *gpus;
    struct reader_link *reader;
    struct ticker *ticker;

    struct history *history;
    struct flusher *flusher;
};
