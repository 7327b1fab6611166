/* The tables that declare a record's fields: their names in JSON, and how each merges and thins. */
#include "lib/record/record.h"

/* Readers take longer lists than we write, since a later release may raise a cap. */
enum { MAX_ITEMS = 4096, MAX_POINTS = 1000000 };

static const char *const states[] = {
    [STATE_ENDED] = "ended",
    [STATE_RUNNING] = "running",
};
static const char *const total_sources[] = {
    [TOTAL_SAMPLED] = "sampled",
    [TOTAL_KERNEL] = "kernel",
};
static const char *const scopes[] = {
    [SCOPE_STEP] = "step", [SCOPE_JOB] = "job",     [SCOPE_NODE] = "node",
    [SCOPE_NUMA] = "numa", [SCOPE_INNER] = "inner",
};
static const char *const kill_sources[] = {
    [KILL_FROM_COUNTERS] = "counters",
    [KILL_FROM_KERNEL_LOG] = "kernel_log",
    [KILL_FROM_SCHEDULER] = "scheduler",
};
const char *const outcome_names[] = {
    [OUTCOME_UNKNOWN] = "unknown",         [OUTCOME_COMPLETED] = "completed",
    [OUTCOME_FAILED] = "failed",           [OUTCOME_TIMEOUT] = "timeout",
    [OUTCOME_INTERRUPTED] = "interrupted",
};
const char *const end_cause_names[] = {
    [END_NODE_DOWN] = "node_down",
    [END_TIME_LIMIT] = "time_limit",
    [END_ADDRESS_LIMIT] = "address_limit",
    [END_MEMORY_POLLING] = "memory_polling",
};
static const char *const starvations[] = {
    [STARVED_THRASHING] = "thrashing",
    [STARVED_THROTTLED] = "throttled",
    [STARVED_SWAPPING] = "swapping",
};
static const char *const series_kinds[] = {
    [SERIES_PROGRAM] = "program",
    [SERIES_GPU] = "gpu",
};
static const char *const request_forms[] = {
    [REQUEST_PER_NODE] = "per_node",
    [REQUEST_PER_CPU] = "per_cpu",
    [REQUEST_PER_GPU] = "per_gpu",
};
static const char *const verdicts[] = {
    [VERDICT_UNKNOWN] = "unknown",         [VERDICT_NO_OOM] = "no_oom",
    [VERDICT_OOM_UNKNOWN] = "oom_unknown", [VERDICT_OOM_NODE] = "oom_node",
    [VERDICT_OOM_LIMIT] = "oom_limit",     [VERDICT_OOM_NUMA] = "oom_numa",
};
static const char *const sizings[] = {
    [SIZING_UNKNOWN] = "unknown",
    [SIZING_OVERSIZED] = "oversized",
    [SIZING_OK] = "ok",
    [SIZING_TIGHT] = "tight",
    [SIZING_OVER_REQUEST] = "over_request",
    [SIZING_STARVED] = "starved",
    [SIZING_TOO_SMALL] = "too_small",
};
static const char *const peak_sources[] = {
    [PEAK_SAMPLED] = "sampled",           [PEAK_KERNEL_PEAK] = "kernel_peak",
    [PEAK_PROCESS_PEAK] = "process_peak", [PEAK_CACHE_DROP] = "cache_drop",
    [PEAK_OOM_KILL] = "oom_kill",
};
static const char *const doubts[] = {
    [DOUBT_BRIEF_RISE] = "brief_rise",
    [DOUBT_BRIEF_MAPPING] = "brief_mapping",
    [DOUBT_UNOBSERVED] = "unobserved",
};

static const struct field alias_fields[] = {{.kind = FIELD_TEXT, .size = ID_SIZE}};
const struct shape alias_shape = SHAPE(struct alias, alias_fields);

static const struct field number_fields[] = {{.kind = FIELD_NUMBER}};
const struct shape number_shape = SHAPE(int64_t, number_fields);

static const struct field gap_fields[] = {
    NUMBER_FIELD(struct gap, start_ms),
    NUMBER_FIELD(struct gap, end_ms),
};
const struct shape gap_shape = SHAPE(struct gap, gap_fields);

static const struct field step_fields[] = {
    TEXT_FIELD(struct step, name),
    NUMBER_FIELD(struct step, limit_bytes),
    NUMBER_FIELD(struct step, peak_needed_bytes),
    NUMBER_FIELD(struct step, peak_total_bytes),
};
static const struct shape step_shape = SHAPE(struct step, step_fields);

