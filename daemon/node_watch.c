#include "daemon/node_watch.h"

#include <string.h>

#include "daemon/inputs/discovery.h"
#include "daemon/log.h"
#include "daemon/node_log.h"
#include "daemon/worker.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/node/census.h"
#include "lib/node/pressure.h"

enum {
    MAX_UNSAVED_KILLS = 512,
    MAX_UNSAVED_SHORTAGES = 64,
    /* After this long, the node no longer looks as it did at a kill. */
    KILL_AFTERMATH_MS = 10000,
    /* For this long, a pid with the same command is taken to be the process that a census saw. */
    SAME_PROCESS_MS = 60000,
    PATIENCE_MS = 2000,
};

struct node_watch {
    struct task task;
    const struct parts *parts;
    struct worker worker;
    struct pressure pressure;
    bool urgent, busy, stopping, hung;

    /* These belong to the thread while it is busy. */
    struct node_census_setup setup;
    struct shortage census;

    struct holder holders[NODE_MAX_HOLDERS]; /* of the latest census */
    int64_t holders_ms;
    struct node_news unsaved;
    int64_t outside_kill_count;
};

static void run_census(struct task *task)
{
    struct node_watch *watch = (struct node_watch *)task;
    node_census_take(&watch->setup, &watch->census);
}

static void on_census(struct task *task)
{
    struct node_watch *watch = (struct node_watch *)task;
    struct shortage *census = &watch->census;
    LIST_EACH (path, &watch->setup.job_paths)
        free(*path);
    list_free(&watch->setup.job_paths);
    watch->busy = false;

    /* The thread cannot read the site's rules, which a reload may free. */
    for (size_t i = census->holders.count; i--;) {
        const struct holder *holder = &census->holders.items[i];
        if (discovery_is_in_job(watch->parts->discovery, holder->cgroup, NULL)) {
            census->found_bytes -= holder->held_bytes;
            LIST_REMOVE(&census->holders, i);
        }
    }
    memset(watch->holders, 0, sizeof watch->holders);
    for (size_t i = 0; i < census->holders.count; i++)
        watch->holders[i] = census->holders.items[i];
    watch->holders_ms = census->time_ms;

    struct shortage *kept = watch->unsaved.shortages.count < MAX_UNSAVED_SHORTAGES
                                ? LIST_ADD(&watch->unsaved.shortages)
                                : NULL;
    if (kept)
        *kept = *census;
    else
        list_free(&census->holders);
    *census = (struct shortage){0};
    runs_save_soon(watch->parts->runs);
}

static void start_census(struct node_watch *watch)
{
    const struct parts *parts = watch->parts;
    const struct node_point *point = node_log_latest(parts->node_log);
    watch->census = (struct shortage){.time_ms = point->time_ms,
                                      .total_bytes = point->total_bytes,
                                      .available_bytes = point->available_bytes,
                                      .jobs_bytes = point->jobs_bytes};
    RUNS_EACH (run, parts->runs) {
        char *copy = run_is_sampled(run) && run_path(run) ? strdup(run_path(run)) : NULL;
        char **path = copy ? LIST_ADD(&watch->setup.job_paths) : NULL;
        if (path)
            *path = copy;
        else
            free(copy);
    }
    watch->busy = true;
    watch->task = (struct task){.run = run_census, .done = on_census};
    worker_submit(&watch->worker, &watch->task);
}

struct node_watch *node_watch_start(const struct parts *parts)
{
    struct node_watch *watch = calloc(1, sizeof *watch);
    if (!watch || worker_start(&watch->worker, parts->loop) < 0) {
        free(watch);
        return NULL;
    }
    watch->parts = parts;
    watch->setup =
        (struct node_census_setup){.mount = &parts->host->mount, .proc_fd = parts->host->proc_fd};
    watch->unsaved.lost_until_ms = UNKNOWN;
    return watch;
}

void node_watch_stop(struct node_watch *watch)
{
    watch->stopping = true;
    watch->hung = !worker_stop(&watch->worker, PATIENCE_MS);
}

void node_watch_free(struct node_watch *watch)
{
    /* A thread that hangs may yet wake, so its memory stays. */
    if (watch->hung)
        return;
    node_news_free(&watch->unsaved);
    free(watch);
}

void node_watch_take_sample(struct node_watch *watch)
{
    if (!watch->busy && !watch->stopping &&
        pressure_take_sample(&watch->pressure, node_log_latest(watch->parts->node_log),
                             clock_steady_ms()))
        start_census(watch);
}

