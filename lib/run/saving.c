#include "lib/run/saving.h"

enum {
    /* A running record without news is saved this often, for its mean and its latest sample. */
    RESAVE_MS = 5 * 60 * 1000,
    /* Jobs that began together have ids in a row. Steps of this size, a minute over the golden
     * ratio, spread their saves evenly round the minute. */
    SPREAD_STEP_MS = 37081,
    POINTS_BETWEEN_THINNINGS = 4096,
};

void saving_restore(struct saving *saving)
{
    *saving = (struct saving){.record = RECORD_SAVED};
}

void saving_note_news(struct saving *saving)
{
    if (!saving_is_new(saving))
        saving->record = RECORD_HAS_NEWS;
}

void saving_shift(struct saving *saving, int64_t shift_ms)
{
    saving->shift_ms += shift_ms;
    saving->flush_until_ms = time_shifted(saving->flush_until_ms, shift_ms);
}

bool saving_is_new(const struct saving *saving)
{
    return saving->record == RECORD_NEVER_SAVED;
}

bool saving_has_record(struct saving *saving, struct sampler *sampler)
{
    if (sampler_take_news(sampler))
        saving_note_news(saving);
    return saving->record == RECORD_SAVED;
}

bool saving_has_all(struct saving *saving, struct sampler *sampler)
{
    return saving_has_record(saving, sampler) && !sampler_ring(sampler)->count && !saving->shift_ms;
}

bool saving_is_stale(const struct saving *saving, int64_t run_id, int64_t now_ms)
{
    int64_t spread_ms = run_id % MINUTE_MS * SPREAD_STEP_MS % MINUTE_MS;
    return now_ms - saving->saved_ms > RESAVE_MS + spread_ms;
}

struct run_news saving_offer(struct saving *saving, struct sampler *sampler, bool all,
                             int64_t now_ms)
{
    struct run_news news = {.first = saving_is_new(saving),
                            .has_record = saving->record != RECORD_SAVED,
                            .shift_ms = saving->shift_ms,
                            .thin = saving->points_since_thinning >= POINTS_BETWEEN_THINNINGS};
    sampler_offer_curve(sampler, all, &news.points, &news.series);
    saving->points_in_flush = true;
    saving->shift_in_flush_ms = saving->shift_ms;
    saving->flush_until_ms =
        news.points.count ? news.points.items[news.points.count - 1].time_ms : UNKNOWN;
    if (news.has_record) {
        sampler_summarize(sampler);
        saving->record = RECORD_IN_FLUSH;
        saving->saved_ms = now_ms;
    }
    return news;
}

void saving_confirm(struct saving *saving, struct sampler *sampler, bool took_record,
                    bool took_points)
{
    if (saving->record == RECORD_IN_FLUSH)
        saving->record = took_record ? RECORD_SAVED : RECORD_HAS_NEWS;
    if (saving->points_in_flush && took_points) {
        const struct ring *ring = sampler_ring(sampler);
        size_t count = ring->count;
        sampler_release_curve(sampler, saving->flush_until_ms);
        if (saving->points_since_thinning >= POINTS_BETWEEN_THINNINGS)
            saving->points_since_thinning = 0;
        saving->points_since_thinning += count - ring->count;
        saving->shift_ms -= saving->shift_in_flush_ms;
    }
    saving->points_in_flush = false;
}
