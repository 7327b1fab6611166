#include "daemon/server/waiters.h"

#include <sys/socket.h>
#include <unistd.h>
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#include "daemon/poll.h"
#include "daemon/server/reply.h"
#include "lib/model/solitude.h"
#include "lib/run/places.h"

enum {
    MOST_WAITERS = 4096,
    MOST_PER_RUN = 64,
    /* The loop may turn thousands of times a second, and has news of a job far less often. */
    ROUND_PAUSE_MS = 50,
    /* A script is alone with its waiter for a moment between any two of its commands. */
    ALONE_INTERVALS = 5,
};

struct waiter {
    struct watched *watched;
    uv_poll_t *poll;
    int fd;
    struct ucred peer;
    struct wish wish;
    struct waiter *prev, *next;
};

/* A run that has waiters. It is known by its id, since the run may be freed at any time. */
struct watched {
    int64_t run_id;
    struct waiters *owner;
    struct waiter *waiters;
    size_t count;
    uint64_t round;         /* the latest that found the run */
    int64_t alone_since_ms; /* UNKNOWN while the job has other processes */
    int64_t checked_ms;
    UT_hash_handle hh;
};

struct waiters {
    const struct parts *parts;
    struct watched *by_run_id;
    size_t count;
    uv_prepare_t before_sleep;
    uv_timer_t pause;
    uint64_t round, round_ms;
};

static struct watched *find(const struct waiters *waiters, int64_t run_id)
{
    struct watched *watched;
    HASH_FIND(hh, waiters->by_run_id, &run_id, sizeof run_id, watched);
    return watched;
}

/* The next round forgets a run that has no waiter left. */
static void hang_up(struct waiter *waiter)
{
    struct watched *watched = waiter->watched;
    poll_close(&waiter->poll);
    DL_DELETE(watched->waiters, waiter);
    watched->count--;
    watched->owner->count--;
    free(waiter);
}

static void forget(struct waiters *waiters, struct watched *watched)
{
    struct waiter *waiter, *next;
    DL_FOREACH_SAFE (watched->waiters, waiter, next)
        hang_up(waiter);
    HASH_DEL(waiters->by_run_id, watched);
    free(watched);
}

struct warning waiters_judge(struct run *run, struct warning_rule rule)
{
    struct warning warning = sampler_warning(run_sampler(run), rule);
    /* With no process left, there is nobody to warn. */
    if (run_phase(run) != RUN_LIVE)
        warning.event = run_is_sampled(run) ? WARNING_NONE : WARNING_ENDED;
    return warning;
}

json_t *waiters_describe(struct run *run, const struct warning *warning)
{
    const struct record *record = run_record(run);
    int64_t kill_count = warning->event ? sampler_summarize(run_sampler(run))->oom_kill_count
                                        : record->oom_kill_count;
    return json_pack("{sI ss ss so so}", "run_id", (json_int_t)record->run_id, "scheduler",
                     record->scheduler, "job_id", record->job_id, "oom_kill_count",
                     known(kill_count) ? json_integer(kill_count) : json_null(), "warning",
                     fields_to_json(&warning_shape, warning, FIELDS_SUMMARY));
}

static bool is_alone(const struct watched *watched, struct run *run)
{
    int64_t pids[MOST_PER_RUN];
    size_t count = 0;
    const struct waiter *waiter;
    DL_FOREACH (watched->waiters, waiter)
        if (!waiter->wish.stay)
            pids[count++] = waiter->peer.pid;
    return solitude_holds(sampler_members(run_sampler(run)), run_record(run)->uid == 0, pids,
                          count);
}

/* A script that waits for all its children, or a scheduler that waits for an empty cgroup, would
 * wait for the waiter for good. A job that holds still is listed seldom, so this asks for more. */
static bool has_been_alone(struct watched *watched, struct run *run, int64_t now_ms)
{
    int64_t interval_ms = run_record(run)->interval_ms;
    if (now_ms - watched->checked_ms < interval_ms)
        return false;
    watched->checked_ms = now_ms;
    if (!is_alone(watched, run)) {
        watched->alone_since_ms = UNKNOWN;
        return false;
    }
    watched->alone_since_ms = min_known(watched->alone_since_ms, now_ms);
    return now_ms - watched->alone_since_ms >= ALONE_INTERVALS * interval_ms;
}

static void attend(struct watched *watched, struct run *run, int64_t now_ms)
{
    bool alone = run_is_sampled(run) && has_been_alone(watched, run, now_ms);
    struct waiter *waiter, *next;
    DL_FOREACH_SAFE (watched->waiters, waiter, next) {
        struct warning warning = waiters_judge(run, waiter->wish.rule);
        if (alone && !waiter->wish.stay &&
            members_find(sampler_members(run_sampler(run)), waiter->peer.pid))
            warning.event = WARNING_ALONE;
        if (warning.event == WARNING_NONE)
            continue;
        reply_send_short(waiter->fd, reply_ok(waiters_describe(run, &warning)));
        hang_up(waiter);
    }
}

