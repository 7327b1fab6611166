/* Follows one run of one job: reads its source, and keeps its record and its curve.
 *
 * It reads no clock and owns no timer. Its owner says when to look and what time it is, on a scale
 * that never steps. A look reads the total; the costly files follow only when that suggests a
 * change, and on every tenth tick. */
#pragma once

#include "lib/base/error.h"
#include "lib/kernel/kmsg.h"
#include "lib/model/growth.h"
#include "lib/model/members.h"
#include "lib/model/steps.h"
#include "lib/model/trace.h"
#include "lib/sched/scheduler.h"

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

/* What is not in the record, and is needed to go on with it after a restart. */
struct sampler_marks {
    int64_t kernel_peak_bytes;    /* as last seen */
    int64_t inherited_peak_bytes; /* the cgroup's peak from before this run */
    int64_t inherited_refault_pages;
    int64_t earlier_ceiling_bytes; /* of cgroups that this run had before; 0 if it had none */
    int64_t highest_limit_bytes;
    int64_t observed_ms;
    int64_t source_kills, counted_kills, logged_kills;
};

struct sampler {
    struct record record;  /* up to date after sampler_summarize() */
    struct source *source; /* borrowed; NULL once the run has ended */
    const struct node_view *node;
    bool in_node_view;        /* its owner has counted this job in `node`, */
    int64_t node_share_bytes; /* with this much */
    struct trace trace;
    struct peak peak;
    struct members members;
    struct steps steps;
    struct growth growth;
    struct sampler_marks marks;
    bool changed; /* the record has news that should be saved; its owner clears this */

    struct reading now;
    int64_t parts_total_bytes; /* the total when the parts were last read */
    int parts_retries;
    int64_t own_limit_bytes;
    int64_t peak_with_swap_bytes;
    int64_t ticks, began_ms, moved_ms;
    double needed_byte_ms;

    struct peak_window window, next_window;
    int64_t swept_ms;
    struct reading swept; /* at the start of the latest sweep */
    bool saw_work;        /* a process of the user's has been seen */
    bool finished;        /* and none was left at the latest look, which is thus a last read */

    /* Kills: see sampler_kills.c. */
    struct reading crest; /* the highest needed of the last moments */
    int64_t crest_ms, crest_bytes;
    process_list recent_processes;
    struct source_kills counters;
    bool counters_readable;
    size_t announced_kills;
    int64_t killed_ms, growth_at_kill_bytes_per_min;
};

/* `from_start` says that the cgroup was empty a moment ago. With no source, the sampler only holds
 * a record. Returns 0 or -ENOMEM; free it either way. */
int sampler_init(struct sampler *sampler, struct source *source, const struct node_view *node,
                 int64_t interval_ms, size_t ring_points, int64_t now_ms, bool from_start);
void sampler_free(struct sampler *sampler);

/* Returns 0, -ENODEV once the source is gone, or another negative errno for a sample that was lost.
 */
int sampler_look(struct sampler *sampler, enum look look, int64_t now_ms);

/* Whether the job is new, moving or near its limit. */
bool sampler_wants_quick_looks(const struct sampler *sampler, int64_t now_ms);

/* Takes a new interval without mistaking the wait under the old one for a gap. */
void sampler_set_interval(struct sampler *sampler, int64_t interval_ms, int64_t now_ms);

/* The latest sample. */
struct point sampler_point(const struct sampler *sampler, int64_t time_ms);

/* Appends, as ring_copy() does, the points not yet released and then the latest sample. */
int sampler_copy_curve(const struct sampler *sampler, int64_t after_ms, point_list *curve);

/* Derives the record's peak, range, mean and growth. */
void sampler_summarize(struct sampler *sampler);

/* Closes the record and lets go of the source. `log_watched` says that no kill since the last look
 * can have escaped the kernel log. */
void sampler_end(struct sampler *sampler, int64_t end_ms, bool log_watched);

/* Makes a sampler with no source hold a stored record, so that it can be added to. */
int sampler_hold(struct sampler *sampler, const json_t *json, struct error *error);

/* Closes a held record whose job ended while nobody looked. */
void sampler_end_unseen(struct sampler *sampler, int64_t end_ms);

/* Before the first look: the cgroup served an earlier run, whose peak and kills are not ours. */
void sampler_disown_past(struct sampler *sampler);

/* Puts an earlier piece of the same run before this one. With `same_cgroup`, which must come before
 * the first look, the earlier counters go on and the time between is a gap. */
void sampler_prepend(struct sampler *sampler, const struct record *earlier,
                     const struct sampler_marks *marks, bool same_cgroup);

/* A process has exited, and `status` holds what its parent learned of it; with no command it is
 * left out of the list of processes. Takes a look as well. */
void sampler_note_exit(struct sampler *sampler, const struct process_status *status,
                       int64_t now_ms);

/* Whether the counters hold a kill that the next look at the processes will record. */
bool sampler_kill_is_waiting(struct sampler *sampler);

/* Where the kernel log places a kill. */
struct kill_place {
    enum kill_scope scope;
    struct job_part part;
    int64_t time_ms;
    bool only_if_counted; /* the line may be about an earlier job in the same cgroup */
};

void sampler_log_kill(struct sampler *sampler, const struct logged_kill *logged,
                      const struct kill_place *place, int64_t now_ms);

/* The next kill that has not been announced, or NULL. One that the log has yet to name is held back
 * for `patience_ms`. The kill is valid until the next call of any sampler function. */
const struct oom_kill *sampler_next_kill(struct sampler *sampler, int64_t now_ms,
                                         int64_t patience_ms);
bool sampler_has_kills_to_announce(const struct sampler *sampler);
