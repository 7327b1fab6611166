#include "lib/record/series.h"

#include <errno.h>
#include <string.h>

#include "lib/base/text.h"

void series_list_free(series_list *list)
{
    LIST_EACH (series, list)
        list_free(&series->points);
    list_free(list);
}

const struct series *series_find(const series_list *list, enum series_kind kind, const char *key)
{
    LIST_EACH (series, list)
        if (series->kind == kind && text_equal(series->key, key))
            return series;
    return NULL;
}

static size_t count_until(const struct series *series, int64_t time_ms)
{
    size_t low = 0, high = series ? series->points.count : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (series->points.items[middle].time_ms <= time_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t series_at(const struct series *series, int64_t time_ms)
{
    size_t count = count_until(series, time_ms);
    return count ? series->points.items[count - 1].bytes : 0;
}

int64_t series_next_ms(const struct series *series, int64_t time_ms)
{
    size_t count = count_until(series, time_ms);
    return series && count < series->points.count ? series->points.items[count].time_ms : INT64_MAX;
}

int64_t series_peak_bytes(const struct series *series)
{
    int64_t bytes = 0;
    LIST_EACH (point, &series->points)
        bytes = max_of(bytes, point->bytes);
    return bytes;
}

static struct series *find_or_add(series_list *list, enum series_kind kind, const char *key)
{
    struct series *series = (struct series *)series_find(list, kind, key);
    if (!series && (series = LIST_ADD(list))) {
        series->kind = kind;
        TEXT_SET(series->key, key);
    }
    return series;
}

static int append(struct series *series, struct series_point point)
{
    struct series_point *added = LIST_ADD(&series->points);
    if (!added)
        return -ENOMEM;
    *added = point;
    return 0;
}

int series_add(series_list *list, enum series_kind kind, const char *key, struct series_point point)
{
    struct series *series = find_or_add(list, kind, key);
    if (!series)
        return -ENOMEM;
    size_t count = series->points.count;
    if (count && series->points.items[count - 1].time_ms >= point.time_ms)
        return 0;
    return append(series, point);
}

int series_add_all(series_list *list, const struct series *series, int64_t until_ms)
{
    LIST_EACH (point, &series->points)
        if (point->time_ms <= until_ms && series_add(list, series->kind, series->key, *point) < 0)
            return -ENOMEM;
    return 0;
}

int series_check(const series_list *list, struct error *error)
{
    LIST_EACH (series, list) {
        int64_t previous_ms = UNKNOWN;
        LIST_EACH (point, &series->points) {
            bool lacks_bytes = !known(point->bytes) && series->kind == SERIES_PROGRAM;
            if (point->time_ms <= previous_ms || lacks_bytes)
                return error_set(error, -EINVAL, "point %td of series %td %s",
                                 point - series->points.items + 1, series - list->items + 1,
                                 lacks_bytes ? "has no bytes" : "is not later than the one before");
            previous_ms = point->time_ms;
        }
    }
    return 0;
}

int series_point_compare(const void *a, const void *b)
{
    const struct series_point *first = a, *second = b;
    return order_of(first->time_ms, second->time_ms);
}

/* Appends the series' points to `changes`, each as its difference from the one before. */
static int add_changes(struct series *changes, const struct series *series)
{
    int64_t before_bytes = 0;
    LIST_EACH (point, &series->points) {
        if (append(changes, (struct series_point){point->time_ms, point->bytes - before_bytes}) < 0)
            return -ENOMEM;
        before_bytes = point->bytes;
    }
    return 0;
}

static void sum_changes(struct series *series)
{
    LIST_SORT(&series->points, series_point_compare);
    struct series_point *points = series->points.items;
    size_t count = 0;
    uint64_t sum = 0; /* The series of a damaged dump may add up to anything. */
    for (size_t i = 0; i < series->points.count; i++) {
        sum += (uint64_t)points[i].bytes;
        if (i + 1 == series->points.count || points[i + 1].time_ms != points[i].time_ms)
            points[count++] = (struct series_point){
                points[i].time_ms, sum < (uint64_t)NUMBER_MAX ? (int64_t)sum : NUMBER_MAX};
    }
    series->points.count = count;
}

static bool has_own_curve(const struct series *series)
{
    return series->kind == SERIES_PROGRAM && *series->key;
}

/* Other kinds come first, in the order that they had, and then the programs with the sum last. */
static void sort_programs(series_list *list, size_t most)
{
    size_t placed = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].kind != SERIES_PROGRAM) {
            struct series moved = list->items[i];
            memmove(&list->items[placed + 1], &list->items[placed], (i - placed) * sizeof moved);
            list->items[placed++] = moved;
        }
    for (size_t end = placed + most; placed < end && placed < list->count; placed++) {
        size_t best = placed;
        int64_t best_bytes = UNKNOWN;
        for (size_t i = placed; i < list->count; i++) {
            int64_t bytes = series_peak_bytes(&list->items[i]);
            if (has_own_curve(&list->items[i]) && bytes > best_bytes) {
                best = i;
                best_bytes = bytes;
            }
        }
        struct series moved = list->items[best];
        list->items[best] = list->items[placed];
        list->items[placed] = moved;
    }
}

