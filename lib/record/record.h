/* The record of one run of a job on one node: what the daemon stores, the socket carries and a dump
 * holds. jobmem-record(5) defines each field. An unknown number is UNKNOWN, an unknown text is
 * empty, and all text is clean (lib/base/text.h). */
#pragma once

#include "lib/base/list.h"
#include "lib/base/number.h"
#include "lib/record/fields.h"
#include "lib/record/gpu.h"

enum {
    RECORD_SCHEMA = 1,
    ID_SIZE = 128,
    NAME_SIZE = 256,
    WORD_SIZE = 48,
    LABEL_SIZE = 64,

    /* The lists are capped, and keep the largest or the first. */
    RECORD_MAX_ALIASES = 8,
    RECORD_MAX_GAPS = 32,
    RECORD_MAX_KILLS = 16,
    RECORD_MAX_STEPS = 64,
    RECORD_MAX_PROCESSES = 10,
    RECORD_MAX_PROGRAMS = 16,
    RECORD_MAX_SERIES = 6, /* of one kind, besides the one that sums the rest */
    KILL_MAX_PROCESSES = 5,

    POINT_MAX_PEAK_SERIES = 4, /* with THIN_PEAKS; a test holds the table to it */
};

/* In each enumeration, zero is also what a value from a later release reads as. */
enum job_state { STATE_ENDED, STATE_RUNNING };
enum total_source { TOTAL_UNKNOWN, TOTAL_SAMPLED, TOTAL_KERNEL };
enum kill_scope { SCOPE_UNKNOWN, SCOPE_STEP, SCOPE_JOB, SCOPE_NODE, SCOPE_NUMA, SCOPE_INNER };
enum kill_source { KILL_FROM_COUNTERS, KILL_FROM_KERNEL_LOG, KILL_FROM_SCHEDULER };
enum series_kind { SERIES_UNKNOWN, SERIES_PROGRAM, SERIES_GPU };
enum request_form { REQUEST_UNKNOWN, REQUEST_PER_NODE, REQUEST_PER_CPU, REQUEST_PER_GPU };

/* How a run ended, apart from whether memory was the cause. */
enum outcome {
    OUTCOME_NONE, /* it is running, or the record is from a release that kept no outcome */
    OUTCOME_UNKNOWN,
    OUTCOME_COMPLETED,
    OUTCOME_FAILED,
    OUTCOME_TIMEOUT,
    OUTCOME_INTERRUPTED,
};

/* What ended a run, where that is known and was not the OOM killer. */
enum end_cause {
    END_CAUSE_UNKNOWN,
    END_NODE_DOWN,      /* it was running when last seen, and the node has started anew since */
    END_TIME_LIMIT,     /* planned_end_ms had come */
    END_ADDRESS_LIMIT,  /* it failed under a limit on address space: address_limit_bytes */
    END_MEMORY_POLLING, /* the scheduler found it over its request by a measure of its own */
};

/* How a job that was not killed was held up by its limit. */
enum starvation { STARVED_NOT, STARVED_THRASHING, STARVED_THROTTLED, STARVED_SWAPPING };

enum verdict {
    VERDICT_UNKNOWN,
    VERDICT_NO_OOM,
    VERDICT_OOM_UNKNOWN,
    VERDICT_OOM_NODE,
    VERDICT_OOM_NUMA,
    VERDICT_OOM_LIMIT,
};

enum sizing {
    SIZING_UNKNOWN,
    SIZING_OVERSIZED,
    SIZING_OK,
    SIZING_TIGHT,
    SIZING_OVER_REQUEST,
    SIZING_STARVED,
    SIZING_TOO_SMALL,
};

/* The witness that peak_needed_bytes rests on. */
enum peak_source {
    PEAK_UNKNOWN,
    PEAK_SAMPLED,      /* a sample saw it */
    PEAK_KERNEL_PEAK,  /* the kernel's peak rose between samples, and page faults agree */
    PEAK_PROCESS_PEAK, /* a process's VmHWM rose between samples, and other evidence agrees */
    PEAK_CACHE_DROP,   /* something pushed the cache out at the limit, and page faults agree */
    PEAK_OOM_KILL,     /* a kill at a limit: the job held at least this */
};

