/* A table of fields describes a struct once; from it the struct is initialised, freed, merged,
 * written as JSON and read back. Reading ignores unknown keys, leaves missing ones alone, cleans
 * text, and refuses a value of the wrong type or past a limit. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/base/error.h"

enum field_kind {
    FIELD_NUMBER, /* int64_t, 0 to NUMBER_MAX; UNKNOWN is null */
    FIELD_SIGNED, /* the same, and may be negative */
    FIELD_FLAG,   /* bool */
    FIELD_TEXT,   /* char[size]; empty is null */
    FIELD_CHOICE, /* an enum, by name; a NULL name is null, and an unknown name reads as 0 */
    FIELD_LIST,   /* LIST_OF(shape), at most `size` long */
};

/* Fields of a group are written only on request. */
enum field_group {
    FIELDS_SUMMARY = 0,
    FIELDS_LISTS = 1 << 0,
    FIELDS_RECENT = 1 << 1,
    FIELDS_CURVE = 1 << 2,
    FIELDS_SPARSE = 1 << 3, /* not a group: leaves out nulls and empty lists, to save space */
};

/* What a field becomes when two pieces of one run are joined. A value that is not known (UNKNOWN,
 * an empty text, choice 0) gives way to one that is, unless the rule says otherwise. */
enum field_merge {
    MERGE_NO_RULE, /* fields_merge() refuses the shape */
    MERGE_FIRST,
    MERGE_LAST,
    MERGE_LARGEST, /* for a flag: set if either is */
    MERGE_SUM,
    MERGE_BOUND,   /* the larger, and UNKNOWN if either is: that piece had no bound */
    MERGE_ALONG,   /* taken from the piece that `leader_offset`'s field is taken from */
    MERGE_DERIVED, /* worked out again from the rest, so the later piece's stands until then */
    MERGE_ITEMS,   /* a list: `add_item` takes the earlier piece's items, and then the later's */
};

/* What a series means when a curve is thinned. */
enum field_thin {
    THIN_NO_RULE,
    THIN_IGNORED, /* it never makes a point worth keeping */
    THIN_EXACT,   /* any change does */
    THIN_MOVES,   /* a change beyond the deadband does */
    THIN_PEAKS,   /* so does a new high, and no thinning drops the highest point */
};

struct field {
    const char *name; /* NULL in the only field of a shape that is a bare value, not an object */
    enum field_kind kind;
    enum field_group group;
    size_t offset;
    size_t size;
    const char *const *choices;
    const struct shape *shape;
    bool optional; /* left out while null or an empty list, as most nodes have no use for it */

    enum field_merge merge;
    enum field_thin thin;
    size_t leader_offset;
    void (*add_item)(void *object, const void *item);
};

struct shape {
    const struct field *fields;
    size_t field_count;
    size_t struct_bytes;
};

#define SHAPE(type, table)                                                                         \
    {                                                                                              \
        (table), sizeof(table) / sizeof((table)[0]), sizeof(type)                                  \
    }
#define FIELD_OF(type, member, ...)                                                                \
    {                                                                                              \
        .name = #member, .offset = offsetof(type, member), __VA_ARGS__                             \
    }
#define NUMBER_FIELD(type, member) FIELD_OF(type, member, .kind = FIELD_NUMBER)
#define FLAG_FIELD(type, member) FIELD_OF(type, member, .kind = FIELD_FLAG)
#define TEXT_FIELD(type, member)                                                                   \
    FIELD_OF(type, member, .kind = FIELD_TEXT, .size = sizeof(((type *)0)->member))
#define CHOICE_FIELD(type, member, names)                                                          \
    FIELD_OF(type, member, .kind = FIELD_CHOICE, .choices = (names),                               \
             .size = sizeof(names) / sizeof((names)[0]))
#define LIST_FIELD(type, member, item_shape, most, in_group)                                       \
    FIELD_OF(type, member, .kind = FIELD_LIST, .shape = &(item_shape), .size = (most),             \
             .group = (in_group))
#define OPTIONAL_LIST_FIELD(type, member, item_shape, most)                                        \
    FIELD_OF(type, member, .kind = FIELD_LIST, .shape = &(item_shape), .size = (most),             \
             .optional = true)

#define EACH_FIELD(each, shape)                                                                    \
    for (const struct field *(each) = (shape)->fields;                                             \
         (each) < (shape)->fields + (shape)->field_count; (each)++)

/* The value of a FIELD_NUMBER or FIELD_SIGNED. */
static inline int64_t field_number_of(const struct field *field, const void *object)
{
    return *(const int64_t *)((const char *)object + field->offset);
}

/* The value of a FIELD_CHOICE that has this name, or UNKNOWN. */
int64_t field_find_choice(const struct field *field, const char *name);

void fields_init(const struct shape *shape, void *object);
void fields_free(const struct shape *shape, void *object);

/* Joins `earlier` into `later`, each field by its rule. Returns -EINVAL, and changes nothing, if a
 * field has no rule. */
int fields_merge(const struct shape *shape, void *later, const void *earlier);

/* `groups` is a set of enum field_group. NULL when memory is short. */
json_t *fields_to_json(const struct shape *shape, const void *object, unsigned groups);

/* `object` must be initialised, and must be freed even after a failure. */
int fields_from_json(const struct shape *shape, void *object, const json_t *json,
                     struct error *error);
