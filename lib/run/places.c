#include "lib/run/places.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

enum {
    /* A scheduler puts the first process into a new cgroup well within this time, as a rule. */
    EXPECTANT_MS = 5000,
    /* It is looked for at each tick for this long, since no event need tell of it. */
    SEARCH_MS = 60000,
    /* A short job must be caught between its exec and its exit, just after its cgroup changed. */
    EAGER_MS = 1000,
    /* An unused cgroup's peak is that of its own bookkeeping. */
    USED_PEAK_BYTES = 1 << 20,
};

struct place {
    struct found_job job; /* its texts are the two below */
    char *path, scheduler_name[WORD_SIZE];
    struct source *source; /* NULL once it is gone */
    int64_t scheduler_uid;
    void *owner;

    enum place_past past;
    struct run *run; /* sampled or draining */
    int64_t opened_ms, changed_ms;
    bool restless;
};

typedef LIST_OF(struct place *) place_list;

struct places {
    struct runs *runs;
    struct inquiry *inquiry;
    struct node_view *node;
    leader_watcher *watch_leader;
    place_list all;
    place_list restless; /* the few that need looks between ticks, so the rest are not visited */
};

struct places *places_new(struct runs *runs, struct inquiry *inquiry, struct node_view *node,
                          leader_watcher *watch_leader)
{
    struct places *places = malloc(sizeof *places);
    if (places)
        *places = (struct places){
            .runs = runs, .inquiry = inquiry, .node = node, .watch_leader = watch_leader};
    return places;
}

static void free_place(struct place *place)
{
    free(place->path);
    free(place);
}

void places_free(struct places *places)
{
    LIST_EACH (place, &places->all)
        free_place(*place);
    list_free(&places->all);
    list_free(&places->restless);
    free(places);
}

static bool add_to(place_list *list, struct place *place)
{
    struct place **added = LIST_ADD(list);
    if (added)
        *added = place;
    return added;
}

static void remove_from(place_list *list, const struct place *place)
{
    for (size_t i = list->count; i--;)
        if (list->items[i] == place)
            LIST_REMOVE(list, i);
}

struct place *places_open(struct places *places, const struct place_setup *setup)
{
    struct place *place = calloc(1, sizeof *place);
    if (!place)
        return NULL;
    if (!(place->path = strdup(setup->job->path)) || !add_to(&places->all, place)) {
        free_place(place);
        return NULL;
    }
    TEXT_SET(place->scheduler_name, setup->job->scheduler_name);
    place->job = *setup->job;
    place->job.path = place->path;
    place->job.scheduler_name = place->scheduler_name;
    place->source = setup->source;
    place->scheduler_uid = setup->scheduler_uid;
    place->owner = setup->owner;
    place->past = setup->past;
    place->opened_ms = min_known(runs_now_ms(places->runs), runs_stalled_since_ms(places->runs));
    return place;
}

bool place_is_gone(const struct place *place)
{
    return !place->source;
}

bool place_is_sampled(const struct place *place)
{
    return place->run && run_is_sampled(place->run);
}

static bool is_slot(const struct place *place)
{
    return place->job.scheduler && place->job.scheduler->reuses_cgroup;
}

/* Whether it is new, and its first process is still awaited. */
static bool is_expectant(const struct place *place, int64_t now_ms, int64_t patience_ms)
{
    return place->source && place->past == PLACE_NEW && now_ms - place->opened_ms < patience_ms;
}

static void end_run(struct places *places, struct place *place, enum run_ending ending)
{
    struct run *run = place->run;
    place->run = NULL;
    if (run_is_sampled(run))
        runs_end(places->runs, run, ending);
    else
        run_close(run, runs_now_ms(places->runs));
}

/* The directory is gone. */
static void vanish(struct places *places, struct place *place)
{
    /* Every job gets a record, even one whose processes all fell between our looks. */
    int64_t stalled_since_ms = runs_stalled_since_ms(places->runs);
    if (!is_slot(place) &&
        is_expectant(place, min_known(runs_now_ms(places->runs), stalled_since_ms), EXPECTANT_MS))
        runs_missed(places->runs, &place->job, stalled_since_ms);
    if (place->run)
        end_run(places, place, ENDING_REMOVED);
    place->source = NULL;
}

void places_close(struct places *places, struct place *place)
{
    vanish(places, place);
    remove_from(&places->all, place);
    remove_from(&places->restless, place);
    free_place(place);
}

static bool wants_quick_looks(const struct place *place, int64_t now_ms)
{
    return sampler_wants_quick_looks(run_sampler(place->run), run_time_ms(place->run, now_ms));
}