/* Evidence of a higher peak, peak_doubt_bytes, that nothing confirmed. */
enum peak_doubt {
    DOUBT_NONE,
    DOUBT_BRIEF_RISE,    /* the kernel's peak rose: memory, or a file written and deleted */
    DOUBT_BRIEF_MAPPING, /* a process's VmHWM rose: memory, or a file mapped and unmapped */
    DOUBT_UNOBSERVED,    /* the kernel's peak dates from a time that was not observed */
};

struct point {
    int64_t time_ms;
    int64_t needed_bytes, total_bytes, peak_total_bytes;
    int64_t cache_bytes, shmem_bytes, swap_bytes, rss_bytes, limit_bytes;
    bool inferred;
};

/* Points in strictly rising time. Each holds until the next. */
typedef LIST_OF(struct point) point_list;

struct alias {
    char text[ID_SIZE];
};

struct gap {
    int64_t start_ms, end_ms;
};

struct step {
    char name[WORD_SIZE];
    int64_t limit_bytes, peak_needed_bytes, peak_total_bytes;
};

struct process {
    int64_t pid;
    char command[WORD_SIZE];
    int64_t peak_rss_bytes;
};

typedef LIST_OF(struct process) process_list;

/* The processes that run one command, or one script. Pages that they share count once. */
struct program {
    char label[LABEL_SIZE];
    int64_t process_count; /* the most that were seen at once */
    int64_t peak_bytes;
    int64_t at_peak_bytes;      /* its share of the job's peak; UNKNOWN if nothing shows it */
    int64_t needed_bytes;       /* its share at the latest sample: 0 once it has gone */
    int64_t peak_max_bytes;     /* with pages that its forks may have copied; UNKNOWN if few */
    int64_t peak_process_bytes; /* the most that one process was seen with, shared pages too */
};

struct series_point {
    int64_t time_ms, bytes;
};

/* One holder's bytes over time. Each point holds until the next, and before the first the value is
 * 0. Points lie at times of the curve, where the series of programs add up to no more than
 * needed_bytes: the rest is tmpfs files, kernel memory and what could not be attributed.
 *
 * A GPU's key is its uuid. Its points need not lie at times of the curve, and one whose bytes are
 * UNKNOWN starts a gap. The record's gaps are gaps in it too. */
struct series {
    enum series_kind kind;
    char key[LABEL_SIZE]; /* a program's label; empty for the sum of all others of the kind */
    LIST_OF(struct series_point) points;
};

typedef LIST_OF(struct series) series_list;

struct oom_kill {
    int64_t time_ms;
    enum kill_scope scope;
    enum kill_source source;
    char step[WORD_SIZE];
    int64_t task, pid;
    char command[WORD_SIZE];
    int64_t rss_bytes;
    int64_t limit_bytes; /* of the step, the job or the cap on all jobs; UNKNOWN for a full node */

    /* The job and the node at the last sample before the kill. */
    int64_t needed_bytes, shmem_bytes, swap_bytes, kernel_bytes, cache_bytes;
    int64_t dirty_bytes; /* the part of the cache that had yet to be written */
    int64_t node_available_bytes, other_job_count, other_jobs_needed_bytes;
    process_list processes;
};

/* The thresholds travel with the record, so that a dump is judged away from the node as on it. */
struct advice_rules {
    int64_t tight_percent, oversized_percent, margin_percent;
    bool margin_is_set; /* the site chose margin_percent, even if it chose the default */
};

#define ADVICE_RULES_DEFAULT ((struct advice_rules){90, 50, 20, false})

