#include "tests/unit/run/rig.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/record/record_json.h"
#include "tests/unit/run/rig_source.h"

#define EPOCH_MS INT64_C(1700000000000)

enum { FIRST_VICTIM_PID = 5000 };

static struct found_job job_of(const struct rig *rig, const struct rig_cgroup *cgroup,
                               char path[NAME_SIZE])
{
    const struct rig_run *run = &rig->runs[cgroup->run];
    if (rig->cgroup_version == 1)
        snprintf(path, NAME_SIZE, "slurm/uid_%d/job_%d", run->uid, run->job_id);
    else
        snprintf(path, NAME_SIZE, "slurmstepd.scope/job_%d", run->job_id);
    struct found_job job = {.path = path, .scheduler_name = "slurm"};
    job.scheduler = scheduler_match(path, &job.match);
    return job;
}

static void open_place(struct rig *rig, struct rig_cgroup *cgroup, enum place_past past)
{
    cgroup->source = rig_source_new(rig, cgroup);
    char path[NAME_SIZE];
    struct found_job job = job_of(rig, cgroup, path);
    job.inode = 1 + (cgroup - rig->cgroups);
    cgroup->place =
        places_open(rig->places, &(struct place_setup){&job, cgroup->source, past, 0, NULL});
}

int64_t rig_wall_ms(const struct rig *rig, int64_t time_ms)
{
    return EPOCH_MS + time_ms + rig->clock_step_ms;
}

static int64_t steady_ms(void *context)
{
    const struct rig *rig = context;
    return rig->now_ms - rig->boot_ms;
}

static int64_t wall_ms(void *context)
{
    return rig_wall_ms(context, ((struct rig *)context)->now_ms);
}

static bool ask(void *context, const struct question *question)
{
    *LIST_ADD(&((struct rig *)context)->questions) = *question;
    return true;
}

static bool can_ask(void *context)
{
    return context;
}

static void announce(void *context, const struct record *record, const struct oom_kill *kill,
                     int64_t count)
{
    (void)record, (void)kill;
    ((struct rig *)context)->announced_count += count;
}

void rig_init(struct rig *rig, int cgroup_version)
{
    *rig = (struct rig){.cgroup_version = cgroup_version,
                        .now_ms = 100 * DAY_MS,
                        .outage_ms = 100 * DAY_MS,
                        .node.memory = {64 * GIB, 60 * GIB, 0, 0},
                        .store = {.boot = UNKNOWN, .log_sequence = UNKNOWN}};
    config_init(&rig->config);
}

void rig_free(struct rig *rig)
{
    rig_stop(rig, false);
    rig_store_clear(&rig->store);
    list_free(&rig->outages);
    config_free(&rig->config);
}

struct rig_run *rig_submit(struct rig *rig, int job_id, int uid, int restart_count, bool has_script)
{
    rig->runs[rig->run_count] = (struct rig_run){
        .job_id = job_id, .uid = uid, .restart_count = restart_count, .has_script = has_script};
    return &rig->runs[rig->run_count++];
}

struct rig_cgroup *rig_start_step(struct rig *rig, struct rig_run *run, int64_t anon_bytes)
{
    run->cgroup = rig->cgroup_count++;
    rig->cgroups[run->cgroup] = (struct rig_cgroup){.run = (int)(run - rig->runs),
                                                    .step = run->step_count++,
                                                    .anon_bytes = anon_bytes,
                                                    .peak_bytes = anon_bytes,
                                                    .start_ms = rig->now_ms,
                                                    .end_ms = UNKNOWN,
                                                    .exists = true,
                                                    .made_while_running = rig->state != RIG_DOWN};
    return &rig->cgroups[run->cgroup];
}

/* The victim is a child that no look has seen. */
void rig_kill(struct rig *rig, struct rig_cgroup *cgroup, bool has_context)
{
    cgroup->kill_count++;
    rig->kills[rig->kill_count] =
        (struct rig_kill){(int)(cgroup - rig->cgroups), FIRST_VICTIM_PID + rig->kill_count,
                          rig->now_ms, rig->boot, has_context};
    rig->kill_count++;
}

