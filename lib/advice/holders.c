#include "lib/advice/holders.h"

#include "lib/advice/evidence.h"
#include "lib/base/text.h"
#include "lib/model/curve.h"
#include "lib/record/series.h"

bool record_has_programs(const struct record *record)
{
    LIST_EACH (program, &record->programs)
        if (program->peak_bytes > 0)
            return true;
    return false;
}

const struct program *record_find_program(const struct record *record, const char *label)
{
    LIST_EACH (program, &record->programs)
        if (text_equal(program->label, label))
            return program;
    return NULL;
}

bool program_is_floor(const struct program *program)
{
    return program->peak_max_bytes > program->peak_bytes;
}

enum spread_over_processes program_spread(const struct program *program)
{
    int64_t bytes = program->at_peak_bytes, largest_bytes = program->peak_process_bytes;
    if (program->process_count <= 1 || !known(largest_bytes))
        return HELD_BY_UNKNOWN;
    if (largest_bytes >= bytes / 3 * 2)
        return HELD_BY_ONE;
    /* If all of them together fall short, the rest came between samples, and may be one's. */
    return largest_bytes >= percent_of(bytes, 90) / program->process_count ? HELD_BY_MANY
                                                                           : HELD_BY_UNKNOWN;
}

bool record_share_matters(const struct record *record, int64_t bytes)
{
    return bytes > 0 && bytes >= record->peak_needed_bytes / 50;
}

const struct program *record_main_program(const struct record *record)
{
    LIST_EACH (program, &record->programs)
        if (program->at_peak_bytes > max_of(record->peak_needed_bytes, 0) / 2)
            return program;
    return NULL;
}

/* The step that set the peak, then one with a kill, then any other. */
static int step_rank(const struct record *record, const struct step *step)
{
    const struct step *largest = record->steps.items;
    LIST_EACH (other, &record->steps)
        if (other->peak_needed_bytes > largest->peak_needed_bytes)
            largest = other;
    if (step == largest)
        return 0;
    LIST_EACH (kill, &record->oom_kills)
        if (text_equal(kill->step, step->name))
            return 1;
    return 2;
}

bool record_step_is_among(const struct record *record, const struct step *step, size_t most)
{
    size_t ahead = 0;
    int rank = step_rank(record, step);
    for (size_t i = 0; i < record->steps.count && ahead < most; i++) {
        const struct step *other = &record->steps.items[i];
        int64_t lead = rank - step_rank(record, other);
        lead = lead ? lead : other->peak_needed_bytes - step->peak_needed_bytes;
        ahead += lead > 0 || (lead == 0 && other < step);
    }
    return ahead < most;
}

bool processes_overstate(const process_list *processes, int64_t needed_bytes)
{
    int64_t bytes = 0;
    LIST_EACH (process, processes)
        bytes = min_of(bytes + or_zero(process->peak_rss_bytes), NUMBER_MAX);
    return processes->count > 1 && known(needed_bytes) &&
           bytes > needed_bytes + max_of(needed_bytes / 4, TRIFLE_BYTES);
}

int64_t record_remainder_at(const struct record *record, const struct point *point)
{
    int64_t bytes = point->needed_bytes;
    LIST_EACH (series, &record->series)
        if (series->kind == SERIES_PROGRAM && known(bytes))
            bytes = max_of(bytes - series_at(series, point->time_ms), 0);
    return bytes;
}

/* The curve does not say how much of its shared memory the programs mapped. So the remainder is
 * taken for files only in a job that is known to have had them. */
int64_t record_tmpfs_at(const struct record *record, const struct point *point)
{
    if (!record_share_matters(record, record->at_peak_tmpfs_bytes))
        return 0;
    return min_of(or_zero(record_remainder_at(record, point)), or_zero(point->shmem_bytes));
}

/* The start of the observed time that runs up to `time_ms`. */
static int64_t observed_since_ms(const struct record *record, int64_t time_ms)
{
    int64_t since_ms = record->curve.items->time_ms;
    LIST_EACH (gap, &record->gaps)
        if (gap->start_ms < time_ms)
            since_ms = max_of(since_ms, gap->end_ms);
    return since_ms;
}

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