struct record {
    int64_t run_id; /* unique on one node */
    char host[ID_SIZE], cluster[WORD_SIZE], scheduler[WORD_SIZE];
    char job_id[ID_SIZE];
    char array_job_id[ID_SIZE]; /* the array that this job is a task of */
    int64_t array_size;         /* the number of its tasks */
    int64_t restart_count, node_count, exit_code, uid;
    char name[NAME_SIZE];
    char account[LABEL_SIZE], partition[LABEL_SIZE], comment[NAME_SIZE];
    char command_line[NAME_SIZE]; /* only where the site has opted in */
    enum job_state state;
    bool id_from_job;     /* the job could have forged its id, as in an HTCondor ad */
    bool seen_from_start; /* false if the job was already running when first sampled */
    /* A reader that merges several nodes sets these. They are never written. */
    bool times_are_merged, times_in_doubt;

    enum outcome outcome;
    enum end_cause end_cause;
    char died_command[WORD_SIZE]; /* the main program, if it did not end well, */
    int64_t died_exit_code;       /* and how it ended: 128 + N for signal N */

    int64_t start_ms, end_ms, last_sample_ms, interval_ms, sample_count;
    int64_t planned_end_ms; /* the scheduler's time limit */

    /* Only in a snapshot: when it was saved, and how often the site saves one. */
    int64_t snapshot_ms, snapshot_interval_ms;

    int64_t limit_bytes, requested_bytes;
    int64_t address_limit_bytes; /* RLIMIT_AS of its largest process */
    enum request_form request_form;
    int64_t request_count; /* CPUs or GPUs on this node that the request was multiplied by */
    int64_t node_total_bytes, node_cap_bytes, node_available_bytes;

    int64_t needed_bytes, total_bytes, rss_bytes, cache_bytes, shmem_bytes, swap_bytes;
    int64_t mean_needed_bytes;
    int64_t read_bytes;    /* what its processes read, as their exit records say */
    int64_t refault_bytes; /* cache that was dropped and had to be read again, in all */
    int64_t stall_ms;      /* in which the whole job waited for memory */
    enum starvation starvation;
    int64_t growth_bytes_per_min; /* whole KiB, so a fall is never taken for UNKNOWN */
    int64_t time_to_limit_ms;     /* known only while growth is steady */

    int64_t peak_needed_bytes, peak_needed_min_bytes, peak_needed_max_bytes, peak_time_ms;
    enum peak_source peak_needed_source;
    enum peak_doubt peak_doubt;
    int64_t peak_doubt_bytes;
    int64_t peak_shmem_bytes, peak_swap_bytes; /* the parts of peak_needed_bytes */
    int64_t peak_cache_bytes, peak_total_bytes;
    enum total_source peak_total_source;
    int64_t peak_mapped_bytes;   /* cache of its own that it had mapped */
    int64_t peak_borrowed_bytes; /* files and shared memory that it mapped and another paid for */
    int64_t peak_overlap_bytes;  /* the peak, had processes that ran together peaked together */
    int64_t left_behind_bytes;   /* shared memory and tmpfs files that outlived its processes */

    /* These four and the at_peak_bytes of `programs` add up to peak_needed_bytes. They and the
     * count are UNKNOWN in a record that has no account of programs. */
    int64_t at_peak_other_programs_bytes; /* those that the list leaves out */
    int64_t at_peak_tmpfs_bytes;          /* tmpfs files and shared memory that no process mapped */
    int64_t at_peak_kernel_bytes;
    int64_t at_peak_unattributed_bytes;
    int64_t program_count; /* at least so many ran; the list was cut if it has fewer */

    char runtime[WORD_SIZE];    /* one that manages a heap of its own, such as "jvm" */
    int64_t runtime_heap_bytes; /* the most it was told to take; UNKNOWN: it follows the limit */
    int64_t cgroup_version;

    struct advice_rules rules;
    enum verdict verdict; /* these three are derived, by lib/advice */
    enum sizing sizing;
    int64_t suggested_request_bytes;

    int64_t oom_kill_count; /* UNKNOWN if none was seen but one could have been missed */

    /* In which some GPU of the node could not be read; UNKNOWN if there was no such time. */
    int64_t gpu_unobserved_ms;
    gpu_list gpus; /* in order of first use */

