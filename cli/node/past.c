#include "cli/node/past.h"

#include "cli/base/numbers.h"
#include "lib/base/text.h"
#include "lib/model/curve.h"
#include "lib/record/series.h"

enum {
    SPAN_COUNT = 240,
    LEAD_GROWTH = 4,
    /* A job's fall is seen as it happens, and the node's only at the next tick. */
    NODE_LAG_MS = 2000,
};

static json_t *window_arguments(const struct node_window *window)
{
    return allocated(json_pack("{sI sI sI}", "since_ms", (json_int_t)window->since_ms, "until_ms",
                               (json_int_t)window->until_ms, "span_count",
                               (json_int_t)window->span_count));
}

int node_events_fetch(struct client *client, const struct node_window *window,
                      struct node_events *events)
{
    AUTO_JSON json_t *arguments = window_arguments(window);
    return client_get_object(client, "node_events", arguments, &node_events_shape, events);
}

static void add_page(struct node_spans *whole, const struct node_spans *page)
{
    LIST_EACH (span, &page->spans)
        *MUST_ADD(&whole->spans) = *span;
    LIST_EACH (gap, &page->gaps)
        node_spans_add_gap(whole, gap->start_ms, gap->end_ms);
    LIST_EACH (run, &page->largest)
        node_spans_offer_run(whole, run->run_id, run->bytes);
    whole->thinned_until_ms = max_of(whole->thinned_until_ms, page->thinned_until_ms);
}

static int fetch_spans(struct client *client, struct node_past *past)
{
    AUTO_JSON json_t *arguments = window_arguments(&past->window);
    int status = EXIT_OK;
    while (status == EXIT_OK && (int64_t)past->memory.spans.count < past->window.span_count) {
        AUTO_JSON json_t *reply = NULL;
        struct node_spans page;
        fields_init(&node_spans_shape, &page);
        status = client_call(client, "node_spans", arguments, &reply);
        if (status == EXIT_OK)
            status = client_read_member(client, reply, "node_spans", &node_spans_shape, &page);
        if (status == EXIT_OK && !page.spans.count)
            status = error_set(&client->error, EXIT_FAILED, "the daemon's reply has no spans");
        add_page(&past->memory, &page);
        fields_free(&node_spans_shape, &page);
        TEXT_SET(past->host, json_string_value(json_object_get(reply, "host")) ?: "");
        json_object_set(arguments, "after", json_object_get(reply, "next"));
    }
    return status;
}

int64_t node_jobs_bytes_fetch(struct client *client, const struct node_window *window)
{
    struct node_past past = {.window = *window};
    const struct node_span *lowest =
        fetch_spans(client, &past) == EXIT_OK ? node_past_lowest(&past) : NULL;
    int64_t bytes = lowest ? lowest->jobs_bytes : UNKNOWN;
    node_past_free(&past);
    return bytes;
}

/* The point that holds at `since_ms` may be old, and a week's whole curve is dear. */
static int fetch_curve_since(struct client *client, int64_t since_ms, struct record *job)
{
    for (int64_t lead_ms = HOUR_MS;; lead_ms *= LEAD_GROWTH) {
        if (since_ms - lead_ms <= job->start_ms)
            return client_get_curve(client, job);
        list_free(&job->curve);
        series_list_free(&job->series);
        int status = client_extend_curve(client, job, since_ms - lead_ms);
        if (status != EXIT_OK || curve_at(&job->curve, since_ms - NODE_LAG_MS))
            return status;
    }
}

/* A job whose record has gone or is damaged stays in the sum of the others. */
static int fetch_job(struct client *client, int64_t run_id, int64_t since_ms, record_list *jobs)
{
    struct record record;
    int status = client_get_run(client, run_id, &record);
    if (status == EXIT_OK)
        status = fetch_curve_since(client, since_ms, &record);
    if (status == EXIT_OK && !client->curve_incomplete)
        *MUST_ADD(jobs) = record;
    else
        record_free(&record);
    return status == EXIT_NO_JOB || text_equal(client->error_code, "damaged") ? EXIT_OK : status;
}

int node_past_fetch(struct client *client, int64_t since_ms, int64_t until_ms,
                    struct node_past *past)
{
    struct node_window window = {since_ms, until_ms, min_of(until_ms - since_ms, SPAN_COUNT)};
    return node_past_fetch_window(client, &window, past);
}

