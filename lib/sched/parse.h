/* Small pieces that the scheduler files share. */
#pragma once

#include <limits.h>

#include "lib/base/exit_code.h"
#include "lib/sched/scheduler.h"

/* One name of a path, by value. Empty if the path has no such name. */
struct path_name {
    char text[NAME_MAX + 1];
};

/* Counted from the end: 0 is the last name, 1 its parent. */
struct path_name path_from_end(const char *path, size_t index);
struct path_name path_from_start(const char *path, size_t index);

/* Takes `suffix` off the end of `name`, and says whether it was there. */
bool path_name_strip(struct path_name *name, const char *suffix);

/* Moves *cursor past `prefix`, or past a number, and says whether that was there. */
bool skip_text(const char **cursor, const char *prefix);
bool skip_number(const char **cursor);

/* The number in "PREFIX123"; UNKNOWN if `name` is anything else. */
int64_t prefixed_number(const char *name, const char *prefix);

/* A string of the reader's `fields`, or NULL. */
const char *field_text(const json_t *fields, const char *key);
int64_t field_number(const json_t *fields, const char *key);

/* Names the record by the field `key`, if there is one. */
void describe_name(const json_t *fields, const char *key, struct record *record);

/* These keep what a hook has already said, since the job can forge its fields. */
void describe_account(const json_t *fields, const char *key, struct record *record);
void describe_partition(const json_t *fields, const char *key, struct record *record);

/* Replaces the id from the path, which stays as an alias, with one that the job had a say in. */
void describe_id(const char *job_id, struct record *record);

/* One of the hook's arguments, counted from 1 as in a shell, or NULL. */
const char *hook_argument(const struct hook_input *input, size_t number);

/* Keeps `path` if it is absolute, fits, and is not /dev/null. It may be NULL. */
void hook_set_output(struct hook_facts *facts, const char *path);

/* Takes how the job ended from a wait status, which may be UNKNOWN. */
void hook_set_status(struct hook_facts *facts, int64_t wait_status);
