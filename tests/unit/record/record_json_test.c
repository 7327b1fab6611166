#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/record/protocol.h"
#include "lib/record/record_json.h"
#include "tests/unit/test.h"

#define ALL_GROUPS (FIELDS_LISTS | FIELDS_RECENT | FIELDS_CURVE)
#define LEAST "{\"schema\":1,\"job_id\":\"7\",\"start_ms\":5"

static struct record record;
static struct error error;

static int read_text(const char *text)
{
    AUTO_JSON json_t *json = json_loads(text, JSON_DECODE_ANY, NULL);
    ck_assert_msg(json, "%s", text);
    record_free(&record);
    return record_from_json(&record, json, &error);
}

/* JSON with a value of its own in every field, so that two fields in one place would show. */
static json_t *filled(const struct shape *shape, int64_t *counter)
{
    json_t *object = json_object();
    for (const struct field *field = shape->fields; field < shape->fields + shape->field_count;
         field++) {
        json_t *value = NULL;
        if (field->kind == FIELD_LIST) {
            value = json_array();
            for (int i = 0; i < 2; i++)
                json_array_append_new(value, filled(field->shape, counter));
        } else if (field->kind == FIELD_TEXT) {
            value = json_sprintf("é\"%d", (int)++*counter);
        } else if (field->kind == FIELD_CHOICE) {
            value = json_string(field->choices[field->size - 1]);
        } else if (field->kind == FIELD_FLAG) {
            value = json_true();
        } else {
            value = json_integer(++*counter * (field->kind == FIELD_SIGNED ? -KIB : 1));
        }
        if (!field->name) {
            json_decref(object);
            return value;
        }
        json_object_set_new(object, field->name, value);
    }
    return object;
}

TEST(every_field_survives_a_round_trip)
{
    const struct shape *shapes[] = {&record_shape, &node_state_shape, &daemon_status_shape};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        AUTO_JSON json_t *json = filled(shapes[i], &(int64_t){0});
        AUTO_FREE void *object = malloc(shapes[i]->struct_bytes);
        fields_init(shapes[i], object);
        ck_assert_int_eq(fields_from_json(shapes[i], object, json, &error), 0);
        AUTO_JSON json_t *written = fields_to_json(shapes[i], object, ALL_GROUPS);
        ck_assert(json_equal(json, written));
        fields_free(shapes[i], object);
    }
}

TEST(unknown_is_null_and_lists_come_on_request)
{
    ck_assert_int_eq(read_text(LEAST ",\"limit_bytes\":null,\"uid\":0}"), 0);
    AUTO_JSON json_t *summary = record_to_json(&record, FIELDS_SUMMARY);
    ck_assert_int_eq(json_integer_value(json_object_get(summary, "schema")), 1);
    ck_assert(json_is_integer(json_object_get(summary, "uid")));
    ck_assert(json_is_null(json_object_get(summary, "limit_bytes")));
    ck_assert(json_is_null(json_object_get(summary, "name")));
    ck_assert(!json_object_get(summary, "steps") && !json_object_get(summary, "curve"));

    AUTO_JSON json_t *lists = record_to_json(&record, FIELDS_LISTS);
    ck_assert(json_object_get(lists, "steps") && !json_object_get(lists, "curve"));
    AUTO_JSON json_t *sparse = record_to_json(&record, FIELDS_LISTS | FIELDS_SPARSE);
    ck_assert(!json_object_get(sparse, "steps") && !json_object_get(sparse, "limit_bytes"));
}

TEST(a_record_from_a_later_release_or_another_tool_is_read)
{
    ck_assert_int_eq(read_text(LEAST ",\"gpu\":{\"a\":[1]},\"verdict\":\"oom_gpu\","
                                     "\"limit_bytes\":1e9,\"total_bytes\":9007199254740992,"
                                     "\"name\":\"a\\u001b\\u202eb\"}"),
                     0);
    ck_assert_int_eq(record.verdict, VERDICT_UNKNOWN);
    ck_assert_int_eq(record.limit_bytes, 1000000000);
    ck_assert_int_eq(record.total_bytes, NUMBER_MAX);
    ck_assert_str_eq(record.name, "a??b");
    ck_assert_int_eq(record.rules.tight_percent, 90);
}

TEST(what_is_not_a_record_is_refused_with_the_cause)
{
    static const char *const cases[][2] = {
        {"[]", "not a jobmem record"},
        {"{\"schema\":\"1\"}", "not a jobmem record"},
        {"{\"schema\":2}", "schema 2, and this jobmem reads up to 1"},
        {"{\"schema\":1,\"start_ms\":5}", "has no job_id"},
        {"{\"schema\":1,\"job_id\":\"7\"}", "has no start_ms"},
        {LEAST ",\"uid\":-1}", "uid must be a whole number"},
        {LEAST ",\"uid\":1.5}", "uid must be a whole number"},
        {LEAST ",\"uid\":\"1\"}", "uid must be a whole number"},
        {LEAST ",\"total_bytes\":1e300}", "total_bytes must be a whole number"},
        {LEAST ",\"name\":7}", "name must be a string"},
        {LEAST ",\"id_from_job\":1}", "id_from_job must be true or false"},
        {LEAST ",\"steps\":{}}", "steps must be a list"},
        {LEAST ",\"steps\":[7]}", "expected a JSON object"},
        {LEAST ",\"aliases\":[\"a\",7]}", "must be a string"},
        {LEAST ",\"oom_kills\":[{\"processes\":[{},{\"pid\":[]}]}]}", "pid must be"},
        {LEAST ",\"margin_percent\":1001}", "a percentage is above 1000"},
        {LEAST ",\"curve\":[{\"time_ms\":5},{\"time_ms\":5}]}", "does not rise at point 2"},
        {LEAST ",\"curve\":[{}]}", "does not rise at point 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_int_lt(read_text(cases[i][0]), 0);
        ck_assert_msg(strstr(error.text, cases[i][1]), "%s: %s", cases[i][0], error.text);
        ck_assert(!*record.job_id && !record.aliases.count && !record.curve.count);
    }
}

TEST(a_list_past_its_limit_is_refused)
{
    AUTO_JSON json_t *json = json_loads(LEAST ",\"steps\":[]}", 0, NULL);
    for (int i = 0; i < 4097; i++)
        json_array_append_new(json_object_get(json, "steps"), json_object());
    ck_assert_int_eq(record_from_json(&record, json, &error), -E2BIG);
    ck_assert_str_eq(error.text, "steps has more than 4096 items");
}
