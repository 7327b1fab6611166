/* What a later release put in a dump and this one has no place for: fields that no table names, and
 * values that no list of choices holds. It is kept as JSON of the same form with only those parts,
 * and laid over what is written, so that a reader passes it on. */
#pragma once

#include "lib/record/fields.h"

/* The unfamiliar parts of an object that fields_from_json() has accepted; NULL if it has none. */
json_t *unfamiliar_find(const struct shape *shape, const json_t *json);

/* Puts them back into what fields_to_json() made of that object. `parts` may be NULL. */
void unfamiliar_restore(const struct shape *shape, json_t *json, const json_t *parts);