static const struct field process_fields[] = {
    NUMBER_FIELD(struct process, pid),
    TEXT_FIELD(struct process, command),
    NUMBER_FIELD(struct process, peak_rss_bytes),
};
static const struct shape process_shape = SHAPE(struct process, process_fields);

static const struct field program_fields[] = {
    TEXT_FIELD(struct program, label),
    NUMBER_FIELD(struct program, process_count),
    NUMBER_FIELD(struct program, peak_bytes),
    NUMBER_FIELD(struct program, at_peak_bytes),
    NUMBER_FIELD(struct program, needed_bytes),
    NUMBER_FIELD(struct program, peak_max_bytes),
    NUMBER_FIELD(struct program, peak_process_bytes),
};
const struct shape program_shape = SHAPE(struct program, program_fields);

static const struct field series_point_fields[] = {
    NUMBER_FIELD(struct series_point, time_ms),
    NUMBER_FIELD(struct series_point, bytes),
};
static const struct shape series_point_shape = SHAPE(struct series_point, series_point_fields);

static const struct field series_fields[] = {
    CHOICE_FIELD(struct series, kind, series_kinds),
    TEXT_FIELD(struct series, key),
    LIST_FIELD(struct series, points, series_point_shape, MAX_POINTS, FIELDS_SUMMARY),
};
const struct shape series_shape = SHAPE(struct series, series_fields);

/* A series is declared here and in struct point. The ring, the thinning, the store, JSON and CSV
 * all follow this table. */
#define SERIES(member, rule) FIELD_OF(struct point, member, .kind = FIELD_NUMBER, .thin = (rule))
static const struct field point_fields[] = {
    SERIES(time_ms, THIN_IGNORED),
    SERIES(needed_bytes, THIN_PEAKS),
    SERIES(total_bytes, THIN_PEAKS),
    SERIES(peak_total_bytes, THIN_MOVES),
    SERIES(cache_bytes, THIN_MOVES),
    SERIES(shmem_bytes, THIN_MOVES),
    SERIES(swap_bytes, THIN_MOVES),
    SERIES(rss_bytes, THIN_MOVES),
    SERIES(limit_bytes, THIN_EXACT),
    FIELD_OF(struct point, inferred, .kind = FIELD_FLAG, .thin = THIN_IGNORED),
};
const struct shape point_shape = SHAPE(struct point, point_fields);

static const struct field oom_kill_fields[] = {
    NUMBER_FIELD(struct oom_kill, time_ms),
    CHOICE_FIELD(struct oom_kill, scope, scopes),
    TEXT_FIELD(struct oom_kill, step),
    NUMBER_FIELD(struct oom_kill, task),
    NUMBER_FIELD(struct oom_kill, pid),
    TEXT_FIELD(struct oom_kill, command),
    NUMBER_FIELD(struct oom_kill, rss_bytes),
    CHOICE_FIELD(struct oom_kill, source, kill_sources),
    NUMBER_FIELD(struct oom_kill, limit_bytes),
    NUMBER_FIELD(struct oom_kill, needed_bytes),
    NUMBER_FIELD(struct oom_kill, shmem_bytes),
    NUMBER_FIELD(struct oom_kill, swap_bytes),
    NUMBER_FIELD(struct oom_kill, kernel_bytes),
    NUMBER_FIELD(struct oom_kill, cache_bytes),
    NUMBER_FIELD(struct oom_kill, dirty_bytes),
    NUMBER_FIELD(struct oom_kill, node_available_bytes),
    NUMBER_FIELD(struct oom_kill, other_job_count),
    NUMBER_FIELD(struct oom_kill, other_jobs_needed_bytes),
    LIST_FIELD(struct oom_kill, processes, process_shape, MAX_ITEMS, FIELDS_SUMMARY),
};
const struct shape oom_kill_shape = SHAPE(struct oom_kill, oom_kill_fields);

static void add_alias(void *record, const void *alias)
{
    record_add_alias(record, ((const struct alias *)alias)->text);
}

static void add_gap(void *record, const void *item)
{
    const struct gap *gap = item;
    record_add_gap(record, gap->start_ms, gap->end_ms);
}