void rig_empty(struct rig *rig, struct rig_cgroup *cgroup)
{
    cgroup->anon_bytes = 0;
    cgroup->end_ms = min_known(cgroup->end_ms, rig->now_ms);
}

void rig_remove(struct rig *rig, struct rig_cgroup *cgroup)
{
    rig_empty(rig, cgroup);
    cgroup->exists = false;
}

void rig_deliver_events(struct rig *rig)
{
    for (int i = 0; i < rig->cgroup_count && rig->state == RIG_UP; i++) {
        struct rig_cgroup *cgroup = &rig->cgroups[i];
        char path[NAME_SIZE];
        if (!cgroup->reported && cgroup->exists) {
            open_place(rig, cgroup, PLACE_NEW);
        } else if (!cgroup->reported && cgroup->made_while_running) {
            struct found_job job = job_of(rig, cgroup, path);
            runs_missed(rig->daemon, &job, runs_stalled_since_ms(rig->daemon));
        }
        cgroup->reported = true;
        if (cgroup->source && cgroup->exists) {
            places_notice(rig->places, cgroup->place, EVENT_LAYOUT);
        } else if (cgroup->source) {
            places_close(rig->places, cgroup->place);
            cgroup->source = rig_source_free(cgroup->source);
        }
    }
}

static void search(void *context, const char *victim_path, int64_t since_ms)
{
    struct rig *rig = context;
    rig_deliver_events(rig);
    const struct rig_cgroup *cgroup = &rig->cgroups[0];
    char path[NAME_SIZE];
    for (; victim_path && cgroup < rig->cgroups + rig->cgroup_count; cgroup++) {
        struct found_job job = job_of(rig, cgroup, path);
        if (text_after(victim_path, path) && victim_path[strlen(path)] == '/') {
            runs_missed(rig->daemon, &job, since_ms);
            return;
        }
    }
}

/* Every kill on this node is a job's, which the tests hold the records to. */
static void take_stray(void *context, const struct stray_kill *kill)
{
    (void)context, (void)kill;
}

void rig_deliver_lines(struct rig *rig)
{
    while (rig->state == RIG_UP && !rig->without_log && rig->read_kill_count < rig->kill_count) {
        const struct rig_kill *kill = &rig->kills[rig->read_kill_count++];
        struct logged_kill line = {.sequence = rig->read_kill_count,
                                   .uptime_ms = kill->time_ms - rig->boot_ms - rig->log_drift_ms,
                                   .pid = kill->pid,
                                   .uid = rig->runs[rig->cgroups[kill->cgroup].run].uid,
                                   .rss_bytes = MIB,
                                   .anon_bytes = MIB,
                                   .command = "victim",
                                   .at_limit = true};
        if (kill->has_context) {
            char path[NAME_SIZE], step[WORD_SIZE];
            job_of(rig, &rig->cgroups[kill->cgroup], path);
            rig_name_step(rig, &rig->cgroups[kill->cgroup], step);
            snprintf(line.victim_path, sizeof line.victim_path, "%s/step_%s", path, step);
            TEXT_SET(line.limit_path, path);
        }
        if (kill->boot == rig->boot)
            kill_router_take(rig->router, &line);
    }
}

void rig_answer(struct rig *rig)
{
    if (rig->state != RIG_UP || !rig->questions.count)
        return;
    struct question question = rig->questions.items[0];
    LIST_REMOVE(&rig->questions, 0);
    const struct rig_cgroup *cgroup = &rig->cgroups[question.pid - RIG_FIRST_PID];
    char count[16];
    snprintf(count, sizeof count, "%d", rig->runs[cgroup->run].restart_count);
    json_t *reply = rig_has_process(cgroup)
                        ? json_pack("{sI sI s{ss ss}}", "id", (json_int_t)question.id, "age_ms",
                                    (json_int_t)(rig->now_ms - cgroup->start_ms), "fields",
                                    "SLURM_JOB_NAME", "solver", "SLURM_RESTART_COUNT", count)
                        : json_pack("{sI si}", "id", (json_int_t)question.id, "error", ESRCH);
    places_take_reply(rig->places, reply);
    json_decref(reply);
}

