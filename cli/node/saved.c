#include "cli/node/saved.h"

#include "cli/node/story.h"
#include "lib/base/clock.h"

enum { SAVED_SCHEMA = 1, SPAN_COUNT = 60 };

#define WINDOW_MS (30 * MINUTE_MS)

static const struct field head_fields[] = {
    NUMBER_FIELD(struct node_saved, snapshot_ms),
    NUMBER_FIELD(struct node_saved, snapshot_interval_ms),
    NUMBER_FIELD(struct node_saved, started_ms),
};
static const struct shape head_shape = SHAPE(struct node_saved, head_fields);

static const struct field cause_fields[] = {
    NUMBER_FIELD(struct node_cause, time_ms),
    NUMBER_FIELD(struct node_cause, jobs_bytes),
};
static const struct shape cause_shape = SHAPE(struct node_cause, cause_fields);

static void init(struct node_saved *saved)
{
    *saved =
        (struct node_saved){.snapshot_ms = UNKNOWN,
                            .snapshot_interval_ms = UNKNOWN,
                            .started_ms = UNKNOWN,
                            .cause = {UNKNOWN, .hog.held_bytes = UNKNOWN, .jobs_bytes = UNKNOWN}};
    fields_init(&node_state_shape, &saved->node);
}

int node_saved_fetch(struct client *client, int64_t interval_ms, struct node_saved *saved)
{
    init(saved);
    struct daemon_status daemon;
    int status = client_get_status(client, &daemon);
    saved->started_ms = daemon.started_ms;
    fields_free(&daemon_status_shape, &daemon);
    saved->snapshot_ms = clock_wall_ms();
    saved->snapshot_interval_ms = interval_ms;
    struct node_window window = {max_of(saved->snapshot_ms - WINDOW_MS, 0), saved->snapshot_ms,
                                 SPAN_COUNT};
    if (status == EXIT_OK)
        status = client_get_node(client, UNKNOWN, &saved->node);
    if (status == EXIT_OK)
        status = node_past_fetch_window(client, &window, &saved->past);
    if (status == EXIT_OK && saved->past.events.admin)
        node_cause_fetch(client, node_past_worst_ms(&saved->past), &saved->cause);
    return status;
}

void node_saved_free(struct node_saved *saved)
{
    fields_free(&node_state_shape, &saved->node);
    node_past_free(&saved->past);
    node_cause_free(&saved->cause);
}

json_t *node_saved_to_json(const struct node_saved *saved)
{
    json_t *json = allocated(json_pack("{si}", "schema", SAVED_SCHEMA));
    AUTO_JSON json_t *head = fields_to_json(&head_shape, saved, FIELDS_SUMMARY);
    json_object_update(json, head);
    json_object_set_new(json, "node",
                        fields_to_json(&node_state_shape, &saved->node, FIELDS_SUMMARY));
    json_object_set_new(json, "past", node_past_to_json(&saved->past));
    json_t *cause = json_null();
    if (known(saved->cause.time_ms) && !*saved->cause.error.text) {
        cause = allocated(fields_to_json(&node_events_shape, &saved->cause.events, FIELDS_SUMMARY));
        AUTO_JSON json_t *moment = fields_to_json(&cause_shape, &saved->cause, FIELDS_SUMMARY);
        json_object_update(cause, moment);
    }
    json_object_set_new(json, "cause", cause);
    return json;
}

static int read_cause(const json_t *json, struct node_cause *cause, struct error *error)
{
    fields_init(&node_events_shape, &cause->events);
    int result = fields_from_json(&cause_shape, cause, json, error);
    if (result == 0)
        result = fields_from_json(&node_events_shape, &cause->events, json, error);
    if (result == 0)
        node_cause_choose(cause);
    return result;
}

int node_saved_parse(const char *text, struct node_saved *saved, struct error *error)
{
    init(saved);
    json_error_t syntax;
    AUTO_JSON json_t *json = json_loads(text, 0, &syntax);
    if (!json)
        return error_set(error, -EINVAL, "%s", syntax.text);
    if (json_integer_value(json_object_get(json, "schema")) > SAVED_SCHEMA)
        return error_set(error, -EPROTONOSUPPORT, "it is from a later release of jobmem");
    const json_t *cause = json_object_get(json, "cause");
    int result = fields_from_json(&head_shape, saved, json, error);
    if (result == 0 && !known(saved->snapshot_ms))
        result = error_set(error, -EINVAL, "it is no snapshot");
    if (result == 0)
        result =
            fields_from_json(&node_state_shape, &saved->node, json_object_get(json, "node"), error);
    if (result == 0)
        result = node_past_from_json(&saved->past, json_object_get(json, "past"), error);
    if (result == 0 && json_is_object(cause))
        result = read_cause(cause, &saved->cause, error);
    return result;
}
