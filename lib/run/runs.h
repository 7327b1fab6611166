/* The runs that are in memory, from their first sample until the store has them and nothing more
 * is expected of them. This module owns them: it gives them ids, joins their pieces, announces
 * their kills and frees them. A run's address is valid while it is sampled or draining, and
 * otherwise until the next call that settles or tidies. */
#pragma once

#include "lib/run/run.h"

/* All that the runs need of the world, so that a test can stand in for it. */
struct run_world {
    void *context;
    int64_t (*steady_ms)(void *context);
    int64_t (*wall_ms)(void *context);

    /* Optional. Gives runs_lineage() the exit records that are waiting. */
    void (*read_exits)(void *context);

    /* Called once for each kill, or for `count` of them in a flood. */
    void (*announce)(void *context, const struct record *record, const struct oom_kill *kill,
                     int64_t count);

    /* Optional. Called once for a run, when it is first near its limit or heading for it. */
    void (*warn)(void *context, const struct record *record, const struct warning *warning);
};

struct run_totals {
    int64_t last_run_id;
    int64_t job_count, kill_count, limit_kill_count, node_kill_count;
    /* When a run with a kill last ended while the log was not watched, on the steady clock; or 0.
     * The log's lines up to then may be of kills that have been counted. */
    int64_t unlogged_until_ms;
};

enum log_state { LOG_AWAITED, LOG_WATCHED, LOG_ABSENT };

struct runs;

/* It borrows `config` and `node`. NULL when memory is short. */
struct runs *runs_new(const struct run_world *world, const struct config *config,
                      const struct node_view *node, const char *host, int64_t cgroup_version);
void runs_free(struct runs *runs);

/* Oldest first. */
size_t runs_count(const struct runs *runs);
struct run *runs_at(const struct runs *runs, size_t index);

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define RUNS_EACH(item, runs)                                                                      \
    for (size_t item##_index = 0, item##_turn = 1; item##_turn && item##_index < runs_count(runs); \
         item##_index++)                                                                           \
        for (struct run *item = (item##_turn = 0, runs_at(runs, item##_index)); !item##_turn;      \
             item##_turn = 1)
/* NOLINTEND(bugprone-macro-parentheses) */

struct run *runs_find(const struct runs *runs, int64_t run_id);

/* The record, brought up to date and judged. */
struct record *runs_judge(const struct runs *runs, struct run *run);

/* The steady clock, and how far the wall clock is ahead of it. */
int64_t runs_now_ms(struct runs *runs);
int64_t runs_clock_offset_ms(struct runs *runs);

/* The owner expects to be called again by `due_ms`. If the clock is next read long after that, it
 * has stalled. Until runs_caught_up(), what it then learns may date from any time since
 * runs_stalled_since_ms(), which is otherwise UNKNOWN. */
void runs_expect(struct runs *runs, int64_t due_ms);
int64_t runs_stalled_since_ms(struct runs *runs);
void runs_caught_up(struct runs *runs);

/* An event has come that is this old. That shows a stall which no deadline fell in. */
void runs_hear_late(struct runs *runs, int64_t age_ms);

void runs_set_log(struct runs *runs, enum log_state state);
enum log_state runs_log(const struct runs *runs);

/* The log may have had a kill of any job in this time, also of one that is yet to be found. */
void runs_doubt_kills(struct runs *runs, int64_t earliest_ms, int64_t latest_ms);

/* Adds a run, which has yet to be looked at. `setup` needs only its job, unseen_since_ms, and the
 * sampler's source, from_start and scheduler_uid. NULL when memory is short. */
struct run *runs_begin(struct runs *runs, struct run_setup setup);

/* The configuration's interval has changed. */
void runs_reload(struct runs *runs);

/* Ends a sampled run. */
void runs_end(struct runs *runs, struct run *run, enum run_ending ending);

/* Whether the job has a record already, which its hook has made. That then gets its path. */
bool runs_adopt_path(struct runs *runs, const struct found_job *job);

/* Records a job whose directory came and went unopened, at some time since `since_ms` if that is
 * known. */
void runs_missed(struct runs *runs, const struct found_job *job, int64_t since_ms);

/* Takes a stored run back into memory, before those that began since the start. */
struct run *runs_restore(struct runs *runs, const struct record *record, const json_t *notes,
                         const struct run_past *past);

/* Joins a restored run that was running to the one that has gone on in its cgroup. */
void runs_resume(struct runs *runs, struct run *run, struct run *restored);

/* Forgets a run that has never been saved. */
void runs_discard(struct runs *runs, struct run *run);

/* The store has been read and its runs restored. Nothing may be saved before this. */
void runs_loaded(struct runs *runs, const struct run_totals *stored);
bool runs_are_loaded(const struct runs *runs);

/* Exit records go to the lineage. After that, the runs that have ended may have new outcomes. */
struct lineage *runs_lineage(const struct runs *runs);
void runs_read_exits(const struct runs *runs);
void runs_decide_outcomes(struct runs *runs);

/* Decides now whether an unsettled run is a new one. It stays, and earlier pieces may be freed. */
void runs_settle(struct runs *runs, struct run *run);

/* Call this after anything that can give a run news: it settles it and announces its kills and
 * its warning, or notes that runs_tidy() must come back to it soon. */
void runs_attend(struct runs *runs, struct run *run);
bool runs_want_tidying(const struct runs *runs);

/* Attends to every run, and frees those that need not stay. */
void runs_tidy(struct runs *runs);

/* Saving. A flush holds every kill that has been announced and no other, so that none is lost or
 * counted twice if the daemon dies. It must wait while runs_delay_saving() says so. */
void runs_save_soon(struct runs *runs);
bool runs_want_saving(const struct runs *runs);
bool runs_have_news(const struct runs *runs);
bool runs_delay_saving(struct runs *runs);

/* Offers `take` each run with news; it takes that over, and returns false when memory is short. */
typedef bool run_saver(void *context, const struct record *record, struct run_news *news);
void runs_save(struct runs *runs, bool last, run_saver *take, void *context);
void runs_saved(struct runs *runs, bool took_records, bool took_points);

/* The store has been begun anew, and lacks them all. */
void runs_save_again(struct runs *runs);

struct run_totals runs_totals(const struct runs *runs);
int64_t runs_warning_count(const struct runs *runs); /* since the daemon started */

/* As unlogged_until_ms, but 0 while all those runs are in memory, where their lines can find them.
 */
int64_t runs_forgotten_until_ms(const struct runs *runs);

/* What the store has not taken: ended runs that wait for it, and what could wait no longer. */
struct run_losses {
    int64_t unsaved_job_count, lost_job_count, lost_point_count;
};

struct run_losses runs_losses(const struct runs *runs);
