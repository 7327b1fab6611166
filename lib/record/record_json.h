/* The record as JSON: the format of jobmem-record(5). */
#pragma once

#include "lib/record/fields.h"
#include "lib/record/record.h"

/* `groups` is a set of enum field_group. NULL when memory is short. */
json_t *record_to_json(const struct record *record, unsigned groups);

/* Initialises `record` and fills it; on failure it is left empty. Refuses what is not a record, a
 * later schema (-EPROTONOSUPPORT), and a curve that runs backwards. */
int record_from_json(struct record *record, const json_t *json, struct error *error);

/* The same, and keeps what a later release has added, for record_to_json() to pass on. It takes
 * "schema", "nodes" and "array" out of `json`. */
int record_from_dump(struct record *record, json_t *json, struct error *error);

/* The value of a field such as "verdict" if this release does not know it, else NULL. */
const char *record_unfamiliar_value(const struct record *record, const char *name);
