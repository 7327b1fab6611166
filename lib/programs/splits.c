#include "lib/programs/splits.h"

#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/programs/shares.h"
#include "lib/record/series.h"

void splits_free(struct splits *splits)
{
    list_free(&splits->list);
}

static int64_t bytes_of(const struct split *split, const char *label)
{
    for (size_t i = 0; i < split->count; i++)
        if (text_equal(split->parts[i].label, label))
            return split->parts[i].bytes;
    return 0;
}

static const struct split *latest(const struct splits *splits)
{
    return splits->list.count ? &splits->list.items[splits->list.count - 1] : &splits->stored;
}

/* A hundredth of the job is less than any plot shows. */
static bool is_near(int64_t bytes, int64_t other_bytes, int64_t needed_bytes)
{
    return llabs(bytes - other_bytes) <= max_of(512 * KIB, needed_bytes / 100);
}

static bool is_near_in(const struct split *split, const struct split *other, int64_t needed_bytes)
{
    for (size_t i = 0; i < split->count; i++)
        if (!is_near(split->parts[i].bytes, bytes_of(other, split->parts[i].label), needed_bytes))
            return false;
    return is_near(split->others_bytes, other->others_bytes, needed_bytes);
}

bool splits_have_moved(const struct splits *splits, const struct split *split)
{
    return !is_near_in(split, latest(splits), split->needed_bytes) ||
           !is_near_in(latest(splits), split, split->needed_bytes);
}

static int64_t sum_of(const struct split *split)
{
    int64_t bytes = split->others_bytes;
    for (size_t i = 0; i < split->count; i++)
        bytes += split->parts[i].bytes;
    return bytes;
}

/* A value that has hardly moved stays as it was, and so costs no point. If the sum then outgrows
 * the job, the largest that did move gives way. */
static void steady(struct split *split, const struct split *before)
{
    struct split steady = *split;
    struct split_part *moved = NULL;
    if (is_near(split->others_bytes, before->others_bytes, split->needed_bytes))
        steady.others_bytes = before->others_bytes;
    for (struct split_part *part = steady.parts; part < steady.parts + steady.count; part++) {
        int64_t before_bytes = bytes_of(before, part->label);
        if (before_bytes && is_near(part->bytes, before_bytes, split->needed_bytes))
            part->bytes = before_bytes;
        else if (!moved)
            moved = part;
    }
    int64_t over_bytes = max_of(sum_of(&steady) - split->needed_bytes, 0);
    if (over_bytes && (!moved || over_bytes > moved->bytes / 100))
        return;
    if (over_bytes)
        moved->bytes -= over_bytes;
    *split = steady;
}

static void put(struct splits *splits, struct split *place, const struct split *split,
                int64_t time_ms, int64_t needed_bytes)
{
    *place = *split;
    place->time_ms = time_ms;
    place->needed_bytes = needed_bytes;
    int64_t sum_bytes = sum_of(split), room_bytes = min_of(sum_bytes, needed_bytes);
    place->others_bytes = shares_scale(split->others_bytes, room_bytes, sum_bytes);
    for (size_t i = 0; i < split->count; i++)
        place->parts[i].bytes = shares_scale(split->parts[i].bytes, room_bytes, sum_bytes);
    steady(place, place == splits->list.items ? &splits->stored : place - 1);
}

void splits_add(struct splits *splits, const struct split *split, const struct point *point)
{
    struct split *added = LIST_ADD(&splits->list);
    if (added)
        put(splits, added, split, point->time_ms, or_zero(point->needed_bytes));
}

void splits_amend(struct splits *splits, const struct split *split)
{
    LIST_EACH (old, &splits->list)
        if (old->moment && old->moment == split->moment)
            put(splits, old, split, old->time_ms, old->needed_bytes);
}

int64_t splits_time_ms(const struct splits *splits, int64_t moment)
{
    LIST_EACH (split, &splits->list)
        if (split->moment == moment)
            return split->time_ms;
    return UNKNOWN;
}