static void add_kill(void *record, const void *kill)
{
    record_list_kill(record, kill);
}

static void add_step(void *record, const void *step)
{
    record_add_step(record, step);
}

static void add_process(void *record, const void *process)
{
    process_list_offer(&((struct record *)record)->processes, RECORD_MAX_PROCESSES, process);
}

static void add_gpu(void *record, const void *gpu)
{
    gpu_merge(&((struct record *)record)->gpus, gpu);
}

#define FIRST .merge = MERGE_FIRST
#define LAST .merge = MERGE_LAST
#define LARGEST .merge = MERGE_LARGEST
#define SUM .merge = MERGE_SUM
#define BOUND .merge = MERGE_BOUND
#define DERIVED .merge = MERGE_DERIVED
#define ALONG(leader) .merge = MERGE_ALONG, .leader_offset = offsetof(struct record, leader)
#define ITEMS(add) .merge = MERGE_ITEMS, .add_item = (add)

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define NUMBER(member, rule) FIELD_OF(struct record, member, .kind = FIELD_NUMBER, rule)
#define FLAG(member, rule) FIELD_OF(struct record, member, .kind = FIELD_FLAG, rule)
#define TEXT(member, rule)                                                                         \
    FIELD_OF(struct record, member, .kind = FIELD_TEXT,                                            \
             .size = sizeof(((struct record *)0)->member), rule)
#define CHOICE(member, names, rule)                                                                \
    FIELD_OF(struct record, member, .kind = FIELD_CHOICE, .choices = (names),                      \
             .size = COUNT_OF(names), rule)
#define LIST(member, item_shape, most, in_group, rule)                                             \
    FIELD_OF(struct record, member, .kind = FIELD_LIST, .shape = &(item_shape), .size = (most),    \
             .group = (in_group), rule)
