/* A thread that takes tasks in order, so that the event loop never waits on a disk or the journal.
 * libuv's pool will not do: its threads are shared, so one stuck task can starve the others. */
#pragma once

#include <stdbool.h>
#include <uv.h>

struct task {
    void (*run)(struct task *task);  /* on the thread */
    void (*done)(struct task *task); /* then on the loop, in the order that they ran; optional */
    unsigned priority;               /* a task goes ahead of those with a lower one */
    struct task *prev, *next;
};

struct worker {
    uv_thread_t thread;
    uv_mutex_t lock;
    uv_cond_t wake, progress;
    uv_async_t finished;
    struct task *waiting, *ran;
    size_t waiting_count;
    int64_t busy_steady_ms; /* when the running task began; UNKNOWN without one */
    bool stopping;
};

/* With a NULL loop no task may have `done`, and `run` may free its task. */
int worker_start(struct worker *worker, uv_loop_t *loop);

void worker_submit(struct worker *worker, struct task *task);

/* Takes back a task that has not begun, and says whether it could. */
bool worker_withdraw(struct worker *worker, struct task *task);

size_t worker_backlog(struct worker *worker);

/* How long the running task has taken so far; 0 without one. */
int64_t worker_busy_ms(struct worker *worker);

/* Calls `done` of the tasks that have run. The loop does so by itself when it gets to it. */
void worker_deliver(struct worker *worker);

/* Waits until no task is left, or one has taken `patience_ms`, and delivers. False in that case. */
bool worker_wait(struct worker *worker, int64_t patience_ms);

/* Waits likewise and ends the thread. If that hangs it is left behind, and the worker must stay. */
bool worker_stop(struct worker *worker, int64_t patience_ms);
