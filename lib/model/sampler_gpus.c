/* Ties the account of GPUs to the sampler's processes, programs and curve. */
#include "lib/gpu/line.h"
#include "lib/model/sampler.h"
#include "lib/model/sampler_state.h"

static const char *name_holder(void *context, int64_t pid)
{
    const struct sampler *sampler = context;
    return members_find(&sampler->members, pid) ? programs_label_of(sampler->programs, pid) : NULL;
}

void sampler_take_gpus(struct sampler *sampler, const struct gpu_view *view)
{
    struct record *record = &sampler->record;
    if (!sampler->source || !known(sampler->now.total_bytes))
        return;
    struct gpu_sample sample = {view, record->last_sample_ms,
                                gpu_line_patience_ms(record->interval_ms), name_holder, sampler};
    sampler->changed |= gpu_account_take(&sampler->gpus, record, &sample);

    /* Series are saved, paged and thinned with the curve, which must therefore reach as far. */
    int64_t fresh_ms = gpu_account_fresh_ms(&sampler->gpus);
    if (fresh_ms > sampler->trace.last.time_ms)
        sampler_trace_latest(sampler, trace_add_always, record->last_sample_ms);
    sampler->changed |= known(fresh_ms) && !sampler->trace.ring.count;
}

void sampler_end_gpus(struct sampler *sampler)
{
    gpu_account_end(&sampler->gpus, &sampler->record,
                    gpu_line_patience_ms(sampler->record.interval_ms));
}

int sampler_copy_gpu_series(const struct sampler *sampler, int64_t after_ms, int64_t until_ms,
                            series_list *series)
{
    return gpu_account_copy(&sampler->gpus, after_ms, until_ms, series);
}
