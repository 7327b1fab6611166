#include "lib/advice/gpus.h"

#include <signal.h>

#include "lib/advice/evidence.h"
#include "lib/base/exit_code.h"
#include "lib/base/text.h"
#include "lib/record/series.h"

/* The driver's own part of a card stays well below this. More in use, besides the job's, is
 * another job's, or managed memory, which NVIDIA's driver counts for no process. */
#define RESERVE_BYTES (2 * GIB)

const struct gpu *record_fullest_gpu(const struct record *record)
{
    const struct gpu *fullest = record->gpus.count ? record->gpus.items : NULL;
    LIST_EACH (gpu, &record->gpus)
        if (fullest && gpu->peak_held_bytes > fullest->peak_held_bytes)
            fullest = gpu;
    return fullest;
}

int64_t record_gpu_peak_bytes(const struct record *record)
{
    LIST_EACH (gpu, &record->gpus)
        if (!known(gpu->peak_held_bytes))
            return UNKNOWN;
    const struct gpu *gpu = record_fullest_gpu(record);
    return gpu ? gpu->peak_held_bytes : UNKNOWN;
}

int64_t gpu_peak_in_use_bytes(const struct gpu *gpu)
{
    return max_of(gpu->peak_used_bytes, gpu->peak_held_bytes);
}

bool gpu_had_unexplained_use(const struct gpu *gpu)
{
    return gpu->peak_used_bytes - or_zero(gpu->peak_held_bytes) > RESERVE_BYTES;
}

bool gpu_is_slice(const struct gpu *gpu)
{
    return text_after(gpu->uuid, "MIG-") != NULL;
}

bool record_gpu_gap_matters(const struct record *record, int64_t unobserved_ms)
{
    /* As much passes between any two samples. */
    return unobserved_ms > or_zero(record->interval_ms);
}

static bool is_much_of_run(const struct record *record, int64_t unobserved_ms)
{
    /* A driver takes seconds to start, and that must not cost every job its answer. */
    enum { SHORT_GAPS_PERCENT = 5 };
    return record_gpu_gap_matters(record, unobserved_ms) &&
           unobserved_ms > percent_of(or_zero(record_duration_ms(record)), SHORT_GAPS_PERCENT);
}

int64_t record_gpus_unread_ms(const struct record *record)
{
    int64_t most_ms = or_zero(record->gpu_unobserved_ms);
    LIST_EACH (gpu, &record->gpus)
        most_ms = max_of(most_ms, gpu->unobserved_ms);
    return most_ms;
}

bool record_gpus_unread(const struct record *record)
{
    return is_much_of_run(record, record_gpus_unread_ms(record));
}

/* No counter of the kernel's bounds a GPU's peak in a gap, as one does the host's. */
static bool is_unobserved(const struct record *record)
{
    return !record->seen_from_start || record_ended_unseen(record) || record_barely_seen(record) ||
           is_much_of_run(record, record_gpus_unread_ms(record) + record_unobserved_ms(record));
}

/* The record does not say when a device went unread before the job was first seen on it. */
static int64_t held_at_first(const struct record *record, const struct gpu *gpu)
{
    bool unread = or_zero(record->gpu_unobserved_ms) > or_zero(gpu->unobserved_ms);
    return record->seen_from_start && !unread ? 0 : UNKNOWN;
}

int64_t record_gpu_held_at(const struct record *record, const struct gpu *gpu, int64_t time_ms)
{
    const struct series *series = series_find(&record->series, SERIES_GPU, gpu->uuid);
    if (!series || !series->points.count)
        return UNKNOWN;
    LIST_EACH (gap, &record->gaps)
        if (time_ms > gap->start_ms && time_ms < gap->end_ms)
            return UNKNOWN;
    return time_ms < series->points.items->time_ms ? held_at_first(record, gpu)
                                                   : series_at(series, time_ms);
}

