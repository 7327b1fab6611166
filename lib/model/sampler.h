/* Follows one run of one job: reads its source, and keeps its record and its curve.
 *
 * It reads no clock and owns no timer. Its owner says when to look and what time it is. A look
 * reads the total; the costly files follow only when that suggests a change, and on every tenth
 * tick. */
#pragma once

#include <jansson.h>

#include "lib/gpu/census.h"
#include "lib/kernel/kmsg.h"
#include "lib/model/members.h"
#include "lib/model/ring.h"
#include "lib/programs/programs.h"
#include "lib/record/warning.h"
#include "lib/sched/scheduler.h"

struct sampler;

enum look {
    LOOK_QUICK,     /* between ticks */
    LOOK_TICK,      /* at the fixed interval */
    LOOK_PROCESSES, /* processes came or went */
    LOOK_THOROUGH,  /* steps or limits changed, or this may be the last chance */
};

/* The node at its latest sample. */
struct node_view {
    struct meminfo memory;
    int64_t job_count, needed_bytes;
};

/* The sampler borrows `source` until it ends, and `node` for good. */
struct sampler_setup {
    struct source *source; /* NULL for a run that was never seen */
    const struct node_view *node;
    int64_t interval_ms;
    size_t ring_points;
    bool from_start;       /* the cgroup was empty a moment ago */
    int64_t scheduler_uid; /* optional: an account besides root whose processes are not the job's */
};

/* NULL when memory is short. */
struct sampler *sampler_new(const struct sampler_setup *setup, int64_t now_ms);
void sampler_free(struct sampler *sampler);

/* Before the first look: the cgroup served an earlier run, whose peak and kills are not ours. */
void sampler_disown_past(struct sampler *sampler);

/* Returns 0, -ENODEV once the source is gone, or another negative errno for a lost sample. */
int sampler_look(struct sampler *sampler, enum look look, int64_t now_ms);

/* The source has reported an event, which may have been a hit of a limit. */
void sampler_note_report(struct sampler *sampler, int64_t now_ms);

/* Whether the job is new, moving or pressed for room. */
bool sampler_wants_quick_looks(const struct sampler *sampler, int64_t now_ms);

/* Takes a new interval without mistaking the wait under the old one for a gap. */
void sampler_set_interval(struct sampler *sampler, int64_t interval_ms, int64_t now_ms);

/* A process has exited, and `status` holds what its parent learned of it; with no command it is
 * left out of the list of processes. Takes a look as well. */
void sampler_note_exit(struct sampler *sampler, const struct process_status *status,
                       int64_t now_ms);

/* The record, in which the owner fills in who and what the job is. The peak, its range, the mean,
 * the growth and the kills are up to date only as sampler_summarize() returns it. */
struct record *sampler_record(struct sampler *sampler);
struct record *sampler_summarize(struct sampler *sampler);

/* Whether the record has changed enough to be saved since the last call. */
bool sampler_take_news(struct sampler *sampler);

/* The points that the owner has yet to release. */
struct ring *sampler_ring(struct sampler *sampler);

/* The latest sample. */
struct point sampler_point(const struct sampler *sampler, int64_t time_ms);

/* Appends, as ring_copy() does, the points not yet released and then the latest sample. */
int sampler_copy_curve(const struct sampler *sampler, int64_t after_ms, point_list *curve);

/* The processes, and whether the latest look listed them anew. */
const struct members *sampler_members(const struct sampler *sampler);
bool sampler_has_just_listed(const struct sampler *sampler);

/* Whether a process of the user's has been seen, and whether none was left at the latest look. */
bool sampler_saw_work(const struct sampler *sampler);
bool sampler_work_is_over(const struct sampler *sampler);

bool sampler_has_kernel_peak(const struct sampler *sampler);

/* What the job needs now, for the owner to count in the node's view. */
int64_t sampler_take_node_share(struct sampler *sampler);

/* The end: sampler_record.c. */

/* Closes the record and lets go of the source. `log_watched` says that the kernel log is being
 * read, so that a kill since the last look will still be reported. */
void sampler_end(struct sampler *sampler, int64_t end_ms, bool log_watched);

/* Closes the record of a job that ended at some time between its latest sample and `end_ms`. */
void sampler_end_unseen(struct sampler *sampler, int64_t end_ms);

/* Restarts and pieces: sampler_resume.c. */

