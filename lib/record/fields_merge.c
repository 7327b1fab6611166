/* Joining two objects of one shape, by the rules in its table. */
#include <errno.h>
#include <string.h>

#include "lib/base/list.h"
#include "lib/base/number.h"
#include "lib/record/fields.h"

static size_t value_bytes(const struct field *field)
{
    return field->kind == FIELD_TEXT     ? field->size
           : field->kind == FIELD_FLAG   ? sizeof(bool)
           : field->kind == FIELD_CHOICE ? sizeof(unsigned)
                                         : sizeof(int64_t);
}

/* Any value but a list's as a number, which is UNKNOWN if the value is not known. */
static int64_t rank_of(const struct field *field, const void *object)
{
    const char *value = (const char *)object + field->offset;
    if (field->kind == FIELD_FLAG)
        return *(const bool *)value;
    if (field->kind == FIELD_CHOICE)
        return *(const unsigned *)value ? (int64_t) * (const unsigned *)value : UNKNOWN;
    if (field->kind == FIELD_TEXT)
        return *value ? 0 : UNKNOWN;
    return field_number_of(field, object);
}

static bool earlier_wins(const struct field *field, const void *later, const void *earlier)
{
    int64_t first = rank_of(field, earlier), last = rank_of(field, later);
    switch (field->merge) {
    case MERGE_FIRST:
        return known(first);
    case MERGE_LAST:
        return !known(last);
    case MERGE_LARGEST:
        return first >= last;
    case MERGE_BOUND:
        return !known(first) || (known(last) && first > last);
    default:
        return false;
    }
}

static const struct field *leader_of(const struct shape *shape, const struct field *follower)
{
    EACH_FIELD (field, shape)
        if (field->offset == follower->leader_offset)
            return field;
    return follower;
}

static void copy_value(const struct field *field, void *to, const void *from)
{
    memcpy((char *)to + field->offset, (const char *)from + field->offset, value_bytes(field));
}

static void merge_items(const struct field *field, void *later, const void *earlier)
{
    struct any_list *merged = (void *)((char *)later + field->offset);
    struct any_list pieces[] = {*(const struct any_list *)((const char *)earlier + field->offset),
                                *merged};
    *merged = (struct any_list){0};
    size_t item_bytes = field->shape->struct_bytes;
    for (size_t piece = 0; piece < COUNT_OF(pieces); piece++)
        for (size_t i = 0; i < pieces[piece].count; i++)
            field->add_item(later, pieces[piece].items + i * item_bytes);
    for (size_t i = 0; i < pieces[1].count; i++)
        fields_free(field->shape, pieces[1].items + i * item_bytes);
    list_free(&pieces[1]);
}

int fields_merge(const struct shape *shape, void *later, const void *earlier)
{
    EACH_FIELD (field, shape)
        if (field->merge == MERGE_NO_RULE)
            return -EINVAL;
    /* Followers go first, while their leaders still differ. */
    EACH_FIELD (field, shape)
        if (field->merge == MERGE_ALONG && earlier_wins(leader_of(shape, field), later, earlier))
            copy_value(field, later, earlier);
    EACH_FIELD (field, shape) {
        if (field->merge == MERGE_SUM && known(field_number_of(field, earlier))) {
            int64_t *sum = (int64_t *)((char *)later + field->offset);
            *sum = min_of(or_zero(*sum) + field_number_of(field, earlier), NUMBER_MAX);
        } else if (field->kind != FIELD_LIST && earlier_wins(field, later, earlier)) {
            copy_value(field, later, earlier);
        }
    }
    /* Lists go last, since what may be added can depend on the other fields. */
    EACH_FIELD (field, shape)
        if (field->merge == MERGE_ITEMS)
            merge_items(field, later, earlier);
    return 0;
}
