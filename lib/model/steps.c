#include "lib/model/steps.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/trace.h"

void steps_free(struct steps *steps)
{
    LIST_EACH (step, &steps->live)
        free(step->forecast);
    list_free(&steps->live);
}

static struct live_step *find_key(const struct steps *steps, int32_t key)
{
    LIST_EACH (step, &steps->live)
        if (step->source.key == key)
            return step;
    return NULL;
}

struct live_step *steps_find(const struct steps *steps, const char *name)
{
    LIST_EACH (step, &steps->live)
        if (text_equal(step->source.name, name))
            return step;
    return NULL;
}

void steps_sync(struct steps *steps, const struct source *source, bool blind)
{
    for (size_t i = steps->live.count; i-- > 0;) {
        bool present = false;
        LIST_EACH (current, &source->steps)
            present |= current->key == steps->live.items[i].source.key;
        if (present)
            continue;
        free(steps->live.items[i].forecast);
        LIST_REMOVE(&steps->live, i);
        /* The other steps can now grow while the job does not, so they must be read again. */
        steps->job_reading = (struct reading){0};
    }
    LIST_EACH (current, &source->steps) {
        struct live_step *step = find_key(steps, current->key);
        if (!step && (step = LIST_ADD(&steps->live))) {
            peak_init(&step->peak);
            step->peak.blind = blind;
            step->peak_total_bytes = step->source.limit_bytes = UNKNOWN;
            steps->seen_count++;
        }
        if (!step)
            continue;
        /* The directory with the limit is removed before the step's own. */
        int64_t limit_bytes = step->source.limit_bytes;
        step->source = *current;
        if (!known(current->limit_bytes))
            step->source.limit_bytes = limit_bytes;
    }
    /* Whatever ran unseen counts as a step, since it may have been one. */
    steps->seen_count += blind;
    steps->sole = steps->seen_count == 1;
}

void steps_read(struct steps *steps, struct source *source, const struct peak *job, int64_t time_ms)
{
    /* The only step left cannot reach a new peak unless the job rises. Half the slack is allowed,
     * so that what goes unread stays well within the noise. */
    int64_t unread_rise_bytes = peak_slack_bytes(0) / 2;
    const struct reading *now = &job->latest, *then = &steps->job_reading;
    if (!steps->sole && steps->live.count == 1 && known(steps->live.items->peak.estimate.bytes) &&
        !trace_differs(now->kernel_peak_bytes, then->kernel_peak_bytes) &&
        reading_needed_bytes(now) <= reading_needed_bytes(then) + unread_rise_bytes)
        return;
    steps->job_reading = *now;
    LIST_EACH (step, &steps->live) {
        struct reading reading = job->latest;
        if (steps->sole) {
            peak_raise(&step->peak, &job->estimate, UNKNOWN);
            /* Its own files go unread, so a later reading has nothing to be compared with. */
            step->peak.blind = true;
        } else if (source->read_step(source, step->source.key, &reading) == 0) {
            residue_apply(&step->residue, &reading, time_ms);
            peak_observe(&step->peak, &reading, step->source.limit_bytes, time_ms);
        } else {
            continue;
        }
        step->peak_total_bytes =
            max_of(step->peak_total_bytes, max_of(reading.kernel_peak_bytes, reading.total_bytes));
    }
}

void steps_credit(struct steps *steps, int32_t key, const struct peak_value *spike)
{
    struct live_step *step = find_key(steps, key);
    if (!step)
        return;
    struct peak_value share = *spike;
    LIST_EACH (other, &steps->live)
        if (other != step)
            share.bytes -= reading_needed_bytes(&other->peak.latest);
    peak_raise(&step->peak, &share, UNKNOWN);
}

bool steps_summarize(const struct steps *steps, struct record *record)
{
    bool changed = false;
    LIST_EACH (live, &steps->live) {
        struct step step = {.limit_bytes = live->source.limit_bytes,
                            .peak_needed_bytes = live->peak.estimate.bytes,
                            .peak_total_bytes = live->peak_total_bytes};
        memcpy(step.name, live->source.name, sizeof step.name);
        changed |= record_add_step(record, &step);
    }
    return changed;
}

void steps_shift(struct steps *steps, int64_t shift_ms)
{
    LIST_EACH (step, &steps->live) {
        residue_shift(&step->residue, shift_ms);
        if (step->forecast)
            forecast_shift(step->forecast, shift_ms);
    }
}
