#include "lib/record/fields.h"

#include <errno.h>
#include <string.h>

#include "lib/base/list.h"
#include "lib/base/number.h"
#include "lib/base/text.h"

int64_t field_find_choice(const struct field *field, const char *name)
{
    for (unsigned i = 0; i < field->size; i++)
        if (field->choices[i] && text_equal(field->choices[i], name))
            return i;
    return UNKNOWN;
}

void fields_init(const struct shape *shape, void *object)
{
    memset(object, 0, shape->struct_bytes);
    EACH_FIELD (field, shape) {
        if (field->kind == FIELD_NUMBER || field->kind == FIELD_SIGNED)
            *(int64_t *)((char *)object + field->offset) = UNKNOWN;
    }
}

static void free_list(const struct field *field, struct any_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        fields_free(field->shape, list->items + i * field->shape->struct_bytes);
    list_free(list);
}

void fields_free(const struct shape *shape, void *object)
{
    EACH_FIELD (field, shape) {
        if (field->kind == FIELD_LIST)
            free_list(field, (void *)((char *)object + field->offset));
    }
}

static json_t *list_to_json(const struct field *field, const struct any_list *list, unsigned groups)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++) {
        const char *item = list->items + i * field->shape->struct_bytes;
        if (json_array_append_new(array, fields_to_json(field->shape, item, groups)) < 0) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}

static json_t *value_to_json(const struct field *field, const void *value, unsigned groups)
{
    const char *text = value;
    switch (field->kind) {
    case FIELD_NUMBER:
    case FIELD_SIGNED:
        return known(*(const int64_t *)value) ? json_integer(*(const int64_t *)value) : json_null();
    case FIELD_FLAG:
        return json_boolean(*(const bool *)value);
    case FIELD_LIST:
        return list_to_json(field, value, groups);
    case FIELD_CHOICE:
        text = field->choices[*(const unsigned *)value];
        break;
    case FIELD_TEXT:
        break;
    }
    return text && *text ? json_string(text) : json_null();
}

json_t *fields_to_json(const struct shape *shape, const void *object, unsigned groups)
{
    if (!shape->fields->name)
        return value_to_json(shape->fields, object, groups);

    json_t *json = json_object();
    EACH_FIELD (field, shape) {
        if (field->group & ~groups)
            continue;
        json_t *value = value_to_json(field, (const char *)object + field->offset, groups);
        bool empty = json_is_null(value) || (json_is_array(value) && !json_array_size(value));
        if (empty && (field->optional || (groups & FIELDS_SPARSE))) {
            json_decref(value);
        } else if (json_object_set_new_nocheck(json, field->name, value) < 0) {
            json_decref(json);
            return NULL;
        }
    }
    return json;
}

static const char *name_of(const struct field *field)
{
    return field->name ? field->name : "an item of a list";
}

static int list_from_json(const struct field *field, struct any_list *list, const json_t *json,
                          struct error *error)
{
    if (!json_is_array(json))
        return error_set(error, -EINVAL, "%s must be a list", field->name);
    if (json_array_size(json) > field->size)
        return error_set(error, -E2BIG, "%s has more than %zu items", field->name, field->size);
    free_list(field, list);
    for (size_t i = 0; i < json_array_size(json); i++) {
        void *item = list_add(list, field->shape->struct_bytes);
        if (!item)
            return error_set(error, -ENOMEM, "out of memory");
        fields_init(field->shape, item);
        int result = fields_from_json(field->shape, item, json_array_get(json, i), error);
        if (result < 0)
            return result;
    }
    return 0;
}

static int number_from_json(const struct field *field, int64_t *value, const json_t *json,
                            struct error *error)
{
    /* Tools that rewrite JSON may turn 1000000 into 1e6. */
    double number = json_number_value(json);
    double least = field->kind == FIELD_SIGNED ? -(double)NUMBER_MAX : 0;
    if (!json_is_number(json) || number < least || number > (double)NUMBER_MAX ||
        number != (double)(int64_t)number)
        return error_set(error, -EINVAL, "%s must be a whole number from %s to 2^53",
                         name_of(field), least < 0 ? "-2^53" : "0");
    *value = (int64_t)number;
    return 0;
}

static int value_from_json(const struct field *field, void *value, const json_t *json,
                           struct error *error)
{
    if (!json || json_is_null(json))
        return 0;
    if (field->kind == FIELD_NUMBER || field->kind == FIELD_SIGNED)
        return number_from_json(field, value, json, error);
    if (field->kind == FIELD_LIST)
        return list_from_json(field, value, json, error);
    if (field->kind == FIELD_FLAG) {
        *(bool *)value = json_is_true(json);
        return json_is_boolean(json)
                   ? 0
                   : error_set(error, -EINVAL, "%s must be true or false", name_of(field));
    }

    const char *text = json_string_value(json);
    if (!text)
        return error_set(error, -EINVAL, "%s must be a string", name_of(field));
    if (field->kind == FIELD_TEXT) {
        text_clean(value, field->size, text, SIZE_MAX);
        return 0;
    }
    *(unsigned *)value = (unsigned)or_zero(field_find_choice(field, text));
    return 0;
}

int fields_from_json(const struct shape *shape, void *object, const json_t *json,
                     struct error *error)
{
    if (!shape->fields->name)
        return value_from_json(shape->fields, object, json, error);
    if (!json_is_object(json))
        return error_set(error, -EINVAL, "expected a JSON object");
    EACH_FIELD (field, shape) {
        int result = value_from_json(field, (char *)object + field->offset,
                                     json_object_get(json, field->name), error);
        if (result < 0)
            return result;
    }
    return 0;
}
