/* How near a job is to what it may use, and how soon it will be there. */
#include "lib/model/sampler.h"

#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/model/sampler_state.h"

/* A scheduler that sets no limit may still poll, and kill a job that is over its request. */
static struct warning bound_of_job(const struct sampler *sampler)
{
    const struct record *record = &sampler->record;
    int64_t node_bytes = min_known(record->node_cap_bytes, record->node_total_bytes);
    if (record->limit_bytes > 0 && (!known(node_bytes) || record->limit_bytes < node_bytes))
        return (struct warning){.bound = BOUND_JOB, .limit_bytes = record->limit_bytes};
    if (record->requested_bytes > 0 && (!known(node_bytes) || record->requested_bytes < node_bytes))
        return (struct warning){.bound = BOUND_REQUEST, .limit_bytes = record->requested_bytes};
    return (struct warning){.bound = BOUND_NODE, .limit_bytes = node_bytes};
}

/* A sole step's own files go unread, and those of the last one left while the job falls. */
static int64_t step_resident_bytes(const struct sampler *sampler, const struct live_step *step)
{
    int64_t job_bytes = reading_resident_bytes(&sampler->now);
    int64_t own_bytes = reading_resident_bytes(&step->peak.latest);
    if (sampler->steps.sole)
        return job_bytes;
    return sampler->steps.live.count == 1 ? min_of(own_bytes, job_bytes) : own_bytes;
}

static bool is_tighter(const struct sampler *sampler, const struct live_step *step)
{
    int64_t limit_bytes = step->source.limit_bytes, job_bytes = sampler->record.limit_bytes;
    return limit_bytes > 0 && (!known(job_bytes) || limit_bytes < job_bytes);
}

void sampler_forecast(struct sampler *sampler, enum look look, int64_t now_ms)
{
    int64_t bytes = reading_resident_bytes(&sampler->now);
    int64_t interval_ms = sampler->record.interval_ms;
    /* What grew has been killed, so its pace says nothing of what is left. */
    if (kills_count(&sampler->kills) > 0 && now_ms - sampler->killed_ms <= interval_ms) {
        sampler->forecast = (struct forecast){0};
        sampler->left_ms = UNKNOWN;
        LIST_EACH (step, &sampler->steps.live) {
            free(step->forecast);
            step->forecast = NULL;
        }
    }
    forecast_see(&sampler->forecast, bytes);
    if (look != LOOK_TICK)
        return;
    forecast_tick(&sampler->forecast, bytes, now_ms, interval_ms);
    sampler->left_ms = forecast_left_ms(&sampler->forecast, bound_of_job(sampler).limit_bytes);
    LIST_EACH (step, &sampler->steps.live) {
        if (!is_tighter(sampler, step) ||
            (!step->forecast && !(step->forecast = calloc(1, sizeof *step->forecast))))
            continue;
        forecast_tick(step->forecast, step_resident_bytes(sampler, step), now_ms, interval_ms);
        step->left_ms = forecast_left_ms(step->forecast, step->source.limit_bytes);
    }
}

static bool judge(struct warning *warning, struct warning_rule rule)
{
    if (warning->limit_bytes > 0 && known(rule.above_percent) &&
        warning->used_bytes >= percent_of(warning->limit_bytes, rule.above_percent))
        warning->event = WARNING_ABOVE;
    else if (known(warning->time_to_limit_ms) && warning->time_to_limit_ms <= rule.within_ms)
        warning->event = WARNING_WITHIN;
    return warning->event != WARNING_NONE;
}

struct warning sampler_warning(const struct sampler *sampler, struct warning_rule rule)
{
    struct warning job = bound_of_job(sampler);
    job.used_bytes = job.time_to_limit_ms = UNKNOWN;
    if (!sampler->source || !known(sampler->now.total_bytes))
        return job;
    job.used_bytes = reading_resident_bytes(&sampler->now);
    job.time_to_limit_ms = sampler->left_ms;
    LIST_EACH (live, &sampler->steps.live) {
        if (!is_tighter(sampler, live))
            continue;
        struct warning step = {.bound = BOUND_STEP,
                               .limit_bytes = live->source.limit_bytes,
                               .used_bytes = step_resident_bytes(sampler, live),
                               .time_to_limit_ms = live->forecast ? live->left_ms : UNKNOWN};
        if (judge(&step, rule)) {
            TEXT_SET(step.step, live->source.name);
            return step;
        }
    }
    judge(&job, rule);
    return job;
}

bool sampler_take_first_warning(struct sampler *sampler, struct warning_rule rule,
                                struct warning *warning)
{
    if (sampler->marks.warned)
        return false;
    *warning = sampler_warning(sampler, rule);
    sampler->marks.warned = warning->event != WARNING_NONE;
    sampler->changed |= sampler->marks.warned;
    return sampler->marks.warned;
}