/* The time from point `first` on in which at least `least_bytes` were held. */
static int64_t time_held_ms(const struct record *record, const struct series *series, size_t first,
                            int64_t least_bytes)
{
    const struct series_point *points = series->points.items;
    int64_t sum_ms = 0;
    for (size_t i = first; i < series->points.count; i++) {
        int64_t until_ms = i + 1 < series->points.count
                               ? points[i + 1].time_ms
                               : max_of(record->end_ms, record->last_sample_ms);
        if (points[i].bytes >= least_bytes)
            sum_ms += max_of(until_ms - points[i].time_ms, 0);
    }
    return sum_ms;
}

/* Whether it stayed near its peak for at least half of its time on the card from `first` on. */
static bool stays_level(const struct record *record, const struct series *series, size_t first)
{
    enum { NEAR_PEAK_PERCENT = 90 };
    int64_t level_bytes = percent_of(series_peak_bytes(series), NEAR_PEAK_PERCENT);
    return 2 * time_held_ms(record, series, first, level_bytes) >=
           time_held_ms(record, series, first, 1);
}

static bool takes_at_once(const struct record *record, const struct gpu *gpu,
                          const struct series *series)
{
    /* JAX takes 75% of a card, and the others more. vLLM loads its model first, and so its step is
     * only the rest. */
    enum { MOST_PERCENT = 70, STEP_PERCENT = 40 };
    for (size_t i = 0; gpu->total_bytes > 0 && i < series->points.count; i++) {
        const struct series_point *point = &series->points.items[i];
        if (point->bytes < percent_of(gpu->total_bytes, MOST_PERCENT))
            continue;
        int64_t before_bytes = record_gpu_held_at(record, gpu, point->time_ms - 1);
        return known(before_bytes) &&
               point->bytes - before_bytes >= percent_of(gpu->total_bytes, STEP_PERCENT) &&
               stays_level(record, series, i);
    }
    return false;
}

static bool only_keeps(const struct record *record, const struct series *series)
{
    /* Any program makes two rises, for its context and its data. All let go as they end. */
    enum { FEWEST_RISES = 3, CHANGE_PERCENT = 2, ENDING_PERCENT = 5 };
    const int64_t least_bytes = 2 * GIB; /* less fits in any card */
    int64_t peak_bytes = series_peak_bytes(series), high_bytes = 0, rise_count = 0;
    int64_t change_bytes = percent_of(peak_bytes, CHANGE_PERCENT);
    size_t fall = 0;
    for (; fall < series->points.count; fall++) {
        int64_t bytes = series->points.items[fall].bytes;
        if (known(bytes) && bytes < high_bytes - change_bytes)
            break;
        rise_count += bytes >= high_bytes + change_bytes;
        high_bytes = max_of(high_bytes, bytes);
    }
    return peak_bytes >= least_bytes && rise_count >= FEWEST_RISES && !is_unobserved(record) &&
           stays_level(record, series, 0) &&
           time_held_ms(record, series, fall, 1) <=
               percent_of(time_held_ms(record, series, 0, 1), ENDING_PERCENT);
}

static enum gpu_habit habit_of(const struct record *record, const struct gpu *gpu)
{
    const struct series *series = series_find(&record->series, SERIES_GPU, gpu->uuid);
    return !series                              ? GPU_HABIT_NONE
           : takes_at_once(record, gpu, series) ? GPU_HABIT_AT_ONCE
           : only_keeps(record, series)         ? GPU_HABIT_KEEPS
                                                : GPU_HABIT_NONE;
}

/* A program that runs out of GPU memory exits with an error or aborts; nothing kills it. */
static bool failed_by_itself(const struct record *record, const struct record *ending)
{
    enum outcome outcome = record_outcome(ending);
    if (record->oom_kill_count > 0 || ending->oom_kill_count > 0 || outcome == OUTCOME_TIMEOUT ||
        ending->state == STATE_RUNNING)
        return false;
    return outcome == OUTCOME_FAILED || ending->exit_code == EXIT_CODE_SIGNALLED + SIGABRT ||
           ending->died_exit_code == EXIT_CODE_SIGNALLED + SIGABRT ||
           (outcome == OUTCOME_COMPLETED && ending->died_exit_code > 0 &&
            ending->died_exit_code < EXIT_CODE_SIGNALLED);
}

