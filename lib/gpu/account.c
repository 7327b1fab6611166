#include "lib/gpu/account.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/record/series.h"

/* While the store takes nothing, the points of all devices are thinned to half of this. */
enum { MOST_UNSTORED_POINTS = 2048 };

void gpu_account_free(struct gpu_account *account)
{
    series_list_free(&account->latest);
    series_list_free(&account->offered);
    series_list_free(&account->fresh);
}

static void bound(series_list *list)
{
    size_t count = 0;
    LIST_EACH (series, list)
        count += series->points.count;
    if (count > MOST_UNSTORED_POINTS)
        series_thin_gpus(list, MOST_UNSTORED_POINTS / 2);
}

static struct series_point *latest_of(const struct gpu_account *account, const char *uuid)
{
    const struct series *series = series_find(&account->latest, SERIES_GPU, uuid);
    return series ? series->points.items : NULL;
}

/* A move of less than a hundredth shows in no plot. */
static bool has_moved(int64_t bytes, int64_t before_bytes)
{
    return bytes != before_bytes &&
           (min_of(bytes, before_bytes) <= 0 || llabs(bytes - before_bytes) > before_bytes / 100);
}

static void plot(struct gpu_account *account, const char *uuid, struct series_point point,
                 bool is_peak)
{
    struct series_point *latest = latest_of(account, uuid);
    if (latest &&
        (point.time_ms <= latest->time_ms || !(is_peak || has_moved(point.bytes, latest->bytes))))
        return;
    if (latest)
        *latest = point;
    else
        series_add(&account->latest, SERIES_GPU, uuid, point);
    series_add(&account->fresh, SERIES_GPU, uuid, point);
    bound(&account->fresh);
}

static void add_time(int64_t *sum_ms, int64_t span_ms)
{
    if (span_ms > 0)
        *sum_ms = min_of(or_zero(*sum_ms) + span_ms, NUMBER_MAX);
}

/* What the job has on one device. */
struct holding {
    bool present;
    int64_t bytes;
    LIST_OF(struct gpu_program) programs;
};

static void add_to_program(struct holding *holding, const char *label, int64_t bytes)
{
    struct gpu_program *program = NULL;
    LIST_EACH (each, &holding->programs)
        program = text_equal(each->label, label) ? each : program;
    if (!program && (program = LIST_ADD(&holding->programs)))
        TEXT_SET(program->label, label);
    if (program)
        program->peak_held_bytes = census_sum(program->peak_held_bytes, bytes);
}

static struct holding holding_on(const struct gpu_device *device, const struct gpu_sample *sample)
{
    struct holding holding = {.bytes = device->listed ? 0 : UNKNOWN};
    LIST_EACH (holder, &device->holders) {
        const char *label = sample->name(sample->context, holder->pid);
        if (!label)
            continue;
        holding.present = true;
        holding.bytes = census_sum(holding.bytes, holder->bytes);
        if (*label)
            add_to_program(&holding, label, holder->bytes);
    }
    return holding;
}

/* A gap starts just after the last sample that had a figure. */
static void open_gap(struct gpu_account *account, struct gpu *gpu, int64_t seen_ms)
{
    gpu->held_bytes = UNKNOWN;
    plot(account, gpu->uuid, (struct series_point){seen_ms + 1, UNKNOWN}, false);
}

/* Takes the job's sum on a device that it had been seen on before. Says whether that is news. */
static bool follow(struct gpu_account *account, struct gpu *gpu, int64_t bytes,
                   const struct gpu_sample *sample)
{
    int64_t elapsed_ms = sample->time_ms - account->seen_ms, before_bytes = gpu->held_bytes;
    bool missed = !known(bytes) || !known(before_bytes) || elapsed_ms > sample->patience_ms;
    if (missed && elapsed_ms > 0) {
        add_time(&gpu->unobserved_ms, elapsed_ms);
        open_gap(account, gpu, account->seen_ms);
    }
    gpu->held_bytes = bytes;
    if (known(bytes) && bytes <= or_zero(gpu->peak_held_bytes))
        plot(account, gpu->uuid, (struct series_point){sample->time_ms, bytes}, false);
    return known(bytes) ? missed : known(before_bytes);
}