int series_fold(series_list *list, size_t most)
{
    sort_programs(list, most);
    size_t kept = 0;
    for (size_t left = most; kept < list->count; kept++)
        if (list->items[kept].kind == SERIES_PROGRAM && (!*list->items[kept].key || !left--))
            break;
    if (kept == list->count)
        return 0;

    struct series others = {.kind = SERIES_PROGRAM};
    for (size_t i = kept; i < list->count; i++)
        if (add_changes(&others, &list->items[i]) < 0) {
            list_free(&others.points);
            return -ENOMEM;
        }
    sum_changes(&others);
    while (list->count > kept)
        list_free(&list->items[--list->count].points);
    list->items[list->count++] = others;
    return 0;
}

static void follow(struct series *series, const point_list *curve)
{
    struct series_point *points = series->points.items;
    size_t read = 0, count = 0;
    int64_t bytes = 0, kept_bytes = 0;
    LIST_EACH (point, curve) {
        for (; read < series->points.count && points[read].time_ms <= point->time_ms; read++)
            bytes = points[read].bytes;
        /* A change means that a point was read, so this never overtakes the reading. */
        if (bytes != kept_bytes)
            points[count++] = (struct series_point){point->time_ms, bytes};
        kept_bytes = bytes;
    }
    series->points.count = count;
}

void series_follow(series_list *list, const point_list *curve)
{
    LIST_EACH (series, list)
        if (series->kind != SERIES_GPU)
            follow(series, curve);
}

/* Each stretch of time keeps three points: its highest, its lowest and its last. A gap is lower
 * than any value, so a stretch that had one still has one. */
static void thin_by_stretch(struct series *series, size_t stretch_count)
{
    struct series_point *points = series->points.items;
    size_t count = series->points.count, kept = 0;
    int64_t first_ms = points->time_ms;
    int64_t stretch_ms = (points[count - 1].time_ms - first_ms) / (int64_t)stretch_count + 1;
    for (size_t start = 0, end; start < count; start = end) {
        int64_t stretch = (points[start].time_ms - first_ms) / stretch_ms;
        size_t high = start, low = start;
        for (end = start; end < count && (points[end].time_ms - first_ms) / stretch_ms == stretch;
             end++) {
            high = points[end].bytes > points[high].bytes ? end : high;
            low = points[end].bytes < points[low].bytes ? end : low;
        }
        for (size_t i = start; i < end; i++)
            if (!i || i == high || i == low || i + 1 == end)
                points[kept++] = points[i];
    }
    series->points.count = kept;
}

void series_thin_gpus(series_list *list, size_t most)
{
    size_t gpu_count = 0;
    LIST_EACH (series, list)
        gpu_count += series->kind == SERIES_GPU;
    /* The first point stays besides those of its stretch. */
    size_t share = gpu_count && most / gpu_count > 4 ? most / gpu_count : 4;
    LIST_EACH (series, list)
        if (series->kind == SERIES_GPU && series->points.count > share)
            thin_by_stretch(series, (share - 1) / 3);
}

void series_drop_empty(series_list *list)
{
    for (size_t i = list->count; i--;) {
        if (!list->items[i].points.count) {
            list_free(&list->items[i].points);
            LIST_REMOVE(list, i);
        }
    }
}