int node_past_fetch_window(struct client *client, const struct node_window *window,
                           struct node_past *past)
{
    *past = (struct node_past){.window = *window, .memory.thinned_until_ms = UNKNOWN};
    int status = fetch_spans(client, past);
    if (status == EXIT_OK)
        status = node_events_fetch(client, &past->window, &past->events);
    LIST_EACH (run, &past->memory.largest)
        if (status == EXIT_OK && past->jobs.count < PAST_MAX_JOBS)
            status = fetch_job(client, run->run_id, window->since_ms, &past->jobs);
    return status;
}

void node_past_free(struct node_past *past)
{
    fields_free(&node_spans_shape, &past->memory);
    fields_free(&node_events_shape, &past->events);
    record_list_free(&past->jobs);
}

const struct node_span *node_past_lowest(const struct node_past *past)
{
    const struct node_span *lowest = NULL;
    LIST_EACH (span, &past->memory.spans)
        if (known(span->available_bytes) &&
            (!lowest || span->available_bytes < lowest->available_bytes))
            lowest = span;
    return lowest;
}

int64_t node_past_unobserved_ms(const struct node_past *past)
{
    int64_t sum_ms = 0;
    LIST_EACH (span, &past->memory.spans)
        sum_ms += or_zero(span->unobserved_ms);
    return sum_ms;
}

static int64_t job_bytes_at(const struct record *job, int64_t time_ms)
{
    const struct point *point = curve_at(&job->curve, time_ms);
    bool over = known(job->end_ms) && job->end_ms <= time_ms;
    return point && !over ? or_zero(point_resident_bytes(point)) : 0;
}

/* If the rest is just what the drawn jobs have lost in the last moment, it is no other job's. */
static void allow_for_lag(const struct node_past *past, int64_t time_ms, struct span_shares *shares)
{
    struct span_shares before = *shares;
    int64_t all_lost_bytes = 0;
    for (size_t i = 0; i < past->jobs.count; i++) {
        int64_t bytes = job_bytes_at(&past->jobs.items[i], time_ms - NODE_LAG_MS);
        int64_t lost_bytes = max_of(bytes - before.job_bytes[i], 0);
        int64_t fall_bytes = min_of(lost_bytes, before.other_jobs_bytes);
        all_lost_bytes += lost_bytes;
        before.job_bytes[i] += fall_bytes;
        before.other_jobs_bytes -= fall_bytes;
    }
    if (llabs(all_lost_bytes - shares->other_jobs_bytes) <= percent_of(all_lost_bytes, 1))
        *shares = before;
}

struct span_shares node_past_shares(const struct node_past *past, const struct node_span *span)
{
    struct span_shares shares = {
        .used_bytes = node_outside_bytes(span->total_bytes, span->available_bytes, 0),
        .outside_bytes =
            node_outside_bytes(span->total_bytes, span->available_bytes, span->jobs_bytes)};
    /* A thinned curve can overstate a moment, so the node's figures bound it. */
    int64_t left_bytes =
        known(shares.outside_bytes) ? shares.used_bytes - shares.outside_bytes : UNKNOWN;
    for (size_t i = 0; i < past->jobs.count; i++) {
        shares.job_bytes[i] = min_of(job_bytes_at(&past->jobs.items[i], span->time_ms), left_bytes);
        left_bytes -= or_zero(shares.job_bytes[i]);
    }
    shares.other_jobs_bytes = left_bytes;
    if (left_bytes > 0)
        allow_for_lag(past, span->time_ms, &shares);
    return shares;
}

static json_t *span_to_json(const struct node_past *past, size_t index)
{
    const struct node_span *span = &past->memory.spans.items[index];
    struct span_shares shares = node_past_shares(past, span);
    json_t *json = allocated(fields_to_json(&node_span_shape, span, FIELDS_SUMMARY));
    json_t *job_bytes = json_array();
    for (size_t i = 0; i < past->jobs.count; i++)
        json_array_append_new(job_bytes, number_or_null(shares.job_bytes[i]));
    json_object_set_new(json, "job_bytes", job_bytes);
    json_object_set_new(json, "other_jobs_bytes", number_or_null(shares.other_jobs_bytes));
    json_object_set_new(json, "outside_bytes", number_or_null(shares.outside_bytes));
    json_object_set_new(json, "oom_kill_count",
                        number_or_null(index < past->events.span_kill_counts.count
                                           ? past->events.span_kill_counts.items[index]
                                           : UNKNOWN));
    return json;
}