/* Takes a sample in which the job is on the device. Says whether a peak has risen. */
static bool take_peaks(struct gpu_account *account, struct gpu *gpu,
                       const struct gpu_device *device, const struct holding *holding,
                       int64_t time_ms)
{
    bool news = holding->bytes > gpu->peak_held_bytes;
    if (news) {
        gpu->peak_held_bytes = holding->bytes;
        gpu->peak_time_ms = time_ms;
        plot(account, gpu->uuid, (struct series_point){time_ms, holding->bytes}, true);
    }
    if (*device->name)
        TEXT_SET(gpu->name, device->name);
    if (known(device->total_bytes))
        gpu->total_bytes = device->total_bytes;
    gpu->last_used_bytes = device->used_bytes;
    gpu->peak_used_bytes = max_of(gpu->peak_used_bytes, device->used_bytes);
    size_t program_count = gpu->programs.count;
    LIST_EACH (program, &holding->programs)
        if (known(program->peak_held_bytes))
            gpu_offer_program(gpu, program);
    return news || gpu->programs.count != program_count;
}

/* Sets `left_out` if the job is on the device and its record has no room for that. */
static bool take_device(struct gpu_account *account, struct record *record,
                        const struct gpu_device *device, const struct gpu_sample *sample,
                        bool *left_out)
{
    struct holding holding = holding_on(device, sample);
    struct gpu *gpu = gpu_find(&record->gpus, device->uuid);
    bool news = false;
    if (gpu) {
        news = follow(account, gpu, holding.bytes, sample);
    } else if (holding.present && (gpu = gpu_find_or_add(&record->gpus, device->uuid))) {
        gpu->held_bytes = holding.bytes;
        gpu->unobserved_ms = 0;
        plot(account, gpu->uuid, (struct series_point){sample->time_ms, holding.bytes}, false);
        news = true;
    }
    *left_out |= !gpu && holding.present;
    if (gpu && holding.present)
        news |= take_peaks(account, gpu, device, &holding, sample->time_ms);
    list_free(&holding.programs);
    return news;
}

static bool is_in_view(const struct gpu_view *view, const char *uuid)
{
    for (size_t i = 0; i < view->count; i++)
        if (census_find(view->censuses[i], uuid))
            return true;
    return false;
}

bool gpu_account_take(struct gpu_account *account, struct record *record,
                      const struct gpu_sample *sample)
{
    const struct gpu_view *view = sample->view;
    if (!account->begun)
        account->first_ms = sample->time_ms;
    /* The record's own gaps tell of the time before the job was found. */
    if (!account->seen_ms)
        account->seen_ms = record->gaps.count ? record->gaps.items[record->gaps.count - 1].end_ms
                                              : record->start_ms;
    int64_t elapsed_ms = sample->time_ms - account->seen_ms;
    bool news = false, blind = view->blind, had_total = known(record->gpu_unobserved_ms);

    /* A device that has gone, as a MIG instance may, holds nothing. */
    LIST_EACH (gpu, &record->gpus)
        if (!is_in_view(view, gpu->uuid))
            news |= follow(account, gpu, view->blind || view->waiting ? UNKNOWN : 0, sample);
    for (size_t i = 0; i < view->count; i++)
        LIST_EACH (device, &view->censuses[i]->devices)
            news |= take_device(account, record, device, sample, &blind);
    /* A job that is first found on a device after a long wait may have been there all along. */
    bool overdue = record->gpus.count && elapsed_ms > sample->patience_ms;
    if (blind || account->blind || overdue)
        add_time(&record->gpu_unobserved_ms, elapsed_ms);
    news |= blind != account->blind || had_total != known(record->gpu_unobserved_ms);
    account->begun = true;
    account->blind = blind;
    account->seen_ms = max_of(account->seen_ms, sample->time_ms);
    return news;
}

int64_t gpu_account_fresh_ms(const struct gpu_account *account)
{
    int64_t time_ms = UNKNOWN;
    LIST_EACH (series, &account->fresh)
        if (series->points.count)
            time_ms = max_of(time_ms, series->points.items[series->points.count - 1].time_ms);
    return time_ms;
}

/* A record from the store was seen until its last sample. */
static int64_t seen_until_ms(const struct gpu_account *account, const struct record *record)
{
    return account->seen_ms ?: max_of(record->last_sample_ms, record->start_ms);
}