/* Whether it needs looks between ticks. */
static bool is_restless(const struct place *place, int64_t now_ms)
{
    return place_is_sampled(place) &&
           (wants_quick_looks(place, now_ms) || (now_ms - place->changed_ms < EAGER_MS &&
                                                 !identity_is_described(run_identity(place->run))));
}

static void note_if_restless(struct places *places, struct place *place, int64_t now_ms)
{
    if (!place->restless && is_restless(place, now_ms))
        place->restless = add_to(&places->restless, place);
}

static void look(struct places *places, struct place *place, enum look kind)
{
    struct runs *runs = places->runs;
    struct run *run = place->run;
    struct sampler *sampler = run_sampler(run);
    int64_t now_ms = runs_now_ms(runs);
    if (run_look(run, kind, now_ms) == -ENODEV) {
        vanish(places, place);
        return;
    }
    note_if_restless(places, place, now_ms);
    if (!sampler_has_just_listed(sampler))
        return;
    if (runs_log(runs) == LOG_ABSENT)
        sampler_doubt_kills(sampler, 0, run_time_ms(run, now_ms));
    if (run_is_over(run, now_ms)) {
        end_run(places, place, ENDING_EMPTIED);
        return;
    }
    const struct member *leader =
        places->watch_leader ? members_leader(sampler_members(sampler)) : NULL;
    if (leader)
        places->watch_leader(place->owner, leader->place.pid);
    inquiry_pursue(places->inquiry, run, now_ms);
    runs_attend(runs, run);
}

/* `unseen_since_ms` is UNKNOWN if the run's first process has only just come. */
static struct run *begin_run(struct places *places, struct place *place, int64_t unseen_since_ms)
{
    bool found = place->past == PLACE_FOUND, used = place->past == PLACE_USED;
    struct run_setup setup = {.job = &place->job,
                              .sampler = {.source = place->source,
                                          .from_start = !found && !known(unseen_since_ms),
                                          .scheduler_uid = place->scheduler_uid},
                              .unseen_since_ms = found ? UNKNOWN : unseen_since_ms};
    place->run = runs_begin(places->runs, setup);
    if (!place->run)
        return NULL;
    place->past = PLACE_USED;
    if (used)
        sampler_disown_past(run_sampler(place->run));
    return place->run;
}

static void ignore_member(void *context, const struct member *member,
                          const struct process_status *before)
{
    (void)context, (void)member, (void)before;
}

/* Whether the place has processes, and optionally the owner of the first of them. */
static bool has_processes(struct place *place, int64_t *uid)
{
    struct members members = {0};
    place->source->refresh(place->source);
    members_list(&members, place->source, 0);
    if (uid) {
        members_read(&members, place->source, ignore_member, NULL);
        *uid = members_leader(&members) ? members_leader(&members)->status.uid : UNKNOWN;
    }
    bool any = members.list.count;
    members_free(&members);
    return any;
}

/* A job came and went unseen, and left its cgroup to be read. */
static void record_unseen(struct places *places, struct place *place, int64_t since_ms)
{
    if (runs_adopt_path(places->runs, &place->job))
        place->past = PLACE_USED;
    else if (begin_run(places, place, since_ms))
        look(places, place, LOOK_THOROUGH);
    if (place->run && run_phase(place->run) == RUN_EMPTY)
        end_run(places, place, ENDING_EMPTIED);
}

/* Begins a run if the place has come to hold one. It waits `patience_ms` for a first process. */
static void look_for_job(struct places *places, struct place *place, int64_t patience_ms)
{
    if (has_processes(place, NULL)) {
        if (!place->run && begin_run(places, place, runs_stalled_since_ms(places->runs)))
            look(places, place, LOOK_THOROUGH);
        return;
    }
    if (place->run)
        end_run(places, place, ENDING_EMPTIED);
    if (place->past == PLACE_FOUND)
        place->past = PLACE_USED;
    if (place->past == PLACE_NEW && !is_expectant(place, runs_now_ms(places->runs), patience_ms) &&
        place->source->read_peak(place->source) >= USED_PEAK_BYTES)
        record_unseen(places, place, place->opened_ms);
}

