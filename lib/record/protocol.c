#include "lib/record/protocol.h"

#include "lib/record/record_json.h"

static const struct field node_job_fields[] = {
    TEXT_FIELD(struct node_job, scheduler),      TEXT_FIELD(struct node_job, job_id),
    TEXT_FIELD(struct node_job, name),           NUMBER_FIELD(struct node_job, uid),
    NUMBER_FIELD(struct node_job, needed_bytes), NUMBER_FIELD(struct node_job, cache_bytes),
    NUMBER_FIELD(struct node_job, limit_bytes),  NUMBER_FIELD(struct node_job, requested_bytes),
};
static const struct shape node_job_shape = SHAPE(struct node_job, node_job_fields);

static const struct field node_gpu_fields[] = {
    TEXT_FIELD(struct node_gpu, uuid),          TEXT_FIELD(struct node_gpu, name),
    NUMBER_FIELD(struct node_gpu, total_bytes), NUMBER_FIELD(struct node_gpu, used_bytes),
    NUMBER_FIELD(struct node_gpu, held_bytes),  NUMBER_FIELD(struct node_gpu, job_count),
};
static const struct shape node_gpu_shape = SHAPE(struct node_gpu, node_gpu_fields);

static const struct field node_state_fields[] = {
    TEXT_FIELD(struct node_state, host),
    NUMBER_FIELD(struct node_state, time_ms),
    NUMBER_FIELD(struct node_state, total_bytes),
    NUMBER_FIELD(struct node_state, available_bytes),
    NUMBER_FIELD(struct node_state, swap_total_bytes),
    NUMBER_FIELD(struct node_state, swap_free_bytes),
    NUMBER_FIELD(struct node_state, cap_bytes),
    NUMBER_FIELD(struct node_state, outside_shmem_bytes),
    NUMBER_FIELD(struct node_state, job_count),
    NUMBER_FIELD(struct node_state, requested_bytes),
    NUMBER_FIELD(struct node_state, limit_bytes),
    NUMBER_FIELD(struct node_state, needed_bytes),
    NUMBER_FIELD(struct node_state, cache_bytes),
    NUMBER_FIELD(struct node_state, unlimited_job_count),
    NUMBER_FIELD(struct node_state, other_job_count),
    NUMBER_FIELD(struct node_state, other_needed_bytes),
    NUMBER_FIELD(struct node_state, other_cache_bytes),
    NUMBER_FIELD(struct node_state, other_limit_bytes),
    NUMBER_FIELD(struct node_state, other_requested_bytes),
    LIST_FIELD(struct node_state, jobs, node_job_shape, PROTOCOL_MAX_NODE_JOBS, FIELDS_SUMMARY),
    OPTIONAL_LIST_FIELD(struct node_state, gpus, node_gpu_shape, PROTOCOL_MAX_NODE_GPUS),
};
const struct shape node_state_shape = SHAPE(struct node_state, node_state_fields);

static const struct field layout_state_fields[] = {
    TEXT_FIELD(struct layout_state, scheduler),
    TEXT_FIELD(struct layout_state, path),
    NUMBER_FIELD(struct layout_state, job_count),
};
static const struct shape layout_state_shape = SHAPE(struct layout_state, layout_state_fields);

static const char *const store_states[] = {
    [STORE_OK] = "ok",     [STORE_LOCKED] = "locked",   [STORE_FULL] = "full",
    [STORE_HUNG] = "hung", [STORE_FAILING] = "failing",
};

static const char *const admin_group_states[] = {
    [ADMIN_GROUP_AWAITED] = "awaited",
    [ADMIN_GROUP_MISSING] = "missing",
    [ADMIN_GROUP_FOUND] = "found",
};

static const char *const gpu_states[] = {
    [GPU_OK] = "ok",     [GPU_IDLE] = "idle",       [GPU_NO_HELPER] = "no_helper",
    [GPU_HUNG] = "hung", [GPU_FAILING] = "failing",
};

static const struct field gpu_source_fields[] = {
    TEXT_FIELD(struct gpu_source_state, vendor),
    CHOICE_FIELD(struct gpu_source_state, state, gpu_states),
    TEXT_FIELD(struct gpu_source_state, error),
    NUMBER_FIELD(struct gpu_source_state, device_count),
    NUMBER_FIELD(struct gpu_source_state, timeout_count),
};
static const struct shape gpu_source_shape = SHAPE(struct gpu_source_state, gpu_source_fields);

