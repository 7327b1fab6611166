/* The inside of a sampler, for sampler*.c alone. */
#pragma once

#include "lib/gpu/account.h"
#include "lib/model/forecast.h"
#include "lib/model/growth.h"
#include "lib/model/kills.h"
#include "lib/model/leftover.h"
#include "lib/model/members.h"
#include "lib/model/motion.h"
#include "lib/model/overlap.h"
#include "lib/model/residue.h"
#include "lib/model/steps.h"
#include "lib/model/strain.h"
#include "lib/model/trace.h"
#include "lib/programs/programs.h"

/* What is saved beside the record. The table in sampler_resume.c lists them. */
struct sampler_marks {
    int64_t kernel_peak_bytes;    /* as last seen */
    int64_t inherited_peak_bytes; /* the cgroup's peak from before this run */
    int64_t inherited_refault_pages;
    int64_t inherited_leftover_bytes;
    int64_t earlier_ceiling_bytes; /* of cgroups that this run had before; 0 if it had none */
    int64_t highest_limit_bytes;
    int64_t observed_ms;
    int64_t source_kills; /* the counters as last read */
    int64_t counted_kills, logged_kills;
    bool kills_doubted; /* both witnesses may have missed a kill */
    bool left_earlier;  /* files in a cgroup that has gone, of whose fate nothing tells */
    bool warned;        /* of its limit, which is done once */
};

/* sampler_shift() moves each member that is a time. */
struct sampler {
    struct record record;
    struct source *source; /* NULL once the run has ended */
    const struct node_view *node;
    int64_t node_share_bytes; /* what `node` counts for this job; UNKNOWN if it is not counted */
    struct trace trace;
    struct peak peak;
    struct members members;
    struct steps steps;
    struct motion motion;
    struct growth growth;
    struct forecast forecast;
    int64_t left_ms; /* to what the whole job may use, as foretold at the latest tick */
    struct residue residue;
    struct strain strain;
    struct overlap overlap;
    struct leftover leftover;
    struct programs *programs;
    struct tally *tally;
    struct gpu_account gpus;
    struct sampler_marks marks;
    bool changed;

    struct reading now;
    int64_t parts_total_bytes; /* the total when the parts were last read */
    int parts_retries;
    int64_t own_limit_bytes;
    int64_t peak_with_swap_bytes;
    int64_t ticks, began_ms;
    int64_t pressed_ms; /* when it may last have hit a limit */
    double needed_byte_ms;

    /* Processes: see sampler_sweep.c. */
    struct peak_window window, next_window;
    struct reading
        faulted[3]; /* at the ends of the latest windows with page faults, oldest first */
    int64_t swept_ms, faulted_ms;
    int skipped_sweeps;   /* in a row */
    struct reading swept; /* at the start of the latest sweep */
    bool just_listed, saw_work, work_is_over;

    /* Kills: see sampler_kills.c. */
    struct kills kills;
    struct reading crest; /* the highest needed of the last moments */
    int64_t crest_ms, crest_bytes;
    process_list recent_processes;
    source_step_list recent_steps;
    struct source_kills counters;
    int64_t counters_read_ms; /* UNKNOWN until they have been read */
    int64_t first_kill_count; /* what they held then */
    struct gap counters_hole; /* the latest time in which they may have missed a kill, */
    struct gap log_hole;      /* and in which the log may have */
    enum kill_scope latest_scope;
    int64_t killed_ms, growth_at_kill_bytes_per_min;
};

/* Whether the wait from the latest sample until `now_ms` is too long to count as observed. */
bool sampler_is_overdue(const struct sampler *sampler, int64_t now_ms);

/* Puts a spike that no sample saw into the curve, just before `now_ms`. */
void sampler_trace_spike(struct sampler *sampler, const struct peak_value *spike, int64_t now_ms);

enum sweep {
    SWEEP_ON,      /* reads the next processes */
    SWEEP_ANEW,    /* lists them first */
    SWEEP_ROUTINE, /* the same, but reads none of a job that has stood still */
};

void sampler_sweep(struct sampler *sampler, enum sweep sweep, int64_t now_ms);

/* Gives the latest sample to the forecasts of the job and of its steps. */
void sampler_forecast(struct sampler *sampler, enum look look, int64_t now_ms);

/* These tell the tally of the latest sample, of a spike, and of the victim of a kill. */
void sampler_tally_sample(struct sampler *sampler, int64_t now_ms);
struct split sampler_tally_spike(struct sampler *sampler, const struct peak_value *spike,
                                 int64_t now_ms);
void sampler_tally_victim(struct sampler *sampler, const struct logged_kill *logged,
                          int64_t now_ms);

/* Gives the latest sample, with its split, to one of the trace's functions. */
typedef void trace_adder(struct trace *trace, const struct point *point, const struct split *split);
void sampler_trace_latest(struct sampler *sampler, trace_adder *add, int64_t time_ms);

/* Once the record has its end. */
void sampler_end_gpus(struct sampler *sampler);

void sampler_count_kills(struct sampler *sampler, int64_t now_ms);

/* Where the scheduler kills in the kernel's place, the job waits for it at its limit. That shows
 * only while it lasts, and in no log. The first says whether this look should check for it. */
bool sampler_may_be_halted(const struct sampler *sampler, enum look look);
bool sampler_may_have_missed_halt(const struct sampler *sampler);

/* The counters may have missed a kill between these times. */
void sampler_note_counters_hole(struct sampler *sampler, int64_t start_ms, int64_t end_ms);
