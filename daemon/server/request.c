#include "daemon/server/request.h"

#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/record/record_json.h"

static const char *const verbs[] = {
    [VERB_JOBS] = "jobs",
    [VERB_JOB] = "job",
    [VERB_CURVE] = "curve",
    [VERB_NODE] = "node",
    [VERB_FINISH] = "finish",
    [VERB_STATUS] = "status",
    [VERB_NODE_SPANS] = "node_spans",
    [VERB_NODE_EVENTS] = "node_events",
    [VERB_WAIT] = "wait",
    [VERB_DELIVERY] = "delivery",
};

#define FILTER(member, ...)                                                                        \
    {                                                                                              \
        .name = #member, .offset = offsetof(struct request, filter.member), __VA_ARGS__            \
    }

#define RULE(member)                                                                               \
    {                                                                                              \
        .name = #member, .offset = offsetof(struct request, rule.member), .kind = FIELD_NUMBER     \
    }

static const struct field verb_fields[] = {CHOICE_FIELD(struct request, verb, verbs)};
static const struct shape verb_shape = SHAPE(struct request, verb_fields);

static const struct field argument_fields[] = {
    FLAG_FIELD(struct request, all),
    FLAG_FIELD(struct request, lists),
    FLAG_FIELD(struct request, recent),
    FILTER(left_behind, .kind = FIELD_FLAG),
    NUMBER_FIELD(struct request, limit),
    NUMBER_FIELD(struct request, run_id),
    NUMBER_FIELD(struct request, at_ms),
    NUMBER_FIELD(struct request, span_count),
    FILTER(ids, .kind = FIELD_LIST, .shape = &alias_shape, .size = PROTOCOL_MAX_FILTER_ITEMS),
    FILTER(uids, .kind = FIELD_LIST, .shape = &number_shape, .size = PROTOCOL_MAX_FILTER_ITEMS),
    FILTER(scheduler, .kind = FIELD_TEXT, .size = WORD_SIZE),
    FILTER(since_ms, .kind = FIELD_NUMBER),
    FILTER(until_ms, .kind = FIELD_NUMBER),
    TEXT_FIELD(struct request, job_id),
    TEXT_FIELD(struct request, alias),
    TEXT_FIELD(struct request, cluster),
    TEXT_FIELD(struct request, account),
    TEXT_FIELD(struct request, partition),
    TEXT_FIELD(struct request, comment),
    TEXT_FIELD(struct request, cgroup),
    NUMBER_FIELD(struct request, uid),
    NUMBER_FIELD(struct request, exit_code),
    CHOICE_FIELD(struct request, outcome, outcome_names),
    CHOICE_FIELD(struct request, end_cause, end_cause_names),
    NUMBER_FIELD(struct request, restart_count),
    NUMBER_FIELD(struct request, node_count),
    FLAG_FIELD(struct request, saved),
    RULE(above_percent),
    RULE(within_ms),
    FLAG_FIELD(struct request, block),
    FLAG_FIELD(struct request, stay),
};
static const struct shape argument_shape = SHAPE(struct request, argument_fields);

static bool in_range(json_int_t number)
{
    return number >= 0 && number <= NUMBER_MAX;
}

static int parse_cursor(struct request *request, json_t *after, struct error *error)
{
    json_int_t time_ms = -1, run_id = 0;
    request->filter.after = (struct run_key){UNKNOWN, UNKNOWN};
    request->after_ms = UNKNOWN;
    if (!after || json_is_null(after))
        return 0;
    if (json_unpack(after, request->verb == VERB_JOBS ? "[II!]" : "I", &time_ms, &run_id) < 0 ||
        !in_range(time_ms) || !in_range(run_id))
        return error_set(error, -EINVAL, "after must be the 'next' of an earlier reply");
    request->filter.after = (struct run_key){time_ms, run_id};
    request->after_ms = time_ms;
    return 0;
}

static const char *missing_argument(const struct request *request)
{
    if (request->verb == VERB_JOB && !*request->job_id && !known(request->run_id) &&
        !request->has_cgroup)
        return "job_id, run_id or cgroup";
    if ((request->verb == VERB_CURVE || request->verb == VERB_DELIVERY) && !known(request->run_id))
        return "run_id";
    if (request->verb == VERB_FINISH && (!*request->job_id || !*request->filter.scheduler))
        return "job_id and scheduler";
    if (request->verb == VERB_WAIT && !known(request->run_id) && !request->has_cgroup)
        return "run_id or cgroup";
    return NULL;
}

int request_parse(struct request *request, const char *line, size_t length, struct error *error)
{
    fields_init(&argument_shape, request);
    if (length > PROTOCOL_MAX_REQUEST_BYTES)
        return error_set(error, -EINVAL, "the request is longer than %d bytes",
                         PROTOCOL_MAX_REQUEST_BYTES);
    json_error_t syntax;
    AUTO_JSON json_t *json = json_loadb(line, length, JSON_REJECT_DUPLICATES, &syntax);
    if (!json)
        return error_set(error, -EINVAL, "the request is not JSON: %s", syntax.text);
    if (json_integer_value(json_object_get(json, "protocol")) != PROTOCOL_VERSION)
        return error_set(error, -EPROTONOSUPPORT, "this daemon speaks \"protocol\": %d",
                         PROTOCOL_VERSION);
    if (fields_from_json(&verb_shape, request, json, error) < 0 || request->verb == VERB_UNKNOWN)
        return error_set(error, -EINVAL,
                         "verb must be jobs, job, curve, node, node_spans, node_events, finish, "
                         "delivery, status or wait");
    if (fields_from_json(&argument_shape, request, json, error) < 0 ||
        parse_cursor(request, json_object_get(json, "after"), error) < 0)
        return -EINVAL;

    LIST_EACH (uid, &request->filter.uids)
        if (!known(*uid))
            return error_set(error, -EINVAL, "uids must be numbers");
    if (request->rule.above_percent == 0 || request->rule.above_percent > 100)
        return error_set(error, -EINVAL, "above_percent must be from 1 to 100");
    request->has_cgroup = json_is_string(json_object_get(json, "cgroup"));
    const char *missing = missing_argument(request);
    return missing ? error_set(error, -EINVAL, "%s needs %s", verbs[request->verb], missing) : 0;
}

void request_free(struct request *request)
{
    fields_free(&argument_shape, request);
}

static bool copy_list(struct any_list *list, size_t item_bytes)
{
    char *items = list->count ? malloc(list->count * item_bytes) : NULL;
    if (items)
        memcpy(items, list->items, list->count * item_bytes);
    list->items = items;
    list->capacity = list->count;
    return items || !list->count;
}

int request_copy(struct request *copy, const struct request *request)
{
    *copy = *request;
    bool has_ids = copy_list((struct any_list *)&copy->filter.ids, sizeof(struct alias));
    if (copy_list((struct any_list *)&copy->filter.uids, sizeof(int64_t)) && has_ids)
        return 0;
    list_free(&copy->filter.ids);
    list_free(&copy->filter.uids);
    return -ENOMEM;
}