    LIST_OF(struct alias) aliases;
    LIST_OF(struct gap) gaps;
    LIST_OF(struct oom_kill) oom_kills;   /* oldest first */
    LIST_OF(struct step) steps;           /* in order of start */
    process_list processes;               /* largest first */
    LIST_OF(struct program) programs;     /* by peak_bytes, largest first */
    LIST_OF(int64_t) recent_needed_bytes; /* of a running job: evenly spaced, oldest first */
    point_list curve;
    series_list series; /* only with the curve; see series.h */

    /* Only in a record read from a dump of a later release; see unfamiliar.h. */
    json_t *unfamiliar;
    json_t *unfamiliar_points; /* a list, each item with its time_ms */
};

typedef LIST_OF(struct record) record_list;

/* The tables in record_fields.c. */
extern const struct shape record_shape, point_shape, gap_shape, oom_kill_shape, program_shape,
    series_shape;

/* Lists of bare values: struct alias, and int64_t. */
extern const struct shape alias_shape, number_shape;

/* Makes every field unknown and the rules the defaults. */
void record_init(struct record *record);
void record_free(struct record *record);
void record_list_free(record_list *records);
#define AUTO_RECORD __attribute__((cleanup(record_free)))

void point_init(struct point *point);
void oom_kill_init(struct oom_kill *kill);

/* Ignores an alias that is empty, already there, the id itself or one too many. */
void record_add_alias(struct record *record, const char *alias);

/* Joins an earlier piece of the same run into `record`. */
void record_merge(struct record *record, const struct record *earlier);

/* Keeps the gaps in order and apart. Past the cap, the two that lie closest become one. */
void record_add_gap(struct record *record, int64_t start_ms, int64_t end_ms);

/* Copies a kill into the list; it does not count it. A full list keeps the first kills, and always
 * the one at the highest limit of each scope, since advice rests on those. */
void record_list_kill(struct record *record, const struct oom_kill *kill);

/* Merges one step into the list. Past the cap, the step with the lowest peak makes room. Says
 * whether that changed a limit or a need. */
bool record_add_step(struct record *record, const struct step *step);

/* Keeps `processes` to the `most` largest, largest first, with one entry for each pid and name.
 * Says whether the list changed. */
bool process_list_offer(process_list *processes, size_t most, const struct process *process);

/* Leaves the record with no account of programs. */
void record_drop_programs(struct record *record);

/* How well `id` names the record. A better match hides all worse ones. */
enum id_match { ID_NO_MATCH, ID_ARRAY, ID_ALIAS, ID_EXACT };
enum id_match record_match_id(const struct record *record, const char *id);

/* From the start to the end, or to the latest sample of a running job. */
int64_t record_duration_ms(const struct record *record);

/* Whether a job that stops at that time, or any later one, may do so because of its planned end. */
bool record_time_is_nearly_up(const struct record *record, int64_t time_ms);

static inline bool record_was_never_seen(const struct record *record)
{
    return record->state == STATE_ENDED && record->sample_count == 0;
}

/* Whether left_behind_bytes is enough to tell anyone of. */
static inline bool record_left_much(const struct record *record)
{
    /* Libraries leave a few small segments in /dev/shm as a matter of course. */
    return record->left_behind_bytes >= 16 * MIB;
}

/* The outcome, also of a record that states none: that has only its exit status to go by. */
enum outcome record_outcome(const struct record *record);

/* The id as its user writes it: "72_3" for a task of a Slurm array, and otherwise job_id. */
const char *record_label(const struct record *record);

/* Whether `record` only seems to be the array's task that `task` is. A job inherits the variables
 * that name a task from the job that submits it, and gets a higher id than that one. */
bool record_is_heir_of(const struct record *record, const struct record *task);

/* Takes the array's id and the task's name from such a record. */
void record_leave_array(struct record *record);

const char *verdict_name(enum verdict verdict);
const char *sizing_name(enum sizing sizing);
const char *job_state_name(enum job_state state);

extern const char *const outcome_names[OUTCOME_INTERRUPTED + 1];
extern const char *const end_cause_names[END_MEMORY_POLLING + 1];

/* These give NULL for OUTCOME_NONE and SCOPE_UNKNOWN. */
const char *outcome_name(enum outcome outcome);
const char *kill_scope_name(enum kill_scope scope);