bool node_watch_wants_ticks(const struct node_watch *watch)
{
    return pressure_is_high(&watch->pressure);
}

bool node_watch_take_urgency(struct node_watch *watch)
{
    bool urgent = watch->urgent;
    watch->urgent = false;
    return urgent;
}

static void look_after_kill(struct node_watch *watch, enum kill_cause cause, int64_t time_ms)
{
    if (cause == CAUSE_NODE && clock_wall_ms() - time_ms < KILL_AFTERMATH_MS)
        watch->urgent |= pressure_take_kill(&watch->pressure, clock_steady_ms());
}

void node_watch_take_job_kill(struct node_watch *watch, const struct record *record,
                              const struct oom_kill *kill)
{
    look_after_kill(watch, kill_cause_of(record, kill), kill->time_ms);
}

static const struct holder *find_holder(const struct node_watch *watch,
                                        const struct node_kill *kill)
{
    if (llabs(kill->time_ms - watch->holders_ms) > SAME_PROCESS_MS)
        return NULL;
    for (size_t i = 0; i < NODE_MAX_HOLDERS; i++)
        if (watch->holders[i].pid == kill->pid &&
            text_equal(watch->holders[i].command, kill->command))
            return &watch->holders[i];
    return NULL;
}

static struct node_kill describe(const struct node_watch *watch, const struct stray_kill *stray)
{
    const struct logged_kill *logged = stray->logged;
    struct node_kill kill = {
        .time_ms = max_of(stray->steady_ms + runs_clock_offset_ms(watch->parts->runs), 0),
        .cause = logged->at_limit ? CAUSE_LIMIT
                 : logged->numa   ? CAUSE_NUMA
                                  : CAUSE_NODE,
        .pid = logged->pid,
        .uid = logged->uid,
        .rss_bytes = logged->rss_bytes,
        .log_sequence = logged->sequence};
    TEXT_SET(kill.command, logged->command);
    TEXT_SET(kill.limit_cgroup, logged->limit_path);
    const struct holder *holder = find_holder(watch, &kill);
    if (discovery_is_in_job(watch->parts->discovery, logged->victim_path, kill.job_id)) {
        kill.place = VICTIM_IN_JOB;
        TEXT_SET(kill.cgroup, logged->victim_path);
    } else if (logged->path_is_whole) {
        kill.place = VICTIM_OUTSIDE;
        TEXT_SET(kill.cgroup, *logged->victim_path ? logged->victim_path : "/");
    } else if (holder) {
        kill.place = VICTIM_OUTSIDE;
        TEXT_SET(kill.cgroup, holder->cgroup);
    }
    if (holder)
        kill.uid = holder->uid;
    return kill;
}

void node_watch_take_stray_kill(struct node_watch *watch, const struct stray_kill *stray)
{
    struct node_kill kill = describe(watch, stray);
    if (kill.place == VICTIM_IN_JOB && stray->may_be_counted)
        return;
    watch->outside_kill_count += kill.place == VICTIM_OUTSIDE;
    log_stray_kill(&kill);

    /* Kills at a limit can come in floods, and leave room for the others. */
    size_t room = kill.cause == CAUSE_NODE ? 2 * MAX_UNSAVED_KILLS : MAX_UNSAVED_KILLS;
    struct node_news *news = &watch->unsaved;
    struct node_kill *kept = news->kills.count < room ? LIST_ADD(&news->kills) : NULL;
    if (kept)
        *kept = kill;
    else
        news->lost_until_ms = max_of(news->lost_until_ms, kill.time_ms);
    runs_save_soon(watch->parts->runs);
    look_after_kill(watch, kill.cause, kill.time_ms);
}

int64_t node_watch_outside_kill_count(const struct node_watch *watch)
{
    return watch->outside_kill_count;
}

void node_watch_take_past(struct node_watch *watch, int64_t outside_kill_count)
{
    watch->outside_kill_count = min_of(watch->outside_kill_count + outside_kill_count, NUMBER_MAX);
}

const struct node_news *node_watch_unsaved(const struct node_watch *watch)
{
    return &watch->unsaved;
}

void node_watch_release(struct node_watch *watch, const struct node_news *saved)
{
    struct node_news *news = &watch->unsaved;
    for (size_t i = 0; i < saved->kills.count; i++)
        LIST_REMOVE(&news->kills, 0);
    for (size_t i = 0; i < saved->shortages.count; i++) {
        list_free(&news->shortages.items->holders);
        LIST_REMOVE(&news->shortages, 0);
    }
    if (!news->kills.count)
        list_free(&news->kills);
}
