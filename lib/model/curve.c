#include "lib/model/curve.h"

#include "lib/base/cleanup.h"
#include "lib/record/series.h"

enum { MAX_LANDMARKS = POINT_MAX_PEAK_SERIES + 1, SEARCH_STEPS = 12 };

/* Which points stay, and how many. */
struct selection {
    bool *kept;
    size_t count;
};

static void keep(struct selection *selection, size_t index)
{
    selection->count += !selection->kept[index];
    selection->kept[index] = true;
}

/* The highest of each series with peaks, then the last, among points [from, to). Returns how many
 * that makes, with any repeats. */
static size_t find_landmarks(const point_list *curve, size_t from, size_t to,
                             size_t found[MAX_LANDMARKS])
{
    size_t count = 0;
    EACH_FIELD (series, &point_shape) {
        if (series->thin != THIN_PEAKS)
            continue;
        size_t top = from;
        for (size_t i = from; i < to; i++)
            if (field_number_of(series, &curve->items[i]) >
                field_number_of(series, &curve->items[top]))
                top = i;
        found[count++] = top;
    }
    found[count] = to - 1;
    return count + 1;
}

/* Counts the points that stretches of `width_ms` would add, and adds them if `commit`. */
static size_t select_stretches(const point_list *curve, struct selection *selection,
                               int64_t width_ms, bool commit)
{
    const struct point *points = curve->items;
    size_t added = 0;
    for (size_t from = 0, to = 0; from < curve->count; from = to) {
        int64_t stretch = (points[from].time_ms - points[0].time_ms) / width_ms;
        int64_t end_ms = points[0].time_ms + (stretch + 1) * width_ms;
        while (to < curve->count && points[to].time_ms < end_ms)
            to++;
        size_t found[MAX_LANDMARKS], count = find_landmarks(curve, from, to, found);
        for (size_t i = 0; i < count; i++) {
            bool repeated = false;
            for (size_t before = 0; before < i; before++)
                repeated |= found[before] == found[i];
            added += !repeated && !selection->kept[found[i]];
            if (commit)
                keep(selection, found[i]);
        }
    }
    return added;
}

/* Takes the narrowest stretches that fit. A job that moved for an hour of its week keeps that hour
 * in detail, since still time costs no points. */
static void fill_evenly(const point_list *curve, struct selection *selection, size_t room,
                        size_t per_stretch)
{
    int64_t span_ms = curve->items[curve->count - 1].time_ms - curve->items[0].time_ms;
    int64_t fits_ms = span_ms / (int64_t)(room / per_stretch) + 1, too_narrow_ms = 0;
    for (int i = 0; i < SEARCH_STEPS && fits_ms - too_narrow_ms > 1; i++) {
        int64_t width_ms = (fits_ms + too_narrow_ms) / 2;
        if (select_stretches(curve, selection, width_ms, false) <= room)
            fits_ms = width_ms;
        else
            too_narrow_ms = width_ms;
    }
    select_stretches(curve, selection, fits_ms, true);
}

bool curve_precedes_kill(const struct record *record, int64_t time_ms)
{
    LIST_EACH (kill, &record->oom_kills)
        if (time_ms <= kill->time_ms && time_ms >= kill->time_ms - CURVE_KILL_WINDOW_MS)
            return true;
    return false;
}

static void keep_kill_windows(const point_list *curve, struct selection *selection, size_t most,
                              const struct record *record)
{
    size_t count = 0;
    LIST_EACH (point, curve)
        count += curve_precedes_kill(record, point->time_ms);
    if (count > most / 4 * 3 || selection->count + count > most)
        return;
    for (size_t i = 0; i < curve->count; i++)
        if (curve_precedes_kill(record, curve->items[i].time_ms))
            keep(selection, i);
}

int curve_thin(point_list *curve, size_t most, const struct record *record)
{
    if (curve->count <= most)
        return 0;
    AUTO_FREE bool *kept = calloc(curve->count, sizeof *kept);
    if (!kept)
        return -ENOMEM;
    struct selection selection = {kept, 0};

    /* The slot after the landmarks stays 0, which keeps the first point. */
    size_t landmarks[MAX_LANDMARKS + 1] = {0};
    size_t per_stretch = find_landmarks(curve, 0, curve->count, landmarks);
    for (size_t i = 0; i <= per_stretch && selection.count < most; i++)
        keep(&selection, landmarks[i]);
    keep_kill_windows(curve, &selection, most, record);
    if (most - selection.count >= per_stretch)
        fill_evenly(curve, &selection, most - selection.count, per_stretch);

    size_t count = 0;
    for (size_t i = 0; i < curve->count; i++)
        if (kept[i])
            curve->items[count++] = curve->items[i];
    curve->count = count;
    return 0;
}

int curve_thin_record(struct record *record, size_t most)
{
    size_t count = record->curve.count;
    int result = curve_thin(&record->curve, most, record);
    if (record->curve.count < count)
        series_follow(&record->series, &record->curve);
    series_thin_gpus(&record->series, most);
    /* What a later release added to a series is kept by its place in the list. */
    if (!json_object_get(record->unfamiliar, "series"))
        series_drop_empty(&record->series);
    return result;
}

const struct point *curve_at(const point_list *curve, int64_t time_ms)
{
    size_t low = 0, high = curve->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (curve->items[middle].time_ms <= time_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &curve->items[low - 1] : NULL;
}
