/* Ties the account of programs to the sampler's samples, spikes and curve. */
#include "lib/model/sampler.h"
#include "lib/model/sampler_state.h"

enum {
    /* A reader that has not answered by then is stuck or gone. */
    LABEL_PATIENCE_MS = 5000,
};

/* Labels and claims come after the sample that they are about. */
static void amend_curve(struct sampler *sampler)
{
    struct split latest = tally_latest(sampler->tally), crest = tally_crest(sampler->tally);
    trace_amend(&sampler->trace, &latest);
    trace_amend(&sampler->trace, &crest);
    sampler->changed |= tally_take_news(sampler->tally);
}

void sampler_tally_sample(struct sampler *sampler, int64_t now_ms)
{
    const struct record *record = &sampler->record;
    bool settled = programs_stop_waiting(sampler->programs, now_ms - LABEL_PATIENCE_MS);
    bool swept = tally_sample(
        sampler->tally, &(struct job_sample){now_ms, record->interval_ms, record->needed_bytes,
                                             record->shmem_bytes, sampler->now.parts.kernel_bytes});
    if (swept || settled)
        amend_curve(sampler);
}

struct split sampler_tally_spike(struct sampler *sampler, const struct peak_value *spike,
                                 int64_t now_ms)
{
    tally_rise(sampler->tally, spike->source == PEAK_OOM_KILL ? RISE_AT_KILL : RISE_BETWEEN_SAMPLES,
               spike->bytes, now_ms);
    struct split split = tally_crest(sampler->tally);
    return split.needed_bytes == spike->bytes ? split : tally_latest(sampler->tally);
}

void sampler_tally_victim(struct sampler *sampler, const struct logged_kill *logged, int64_t now_ms)
{
    if (known(logged->anon_bytes) && *logged->command)
        programs_take_victim(sampler->programs, logged->pid, logged->command, logged->anon_bytes,
                             now_ms);
    amend_curve(sampler);
}

void sampler_trace_latest(struct sampler *sampler, trace_adder *add, int64_t time_ms)
{
    struct point point = sampler_point(sampler, time_ms);
    struct split split = tally_latest(sampler->tally);
    add(&sampler->trace, &point, &split);
}

void sampler_take_exit(struct sampler *sampler, const struct process_exit *exit, int64_t now_ms)
{
    /* Root's processes in a user's job are the scheduler's. */
    if (exit->uid == 0 && sampler->record.uid != 0)
        return;
    programs_take_exit(sampler->programs, exit, now_ms);
    /* A storm of small processes must cost little, and moves no curve. */
    if (exit->peak_rss_bytes > peak_slack_bytes(0))
        amend_curve(sampler);
}

bool sampler_next_label_question(struct sampler *sampler, int64_t now_ms,
                                 struct label_question *question)
{
    return sampler->source && programs_next_question(sampler->programs, now_ms, question);
}

bool sampler_take_label(struct sampler *sampler, int64_t pid, const char *command,
                        const char *label)
{
    if (!programs_take_label(sampler->programs, pid, command, label))
        return false;
    amend_curve(sampler);
    return sampler->changed = true;
}

void sampler_forgo_labels(struct sampler *sampler)
{
    if (programs_stop_waiting(sampler->programs, NUMBER_MAX))
        amend_curve(sampler);
}

int sampler_copy_series(const struct sampler *sampler, int64_t after_ms, int64_t until_ms,
                        series_list *series)
{
    const struct trace *trace = &sampler->trace;
    struct splits splits = {.offered_ms = 0};
    splits_join(&splits, &trace->splits, true);
    if (sampler->source && known(sampler->now.total_bytes)) {
        struct point latest = sampler_point(sampler, sampler->record.last_sample_ms);
        struct split split = tally_latest(sampler->tally);
        if (trace->crest.time_ms > trace->last.time_ms && trace->crest.time_ms < latest.time_ms)
            splits_add(&splits, &trace->crest_split, &trace->crest);
        if (latest.time_ms > trace->last.time_ms)
            splits_add(&splits, &split, &latest);
    }
    int result = splits_copy(&splits, after_ms, until_ms, series);
    splits_free(&splits);
    return result;
}

/* The time of the first point that a label may yet change, or UNKNOWN. */
static int64_t unsettled_ms(const struct sampler *sampler)
{
    const struct split open[] = {tally_crest(sampler->tally), tally_latest(sampler->tally)};
    int64_t time_ms = UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(open); i++)
        if (open[i].awaits_label)
            time_ms = min_known(time_ms, splits_time_ms(&sampler->trace.splits, open[i].moment));
    return time_ms;
}

int sampler_offer_curve(struct sampler *sampler, bool all, point_list *points, series_list *series)
{
    int result = ring_copy(&sampler->trace.ring, UNKNOWN, points);
    int64_t held_ms = all ? UNKNOWN : unsettled_ms(sampler);
    while (known(held_ms) && points->count && points->items[points->count - 1].time_ms >= held_ms)
        points->count--;
    int64_t until_ms = points->count ? points->items[points->count - 1].time_ms : UNKNOWN;
    splits_offer(&sampler->trace.splits, until_ms);
    gpu_account_offer(&sampler->gpus);
    if (result == 0)
        result = gpu_account_copy(&sampler->gpus, UNKNOWN, NUMBER_MAX, series);
    return result < 0 ? result : splits_copy(&sampler->trace.splits, UNKNOWN, until_ms, series);
}

void sampler_release_curve(struct sampler *sampler, int64_t time_ms)
{
    trace_release(&sampler->trace, time_ms);
    gpu_account_release(&sampler->gpus);
}