void rig_hook(struct rig *rig, struct rig_run *run, bool requeued)
{
    if (rig->state != RIG_UP || !runs_are_loaded(rig->daemon))
        return;
    char id[16];
    snprintf(id, sizeof id, "%d", run->job_id);
    struct run_hook hook = {.scheduler = "slurm",
                            .job_id = id,
                            .alias = "",
                            .cluster = "",
                            .uid = run->uid,
                            .exit_code = run - rig->runs,
                            .restart_count = run->restart_count + requeued,
                            .node_count = 1,
                            .trusted = true};
    rig_deliver_events(rig);
    rig_deliver_lines(rig);
    struct run *found = hook_find_run(rig->daemon, rig->places, &hook);
    if (!found) {
        record_list stored = rig_store_records(&rig->store);
        found = hook_recall_run(rig->daemon, &hook, &stored);
        record_list_free(&stored);
    }
    hook_finish_run(rig->places, found, &hook);
    run->hooked = true;
}

void rig_load(struct rig *rig)
{
    if (rig->state != RIG_UP || runs_are_loaded(rig->daemon))
        return;
    struct rig_store *store = &rig->store;
    struct run_past past = {known(store->boot), store->boot == rig->boot, store->alive_ms};
    rig_store_sort(store);
    for (size_t i = 0; i < store->count; i++) {
        AUTO_RECORD struct record record = {0};
        struct error error;
        if (store->rows[i].notes && record_from_json(&record, store->rows[i].record, &error) == 0)
            places_resume(rig->places, &record, store->rows[i].notes, &past);
    }
    if (!past.same_boot)
        store->totals.unlogged_until_ms = 0;
    runs_loaded(rig->daemon, &store->totals);
    kill_router_take_past(rig->router, &past, store->log_sequence);
}

static void begin_flush(struct rig *rig, bool last)
{
    runs_save(rig->daemon, last, rig_store_add, &rig->batch);
    rig->batch.totals = runs_totals(rig->daemon);
    rig->batch.boot = rig->boot;
    rig->batch.alive_ms = rig->ticked_ms - rig->boot_ms;
    rig->batch.log_sequence = kill_router_sequence(rig->router);
    rig->flushing = true;
}

void rig_begin_flush(struct rig *rig)
{
    /* A flush can come between a kill's count and its line, but a job ends long after both. */
    for (int i = rig->read_kill_count; i < rig->kill_count; i++)
        if (!rig_has_process(&rig->cgroups[rig->kills[i].cgroup]))
            rig_deliver_lines(rig);
    if (rig->state == RIG_UP && !rig->flushing && runs_are_loaded(rig->daemon) &&
        !runs_delay_saving(rig->daemon))
        begin_flush(rig, false);
}

void rig_end_flush(struct rig *rig, bool written)
{
    if (rig->state != RIG_UP || !rig->flushing)
        return;
    if (written)
        rig_store_commit(&rig->store, &rig->batch);
    rig_store_clear(&rig->batch);
    runs_saved(rig->daemon, written, written);
    rig->flushing = false;
}

static void tick(struct rig *rig)
{
    rig_deliver_events(rig);
    places_tick(rig->places);
    rig->ticked_ms = rig->now_ms;
    rig_deliver_lines(rig);
    runs_caught_up(rig->daemon);
    runs_tidy(rig->daemon);
    runs_expect(rig->daemon, steady_ms(rig) + rig->config.interval_ms);
}

void rig_reload(struct rig *rig, int64_t interval_ms)
{
    if (rig->state != RIG_UP)
        return;
    rig->config.interval_ms = interval_ms;
    runs_reload(rig->daemon);
    tick(rig);
}

