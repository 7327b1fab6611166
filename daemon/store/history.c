#include "daemon/store/history.h"

#include <stdlib.h>
#include <utlist.h>

#include "daemon/log.h"
#include "daemon/worker.h"
#include "lib/base/clock.h"
#include "lib/base/units.h"

enum {
    HUNG_MS = 2500,       /* well past the longest query, which the store cuts off after 1 s */
    QUERY_WAIT_MS = 3000, /* less than the CLI waits, so that it hears the reason */
    PATIENCE_MS = 10000,  /* at the start and the stop, where a slow disk is worth waiting for */
};

enum priority { PRIORITY_QUERY, PRIORITY_URGENT_QUERY, PRIORITY_WRITE };

struct history {
    struct worker worker;
    uv_timer_t timer;
    int open_handle_count;
    struct errand *queries; /* those that are not yet answered, oldest first */
    struct store_health last_health, health;

    /* These belong to the store's thread. */
    char directory[PATH_MAX];
    struct store *store; /* NULL until it has been opened */
    int open_result;
    bool loaded;
};

/* A trip to the store's thread. It owns all that the thread touches. */
struct errand {
    struct task task;
    struct history *history;
    int (*run)(struct errand *errand);
    int result;
    struct store_health health;
    void *context;

    history_loaded *loaded;
    struct store_past past;

    history_written *written;
    struct store_batch batch;
    enum store_outcome outcome;

    struct history_query query; /* its `done` is NULL once it has been called */
    struct store_found found;
    int64_t deadline_steady_ms;
    struct errand *prev, *next;
};

const struct store_health *history_health(struct history *history)
{
    struct store_health *health = &history->health;
    enum store_state before = health->state;
    int64_t busy_ms = worker_busy_ms(&history->worker);
    *health = history->last_health;
    if (busy_ms >= HUNG_MS) {
        health->state = STORE_HUNG;
        error_set(&health->error, 0, "its disk has not answered for %s",
                  duration_text(busy_ms).text);
    }
    if (health->state != STORE_OK && before == STORE_OK)
        log_print(LOG_ERR, "cannot %s the history (%s): answering from memory, and trying again",
                  health->write_failed ? "write" : "read", health->error.text);
    else if (health->state == STORE_OK && before != STORE_OK)
        log_print(LOG_INFO, "the history is in order again");
    return health;
}

static void free_errand(struct errand *errand)
{
    if (errand->query.free_question)
        errand->query.free_question(errand->query.question);
    store_past_free(&errand->past);
    store_batch_free(&errand->batch);
    store_found_free(&errand->found);
    free(errand);
}

static void answer_query(struct errand *errand, int result)
{
    struct history_query query = errand->query;
    errand->query.done = NULL;
    DL_DELETE(errand->history->queries, errand);
    query.done(query.context, result, result == 0 ? &errand->found : &(struct store_found){0});
}

static void run_errand(struct task *task)
{
    struct errand *errand = (struct errand *)task;
    struct history *history = errand->history;
    errand->health = (struct store_health){
        .state = STORE_FAILING, .bytes = UNKNOWN, .max_bytes = UNKNOWN, .cut_until_ms = UNKNOWN};
    if (!history->store)
        history->open_result =
            store_open(&history->store, history->directory, &errand->health.error);
    errand->result = !history->store ? -EIO : errand->run ? errand->run(errand) : 0;
    if (history->store)
        errand->health = store_health(history->store);
}

static void on_errand_done(struct task *task)
{
    struct errand *errand = (struct errand *)task;
    errand->history->last_health = errand->health;
    if (errand->run)
        history_health(errand->history);
    if (errand->loaded)
        errand->loaded(errand->context, errand->result == 0 ? &errand->past : NULL);
    if (errand->written)
        errand->written(errand->context, &errand->batch, errand->outcome);
    if (errand->query.done)
        answer_query(errand, errand->result);
    free_errand(errand);
}

/* Without `run`, the errand only opens the store. */
static struct errand *submit(struct history *history, struct errand *plan, enum priority priority)
{
    struct errand *errand = malloc(sizeof *errand);
    if (!errand)
        return NULL;
    *errand = *plan;
    errand->history = history;
    errand->task = (struct task){.run = run_errand, .done = on_errand_done, .priority = priority};
    worker_submit(&history->worker, &errand->task);
    return errand;
}

/* A query that the thread has already taken is left to it, and freed when it comes back. */
static void give_up_queries(struct history *history, int64_t due_steady_ms)
{
    while (history->queries && history->queries->deadline_steady_ms <= due_steady_ms) {
        struct errand *errand = history->queries;
        bool withdrawn = worker_withdraw(&history->worker, &errand->task);
        answer_query(errand, history_health(history)->state == STORE_OK ? -ETIMEDOUT : -EIO);
        if (withdrawn)
            free_errand(errand);
    }
}

