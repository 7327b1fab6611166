/* The events of a troubled node in seeded random orders, and what must hold after each. A failure
 * names the seed. */
#include <stdlib.h>

#include "tests/unit/run/rig.h"
#include "tests/unit/test.h"

enum { ORDERS = 2000, EVENTS = 80, JOB_IDS = 3 };

struct order {
    struct rig rig;
    uint64_t seed, first_seed;
    struct rig_run *latest[JOB_IDS]; /* of each id */
    bool requeued[JOB_IDS];
    /* In the store, only time tells a requeued job's hook from that of its next run. So an order
     * has requeues or steps of the clock, and not both. */
    bool steps_clock;
    bool stopped;
    bool crashed; /* what had not been saved was lost */
};

static int64_t pick(struct order *order, int64_t least, int64_t most)
{
    return test_random(&order->seed, least, most);
}

static bool one_in(struct order *order, int64_t count)
{
    return pick(order, 1, count) == 1;
}

static void appear(struct order *order, int id)
{
    struct rig *rig = &order->rig;
    struct rig_run *run = order->latest[id];
    if (run && !run->hooked && (run->over || rig->cgroups[run->cgroup].exists))
        return;
    if (run && run->hooked && rig->cgroups[run->cgroup].exists)
        return;
    if (!run || run->hooked) {
        if (run && rig->state != RIG_UP)
            return;
        /* Slurm holds a requeued job back, and uses an id anew only much later. */
        if (run) {
            rig_settle(rig);
            rig_wait(rig, 3 * MINUTE_MS);
        }
        bool again = run && order->requeued[id];
        run = order->latest[id] = rig_submit(rig, id + 1, again ? run->uid : 1000 + rig->run_count,
                                             again ? run->restart_count + 1 : 0, one_in(order, 2));
    }
    rig_start_step(rig, run, pick(order, 10, 900) * MIB);
}

/* Only a hook that comes in good time is that of a requeued job. */
static void hook(struct order *order, int id)
{
    struct rig *rig = &order->rig;
    struct rig_run *run = order->latest[id];
    order->requeued[id] = rig->now_ms - rig->cgroups[run->cgroup].end_ms < MINUTE_MS &&
                          !order->steps_clock && one_in(order, 2);
    rig_hook(rig, run, order->requeued[id]);
}

static void job_event(struct order *order, int id)
{
    enum { APPEAR, KILL, EMPTY, VANISH, HOOK, KINDS };
    struct rig *rig = &order->rig;
    struct rig_run *run = order->latest[id];
    struct rig_cgroup *cgroup = run ? &rig->cgroups[run->cgroup] : NULL;
    int64_t kind = cgroup ? pick(order, 0, KINDS - 1) : APPEAR;
    if (kind == APPEAR) {
        appear(order, id);
    } else if (kind == KILL && !known(cgroup->end_ms)) {
        rig_kill(rig, cgroup, !one_in(order, 4));
    } else if (kind == EMPTY || kind == VANISH) {
        (kind == EMPTY ? rig_empty : rig_remove)(rig, cgroup);
        run->over |= run->has_script || one_in(order, 3);
    } else if (kind == HOOK && run->over && !run->hooked) {
        hook(order, id);
    }
    if (!one_in(order, 3))
        rig_deliver_events(rig);
}

static bool is_stored(const struct rig *rig, const struct rig_run *run)
{
    record_list records = rig_store_records(&rig->store);
    bool stored = false;
    LIST_EACH (record, &records)
        stored |= record->exit_code == run - rig->runs;
    record_list_free(&records);
    return stored;
}

static void trouble(struct order *order)
{
    enum { STALL, STALL_TOO, STOP, CRASH, REBOOT, RELOAD, STEP_CLOCK, KINDS };
    struct rig *rig = &order->rig;
    int64_t kind = pick(order, 0, KINDS - 1);
    order->stopped |= kind == STOP || kind == CRASH || kind == REBOOT;
    order->crashed |= kind == CRASH || kind == REBOOT;
    /* Slurm does not call a hook again, but here every record must come to have its own. */
    if ((kind == CRASH || kind == REBOOT) && rig->state != RIG_DOWN)
        for (int id = 0; id < JOB_IDS; id++)
            if (order->latest[id] && !is_stored(rig, order->latest[id]))
                order->latest[id]->hooked = false;
    if (kind == STALL || kind == STALL_TOO)
        rig_stall(rig);
    else if (kind == STOP || kind == CRASH)
        rig_stop(rig, kind == STOP);
    else if (kind == REBOOT)
        rig_reboot(rig);
    else if (kind == RELOAD)
        rig_reload(rig, pick(order, 1, 4) * 500);
    else if (order->steps_clock)
        rig->clock_step_ms += pick(order, 0, 1) ? HOUR_MS + 1 : -HOUR_MS;
}

static void recover(struct order *order)
{
    rig_resume(&order->rig);
    rig_start(&order->rig, one_in(order, 3));
}

