#include "lib/sched/parse.h"

#include <string.h>

#include "lib/base/text.h"

struct path_name path_from_start(const char *path, size_t index)
{
    struct path_name name = {""};
    for (; index > 0 && *path; index--) {
        path = strchrnul(path, '/');
        path += *path == '/';
    }
    size_t length = strcspn(path, "/");
    if (length <= NAME_MAX)
        memcpy(name.text, path, length);
    return name;
}

struct path_name path_from_end(const char *path, size_t index)
{
    size_t last = 0;
    for (const char *at = path; *at; at++)
        last += *at == '/';
    return path_from_start(path, index <= last ? last - index : last + 1);
}

bool path_name_strip(struct path_name *name, const char *suffix)
{
    if (!text_ends_with(name->text, suffix))
        return false;
    name->text[strlen(name->text) - strlen(suffix)] = '\0';
    return true;
}

bool skip_text(const char **cursor, const char *prefix)
{
    const char *rest = text_after(*cursor, prefix);
    if (rest)
        *cursor = rest;
    return rest != NULL;
}

bool skip_number(const char **cursor)
{
    return known(text_take_number(cursor));
}

int64_t prefixed_number(const char *name, const char *prefix)
{
    return text_number(text_after(name, prefix));
}

const char *field_text(const json_t *fields, const char *key)
{
    return json_string_value(json_object_get(fields, key));
}

int64_t field_number(const json_t *fields, const char *key)
{
    return text_number(field_text(fields, key));
}

void describe_name(const json_t *fields, const char *key, struct record *record)
{
    const char *name = field_text(fields, key);
    if (name)
        TEXT_SET(record->name, name);
}

void describe_account(const json_t *fields, const char *key, struct record *record)
{
    const char *account = field_text(fields, key);
    if (account && !*record->account)
        TEXT_SET(record->account, account);
}

void describe_partition(const json_t *fields, const char *key, struct record *record)
{
    const char *partition = field_text(fields, key);
    if (partition && !*record->partition)
        TEXT_SET(record->partition, partition);
}

void describe_id(const char *job_id, struct record *record)
{
    if (text_equal(record->job_id, job_id))
        return;
    char from_path[ID_SIZE];
    TEXT_SET(from_path, record->job_id);
    TEXT_SET(record->job_id, job_id);
    record->id_from_job = true;
    record_add_alias(record, from_path);
}

const char *hook_argument(const struct hook_input *input, size_t number)
{
    for (char *const *each = input->arguments; each && *each; each++)
        if (--number == 0)
            return *each;
    return NULL;
}

void hook_set_output(struct hook_facts *facts, const char *path)
{
    if (path && *path == '/' && strlen(path) < sizeof facts->output_path &&
        !text_equal(path, "/dev/null"))
        memcpy(facts->output_path, path, strlen(path) + 1);
}

void hook_set_status(struct hook_facts *facts, int64_t wait_status)
{
    facts->exit_code = exit_code_of_status(wait_status);
    if (known(wait_status) && (wait_status & 0x7f))
        facts->outcome = OUTCOME_INTERRUPTED;
}
