#include "daemon/worker.h"

#include <utlist.h>

static struct task *take_task(struct worker *worker)
{
    uv_mutex_lock(&worker->lock);
    while (!worker->waiting && !worker->stopping)
        uv_cond_wait(&worker->wake, &worker->lock);
    struct task *task = worker->waiting;
    if (task) {
        DL_DELETE(worker->waiting, task);
        worker->waiting_count--;
    }
    uv_mutex_unlock(&worker->lock);
    return task;
}

static void work(void *argument)
{
    struct worker *worker = argument;
    for (struct task *task; (task = take_task(worker));) {
        bool reports = task->done;
        task->run(task);
        if (!reports)
            continue;
        uv_mutex_lock(&worker->lock);
        DL_APPEND(worker->ran, task);
        uv_mutex_unlock(&worker->lock);
        uv_async_send(&worker->finished);
    }
}

static void deliver(uv_async_t *handle)
{
    struct worker *worker = handle->data;
    uv_mutex_lock(&worker->lock);
    struct task *task = worker->ran;
    worker->ran = NULL;
    uv_mutex_unlock(&worker->lock);
    while (task) {
        struct task *next = task->next;
        task->done(task);
        task = next;
    }
}

int worker_start(struct worker *worker, uv_loop_t *loop)
{
    *worker = (struct worker){.finished.data = worker};
    int result = uv_mutex_init(&worker->lock);
    if (result == 0)
        result = uv_cond_init(&worker->wake);
    if (result == 0 && loop)
        result = uv_async_init(loop, &worker->finished, deliver);
    return result == 0 ? uv_thread_create(&worker->thread, work, worker) : result;
}

void worker_submit(struct worker *worker, struct task *task, bool urgent)
{
    uv_mutex_lock(&worker->lock);
    if (urgent)
        DL_PREPEND(worker->waiting, task);
    else
        DL_APPEND(worker->waiting, task);
    worker->waiting_count++;
    uv_cond_signal(&worker->wake);
    uv_mutex_unlock(&worker->lock);
}

size_t worker_backlog(struct worker *worker)
{
    uv_mutex_lock(&worker->lock);
    size_t count = worker->waiting_count;
    uv_mutex_unlock(&worker->lock);
    return count;
}

void worker_stop(struct worker *worker)
{
    uv_mutex_lock(&worker->lock);
    worker->stopping = true;
    uv_cond_signal(&worker->wake);
    uv_mutex_unlock(&worker->lock);
    uv_thread_join(&worker->thread);
    deliver(&worker->finished);
}