json_t *node_past_to_json(const struct node_past *past)
{
    json_t *jobs = json_array(), *spans = json_array();
    LIST_EACH (job, &past->jobs)
        json_array_append_new(
            jobs, json_pack("{so ss ss ss? so}", "run_id", number_or_null(job->run_id), "scheduler",
                            job->scheduler, "job_id", job->job_id, "name",
                            *job->name ? job->name : NULL, "uid", number_or_null(job->uid)));
    for (size_t i = 0; i < past->memory.spans.count; i++)
        json_array_append_new(spans, span_to_json(past, i));
    const struct node_span *lowest = node_past_lowest(past);
    AUTO_JSON json_t *memory = fields_to_json(&node_spans_shape, &past->memory, FIELDS_SUMMARY);
    json_t *json = allocated(json_pack(
        "{ss sI sI so sI so so sO sO}", "host", past->host, "start_ms",
        (json_int_t)past->window.since_ms, "end_ms", (json_int_t)past->window.until_ms, "lowest",
        lowest ? span_to_json(past, (size_t)(lowest - past->memory.spans.items)) : json_null(),
        "unobserved_ms", (json_int_t)node_past_unobserved_ms(past), "jobs", jobs, "spans", spans,
        "gaps", json_object_get(memory, "gaps"), "thinned_until_ms",
        json_object_get(memory, "thinned_until_ms")));
    AUTO_JSON json_t *events = fields_to_json(&node_events_shape, &past->events, FIELDS_SUMMARY);
    json_object_del(events, "span_kill_counts");
    json_object_update(json, events);
    return json;
}

static const struct field head_fields[] = {
    TEXT_FIELD(struct node_past, host),
    {.name = "start_ms", .offset = offsetof(struct node_past, window.since_ms)},
    {.name = "end_ms", .offset = offsetof(struct node_past, window.until_ms)},
};
static const struct shape head_shape = SHAPE(struct node_past, head_fields);

static int64_t json_amount(const json_t *json)
{
    int64_t number = json_integer_value(json);
    return json_is_integer(json) && number >= 0 && number <= NUMBER_MAX ? number : UNKNOWN;
}

/* Each job gets a curve with its share at the moment of each span. */
static void read_shares(struct node_past *past, const json_t *spans)
{
    for (size_t i = 0; i < past->memory.spans.count; i++) {
        const json_t *span = json_array_get(spans, i);
        int64_t time_ms = past->memory.spans.items[i].time_ms;
        *MUST_ADD(&past->events.span_kill_counts) =
            json_amount(json_object_get(span, "oom_kill_count"));
        for (size_t job = 0; known(time_ms) && job < past->jobs.count; job++) {
            struct point *point = MUST_ADD(&past->jobs.items[job].curve);
            point_init(point);
            point->time_ms = time_ms;
            point->needed_bytes =
                json_amount(json_array_get(json_object_get(span, "job_bytes"), job));
        }
    }
}

int node_past_from_json(struct node_past *past, const json_t *json, struct error *error)
{
    *past = (struct node_past){.memory.thinned_until_ms = UNKNOWN};
    fields_init(&node_events_shape, &past->events);
    int result = fields_from_json(&head_shape, past, json, error);
    if (result == 0)
        result = fields_from_json(&node_spans_shape, &past->memory, json, error);
    if (result == 0)
        result = fields_from_json(&node_events_shape, &past->events, json, error);
    past->window.span_count = (int64_t)past->memory.spans.count;
    if (result == 0 &&
        (!known(past->window.since_ms) || past->window.until_ms <= past->window.since_ms))
        result = error_set(error, -EINVAL, "it ends before it starts");
    const json_t *jobs = json_object_get(json, "jobs");
    for (size_t i = 0; result == 0 && i < json_array_size(jobs) && i < PAST_MAX_JOBS; i++) {
        struct record *job = MUST_ADD(&past->jobs);
        record_init(job);
        result = fields_from_json(&record_shape, job, json_array_get(jobs, i), error);
    }
    if (result == 0)
        read_shares(past, json_object_get(json, "spans"));
    return result;
}
