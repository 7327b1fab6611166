#include "lib/record/record_json.h"

#include <errno.h>

#include "lib/record/series.h"
#include "lib/record/unfamiliar.h"

enum { MAX_PERCENT = 1000 };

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
    unfamiliar_restore(&record_shape, json, record->unfamiliar);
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
    return series_check(&record->series, error);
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

int record_from_dump(struct record *record, json_t *json, struct error *error)
{
    int result = record_from_json(record, json, error);
    if (result < 0)
        return result;
    /* These stand beside a record's own fields, and each writer makes them afresh. */
    static const char *const framing[] = {"schema", "nodes", "array"};
    for (size_t i = 0; i < COUNT_OF(framing); i++)
        json_object_del(json, framing[i]);
    record->unfamiliar = unfamiliar_find(&record_shape, json);
    return 0;
}

const char *record_unfamiliar_value(const struct record *record, const char *name)
{
    return json_string_value(json_object_get(record->unfamiliar, name));
}