#define RULE(member, of_kind)                                                                      \
    {                                                                                              \
        .name = #member, .offset = offsetof(struct record, rules.member), .kind = (of_kind),       \
        DERIVED                                                                                    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

static const struct field record_fields[] = {
    TEXT(host, FIRST),
    TEXT(cluster, FIRST),
    TEXT(scheduler, FIRST),
    TEXT(job_id, FIRST),
    LIST(aliases, alias_shape, MAX_ITEMS, FIELDS_SUMMARY, ITEMS(add_alias)),
    TEXT(array_job_id, FIRST),
    NUMBER(array_size, ALONG(array_job_id)),
    FLAG(id_from_job, ALONG(job_id)),
    NUMBER(run_id, FIRST),
    NUMBER(restart_count, FIRST),
    NUMBER(node_count, LAST),
    NUMBER(exit_code, LAST),
    NUMBER(uid, FIRST),
    TEXT(name, FIRST),
    TEXT(account, FIRST),
    TEXT(partition, FIRST),
    TEXT(comment, FIRST),
    TEXT(command_line, FIRST),
    CHOICE(state, states, DERIVED),
    CHOICE(outcome, outcome_names, DERIVED),
    CHOICE(end_cause, end_cause_names, DERIVED),
    TEXT(died_command, LAST),
    NUMBER(died_exit_code, ALONG(died_command)),
    NUMBER(start_ms, FIRST),
    NUMBER(end_ms, DERIVED),
    NUMBER(planned_end_ms, LAST),
    FIELD_OF(struct record, snapshot_ms, .kind = FIELD_NUMBER, .optional = true, LAST),
    FIELD_OF(struct record, snapshot_interval_ms, .kind = FIELD_NUMBER, .optional = true, LAST),
    NUMBER(last_sample_ms, LAST),
    NUMBER(interval_ms, LAST),
    NUMBER(sample_count, SUM),
    FLAG(seen_from_start, ALONG(start_ms)),
    LIST(gaps, gap_shape, MAX_ITEMS, FIELDS_SUMMARY, ITEMS(add_gap)),
    NUMBER(limit_bytes, LAST),
    NUMBER(address_limit_bytes, LAST),
    NUMBER(requested_bytes, ALONG(request_form)),
    CHOICE(request_form, request_forms, FIRST),
    NUMBER(request_count, ALONG(request_form)),
    NUMBER(node_total_bytes, LAST),
    NUMBER(node_cap_bytes, LAST),
    NUMBER(node_available_bytes, LAST),
    NUMBER(needed_bytes, LAST),
    NUMBER(total_bytes, LAST),
    NUMBER(rss_bytes, LAST),
    NUMBER(cache_bytes, LAST),
    NUMBER(shmem_bytes, LAST),
    NUMBER(swap_bytes, LAST),
    NUMBER(mean_needed_bytes, DERIVED),
    NUMBER(read_bytes, DERIVED),
    NUMBER(refault_bytes, SUM),
    NUMBER(stall_ms, SUM),
    CHOICE(starvation, starvations, FIRST),
    FIELD_OF(struct record, growth_bytes_per_min, .kind = FIELD_SIGNED, DERIVED),
    NUMBER(time_to_limit_ms, DERIVED),
    NUMBER(peak_needed_bytes, LARGEST),
    NUMBER(peak_needed_min_bytes, LARGEST),
    NUMBER(peak_needed_max_bytes, BOUND),
    NUMBER(peak_time_ms, ALONG(peak_needed_bytes)),
    CHOICE(peak_needed_source, peak_sources, ALONG(peak_needed_bytes)),
    CHOICE(peak_doubt, doubts, ALONG(peak_doubt_bytes)),
    NUMBER(peak_doubt_bytes, LARGEST),
    NUMBER(peak_overlap_bytes, LARGEST),
    NUMBER(peak_shmem_bytes, ALONG(peak_needed_bytes)),
    NUMBER(peak_swap_bytes, ALONG(peak_needed_bytes)),
    NUMBER(peak_cache_bytes, LARGEST),
    NUMBER(peak_mapped_bytes, LARGEST),
    NUMBER(peak_borrowed_bytes, LARGEST),
    NUMBER(peak_total_bytes, LARGEST),
    CHOICE(peak_total_source, total_sources, ALONG(peak_total_bytes)),
    NUMBER(left_behind_bytes, DERIVED),
    NUMBER(at_peak_other_programs_bytes, DERIVED),
    NUMBER(at_peak_tmpfs_bytes, DERIVED),
    NUMBER(at_peak_kernel_bytes, DERIVED),
    NUMBER(at_peak_unattributed_bytes, DERIVED),
    NUMBER(program_count, LARGEST),
    TEXT(runtime, FIRST),
    NUMBER(runtime_heap_bytes, ALONG(runtime)),
    NUMBER(cgroup_version, LAST),
    RULE(tight_percent, FIELD_NUMBER),
    RULE(oversized_percent, FIELD_NUMBER),
    RULE(margin_percent, FIELD_NUMBER),
    RULE(margin_is_set, FIELD_FLAG),
    CHOICE(verdict, verdicts, DERIVED),
    CHOICE(sizing, sizings, DERIVED),
    NUMBER(suggested_request_bytes, DERIVED),
    NUMBER(oom_kill_count, SUM),
    FIELD_OF(struct record, gpu_unobserved_ms, .kind = FIELD_NUMBER, .optional = true, SUM),
    FIELD_OF(struct record, gpus, .kind = FIELD_LIST, .shape = &gpu_shape, .size = MAX_ITEMS,
             .optional = true, ITEMS(add_gpu)),
    LIST(oom_kills, oom_kill_shape, MAX_ITEMS, FIELDS_LISTS, ITEMS(add_kill)),
    LIST(steps, step_shape, MAX_ITEMS, FIELDS_LISTS, ITEMS(add_step)),
    LIST(processes, process_shape, MAX_ITEMS, FIELDS_LISTS, ITEMS(add_process)),
    LIST(programs, program_shape, MAX_ITEMS, FIELDS_LISTS, DERIVED),
    LIST(recent_needed_bytes, number_shape, MAX_ITEMS, FIELDS_RECENT, DERIVED),
    LIST(curve, point_shape, MAX_POINTS, FIELDS_CURVE, DERIVED),
    LIST(series, series_shape, MAX_ITEMS, FIELDS_CURVE, DERIVED),
};
const struct shape record_shape = SHAPE(struct record, record_fields);

const char *verdict_name(enum verdict verdict)
{
    return verdicts[verdict];
}

const char *sizing_name(enum sizing sizing)
{
    return sizings[sizing];
}

const char *outcome_name(enum outcome outcome)
{
    return outcome_names[outcome];
}

const char *job_state_name(enum job_state state)
{
    return states[state];
}

const char *kill_scope_name(enum kill_scope scope)
{
    return scopes[scope];
}
