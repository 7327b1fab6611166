/* "jobs": a page of runs, newest first. */
#include "daemon/server/answer.h"
#include "lib/base/text.h"
#include "lib/record/fields.h"

static bool passes(const struct answer *answer, const struct record *record)
{
    const struct run_filter *filter = &answer->request.filter;
    bool id_fits = !filter->ids.count, uid_fits = !filter->uids.count;
    LIST_EACH (id, &filter->ids)
        id_fits |= record_match_id(record, id->text) != ID_NO_MATCH;
    LIST_EACH (uid, &filter->uids)
        uid_fits |= record->uid == *uid;
    struct run_key key = {record->start_ms, record->run_id};
    return id_fits && uid_fits && (answer->request.all || record->state == STATE_RUNNING) &&
           (!filter->left_behind || record_left_much(record)) &&
           (!*filter->scheduler || text_equal(filter->scheduler, record->scheduler)) &&
           (!known(record->end_ms) || record->end_ms >= filter->since_ms) &&
           (!known(filter->until_ms) || record->start_ms <= filter->until_ms) &&
           (!known(filter->after.start_ms) || run_key_compare(&filter->after, &key) < 0);
}

static size_t page_size(const struct request *request)
{
    return (size_t)(request->limit > 0 ? min_of(request->limit, PROTOCOL_PAGE_JOBS)
                                       : PROTOCOL_PAGE_JOBS);
}

static json_t *join(struct answer *answer)
{
    const struct request *request = &answer->request;
    if (answer->store_result < 0)
        return reply_store_failed(answer);
    candidate_list candidates = answer_candidates(answer, passes);
    /* A damaged record keeps its place, or a short page would be taken for the last. */
    LIST_EACH (record, &answer->stored.damaged) {
        struct candidate *place =
            runs_find(answer->parts->runs, record->run_id) ? NULL : LIST_ADD(&candidates);
        if (place)
            place->key = (struct run_key){record->start_ms, record->run_id};
    }
    LIST_SORT(&candidates, run_key_compare);
    unsigned groups = (request->lists ? FIELDS_LISTS : 0U) | (request->recent ? FIELDS_RECENT : 0U);
    json_t *jobs = json_array();
    size_t count = 0;
    for (; count < candidates.count && count < page_size(request); count++)
        if (candidates.items[count].record)
            json_array_append_new(jobs,
                                  candidate_to_json(answer, &candidates.items[count], groups));
    const struct run_key *last =
        count && count < candidates.count ? &candidates.items[count - 1].key : NULL;
    json_t *next = last ? json_pack("[II]", (json_int_t)last->start_ms, (json_int_t)last->run_id)
                        : json_null();
    json_t *reply =
        reply_add_skipped(reply_ok(json_pack("{so so}", "jobs", jobs, "next", next)), answer, last);
    list_free(&candidates);
    return reply;
}

static json_t *start(struct answer *answer)
{
    struct run_filter *filter = &answer->request.filter;
    if (answer->caller.sees_all)
        return answer->request.all ? NULL : join(answer);

    /* The store is asked for the caller's own jobs only, or others' would crowd them off the page.
     */
    bool asks_for_own = !filter->uids.count;
    LIST_EACH (uid, &filter->uids)
        asks_for_own |= *uid == answer->caller.uid;
    if (!asks_for_own || !answer->request.all)
        return join(answer);
    filter->uids.count = 0;
    int64_t *own = LIST_ADD(&filter->uids);
    if (!own)
        return reply_ok(NULL);
    *own = answer->caller.uid;
    return NULL;
}

/* One more than the page, to learn whether there is another. */
static int search(struct store *store, const struct answer *answer, struct store_found *found)
{
    return store_find_ended(store, &answer->request.filter, page_size(&answer->request) + 1, found);
}

const struct verb_handler jobs_handler = {start, search, join};