/* What is not in the record and is needed to go on with it after a restart, as a JSON object. */
json_t *sampler_notes(const struct sampler *sampler);

/* A sampler with no source that holds a stored record. `notes` may be NULL. Returns NULL when
 * memory is short. */
struct sampler *sampler_restore(const struct record *stored, const json_t *notes,
                                const struct node_view *node);

/* Puts an earlier piece of the same run before this one, and frees it. With `same_cgroup` the
 * counters of the two overlap and the time between is a gap; otherwise the job held nothing then.
 */
void sampler_join(struct sampler *sampler, struct sampler *earlier, bool same_cgroup);

/* Before a join: the time from the end of `earlier` to `until_ms` was not observed, and whole steps
 * may have come and gone in it. */
void sampler_miss_pause(struct sampler *sampler, struct sampler *earlier, int64_t until_ms);

/* Moves every time that it holds, for a step of the clock. */
void sampler_shift(struct sampler *sampler, int64_t shift_ms);

/* Warnings: sampler_warning.c. */

/* The first step with a limit of its own that meets the rule; otherwise the job, with no event if
 * it does not meet it either. It reads nothing. */
struct warning sampler_warning(const struct sampler *sampler, struct warning_rule rule);

/* Says whether the rule is met, for the first time in this run. */
bool sampler_take_first_warning(struct sampler *sampler, struct warning_rule rule,
                                struct warning *warning);

/* Programs: sampler_programs.c. */

/* Takes the exit record of one of the job's processes. */
void sampler_take_exit(struct sampler *sampler, const struct process_exit *exit, int64_t now_ms);

/* As programs_next_question() and programs_take_label(). An owner that reads no arguments says so
 * after each look instead. */
bool sampler_next_label_question(struct sampler *sampler, int64_t now_ms,
                                 struct label_question *question);
bool sampler_take_label(struct sampler *sampler, int64_t pid, const char *command,
                        const char *label);
void sampler_forgo_labels(struct sampler *sampler);

/* Adds the points of the series that go with sampler_copy_curve(), up to `until_ms`. */
int sampler_copy_series(const struct sampler *sampler, int64_t after_ms, int64_t until_ms,
                        series_list *series);

/* Appends the points that have yet to be released, with their series, for the owner to store. It
 * releases them once it has. Unless it wants `all`, a point that waits for a label stays behind. */
int sampler_offer_curve(struct sampler *sampler, bool all, point_list *points, series_list *series);
void sampler_release_curve(struct sampler *sampler, int64_t time_ms);

/* GPUs: sampler_gpus.c. */

/* Takes the job's part of the view, as of its latest sample. */
void sampler_take_gpus(struct sampler *sampler, const struct gpu_view *view);

/* As sampler_copy_series(). A gap is found late, so these can be older than stored points of the
 * curve. */
int sampler_copy_gpu_series(const struct sampler *sampler, int64_t after_ms, int64_t until_ms,
                            series_list *series);

/* Kills: sampler_kills.c. */

/* Whether the counters hold a kill that the next look at the processes will record. */
bool sampler_kill_is_waiting(struct sampler *sampler);

/* What the counters say to a kill from the log that happened before the latest look. */
enum counters_view { COUNTERS_DENY, COUNTERS_CANNOT_TELL, COUNTERS_AWAIT_NAME };
enum counters_view sampler_counters_view(const struct sampler *sampler);

/* Whether `pid` was one of the job's processes at `time_ms`. If so, fills in its step, if known. */
bool sampler_had_process(const struct sampler *sampler, int64_t pid, int64_t time_ms,
                         struct job_part *part);

/* Where the kernel log places a kill. */
struct kill_place {
    enum kill_scope scope;
    struct job_part part;
    int64_t time_ms;
};

void sampler_log_kill(struct sampler *sampler, const struct logged_kill *logged,
                      const struct kill_place *place, int64_t now_ms);

/* The log may have failed to report a kill of this job between these times. If the counters could
 * have missed it too, a count of 0 becomes unknown. */
void sampler_doubt_kills(struct sampler *sampler, int64_t start_ms, int64_t end_ms);

/* As kills_announce(). */
const struct oom_kill *sampler_next_kill(struct sampler *sampler, int64_t ripe_ms, bool undated_too,
                                         int64_t *count);
bool sampler_has_kills_to_announce(const struct sampler *sampler);
