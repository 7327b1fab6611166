/* "job" and "curve": one run, and its points. */
#include "daemon/server/answer.h"
#include "lib/base/text.h"
#include "lib/record/record_json.h"
#include "lib/record/series.h"

static bool is_asked_for(const struct answer *answer, const struct record *record)
{
    const struct request *request = &answer->request;
    if (known(request->run_id))
        return record->run_id == request->run_id;
    return record_match_id(record, request->job_id) >= ID_ALIAS &&
           (!known(request->uid) || record->uid == request->uid) &&
           (!*request->filter.scheduler ||
            text_equal(request->filter.scheduler, record->scheduler));
}

static json_t *reply_with(const struct answer *answer, const struct candidate *candidate)
{
    return reply_ok(json_pack("{so}", "job", candidate_to_json(answer, candidate, FIELDS_LISTS)));
}

static json_t *answer_by_cgroup(struct answer *answer)
{
    struct run *run = answer_run_of_cgroup(answer);
    if (!run || !caller_sees(&answer->caller, run_record(run)))
        return reply_no_such_job(answer);
    return reply_with(answer, &(struct candidate){.record = run_record(run), .run = run});
}

static json_t *start_job(struct answer *answer)
{
    struct request *request = &answer->request;
    if (request->has_cgroup && !*request->job_id && !known(request->run_id))
        return answer_by_cgroup(answer);
    if (!answer->caller.sees_all && known(request->uid) && request->uid != answer->caller.uid)
        return reply_no_such_job(answer);
    if (!answer->caller.sees_all)
        request->uid = answer->caller.uid;
    return NULL;
}

static int search_job(struct store *store, const struct answer *answer, struct store_found *found)
{
    const struct request *request = &answer->request;
    if (known(request->run_id))
        return store_read_run(store, request->run_id, UNKNOWN, 0, found);
    return store_find_named(store, request->job_id, request->filter.scheduler, request->uid, found);
}

/* Slurm reuses an id for another user only after it has wrapped, and the latest run is then the one
 * meant. An id that a job can choose proves nothing, so each owner's claim to it stands. */
static bool are_rivals(const struct record *a, const struct record *b, enum id_match match)
{
    bool forgeable = match != ID_EXACT || a->id_from_job || b->id_from_job;
    return !text_equal(a->scheduler, b->scheduler) || (forgeable && a->uid != b->uid);
}

static int compare_latest_first(const void *a, const void *b)
{
    int64_t first = ((const struct candidate *)a)->key.run_id,
            second = ((const struct candidate *)b)->key.run_id;
    return (first < second) - (first > second);
}

/* Leaves the latest run of each rival among the best matches. */
static void keep_contenders(candidate_list *candidates, const char *id)
{
    enum id_match best = ID_NO_MATCH;
    LIST_EACH (candidate, candidates)
        best = record_match_id(candidate->record, id) > best
                   ? record_match_id(candidate->record, id)
                   : best;
    LIST_SORT(candidates, compare_latest_first);
    size_t kept = 0;
    LIST_EACH (candidate, candidates) {
        bool contends = record_match_id(candidate->record, id) == best && kept < PROTOCOL_PAGE_JOBS;
        LIST_EACH (other, candidates)
            contends &= best == ID_EXACT || !record_is_heir_of(candidate->record, other->record);
        for (size_t i = 0; i < kept; i++)
            contends &= are_rivals(candidates->items[i].record, candidate->record, best);
        if (contends)
            candidates->items[kept++] = *candidate;
    }
    candidates->count = kept;
}

static json_t *join_job(struct answer *answer)
{
    candidate_list candidates = answer_candidates(answer, is_asked_for);
    keep_contenders(&candidates, answer->request.job_id);
    json_t *reply;
    if (candidates.count > 1) {
        reply = reply_error("ambiguous", "%zu jobs answer to %s", candidates.count,
                            answer->request.job_id);
        json_t *records = json_array();
        LIST_EACH (candidate, &candidates)
            json_array_append_new(records, candidate_to_json(answer, candidate, FIELDS_SUMMARY));
        json_object_set_new(reply, "candidates", records);
    } else if (candidates.count && !answer_damaged_after(answer, candidates.items->key.run_id)) {
        reply = reply_with(answer, candidates.items);
    } else {
        reply = reply_no_such_job(answer);
    }
    list_free(&candidates);
    return reply;
}

const struct verb_handler job_handler = {start_job, search_job, join_job};

static int search_curve(struct store *store, const struct answer *answer, struct store_found *found)
{
    return store_read_run(store, answer->request.run_id, answer->request.after_ms,
                          PROTOCOL_PAGE_POINTS + 1, found);
}

/* The points of the series among those of a page of the curve, which ends at `until_ms`. */
static json_t *page_of_series(const struct answer *answer, const struct record *stored,
                              const struct run *run, int64_t stored_until_ms, int64_t until_ms)
{
    AUTO_SERIES series_list page = {0};
    if (stored) {
        LIST_EACH (series, &stored->series)
            series_add_all(&page, series, until_ms);
    }
    if (run) {
        int64_t after_ms = answer->request.after_ms;
        sampler_copy_series(run_sampler(run), max_of(after_ms, stored_until_ms), until_ms, &page);
        sampler_copy_gpu_series(run_sampler(run), after_ms, until_ms, &page);
    }
    json_t *list = json_array();
    LIST_EACH (series, &page)
        json_array_append_new(list, fields_to_json(&series_shape, series, FIELDS_SUMMARY));
    return list;
}

/* The time of the last point that fits on a page, or UNKNOWN. */
static int64_t page_end_ms(const point_list *curve)
{
    size_t count = curve->count < PROTOCOL_PAGE_POINTS ? curve->count : PROTOCOL_PAGE_POINTS;
    return count ? curve->items[count - 1].time_ms : UNKNOWN;
}

static json_t *join_curve(struct answer *answer)
{
    struct run *run = runs_find(answer->parts->runs, answer->request.run_id);
    struct record *stored = answer->stored.records.count ? answer->stored.records.items : NULL;
    const struct record *record = run ? run_record(run) : stored;
    if (!record || !caller_sees(&answer->caller, record))
        return reply_no_such_job(answer);

    point_list unstored = {0}, *curve = stored ? &stored->curve : &unstored;
    int64_t stored_until_ms = page_end_ms(curve);
    if (run && curve->count <= PROTOCOL_PAGE_POINTS)
        sampler_copy_curve(run_sampler(run), answer->request.after_ms, curve);
    json_t *points = json_array(), *next = json_null();
    for (size_t i = 0; i < curve->count && i < PROTOCOL_PAGE_POINTS; i++)
        json_array_append_new(points,
                              fields_to_json(&point_shape, &curve->items[i], FIELDS_SUMMARY));
    if (curve->count > PROTOCOL_PAGE_POINTS)
        next = json_integer(page_end_ms(curve));
    json_t *series = page_of_series(answer, stored, run, stored_until_ms, page_end_ms(curve));
    list_free(&unstored);
    bool incomplete = answer->store_result < 0 || answer->stored.damaged.count;
    return reply_ok(json_pack("{so so so sb}", "curve", points, "series", series, "next", next,
                              "incomplete", incomplete));
}

const struct verb_handler curve_handler = {NULL, search_curve, join_curve};
