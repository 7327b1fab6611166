#include "daemon/worker.h"

#include <utlist.h>

#include "lib/base/clock.h"
#include "lib/base/number.h"

static void work(void *argument)
{
    struct worker *worker = argument;
    uv_mutex_lock(&worker->lock);
    while (!worker->stopping) {
        struct task *task = worker->waiting;
        if (!task) {
            uv_cond_wait(&worker->wake, &worker->lock);
            continue;
        }
        DL_DELETE(worker->waiting, task);
        worker->waiting_count--;
        worker->busy_steady_ms = clock_steady_ms();
        uv_mutex_unlock(&worker->lock);
        bool reports = task->done;
        task->run(task);
        uv_mutex_lock(&worker->lock);
        worker->busy_steady_ms = UNKNOWN;
        uv_cond_signal(&worker->progress);
        /* After a stop the loop may be gone. */
        if (reports && !worker->stopping) {
            DL_APPEND(worker->ran, task);
            uv_async_send(&worker->finished);
        }
    }
    uv_mutex_unlock(&worker->lock);
}

void worker_deliver(struct worker *worker)
{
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

static void on_finished(uv_async_t *handle)
{
    worker_deliver(handle->data);
}

int worker_start(struct worker *worker, uv_loop_t *loop)
{
    *worker = (struct worker){.finished.data = worker, .busy_steady_ms = UNKNOWN};
    int result = uv_mutex_init(&worker->lock);
    if (result == 0)
        result = uv_cond_init(&worker->wake);
    if (result == 0)
        result = uv_cond_init(&worker->progress);
    if (result == 0 && loop)
        result = uv_async_init(loop, &worker->finished, on_finished);
    return result == 0 ? uv_thread_create(&worker->thread, work, worker) : result;
}

void worker_submit(struct worker *worker, struct task *task)
{
    uv_mutex_lock(&worker->lock);
    struct task *lower = worker->waiting;
    while (lower && lower->priority >= task->priority)
        lower = lower->next;
    if (lower)
        DL_PREPEND_ELEM(worker->waiting, lower, task);
    else
        DL_APPEND(worker->waiting, task);
    worker->waiting_count++;
    uv_cond_signal(&worker->wake);
    uv_mutex_unlock(&worker->lock);
}

bool worker_withdraw(struct worker *worker, struct task *task)
{
    uv_mutex_lock(&worker->lock);
    struct task *found = worker->waiting;
    while (found && found != task)
        found = found->next;
    if (found) {
        DL_DELETE(worker->waiting, found);
        worker->waiting_count--;
    }
    uv_mutex_unlock(&worker->lock);
    return found;
}

size_t worker_backlog(struct worker *worker)
{
    uv_mutex_lock(&worker->lock);
    size_t count = worker->waiting_count;
    uv_mutex_unlock(&worker->lock);
    return count;
}

static int64_t busy_ms(const struct worker *worker)
{
    return known(worker->busy_steady_ms) ? clock_steady_ms() - worker->busy_steady_ms : 0;
}

int64_t worker_busy_ms(struct worker *worker)
{
    uv_mutex_lock(&worker->lock);
    int64_t taken_ms = busy_ms(worker);
    uv_mutex_unlock(&worker->lock);
    return taken_ms;
}

bool worker_wait(struct worker *worker, int64_t patience_ms)
{
    enum { NS_PER_MS = 1000000 };
    uv_mutex_lock(&worker->lock);
    int64_t left_ms;
    while ((left_ms = patience_ms - busy_ms(worker)) > 0 &&
           (worker->waiting || known(worker->busy_steady_ms)))
        uv_cond_timedwait(&worker->progress, &worker->lock, (uint64_t)left_ms * NS_PER_MS);
    uv_mutex_unlock(&worker->lock);
    worker_deliver(worker);
    return left_ms > 0;
}

bool worker_stop(struct worker *worker, int64_t patience_ms)
{
    bool finished = worker_wait(worker, patience_ms);
    uv_mutex_lock(&worker->lock);
    worker->stopping = true;
    uv_cond_signal(&worker->wake);
    uv_mutex_unlock(&worker->lock);
    if (finished)
        uv_thread_join(&worker->thread);
    return finished;
}
