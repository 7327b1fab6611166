#include "lib/sched/variables.h"

#include <string.h>
#include <strings.h>

#include "lib/base/text.h"
#include "lib/record/record.h"

static void add_field(json_t *fields, const char *key, const char *value, size_t length)
{
    char clean[NAME_SIZE];
    text_clean(clean, sizeof clean, value, length);
    json_object_set_new(fields, key, json_string(clean));
}

const char *variables_find(const char *block, size_t length, const char *name)
{
    for (const char *entry = block; entry < block + length; entry += strlen(entry) + 1) {
        const char *rest = text_after(entry, name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

void variables_from_environ(const char *block, size_t length, const char *const *keys,
                            json_t *fields)
{
    for (; keys && *keys; keys++) {
        const char *value = variables_find(block, length, *keys);
        if (value)
            add_field(fields, *keys, value, SIZE_MAX);
    }
}

static void add_ad_value(json_t *fields, const char *key, const char *value)
{
    size_t length = strcspn(value, "\r\n");
    while (length && strchr(" \t", value[length - 1]))
        length--;
    if (length < 2 || value[0] != '"' || value[length - 1] != '"') {
        add_field(fields, key, value, length);
        return;
    }
    char unquoted[NAME_SIZE];
    size_t used = 0;
    for (size_t at = 1; at + 1 < length && used < sizeof unquoted; at++) {
        at += value[at] == '\\' && value[at + 1] == '"' && at + 2 < length;
        unquoted[used++] = value[at];
    }
    unquoted[used < sizeof unquoted ? used : used - 1] = '\0';
    add_field(fields, key, unquoted, SIZE_MAX);
}

void variables_from_ad(const char *text, const char *const *keys, json_t *fields)
{
    for (const char *line = text; *line; line += strcspn(line, "\n")) {
        line += strspn(line, " \t\r\n");
        size_t length = strcspn(line, " \t=\n");
        const char *rest = line + length + strspn(line + length, " \t");
        for (const char *const *key = keys; *rest == '=' && key && *key; key++)
            if (strlen(*key) == length && strncasecmp(*key, line, length) == 0)
                add_ad_value(fields, *key, rest + 1 + strspn(rest + 1, " \t"));
    }
}