static void on_timer(uv_timer_t *timer)
{
    struct history *history = timer->data;
    worker_deliver(&history->worker);
    give_up_queries(history, clock_steady_ms());
    if (history->queries) {
        int64_t left_ms = history->queries->deadline_steady_ms - clock_steady_ms();
        uv_timer_start(timer, on_timer, (uint64_t)max_of(left_ms, 1), 0);
    }
}

static int run_query(struct errand *errand)
{
    return errand->query.search(errand->history->store, errand->query.question, &errand->found);
}

int history_query(struct history *history, const struct history_query *query)
{
    struct errand plan = {
        .run = run_query, .query = *query, .deadline_steady_ms = clock_steady_ms() + QUERY_WAIT_MS};
    bool hung = history_health(history)->state == STORE_HUNG;
    enum priority priority = query->urgent ? PRIORITY_URGENT_QUERY : PRIORITY_QUERY;
    struct errand *errand = hung ? NULL : submit(history, &plan, priority);
    if (!errand) {
        query->free_question(query->question);
        return hung ? -EIO : -ENOMEM;
    }
    if (!history->queries)
        uv_timer_start(&history->timer, on_timer, QUERY_WAIT_MS, 0);
    DL_APPEND(history->queries, errand);
    return 0;
}

static int run_load(struct errand *errand)
{
    int result = store_read_past(errand->history->store, &errand->past);
    errand->history->loaded |= result == 0;
    return result;
}

int history_load(struct history *history, history_loaded *done, void *context)
{
    struct errand plan = {.run = run_load, .loaded = done, .context = context};
    return submit(history, &plan, PRIORITY_WRITE) ? 0 : -ENOMEM;
}

static int run_write(struct errand *errand)
{
    if (errand->history->loaded)
        errand->outcome = store_write(errand->history->store, &errand->batch);
    return 0;
}

int history_write(struct history *history, struct store_batch *batch, history_written *done,
                  void *context)
{
    struct errand plan = {.run = run_write, .written = done, .batch = *batch, .context = context};
    *batch = (struct store_batch){0};
    if (submit(history, &plan, PRIORITY_WRITE))
        return 0;
    store_batch_free(&plan.batch);
    return -ENOMEM;
}

bool history_wait(struct history *history)
{
    bool finished = worker_wait(&history->worker, PATIENCE_MS);
    if (!finished)
        give_up_queries(history, INT64_MAX);
    return finished;
}

int history_open(struct history **history, uv_loop_t *loop, const char *directory,
                 struct error *error)
{
    struct history *opened = calloc(1, sizeof *opened);
    int result = opened ? worker_start(&opened->worker, loop) : -ENOMEM;
    if (result < 0) {
        free(opened);
        return error_set(error, result, "cannot start a thread: %s", uv_strerror(result));
    }
    snprintf(opened->directory, sizeof opened->directory, "%s", directory);
    opened->last_health =
        (struct store_health){.bytes = UNKNOWN, .max_bytes = UNKNOWN, .cut_until_ms = UNKNOWN};
    uv_timer_init(loop, &opened->timer);
    opened->timer.data = opened;
    submit(opened, &(struct errand){0}, PRIORITY_WRITE);
    result = history_wait(opened) ? opened->open_result : 0;
    if (result == 0) {
        *history = opened;
        return 0;
    }
    *error = opened->last_health.error;
    history_close(opened);
    return result;
}

static int run_close(struct errand *errand)
{
    errand->health = store_health(errand->history->store);
    store_close(errand->history->store);
    errand->history->store = NULL;
    return 0;
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct history *history = handle->data;
    if (--history->open_handle_count == 0)
        free(history);
}

void history_close(struct history *history)
{
    if (history_wait(history) && history->store)
        submit(history, &(struct errand){.run = run_close}, PRIORITY_WRITE);
    bool stopped = worker_stop(&history->worker, PATIENCE_MS);
    if (!stopped)
        log_print(LOG_ERR, "the history's disk hangs: stopping without what is not yet saved");
    /* A thread that hangs may yet wake, so its memory stays. */
    uv_handle_t *handles[] = {(uv_handle_t *)&history->timer,
                              (uv_handle_t *)&history->worker.finished};
    history->open_handle_count = COUNT_OF(handles);
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        handles[i]->data = history;
        uv_close(handles[i], stopped ? on_handle_closed : NULL);
    }
}
