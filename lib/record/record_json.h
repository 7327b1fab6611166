/* The record as JSON: the format of jobmem-record(5). */
#pragma once

#include "lib/record/fields.h"
#include "lib/record/record.h"

extern const struct shape record_shape, point_shape, oom_kill_shape;

/* Lists of bare values: struct alias, and int64_t. */
extern const struct shape alias_shape, number_shape;

/* `groups` is a set of enum field_group. NULL when memory is short. */
json_t *record_to_json(const struct record *record, unsigned groups);

/* Initialises `record` and fills it; on failure it is left empty. Refuses what is not a record, a
 * later schema (-EPROTONOSUPPORT), and a curve that runs backwards. */
int record_from_json(struct record *record, const json_t *json, struct error *error);

const char *verdict_name(enum verdict verdict);
const char *sizing_name(enum sizing sizing);
const char *job_state_name(enum job_state state);

/* NULL for SCOPE_UNKNOWN. */
const char *kill_scope_name(enum kill_scope scope);