static void play(struct order *order)
{
    struct rig *rig = &order->rig;
    rig_start(rig, false);
    rig_settle(rig);
    for (int i = 0; i < EVENTS; i++) {
        int64_t kind = pick(order, 0, 19);
        if (kind < 9)
            job_event(order, (int)pick(order, 0, JOB_IDS - 1));
        else if (kind < 11)
            rig_answer(rig);
        else if (kind < 13)
            rig_wait(rig, pick(order, 1, 12 * SECOND_MS));
        else if (kind == 13)
            rig_load(rig);
        else if (kind == 14)
            trouble(order);
        else if (kind < 17)
            recover(order);
        else if (rig->flushing)
            rig_end_flush(rig, !one_in(order, 5));
        else
            rig_begin_flush(rig);
        if (one_in(order, 2))
            rig_wait(rig, pick(order, 1, 100));
    }
    recover(order);
    rig_load(rig);
    for (int id = 0; id < JOB_IDS; id++) {
        struct rig_run *run = order->latest[id];
        if (run)
            rig_remove(rig, &rig->cgroups[run->cgroup]);
        if (run && !run->hooked)
            hook(order, id);
    }
    rig_stop(rig, true);
}

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition))                                                                          \
            ck_abort_msg("seed %d: %s", (int)order->first_seed, #condition);                       \
    } while (0)

static void check_kills(const struct order *order, const struct record *record, int run)
{
    const struct rig *rig = &order->rig;
    int64_t true_count = 0, sure_count = 0, lasting_count = 0;
    for (const struct rig_kill *kill = rig->kills; kill < rig->kills + rig->kill_count; kill++) {
        bool own = rig->cgroups[kill->cgroup].run == run;
        true_count += own;
        /* Nothing may be left to show of a step that came and went while the daemon was down. */
        bool lasts =
            own && kill->boot == rig->boot && (rig->runs[run].step_count == 1 || !order->stopped);
        lasting_count += lasts;
        sure_count += lasts && kill->has_context;
        int listed_count = 0;
        LIST_EACH (listed, &record->oom_kills) {
            if (listed->pid != kill->pid)
                continue;
            listed_count++;
            CHECK(order->steps_clock ||
                  llabs(listed->time_ms - rig_wall_ms(rig, kill->time_ms)) < 5 * SECOND_MS);
        }
        CHECK(listed_count <= own);
    }
    CHECK(record->oom_kill_count <= true_count);
    CHECK(or_zero(record->oom_kill_count) >= sure_count);
    CHECK(record->verdict != VERDICT_NO_OOM || !lasting_count);
}

/* The middle of each long outage in which the run had a process, and that its record spans. */
static void check_gaps(const struct order *order, const struct record *record, int run)
{
    const struct rig *rig = &order->rig;
    LIST_EACH (outage, &rig->outages)
        for (const struct rig_cgroup *cgroup = rig->cgroups;
             cgroup < rig->cgroups + rig->cgroup_count; cgroup++) {
            int64_t start_ms = max_of(outage->start_ms, cgroup->start_ms);
            int64_t end_ms = min_of(outage->end_ms, cgroup->end_ms);
            if (cgroup->run != run || end_ms - start_ms < 6 * SECOND_MS)
                continue;
            int64_t time_ms = rig_wall_ms(rig, (start_ms + end_ms) / 2);
            bool declared = time_ms < record->start_ms && !record->seen_from_start;
            LIST_EACH (gap, &record->gaps)
                declared |= gap->start_ms <= time_ms && time_ms <= gap->end_ms;
            /* Nothing tells of a step that was over before the daemon first saw the job, or that
             * began unseen and went down with the node. */
            bool traceless =
                !rig->runs[run].has_script &&
                (time_ms < record->start_ms || (time_ms > record->end_ms && rig->boot));
            CHECK(declared || (order->stopped && traceless));
        }
}

static void check(const struct order *order)
{
    const struct rig *rig = &order->rig;
    record_list records = rig_store_records(&rig->store);
    int record_counts[RIG_MAX_ITEMS] = {0};
    int64_t kill_count = 0;
    LIST_EACH (record, &records) {
        kill_count += or_zero(record->oom_kill_count);
        CHECK(record->state == STATE_ENDED && record->start_ms <= record->end_ms);
        CHECK(known(record->exit_code));
        int run = (int)record->exit_code;
        record_counts[run]++;
        CHECK(record->uid == rig->runs[run].uid);
        check_kills(order, record, run);
        /* A record that had ended before a step of the clock keeps the old one. */
        if (!order->steps_clock)
            check_gaps(order, record, run);
    }
    for (int run = 0; run < rig->run_count; run++)
        CHECK(record_counts[run] == 1);
    CHECK(rig->store.totals.job_count == (int64_t)records.count);
    CHECK(rig->store.totals.kill_count == kill_count);
    CHECK(rig->announced_count == kill_count ||
          (order->crashed && rig->announced_count > kill_count));
    record_list_free(&records);
}

static void shuffle(int cgroup_version)
{
    static struct order order;
    for (uint64_t seed = 1; seed <= ORDERS; seed++) {
        order = (struct order){.seed = seed, .first_seed = seed, .steps_clock = seed % 4 == 0};
        rig_init(&order.rig, cgroup_version);
        play(&order);
        check(&order);
        rig_free(&order.rig);
    }
}

TEST(any_order_of_events_on_v1_gives_true_records)
{
    shuffle(1);
}

TEST(any_order_of_events_on_v2_gives_true_records)
{
    shuffle(2);
}
