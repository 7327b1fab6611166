#include "lib/record/unfamiliar.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/base/number.h"
#include "lib/base/text.h"

static json_t *clean_string(const char *text, size_t length)
{
    AUTO_FREE char *clean = malloc(length + 1);
    if (!clean)
        return NULL;
    text_clean(clean, length + 1, text, length);
    return json_string(clean);
}

static void add_part(json_t **parts, const char *key, json_t *value)
{
    if (!value)
        return;
    *parts = *parts ? *parts : json_object();
    AUTO_JSON json_t *clean_key = clean_string(key, strlen(key));
    json_object_set_new(*parts, json_string_value(clean_key), value);
}

/* Users can edit their dumps, so even text that is only passed on is cleaned as it enters. */
static json_t *clean_copy(json_t *json)
{
    json_t *copy, *value;
    if (json_is_string(json))
        return clean_string(json_string_value(json), json_string_length(json));
    if (json_is_array(json)) {
        size_t index;
        copy = json_array();
        json_array_foreach (json, index, value)
            json_array_append_new(copy, clean_copy(value));
        return copy;
    }
    if (!json_is_object(json))
        return json_incref(json);
    const char *key;
    copy = json_object();
    json_object_foreach (json, key, value)
        add_part(&copy, key, clean_copy(value));
    return copy;
}

static const struct field *field_named(const struct shape *shape, const char *name)
{
    EACH_FIELD (field, shape)
        if (text_equal(field->name, name))
            return field;
    return NULL;
}

/* Each item's parts at its own index, and null for an item that has none. */
static json_t *find_in_list(const struct shape *shape, const json_t *list)
{
    json_t *items = NULL;
    for (size_t i = 0; shape->fields->name && i < json_array_size(list); i++) {
        json_t *parts = unfamiliar_find(shape, json_array_get(list, i));
        if (!parts)
            continue;
        items = items ? items : json_array();
        for (size_t size = json_array_size(items); size < i; size++)
            json_array_append_new(items, json_null());
        json_array_append_new(items, parts);
    }
    return items;
}

json_t *unfamiliar_find(const struct shape *shape, const json_t *json)
{
    json_t *parts = NULL, *value;
    size_t familiar_count = 0;
    EACH_FIELD (field, shape) {
        value = json_object_get(json, field->name);
        familiar_count += value != NULL;
        if (field->kind == FIELD_LIST)
            add_part(&parts, field->name, find_in_list(field->shape, value));
        else if (field->kind == FIELD_CHOICE && json_is_string(value) &&
                 !known(field_find_choice(field, json_string_value(value))))
            add_part(&parts, field->name, clean_copy(value));
    }
    if (familiar_count == json_object_size(json))
        return parts;
    const char *key;
    json_object_foreach ((json_t *)json, key, value) {
        if (!field_named(shape, key))
            add_part(&parts, key, clean_copy(value));
    }
    return parts;
}

void unfamiliar_restore(const struct shape *shape, json_t *json, const json_t *parts)
{
    const char *key;
    json_t *part;
    json_object_foreach ((json_t *)parts, key, part) {
        const struct field *field = field_named(shape, key);
        if (!field || field->kind != FIELD_LIST) {
            json_object_set(json, key, part);
            continue;
        }
        const json_t *list = json_object_get(json, key);
        for (size_t i = 0; i < json_array_size(list); i++)
            unfamiliar_restore(field->shape, json_array_get(list, i), json_array_get(part, i));
    }
}