static const struct field daemon_status_fields[] = {
    TEXT_FIELD(struct daemon_status, version),
    TEXT_FIELD(struct daemon_status, host),
    NUMBER_FIELD(struct daemon_status, started_ms),
    NUMBER_FIELD(struct daemon_status, interval_ms),
    NUMBER_FIELD(struct daemon_status, quick_interval_ms),
    FLAG_FIELD(struct daemon_status, admin),
    CHOICE_FIELD(struct daemon_status, admin_group_state, admin_group_states),
    NUMBER_FIELD(struct daemon_status, cgroup_version),
    TEXT_FIELD(struct daemon_status, cgroup_mount),
    NUMBER_FIELD(struct daemon_status, kernel_peak_job_count),
    LIST_FIELD(struct daemon_status, layouts, layout_state_shape, PROTOCOL_MAX_LAYOUTS,
               FIELDS_SUMMARY),
    NUMBER_FIELD(struct daemon_status, job_count),
    NUMBER_FIELD(struct daemon_status, unlimited_job_count),
    NUMBER_FIELD(struct daemon_status, ownerless_job_count),
    NUMBER_FIELD(struct daemon_status, untracked_job_count),
    NUMBER_FIELD(struct daemon_status, unwatched_dir_count),
    NUMBER_FIELD(struct daemon_status, unreadable_process_count),
    FLAG_FIELD(struct daemon_status, reader_connected),
    TEXT_FIELD(struct daemon_status, reader_error),
    NUMBER_FIELD(struct daemon_status, reader_timeout_count),
    FLAG_FIELD(struct daemon_status, kernel_log),
    TEXT_FIELD(struct daemon_status, kernel_log_error),
    FLAG_FIELD(struct daemon_status, exit_records),
    TEXT_FIELD(struct daemon_status, exit_records_error),
    NUMBER_FIELD(struct daemon_status, exit_record_count),
    NUMBER_FIELD(struct daemon_status, exit_overrun_count),
    OPTIONAL_LIST_FIELD(struct daemon_status, gpu_sources, gpu_source_shape,
                        PROTOCOL_MAX_GPU_SOURCES),
    NUMBER_FIELD(struct daemon_status, tick_count),
    NUMBER_FIELD(struct daemon_status, missed_tick_count),
    TEXT_FIELD(struct daemon_status, store_path),
    NUMBER_FIELD(struct daemon_status, store_bytes),
    NUMBER_FIELD(struct daemon_status, store_max_bytes),
    FLAG_FIELD(struct daemon_status, store_on_tmpfs),
    CHOICE_FIELD(struct daemon_status, store_state, store_states),
    TEXT_FIELD(struct daemon_status, store_error),
    NUMBER_FIELD(struct daemon_status, store_set_aside_count),
    NUMBER_FIELD(struct daemon_status, store_replaced_count),
    NUMBER_FIELD(struct daemon_status, store_damaged_count),
    NUMBER_FIELD(struct daemon_status, store_cut_until_ms),
    NUMBER_FIELD(struct daemon_status, unsaved_job_count),
    NUMBER_FIELD(struct daemon_status, lost_point_count),
    NUMBER_FIELD(struct daemon_status, lost_job_count),
    NUMBER_FIELD(struct daemon_status, missing_dump_count),
    NUMBER_FIELD(struct daemon_status, failed_dump_count),
    NUMBER_FIELD(struct daemon_status, oldest_missing_dump_ms),
    NUMBER_FIELD(struct daemon_status, refused_client_count),
    NUMBER_FIELD(struct daemon_status, warning_count),
    NUMBER_FIELD(struct daemon_status, waiter_count),
    NUMBER_FIELD(struct daemon_status, oom_kill_total),
    NUMBER_FIELD(struct daemon_status, oom_limit_kill_total),
    NUMBER_FIELD(struct daemon_status, oom_node_kill_total),
    NUMBER_FIELD(struct daemon_status, outside_oom_kill_total),
    NUMBER_FIELD(struct daemon_status, job_total),
};
const struct shape daemon_status_shape = SHAPE(struct daemon_status, daemon_status_fields);
