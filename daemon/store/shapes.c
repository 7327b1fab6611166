/* The field tables of what the store keeps besides records and their points. */
#include "daemon/store/database.h"

static const struct field meta_fields[] = {
    TEXT_FIELD(struct store_meta, boot_id),
    NUMBER_FIELD(struct store_meta, alive_steady_ms),
    NUMBER_FIELD(struct store_meta, alive_ms),
    NUMBER_FIELD(struct store_meta, log_sequence),
    NUMBER_FIELD(struct store_meta, unlogged_until_steady_ms),
    NUMBER_FIELD(struct store_meta, last_run_id),
    NUMBER_FIELD(struct store_meta, job_total),
    NUMBER_FIELD(struct store_meta, oom_kill_total),
    NUMBER_FIELD(struct store_meta, oom_limit_kill_total),
    NUMBER_FIELD(struct store_meta, oom_node_kill_total),
    NUMBER_FIELD(struct store_meta, outside_oom_kill_total),
};
const struct shape store_meta_shape = SHAPE(struct store_meta, meta_fields);

static const struct field node_point_fields[] = {
    NUMBER_FIELD(struct node_point, time_ms),
    NUMBER_FIELD(struct node_point, total_bytes),
    NUMBER_FIELD(struct node_point, available_bytes),
    NUMBER_FIELD(struct node_point, swap_total_bytes),
    NUMBER_FIELD(struct node_point, swap_free_bytes),
    NUMBER_FIELD(struct node_point, cap_bytes),
    NUMBER_FIELD(struct node_point, jobs_bytes),
};
const struct shape node_point_shape = SHAPE(struct node_point, node_point_fields);