/* A look may end a run and free others, so it is not made in the midst of a round. */
static void list_anew(struct waiters *waiters, int64_t now_ms)
{
    struct watched *watched, *next;
    HASH_ITER (hh, waiters->by_run_id, watched, next) {
        struct run *run = known(watched->alone_since_ms) && watched->checked_ms == now_ms
                              ? runs_find(waiters->parts->runs, watched->run_id)
                              : NULL;
        if (run)
            places_look_at(waiters->parts->places, run, LOOK_PROCESSES);
    }
}

static void make_round(struct waiters *waiters, int64_t now_ms)
{
    waiters->round++;
    struct watched *watched, *next;
    RUNS_EACH (run, waiters->parts->runs)
        if ((watched = find(waiters, run_record(run)->run_id))) {
            watched->round = waiters->round;
            attend(watched, run, now_ms);
        }
    /* A run that was joined to an earlier piece has a new id, which its waiters will ask for. */
    HASH_ITER (hh, waiters->by_run_id, watched, next)
        if (!watched->count || watched->round != waiters->round)
            forget(waiters, watched);
    list_anew(waiters, now_ms);
}

/* It is enough that the loop has woken. */
static void on_pause_over(uv_timer_t *timer)
{
    (void)timer;
}

static void before_sleep(uv_prepare_t *handle)
{
    struct waiters *waiters = handle->data;
    uint64_t now_ms = uv_now(handle->loop), due_ms = waiters->round_ms + ROUND_PAUSE_MS;
    if (now_ms < due_ms) {
        uv_timer_start(&waiters->pause, on_pause_over, due_ms - now_ms, 0);
        return;
    }
    waiters->round_ms = now_ms;
    make_round(waiters, (int64_t)now_ms);
    if (!waiters->by_run_id)
        uv_prepare_stop(handle);
}

/* A waiter has nothing more to say, so it has gone, or has broken the protocol. */
static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    hang_up(poll->data);
}

static struct watched *watch(struct waiters *waiters, int64_t run_id)
{
    struct watched *watched = find(waiters, run_id);
    if (watched || !(watched = malloc(sizeof *watched)))
        return watched;
    *watched = (struct watched){.run_id = run_id, .owner = waiters, .alone_since_ms = UNKNOWN};
    HASH_ADD(hh, waiters->by_run_id, run_id, sizeof run_id, watched);
    if (watched->hh.tbl)
        return watched;
    free(watched);
    return NULL;
}

void waiters_add(struct waiters *waiters, int fd, const struct wish *wish)
{
    struct watched *watched = watch(waiters, wish->run_id);
    struct waiter *waiter = watched ? calloc(1, sizeof *waiter) : NULL;
    uv_prepare_start(&waiters->before_sleep, before_sleep);
    if (!waiter) {
        close(fd);
        return;
    }
    *waiter = (struct waiter){.watched = watched, .fd = fd, .wish = *wish};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &waiter->peer, &(socklen_t){sizeof waiter->peer});
    waiter->poll = poll_open(waiters->parts->loop, fd, on_readable, waiter);
    DL_APPEND(watched->waiters, waiter);
    watched->count++;
    waiters->count++;
    if (!waiter->poll)
        hang_up(waiter);
}

bool waiters_have_room(const struct waiters *waiters, int64_t uid, int64_t run_id)
{
    /* Waiters never take the descriptors that sampling needs, and one user takes half at most. */
    size_t most = (size_t)min_of(MOST_WAITERS, waiters->parts->host->fd_limit / 8), own = 0;
    for (const struct watched *watched = waiters->by_run_id; watched; watched = watched->hh.next) {
        if (watched->run_id == run_id && watched->count >= MOST_PER_RUN)
            return false;
        const struct waiter *waiter;
        DL_FOREACH (watched->waiters, waiter)
            own += waiter->peer.uid == uid;
    }
    return waiters->count < most && own < most / 2;
}

size_t waiters_count(const struct waiters *waiters)
{
    return waiters->count;
}

struct waiters *waiters_start(const struct parts *parts)
{
    struct waiters *waiters = calloc(1, sizeof *waiters);
    if (!waiters)
        return NULL;
    waiters->parts = parts;
    uv_prepare_init(parts->loop, &waiters->before_sleep);
    uv_timer_init(parts->loop, &waiters->pause);
    waiters->before_sleep.data = waiters;
    return waiters;
}

void waiters_stop(struct waiters *waiters)
{
    struct watched *watched, *next;
    HASH_ITER (hh, waiters->by_run_id, watched, next)
        forget(waiters, watched);
    uv_prepare_stop(&waiters->before_sleep);
    uv_timer_stop(&waiters->pause);
}

void waiters_free(struct waiters *waiters)
{
    free(waiters);
}
