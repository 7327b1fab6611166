/* Which holders were growing just before a moment, such as that of a kill. */
#include "lib/advice/holders.h"
#include "lib/model/curve.h"
#include "lib/record/series.h"

/* The start of the observed time that runs up to `time_ms`. */
static int64_t observed_since_ms(const struct record *record, int64_t time_ms)
{
    int64_t since_ms = record->curve.items->time_ms;
    LIST_EACH (gap, &record->gaps)
        if (gap->start_ms < time_ms)
            since_ms = max_of(since_ms, gap->end_ms);
    return since_ms;
}

/* What counts as just before a moment. */
static int64_t lately_ms(const struct record *record)
{
    return 2 * SECOND_MS + 2 * or_zero(record->interval_ms);
}

const struct point *record_crest_before(const struct record *record, int64_t time_ms)
{
    const struct point *last = known(time_ms) ? curve_at(&record->curve, time_ms) : NULL;
    int64_t since_ms = last ? observed_since_ms(record, time_ms) : UNKNOWN;
    if (!last || last->time_ms < since_ms)
        return NULL;
    const struct point *crest = last;
    for (const struct point *point = last;
         point > record->curve.items && point->time_ms > time_ms - lately_ms(record) &&
         point[-1].time_ms >= since_ms;
         point--)
        if (point[-1].needed_bytes > crest->needed_bytes)
            crest = point - 1;
    return known(crest->needed_bytes) ? crest : NULL;
}

/* One holder's past, counted back from a moment. */
struct past {
    const struct record *record;
    const struct series *series; /* NULL for the files in tmpfs */
    int64_t time_ms, length_ms;
};

static int64_t bytes_ago(const struct past *past, int64_t ago_ms)
{
    int64_t time_ms = past->time_ms - min_of(ago_ms, past->length_ms);
    if (past->series)
        return series_at(past->series, time_ms);
    const struct point *point = curve_at(&past->record->curve, time_ms);
    return point ? record_tmpfs_at(past->record, point) : 0;
}

/* How long it has been rising by `least_bytes` or more; 0 if it has not, or has levelled off. */
static int64_t rising_ms(const struct past *past, int64_t least_bytes)
{
    int64_t now_bytes = bytes_ago(past, 0), shortest_ms = lately_ms(past->record);
    int64_t span_ms = shortest_ms;
    for (; now_bytes - bytes_ago(past, span_ms) < least_bytes; span_ms *= 2)
        if (span_ms >= past->length_ms)
            return 0;
    if (now_bytes - bytes_ago(past, max_of(span_ms / 4, shortest_ms)) < least_bytes / 10)
        return 0;

    /* The rise goes back as far as it kept a quarter of its pace, in steps that grow with it. */
    span_ms = min_of(span_ms, past->length_ms);
    while (span_ms < past->length_ms) {
        int64_t earlier_ms = min_of(span_ms + span_ms / 2, past->length_ms);
        int64_t then_bytes = bytes_ago(past, span_ms);
        double pace = (double)(now_bytes - then_bytes) / (double)span_ms;
        if ((double)(then_bytes - bytes_ago(past, earlier_ms)) <=
            pace / 4 * (double)(earlier_ms - span_ms))
            break;
        span_ms = earlier_ms;
    }
    /* The last step may have reached into a time when it lay still. */
    int64_t step_ms = max_of(span_ms / 100, 1);
    while (span_ms > step_ms && bytes_ago(past, span_ms - step_ms) <= bytes_ago(past, span_ms))
        span_ms -= step_ms;
    return span_ms;
}

static void offer(struct growers *growers, const struct past *past, int64_t least_bytes)
{
    int64_t duration_ms = rising_ms(past, least_bytes);
    if (!duration_ms)
        return;
    struct grower grower = {past->series ? past->series->key : NULL, bytes_ago(past, duration_ms),
                            bytes_ago(past, 0), duration_ms};
    for (size_t i = 0; i < growers->count; i++) {
        struct grower held = growers->items[i];
        if (grower.to_bytes - grower.from_bytes > held.to_bytes - held.from_bytes) {
            growers->items[i] = grower;
            grower = held;
        }
    }
    if (growers->count < MAX_GROWERS)
        growers->items[growers->count++] = grower;
}

static struct growers growers_at(const struct record *record, int64_t time_ms)
{
    struct growers growers = {0};
    const struct point *crest = record_crest_before(record, time_ms);
    if (!crest || !record->series.count)
        return growers;
    /* The crest may be an old point that held until lately. */
    int64_t end_ms = max_of(crest->time_ms, time_ms - lately_ms(record));
    struct past past = {record, NULL, end_ms, end_ms - observed_since_ms(record, time_ms)};
    int64_t least_bytes = max_of(crest->needed_bytes / 20, MIB);
    offer(&growers, &past, least_bytes);
    LIST_EACH (series, &record->series) {
        past.series = series;
        if (series->kind == SERIES_PROGRAM && *series->key)
            offer(&growers, &past, least_bytes);
    }
    return growers;
}

struct growers record_growers(const struct record *record, int64_t time_ms)
{
    /* At its limit a job can stand still for a while, as the kernel looks for pages to drop. */
    enum { LONGEST_STAND_MS = 60000, HEIGHT_PERCENT = 99 };
    struct growers growers = growers_at(record, time_ms);
    const struct point *first = growers.count ? NULL : record_crest_before(record, time_ms);
    if (!first)
        return growers;
    int64_t height_bytes = percent_of(first->needed_bytes, HEIGHT_PERCENT);
    int64_t since_ms = observed_since_ms(record, time_ms);
    while (first > record->curve.items && first[-1].time_ms >= since_ms &&
           first[-1].needed_bytes >= height_bytes)
        first--;
    if (time_ms - first->time_ms > LONGEST_STAND_MS)
        return growers;
    growers = growers_at(record, first->time_ms);
    growers.stopped_ms = time_ms - first->time_ms;
    return growers;
}
