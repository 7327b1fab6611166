#include "lib/record/record_json.h"

#include <errno.h>

/* Readers take longer lists than we write, since a later release may raise a cap. */
enum { MAX_ITEMS = 4096, MAX_POINTS = 1000000, MAX_PERCENT = 1000 };

static const char *const states[] = {
    [STATE_ENDED] = "ended",
    [STATE_RUNNING] = "running",
};
static const char *const total_sources[] = {
    [TOTAL_SAMPLED] = "sampled",
    [TOTAL_KERNEL] = "kernel",
};
static const char *const scopes[] = {
    [SCOPE_STEP] = "step",
    [SCOPE_JOB] = "job",
    [SCOPE_NODE] = "node",
};
static const char *const kill_sources[] = {
    [KILL_FROM_COUNTERS] = "counters",
    [KILL_FROM_KERNEL_LOG] = "kernel_log",
};
static const char *const request_forms[] = {
    [REQUEST_PER_NODE] = "per_node",
    [REQUEST_PER_CPU] = "per_cpu",
    [REQUEST_PER_GPU] = "per_gpu",
};
static const char *const verdicts[] = {
    [VERDICT_UNKNOWN] = "unknown",         [VERDICT_NO_OOM] = "no_oom",
    [VERDICT_OOM_UNKNOWN] = "oom_unknown", [VERDICT_OOM_NODE] = "oom_node",
    [VERDICT_OOM_LIMIT] = "oom_limit",
};
static const char *const sizings[] = {
    [SIZING_UNKNOWN] = "unknown",
    [SIZING_OVERSIZED] = "oversized",
    [SIZING_OK] = "ok",
    [SIZING_TIGHT] = "tight",
    [SIZING_OVER_REQUEST] = "over_request",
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
static const struct shape gap_shape = SHAPE(struct gap, gap_fields);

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

static const struct field point_fields[] = {
    NUMBER_FIELD(struct point, time_ms),     NUMBER_FIELD(struct point, needed_bytes),
    NUMBER_FIELD(struct point, total_bytes), NUMBER_FIELD(struct point, peak_total_bytes),
    NUMBER_FIELD(struct point, cache_bytes), NUMBER_FIELD(struct point, shmem_bytes),
    NUMBER_FIELD(struct point, swap_bytes),  NUMBER_FIELD(struct point, rss_bytes),
    NUMBER_FIELD(struct point, limit_bytes), FLAG_FIELD(struct point, inferred),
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
    NUMBER_FIELD(struct oom_kill, node_available_bytes),
    NUMBER_FIELD(struct oom_kill, other_job_count),
    NUMBER_FIELD(struct oom_kill, other_jobs_needed_bytes),
    LIST_FIELD(struct oom_kill, processes, process_shape, MAX_ITEMS, FIELDS_SUMMARY),
};
const struct shape oom_kill_shape = SHAPE(struct oom_kill, oom_kill_fields);

static const struct field record_fields[] = {
    TEXT_FIELD(struct record, host),
    TEXT_FIELD(struct record, cluster),
    TEXT_FIELD(struct record, scheduler),
    TEXT_FIELD(struct record, job_id),
    LIST_FIELD(struct record, aliases, alias_shape, MAX_ITEMS, FIELDS_SUMMARY),
    TEXT_FIELD(struct record, array_job_id),
    FLAG_FIELD(struct record, id_from_job),
    NUMBER_FIELD(struct record, run_id),
    NUMBER_FIELD(struct record, restart_count),
    NUMBER_FIELD(struct record, node_count),
    NUMBER_FIELD(struct record, exit_code),
    NUMBER_FIELD(struct record, uid),
    TEXT_FIELD(struct record, name),
    TEXT_FIELD(struct record, command_line),
    CHOICE_FIELD(struct record, state, states),
    NUMBER_FIELD(struct record, start_ms),
    NUMBER_FIELD(struct record, end_ms),
    NUMBER_FIELD(struct record, last_sample_ms),
    NUMBER_FIELD(struct record, interval_ms),
    NUMBER_FIELD(struct record, sample_count),
    FLAG_FIELD(struct record, seen_from_start),
    LIST_FIELD(struct record, gaps, gap_shape, MAX_ITEMS, FIELDS_SUMMARY),
    NUMBER_FIELD(struct record, limit_bytes),
    NUMBER_FIELD(struct record, requested_bytes),
    CHOICE_FIELD(struct record, request_form, request_forms),
    NUMBER_FIELD(struct record, request_count),
    NUMBER_FIELD(struct record, node_total_bytes),
    NUMBER_FIELD(struct record, node_cap_bytes),
    NUMBER_FIELD(struct record, node_available_bytes),
    NUMBER_FIELD(struct record, needed_bytes),
    NUMBER_FIELD(struct record, total_bytes),
    NUMBER_FIELD(struct record, rss_bytes),
    NUMBER_FIELD(struct record, cache_bytes),
    NUMBER_FIELD(struct record, shmem_bytes),
    NUMBER_FIELD(struct record, swap_bytes),
    NUMBER_FIELD(struct record, mean_needed_bytes),
    NUMBER_FIELD(struct record, refault_bytes),
    FIELD_OF(struct record, growth_bytes_per_min, .kind = FIELD_SIGNED),
    NUMBER_FIELD(struct record, time_to_limit_ms),
    NUMBER_FIELD(struct record, peak_needed_bytes),
    NUMBER_FIELD(struct record, peak_needed_min_bytes),
    NUMBER_FIELD(struct record, peak_needed_max_bytes),
    NUMBER_FIELD(struct record, peak_time_ms),
    CHOICE_FIELD(struct record, peak_needed_source, peak_sources),
    CHOICE_FIELD(struct record, peak_doubt, doubts),
    NUMBER_FIELD(struct record, peak_doubt_bytes),
    NUMBER_FIELD(struct record, peak_shmem_bytes),
    NUMBER_FIELD(struct record, peak_swap_bytes),
    NUMBER_FIELD(struct record, peak_cache_bytes),
    NUMBER_FIELD(struct record, peak_total_bytes),
    CHOICE_FIELD(struct record, peak_total_source, total_sources),
    NUMBER_FIELD(struct record, cgroup_version),
    {.name = "tight_percent", .offset = offsetof(struct record, rules.tight_percent)},
    {.name = "oversized_percent", .offset = offsetof(struct record, rules.oversized_percent)},
    {.name = "margin_percent", .offset = offsetof(struct record, rules.margin_percent)},
    CHOICE_FIELD(struct record, verdict, verdicts),
    CHOICE_FIELD(struct record, sizing, sizings),
    NUMBER_FIELD(struct record, suggested_request_bytes),
    NUMBER_FIELD(struct record, oom_kill_count),
    LIST_FIELD(struct record, oom_kills, oom_kill_shape, MAX_ITEMS, FIELDS_LISTS),
    LIST_FIELD(struct record, steps, step_shape, MAX_ITEMS, FIELDS_LISTS),
    LIST_FIELD(struct record, processes, process_shape, MAX_ITEMS, FIELDS_LISTS),
    LIST_FIELD(struct record, recent_needed_bytes, number_shape, MAX_ITEMS, FIELDS_RECENT),
    LIST_FIELD(struct record, curve, point_shape, MAX_POINTS, FIELDS_CURVE),
};
const struct shape record_shape = SHAPE(struct record, record_fields);

json_t *record_to_json(const struct record *record, unsigned groups)
{
    json_t *json = json_pack("{si}", "schema", RECORD_SCHEMA);
    json_t *fields = fields_to_json(&record_shape, record, groups);
    int result = json_object_update(json, fields);
    json_decref(fields);
    if (result < 0) {
        json_decref(json);
        return NULL;
    }
    return json;
}

static int check_record(const struct record *record, struct error *error)
{
    if (!*record->job_id || !known(record->start_ms))
        return error_set(error, -EINVAL, "the record has no %s",
                         *record->job_id ? "start_ms" : "job_id");
    const struct advice_rules *rules = &record->rules;
    if (max_of(rules->margin_percent, max_of(rules->tight_percent, rules->oversized_percent)) >
        MAX_PERCENT)
        return error_set(error, -EINVAL, "a percentage is above %d", MAX_PERCENT);
    int64_t previous_ms = UNKNOWN;
    LIST_EACH (point, &record->curve) {
        if (point->time_ms <= previous_ms)
            return error_set(error, -EINVAL, "the time of the curve does not rise at point %td",
                             point - record->curve.items + 1);
        previous_ms = point->time_ms;
    }
    return 0;
}

int record_from_json(struct record *record, const json_t *json, struct error *error)
{
    record_init(record);
    double schema = json_number_value(json_object_get(json, "schema"));
    if (schema < 1)
        return error_set(error, -EINVAL, "not a jobmem record: it has no schema number");
    if (schema > RECORD_SCHEMA)
        return error_set(error, -EPROTONOSUPPORT,
                         "the record has schema %.0f, and this jobmem reads up to %d: upgrade it",
                         schema, RECORD_SCHEMA);
    int result = fields_from_json(&record_shape, record, json, error);
    if (result == 0)
        result = check_record(record, error);
    if (result < 0) {
        record_free(record);
        record_init(record);
    }
    return result;
}

const char *verdict_name(enum verdict verdict)
{
    return verdicts[verdict];
}

const char *sizing_name(enum sizing sizing)
{
    return sizings[sizing];
}

const char *job_state_name(enum job_state state)
{
    return states[state];
}

const char *kill_scope_name(enum kill_scope scope)
{
    return scopes[scope];
}