static double fullness(const struct gpu *gpu)
{
    return (double)gpu_peak_in_use_bytes(gpu) / (double)gpu->total_bytes;
}

static bool is_nearly_full(const struct gpu *gpu)
{
    /* The allocation that fails is not counted, and can be a tenth of a small card. */
    enum { NEARLY_FULL_PERCENT = 90 };
    return gpu->total_bytes > 0 &&
           gpu_peak_in_use_bytes(gpu) >= percent_of(gpu->total_bytes, NEARLY_FULL_PERCENT);
}

static void add_ending(struct gpu_advice *advice, const struct record *record,
                       const struct record *ending)
{
    enum outcome outcome = record_outcome(ending);
    if (record->state == STATE_RUNNING || ending->state == STATE_RUNNING)
        advice->running = true;
    else if (record->oom_kill_count > 0 || ending->died_exit_code > 0 || ending->end_cause ||
             (outcome != OUTCOME_COMPLETED && outcome != OUTCOME_UNKNOWN))
        advice->cut_short = true;
    else if (outcome == OUTCOME_UNKNOWN)
        advice->outcome_unknown = true;
}

void gpu_advice_add(struct gpu_advice *advice, const struct record *record,
                    const struct record *ending)
{
    add_ending(advice, record, ending);
    /* A full list may have left devices out. */
    advice->unobserved |= is_unobserved(record) || record->gpus.count >= RECORD_MAX_GPUS;
    advice->gpu_count += record->gpus.count;
    LIST_EACH (gpu, &record->gpus) {
        advice->lacks_figure |= !known(gpu->peak_held_bytes);
        advice->largest_total_bytes = max_of(advice->largest_total_bytes, gpu->total_bytes);
        if (gpu_had_unexplained_use(gpu))
            advice->unexplained_used_bytes =
                max_of(advice->unexplained_used_bytes, gpu->peak_used_bytes);
        if (failed_by_itself(record, ending) && is_nearly_full(gpu) &&
            (!advice->full.gpu || fullness(gpu) > fullness(advice->full.gpu)))
            advice->full = (struct gpu_use){record, gpu};
    }
    const struct gpu *fullest = record_fullest_gpu(record);
    if (!fullest)
        return;
    if (!advice->most.gpu || fullest->peak_held_bytes > advice->most.gpu->peak_held_bytes)
        advice->most = (struct gpu_use){record, fullest};
    if (advice->habit == GPU_HABIT_NONE)
        advice->habit = habit_of(record, fullest);
}

bool gpu_card_fits(int64_t card_gb, int64_t bytes)
{
    /* Error correction and the driver take up to a tenth of what is sold. Another tenth is for a
     * peak between two samples, and for a context that is larger on another card. */
    enum { ROOM_PERCENT = 80 };
    return bytes <= percent_of(card_gb * GIB, ROOM_PERCENT);
}

int64_t gpu_advice_card_gb(const struct gpu_advice *advice)
{
    static const int64_t sizes_gb[] = {8, 12, 16, 24, 32, 40, 48, 64, 80, 96, 141, 192};
    if (!advice->most.gpu || advice->lacks_figure || advice->most.gpu->peak_held_bytes == 0)
        return UNKNOWN;
    for (const int64_t *size_gb = sizes_gb; size_gb < sizes_gb + COUNT_OF(sizes_gb); size_gb++)
        if (gpu_card_fits(*size_gb, advice->most.gpu->peak_held_bytes))
            return !advice->largest_total_bytes || *size_gb * GIB < advice->largest_total_bytes
                       ? *size_gb
                       : UNKNOWN;
    return UNKNOWN;
}