void gpu_account_end(struct gpu_account *account, struct record *record, int64_t patience_ms)
{
    int64_t seen_ms = seen_until_ms(account, record), elapsed_ms = record->end_ms - seen_ms;
    bool missed = record->gpus.count && (!account->seen_ms || elapsed_ms > patience_ms);
    if (missed || account->blind)
        add_time(&record->gpu_unobserved_ms, elapsed_ms);
    LIST_EACH (gpu, &record->gpus) {
        if (elapsed_ms <= 0 || (!missed && known(gpu->held_bytes)))
            continue;
        gpu->held_bytes = UNKNOWN;
        add_time(&gpu->unobserved_ms, elapsed_ms);
        /* From the last sample on, a gap of the record says the same. */
        if (seen_ms < record->last_sample_ms)
            open_gap(account, gpu, seen_ms);
    }
    if (account->begun || record->gpus.count)
        account->seen_ms = record->end_ms;
}

static int add_points(series_list *to, const series_list *from, int64_t after_ms, int64_t until_ms)
{
    LIST_EACH (series, from)
        LIST_EACH (point, &series->points)
            if (point->time_ms > after_ms && point->time_ms <= until_ms &&
                series_add(to, SERIES_GPU, series->key, *point) < 0)
                return -ENOMEM;
    return 0;
}

void gpu_account_join(struct gpu_account *account, const struct record *record,
                      const struct gpu_account *earlier, struct record *earlier_record,
                      bool unobserved)
{
    int64_t seen_ms = seen_until_ms(earlier, earlier_record);
    AUTO_SERIES series_list own = account->fresh;
    account->fresh = (series_list){0};
    add_points(&account->offered, &earlier->offered, UNKNOWN, NUMBER_MAX);
    add_points(&account->fresh, &earlier->fresh, UNKNOWN, NUMBER_MAX);

    /* A piece that has had no sample yet goes on with the gap by itself. */
    int64_t resumed_ms = account->begun ? account->first_ms
                         : unobserved   ? seen_ms
                                        : record->start_ms;
    int64_t missed_ms = unobserved ? resumed_ms - seen_ms : 0;
    LIST_EACH (gpu, &earlier_record->gpus) {
        gpu->held_bytes = unobserved && !account->begun ? UNKNOWN : 0;
        add_time(&gpu->unobserved_ms, missed_ms);
        series_add(&account->fresh, SERIES_GPU, gpu->uuid,
                   (struct series_point){seen_ms + 1, unobserved ? UNKNOWN : 0});
        int64_t first_bytes = series_at(series_find(&own, SERIES_GPU, gpu->uuid), resumed_ms);
        if (unobserved && account->begun && first_bytes == 0)
            series_add(&account->fresh, SERIES_GPU, gpu->uuid,
                       (struct series_point){resumed_ms, 0});
    }
    add_points(&account->fresh, &own, UNKNOWN, NUMBER_MAX);
    if (earlier_record->gpus.count) {
        add_time(&earlier_record->gpu_unobserved_ms, missed_ms);
        account->seen_ms = account->begun ? account->seen_ms : resumed_ms;
        account->blind |= unobserved && !account->begun;
    } else if (!account->begun && !unobserved) {
        /* The wait for a first view begins with this piece, not with the merged record. */
        account->seen_ms = resumed_ms;
    }
}

int gpu_account_copy(const struct gpu_account *account, int64_t after_ms, int64_t until_ms,
                     series_list *series)
{
    int result = add_points(series, &account->offered, after_ms, until_ms);
    return result < 0 ? result : add_points(series, &account->fresh, after_ms, until_ms);
}

void gpu_account_offer(struct gpu_account *account)
{
    add_points(&account->offered, &account->fresh, UNKNOWN, NUMBER_MAX);
    series_list_free(&account->fresh);
    bound(&account->offered);
}

void gpu_account_release(struct gpu_account *account)
{
    series_list_free(&account->offered);
}

void gpu_account_shift(struct gpu_account *account, struct record *record, int64_t shift_ms)
{
    account->first_ms += shift_ms;
    account->seen_ms += account->seen_ms ? shift_ms : 0;
    LIST_EACH (gpu, &record->gpus)
        gpu->peak_time_ms = time_shifted(gpu->peak_time_ms, shift_ms);
    const series_list *lists[] = {&account->latest, &account->offered, &account->fresh};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        LIST_EACH (series, lists[i])
            LIST_EACH (point, &series->points)
                point->time_ms = time_shifted(point->time_ms, shift_ms);
}