void splits_drop(struct splits *splits, int64_t time_ms)
{
    /* The one that ends an offer says where the stored series will stand. It goes with the next. */
    for (size_t i = splits->list.count; i--;)
        if (splits->list.items[i].time_ms == time_ms && time_ms != splits->offered_ms)
            LIST_REMOVE(&splits->list, i);
}

static int add_changes(const struct split *before, const struct split *split, series_list *series)
{
    int result = 0;
    for (const struct split_part *part = split->parts; part < split->parts + split->count; part++)
        if (part->bytes != bytes_of(before, part->label))
            result |= series_add(series, SERIES_PROGRAM, part->label,
                                 (struct series_point){split->time_ms, part->bytes});
    for (const struct split_part *old = before->parts; old < before->parts + before->count; old++)
        if (old->bytes && !bytes_of(split, old->label))
            result |= series_add(series, SERIES_PROGRAM, old->label,
                                 (struct series_point){split->time_ms, 0});
    if (split->others_bytes != before->others_bytes)
        result |= series_add(series, SERIES_PROGRAM, SERIES_OTHERS,
                             (struct series_point){split->time_ms, split->others_bytes});
    return result;
}

int splits_copy(const struct splits *splits, int64_t after_ms, int64_t until_ms,
                series_list *series)
{
    const struct split *before = &splits->stored;
    LIST_EACH (split, &splits->list) {
        int result = split->time_ms > after_ms && split->time_ms <= until_ms
                         ? add_changes(before, split, series)
                         : 0;
        if (result < 0)
            return result;
        before = split;
    }
    return 0;
}

void splits_offer(struct splits *splits, int64_t time_ms)
{
    splits->offered_ms = time_ms;
    LIST_EACH (split, &splits->list)
        if (split->time_ms <= time_ms)
            split->moment = 0;
}

void splits_release(struct splits *splits, int64_t time_ms)
{
    while (splits->list.count && splits->list.items->time_ms <= time_ms) {
        splits->stored = *splits->list.items;
        LIST_REMOVE(&splits->list, 0);
    }
    if (!splits->list.count)
        list_free(&splits->list);
}

void splits_resume(struct splits *splits, const series_list *series)
{
    struct split *stored = &splits->stored;
    LIST_EACH (each, series) {
        int64_t bytes = each->kind == SERIES_PROGRAM ? series_at(each, NUMBER_MAX) : 0;
        if (bytes && !*each->key) {
            stored->others_bytes = bytes;
        } else if (bytes && stored->count < RECORD_MAX_SERIES) {
            TEXT_SET(stored->parts[stored->count].label, each->key);
            stored->parts[stored->count++].bytes = bytes;
        }
    }
}

static int compare_times(const void *a, const void *b)
{
    const struct split *first = a, *second = b;
    return order_of(first->time_ms, second->time_ms);
}

void splits_join(struct splits *splits, const struct splits *earlier, bool with_list)
{
    splits->stored = earlier->stored;
    splits->offered_ms = earlier->offered_ms;
    LIST_EACH (split, &earlier->list) {
        struct split *copy =
            with_list || split->time_ms <= earlier->offered_ms ? LIST_ADD(&splits->list) : NULL;
        if (copy) {
            *copy = *split;
            copy->moment = 0;
        }
    }
    LIST_SORT(&splits->list, compare_times);
}

void splits_add_idle(struct splits *splits, int64_t time_ms)
{
    struct split *idle = LIST_ADD(&splits->list);
    if (idle)
        idle->time_ms = time_ms;
    LIST_SORT(&splits->list, compare_times);
}

void splits_shift(struct splits *splits, int64_t shift_ms)
{
    splits->offered_ms += shift_ms;
    LIST_EACH (split, &splits->list)
        split->time_ms += shift_ms;
}