void rig_wait(struct rig *rig, int64_t duration_ms)
{
    /* The kernel log wakes a daemon that is running. */
    rig_deliver_lines(rig);
    int64_t end_ms = rig->now_ms + duration_ms;
    while (rig->state == RIG_UP && rig->ticked_ms + rig->config.interval_ms <= end_ms) {
        rig->now_ms = max_of(rig->ticked_ms + rig->config.interval_ms, rig->now_ms);
        tick(rig);
    }
    rig->now_ms = end_ms;
}

void rig_settle(struct rig *rig)
{
    rig_load(rig);
    rig_deliver_events(rig);
    while (rig->questions.count)
        rig_answer(rig);
    rig_wait(rig, 2 * rig->config.interval_ms);
    rig_end_flush(rig, true);
    rig_begin_flush(rig);
    rig_end_flush(rig, true);
}

static void end_outage(struct rig *rig)
{
    *LIST_ADD(&rig->outages) = (struct gap){rig->outage_ms, rig->now_ms};
    rig->state = RIG_UP;
}

void rig_open_log(struct rig *rig)
{
    rig->without_log = false;
    rig->read_kill_count = 0;
    kill_router_open(rig->router, steady_ms(rig));
    rig_deliver_lines(rig);
    kill_router_drained(rig->router);
}

void rig_start(struct rig *rig, bool locked)
{
    if (rig->state != RIG_DOWN)
        return;
    end_outage(rig);
    struct run_world world = {
        .context = rig, .steady_ms = steady_ms, .wall_ms = wall_ms, .announce = announce};
    struct reader_calls reader = {.context = rig, .can_ask = can_ask, .ask = ask};
    rig->daemon = runs_new(&world, &rig->config, &rig->node, "wn-16", rig->cgroup_version);
    inquiry_init(&rig->inquiry, &reader, rig->daemon, &rig->config);
    rig->places = places_new(rig->daemon, &rig->inquiry, &rig->node, NULL);
    rig->router = kill_router_new(rig->daemon, rig->places, search, take_stray, rig);
    for (int i = 0; i < rig->cgroup_count; i++) {
        rig->cgroups[i].reported = true;
        if (rig->cgroups[i].exists)
            open_place(rig, &rig->cgroups[i], PLACE_FOUND);
    }
    if (!locked)
        rig_load(rig);
    rig->read_kill_count = rig->kill_count;
    tick(rig);
    if (rig->without_log)
        runs_set_log(rig->daemon, LOG_ABSENT);
    else
        rig_open_log(rig);
}

void rig_stop(struct rig *rig, bool cleanly)
{
    if (rig->state == RIG_DOWN)
        return;
    if (cleanly) {
        rig_resume(rig);
        rig_load(rig);
        rig_end_flush(rig, true);
        tick(rig);
        begin_flush(rig, true);
        rig_end_flush(rig, true);
    }
    rig_stall(rig);
    rig->state = RIG_DOWN;
    rig->flushing = false;
    rig_store_clear(&rig->batch);
    list_free(&rig->questions);
    kill_router_free(rig->router);
    places_free(rig->places);
    runs_free(rig->daemon);
    for (int i = 0; i < rig->cgroup_count; i++)
        rig->cgroups[i].source = rig_source_free(rig->cgroups[i].source);
}

void rig_stall(struct rig *rig)
{
    if (rig->state != RIG_UP)
        return;
    rig->outage_ms = rig->now_ms;
    rig->state = RIG_STALLED;
}

void rig_resume(struct rig *rig)
{
    if (rig->state != RIG_STALLED)
        return;
    end_outage(rig);
    /* The kernel log may well be the first input that the loop serves. */
    if (rig->now_ms % 2)
        rig_deliver_lines(rig);
    tick(rig);
}

void rig_reboot(struct rig *rig)
{
    rig_stop(rig, false);
    for (int i = 0; i < rig->cgroup_count; i++)
        rig_remove(rig, &rig->cgroups[i]);
    for (int i = 0; i < rig->run_count; i++)
        rig->runs[i].over = true;
    rig->boot++;
    rig->boot_ms = rig->now_ms += MINUTE_MS;
    rig->now_ms += 20 * SECOND_MS;
    rig->log_drift_ms = 0;
}
