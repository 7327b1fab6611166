/* What the store has of one run, and what is on its way there. Nothing counts as saved until the
 * store has said so, and a flush that fails is offered again. A zeroed state has saved nothing. */
#pragma once

#include "lib/model/sampler.h"

struct saving {
    enum { RECORD_NEVER_SAVED, RECORD_HAS_NEWS, RECORD_IN_FLUSH, RECORD_SAVED } record;
    int64_t saved_ms; /* on the steady clock */
    bool points_in_flush;
    int64_t flush_until_ms; /* the last of those points */
    int64_t shift_ms, shift_in_flush_ms;
    size_t points_since_thinning;
};

/* What the store has yet to take of a run. The caller frees `notes`, `points` and `series`. */
struct run_news {
    bool first;       /* it has never been offered before */
    bool has_record;  /* as well as the rest */
    json_t *notes;    /* with the record of a run that may go on */
    int64_t shift_ms; /* by which its stored points move, before the new ones are added */
    point_list points;
    series_list series;
    bool thin; /* the stored curve has grown enough to be thinned */
};

/* For a run that has come from the store. */
void saving_restore(struct saving *saving);

/* The record has changed. */
void saving_note_news(struct saving *saving);

/* The run's times have moved, and the stored points must follow. */
void saving_shift(struct saving *saving, int64_t shift_ms);

bool saving_is_new(const struct saving *saving); /* it has never been offered */
bool saving_has_record(struct saving *saving, struct sampler *sampler);
bool saving_has_all(struct saving *saving, struct sampler *sampler); /* its points too */

/* Whether the record of a running job is due to be saved even without news. */
bool saving_is_stale(const struct saving *saving, int64_t run_id, int64_t now_ms);

/* Gives all of the news but the notes; `all` is as for sampler_offer_curve(). The caller then
 * reports with saving_confirm() what the store took. */
struct run_news saving_offer(struct saving *saving, struct sampler *sampler, bool all,
                             int64_t now_ms);
void saving_confirm(struct saving *saving, struct sampler *sampler, bool took_record,
                    bool took_points);
