#include "daemon/store/history.h"

#include <errno.h>
#include <string.h>

#include "tests/unit/test.h"

static uv_loop_t loop;
static struct history *history;
static uv_sem_t entered, released;
static char order[8]; /* a letter for each answer, as it came */
static int last_result, freed_count;
static enum store_outcome last_outcome;
static int64_t loaded_job_total;

static void open_history(void)
{
    struct error error;
    uv_sem_init(&entered, 0);
    uv_sem_init(&released, 0);
    uv_loop_init(&loop);
    ck_assert_msg(history_open(&history, &loop, test_dir(), &error) == 0, "%s", error.text);
}

static void close_history(void)
{
    history_close(history);
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(uv_loop_close(&loop), 0);
}

/* The question "h" hangs until it is released. */
static int search(struct store *store, const void *question, struct store_found *found)
{
    (void)found;
    if (*(const char *)question == 'h') {
        uv_sem_post(&entered);
        uv_sem_wait(&released);
    }
    return store_check(store);
}

static void count_freed(void *question)
{
    (void)question;
    freed_count++;
}

static void on_answer(void *letter, int result, struct store_found *found)
{
    (void)found;
    order[strlen(order)] = *(char *)letter;
    last_result = result;
}

static int ask(char letter, bool urgent)
{
    static char letters[UCHAR_MAX + 1];
    char *question = &letters[(unsigned char)letter];
    *question = letter;
    return history_query(history, &(struct history_query){search, question, count_freed, on_answer,
                                                          question, urgent});
}

static void on_written(void *context, const struct store_batch *batch, enum store_outcome outcome)
{
    (void)context, (void)batch;
    order[strlen(order)] = 'w';
    last_outcome = outcome;
}

static void write_job_total(int64_t job_total)
{
    struct store_batch batch = {.meta.job_total = job_total, .max_size_bytes = UNKNOWN};
    ck_assert_int_eq(history_write(history, &batch, on_written, NULL), 0);
}

static void on_loaded(void *context, const struct store_past *past)
{
    (void)context;
    loaded_job_total = past->meta.job_total;
}

static int64_t load_job_total(void)
{
    ck_assert_int_eq(history_load(history, on_loaded, NULL), 0);
    ck_assert(history_wait(history));
    return loaded_job_total;
}

TEST(a_write_goes_ahead_of_every_query_and_an_urgent_query_ahead_of_the_rest)
{
    open_history();
    ask('h', false);
    uv_sem_wait(&entered);
    ask('a', false);
    ask('u', true);
    ask('v', true);
    write_job_total(1);
    uv_sem_post(&released);
    ck_assert(history_wait(history));
    ck_assert_str_eq(order, "hwuva");
    close_history();
}

TEST(nothing_is_written_over_a_past_that_was_not_read)
{
    open_history();
    write_job_total(7);
    ck_assert_int_eq(load_job_total(), 0);
    ck_assert_int_eq(last_outcome, STORE_WROTE_NOTHING);
    write_job_total(7);
    ck_assert_int_eq(load_job_total(), 7);
    ck_assert_int_eq(last_outcome, STORE_WROTE_ALL);
    close_history();
}

TEST(queries_on_a_hung_thread_fail_once_and_are_freed_when_it_lets_go)
{
    open_history();
    ask('h', false);
    uv_sem_wait(&entered);
    ask('a', false);
    /* UV_RUN_ONCE would go on to sleep for good after a timer that was already due. */
    while (strlen(order) < 2) {
        uv_run(&loop, UV_RUN_NOWAIT);
        uv_sleep(10);
    }
    ck_assert_int_lt(last_result, 0);
    ck_assert_int_eq(history_health(history)->state, STORE_HUNG);
    ck_assert_int_eq(ask('r', true), -EIO);
    ck_assert_int_eq(freed_count, 2);

    uv_sem_post(&released);
    ck_assert(history_wait(history));
    ck_assert_int_eq(freed_count, 3);
    ck_assert_int_eq(history_health(history)->state, STORE_OK);
    ck_assert_int_eq(ask('b', false), 0);
    ck_assert(history_wait(history));
    ck_assert_str_eq(order, "hab");
    ck_assert_int_eq(last_result, 0);
    close_history();
}