void places_notice(struct places *places, struct place *place, enum place_event event)
{
    if (!place->source || event == EVENT_NONE)
        return;
    int64_t now_ms = runs_now_ms(places->runs);
    if (event >= EVENT_PROCESSES)
        place->changed_ms = now_ms;
    if (!place_is_sampled(place)) {
        look_for_job(places, place, EXPECTANT_MS);
        return;
    }
    struct sampler *sampler = run_sampler(place->run);
    sampler_note_report(sampler, run_time_ms(place->run, now_ms));
    if (event == EVENT_LAYOUT)
        look(places, place, LOOK_THOROUGH);
    else if (event == EVENT_PROCESSES || sampler_kill_is_waiting(sampler))
        look(places, place, LOOK_PROCESSES);
    else
        note_if_restless(places, place, now_ms);
}

void places_expect_no_more(struct places *places, const struct run_hook *hook)
{
    LIST_EACH (each, &places->all) {
        struct place *place = *each;
        const char *id = place->job.match.job_id;
        if (place->source && place->past == PLACE_NEW &&
            text_equal(place->scheduler_name, hook->scheduler) &&
            (text_equal(id, hook->job_id) || text_equal(id, hook->alias)))
            look_for_job(places, place, 0);
    }
}

bool places_recall(struct places *places, const char *path, int64_t since_ms)
{
    LIST_EACH (each, &places->all) {
        struct place *place = *each;
        if (!place->source || !text_below(path, place->path))
            continue;
        if (!place->run)
            record_unseen(places, place, place->past == PLACE_NEW ? place->opened_ms : since_ms);
        return true;
    }
    return false;
}

static struct place *place_of(const struct places *places, const struct run *run)
{
    LIST_EACH (place, &places->all)
        if ((*place)->run == run)
            return *place;
    return NULL;
}

void places_look_at(struct places *places, struct run *run, enum look kind)
{
    if (run_is_sampled(run))
        look(places, place_of(places, run), kind);
}

void places_list_processes(struct places *places)
{
    LIST_EACH (place, &places->all)
        if (place_is_sampled(*place))
            look(places, *place, LOOK_PROCESSES);
}

void places_count_kills(struct places *places)
{
    LIST_EACH (place, &places->all)
        if (place_is_sampled(*place))
            places_notice(places, *place, EVENT_COUNTERS);
}

static void sum_node(struct places *places)
{
    struct node_view *node = places->node;
    node->job_count = node->needed_bytes = 0;
    RUNS_EACH (run, places->runs) {
        int64_t share_bytes = sampler_take_node_share(run_sampler(run));
        node->job_count += known(share_bytes);
        node->needed_bytes += or_zero(share_bytes);
    }
}

void places_tick(struct places *places)
{
    int64_t clock_offset_ms = runs_clock_offset_ms(places->runs);
    int64_t now_ms = runs_now_ms(places->runs);
    LIST_EACH (each, &places->all) {
        struct place *place = *each;
        if (place_is_sampled(place)) {
            run_keep_clock(place->run, clock_offset_ms);
            look(places, place, LOOK_TICK);
        } else if (place->run || is_expectant(place, now_ms, SEARCH_MS)) {
            look_for_job(places, place, EXPECTANT_MS);
        }
    }
    sum_node(places);
}

static bool is_eager(const struct places *places, const struct place *place, int64_t now_ms)
{
    return now_ms - place->changed_ms < EAGER_MS && identity_is_eager(run_identity(place->run)) &&
           (inquiry_can_ask(places->inquiry) || !known(run_record(place->run)->uid));
}

void places_look_between(struct places *places, bool quick)
{
    int64_t now_ms = runs_now_ms(places->runs);
    LIST_EACH (each, &places->restless) {
        struct place *place = *each;
        if (place_is_sampled(place) && is_eager(places, place, now_ms))
            look(places, place, LOOK_PROCESSES);
        else if (place_is_sampled(place) && quick && wants_quick_looks(place, now_ms))
            look(places, place, LOOK_QUICK);
    }
}

struct wanted_looks places_want(struct places *places)
{
    int64_t now_ms = runs_now_ms(places->runs);
    struct wanted_looks wanted = {0};
    for (size_t i = places->restless.count; i--;) {
        struct place *place = places->restless.items[i];
        place->restless = is_restless(place, now_ms);
        if (!place->restless) {
            LIST_REMOVE(&places->restless, i);
            continue;
        }
        wanted.quick = wanted.quick || wants_quick_looks(place, now_ms);
        wanted.eager = wanted.eager || is_eager(places, place, now_ms);
    }
    for (size_t i = 0; i < places->all.count && !wanted.ticks; i++)
        wanted.ticks =
            places->all.items[i]->run || is_expectant(places->all.items[i], now_ms, EXPECTANT_MS);
    return wanted;
}

