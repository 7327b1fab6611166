/* A thread that takes tasks in order, so that the event loop never waits on a disk or the journal.
 * libuv's pool will not do: its threads are shared, so one stuck task can starve the others. */
#pragma once

#include <stdbool.h>
#include <uv.h>

struct task {
    void (*run)(struct task *task);  /* on the thread */
    void (*done)(struct task *task); /* then on the loop, in the order that they ran; optional */
    struct task *prev, *next;
};

struct worker {
    uv_thread_t thread;
    uv_mutex_t lock;
    uv_cond_t wake;
    uv_async_t finished;
    struct task *waiting, *ran;
    size_t waiting_count;
    bool stopping;
};

/* With a NULL loop no task may have `done`, and `run` may free its task. */
int worker_start(struct worker *worker, uv_loop_t *loop);

/* An urgent task goes ahead of those that wait. */
void worker_submit(struct worker *worker, struct task *task, bool urgent);

size_t worker_backlog(struct worker *worker);

/* Runs what is waiting, ends the thread and delivers the results. */
void worker_stop(struct worker *worker);