size_t places_running_count(const struct places *places)
{
    size_t count = 0;
    LIST_EACH (place, &places->all)
        count += place_is_sampled(*place);
    return count;
}

int64_t places_cap_bytes(const struct places *places)
{
    int64_t cap_bytes = UNKNOWN;
    LIST_EACH (place, &places->all) {
        if (!place_is_sampled(*place))
            continue;
        if (!known((*place)->source->cap_bytes))
            return UNKNOWN;
        cap_bytes = max_of(cap_bytes, (*place)->source->cap_bytes);
    }
    return cap_bytes;
}

static struct run *begin_next_in_slot(struct places *places, struct place *place, int64_t uid)
{
    struct run *former = place->run;
    end_run(places, place, ENDING_EMPTIED);
    struct run *run = begin_run(places, place, UNKNOWN);
    if (!run)
        return NULL;
    run_record(run)->uid = uid;
    identity_follow(run_identity(run), run_identity(former));
    identity_give_up(run_identity(former));
    return run;
}

void places_take_reply(struct places *places, const json_t *reply)
{
    struct run *run = inquiry_find_asker(places->inquiry, reply);
    if (!run)
        return;
    struct place *place = run_is_sampled(run) ? place_of(places, run) : NULL;
    int64_t next_uid =
        place ? identity_next_owner(run_identity(run), run_sampler(run), reply) : UNKNOWN;
    if (known(next_uid) && !(run = begin_next_in_slot(places, place, next_uid)))
        return;
    int64_t now_ms = runs_now_ms(places->runs);
    inquiry_take_reply(places->inquiry, run, reply, now_ms);
    if (known(next_uid))
        look(places, place, LOOK_THOROUGH);
    else if (place)
        inquiry_pursue_identity(places->inquiry, run, now_ms);
}

void places_finish(struct places *places, struct run *run, const struct run_hook *hook)
{
    struct place *place = place_of(places, run);
    bool processes_remain = run_phase(run) == RUN_LIVE || run_phase(run) == RUN_DRAINING;
    if (run_is_sampled(run))
        end_run(places, place, ENDING_EMPTIED);
    run_finish(run, hook, processes_remain, runs_now_ms(places->runs));
    if (processes_remain)
        place->run = run;
    runs_save_soon(places->runs);
}

/* The run that has gone on in the restored run's cgroup. If the store could be read only late, it
 * has begun already. A cgroup goes on in one run only, however many stored ones claim it. */
static struct run *find_sequel(struct places *places, struct place *place, struct run *restored)
{
    int64_t uid = run_record(restored)->uid, present_uid = UNKNOWN;
    struct run *sequel = NULL;
    RUNS_EACH (run, places->runs)
        if (!sequel && run_is_new(run) && run_began_in_cgroup_of(run, restored))
            sequel = run;
    if (sequel)
        present_uid = run_record(sequel)->uid;
    else if (!place || place->run || (!has_processes(place, &present_uid) && is_slot(place)))
        return NULL;
    /* A slot may have gone to another user's job meanwhile. */
    if (run_is_in_slot(restored) && known(uid) && known(present_uid) && uid != present_uid)
        return NULL;
    return sequel ? sequel : begin_run(places, place, UNKNOWN);
}

void places_resume(struct places *places, const struct record *record, const json_t *notes,
                   const struct run_past *past)
{
    struct runs *runs = places->runs;
    struct run *restored = runs_restore(runs, record, notes, past);
    if (!restored)
        return;
    struct place *place = NULL;
    LIST_EACH (each, &places->all)
        if ((*each)->source && run_was_at(restored, (*each)->path, (*each)->job.inode))
            place = *each;

    int64_t now_ms = runs_now_ms(runs);
    bool paused = run_phase(restored) == RUN_PAUSED;
    struct run *sequel = run_is_sampled(restored) ? find_sequel(places, place, restored) : NULL;
    if (sequel) {
        runs_resume(runs, sequel, restored);
    } else if (run_is_sampled(restored)) {
        run_end_unseen(restored, past, now_ms, now_ms + runs_clock_offset_ms(runs));
    } else if (run_phase(restored) == RUN_DRAINING && place) {
        if (place->run)
            runs_discard(runs, place->run);
        place->run = restored;
    } else if (run_phase(restored) == RUN_DRAINING) {
        run_close(restored, now_ms);
    }
    if (!place)
        return;
    place->past = PLACE_USED;
    /* It filled again while we were away, and the kills of that time are the new piece's. */
    if (paused && !place->run && has_processes(place, NULL))
        begin_run(places, place, past->alive_ms);
}
