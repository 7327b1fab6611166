#include "cli/client.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "cli/base/numbers.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/unix_socket.h"
#include "lib/record/record_json.h"
#include "lib/record/series.h"

enum { READ_BYTES = 64 << 10 };

struct client client_new(const char *path)
{
    return (struct client){.path = path, .fd = -1, .timeout_ms = CLIENT_TIMEOUT_MS};
}

void client_close(struct client *client)
{
    close_fd(&client->fd);
    record_list_free(&client->candidates);
    list_free(&client->told_run_ids);
}

static int receive_line(int fd, int64_t deadline_ms, char **line)
{
    for (size_t length = 0; length < PROTOCOL_MAX_REPLY_BYTES;) {
        int64_t left_ms = deadline_ms - clock_steady_ms();
        int ready = left_ms > 0 ? poll(&(struct pollfd){fd, POLLIN, 0}, 1, (int)left_ms) : 0;
        if (ready == 0)
            return -ETIMEDOUT;
        if (ready < 0)
            continue;
        *line = allocated(realloc(*line, length + READ_BYTES + 1));
        ssize_t got = read(fd, *line + length, READ_BYTES);
        if (got <= 0)
            return got ? -errno : -ECONNRESET;
        length += (size_t)got;
        (*line)[length] = '\0';
        if ((*line)[length - 1] == '\n')
            return 0;
    }
    return -EMSGSIZE;
}

static int exchange(struct client *client, const char *request, int64_t deadline_ms, char **line)
{
    int result = 0;
    if (client->fd < 0)
        result = client->fd = unix_socket_connect(client->path, SOCK_STREAM,
                                                  max_of(deadline_ms - clock_steady_ms(), 1));
    /* A daemon that turns us away says why before it closes, so a broken pipe is still read. */
    if (result >= 0 && send(client->fd, request, strlen(request), MSG_NOSIGNAL) < 0 &&
        errno != EPIPE)
        result = -errno;
    if (result >= 0)
        result = receive_line(client->fd, deadline_ms, line);
    if (result < 0)
        close_fd(&client->fd);
    return result;
}

static int explain_unreachable(struct client *client, int code)
{
    client->may_be_running = code == -ETIMEDOUT || code == -EAGAIN || code == -ECONNRESET;
    if (code == -ETIMEDOUT || code == -EAGAIN)
        return error_set(&client->error, EXIT_NO_DAEMON,
                         "the daemon at %s is not answering; try 'systemctl status jobmemd', or "
                         "ask an admin to restart it",
                         client->path);
    if (code == -ENOENT || code == -ECONNREFUSED)
        return error_set(&client->error, EXIT_NO_DAEMON,
                         "the daemon is not running at %s; try 'systemctl status jobmemd', or name "
                         "its socket with --socket",
                         client->path);
    return error_set(&client->error, EXIT_NO_DAEMON,
                     "cannot talk to the daemon at %s: %s; try 'systemctl status jobmemd'",
                     client->path, strerror(-code));
}

static int explain_damage(struct client *client, const char *cause)
{
    return error_set(&client->error, EXIT_FAILED, "cannot read the daemon's reply: %s", cause);
}

static int add_records(struct client *client, const json_t *array, record_list *records)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        struct error cause;
        if (record_from_json(MUST_ADD(records), json_array_get(array, i), &cause) < 0) {
            records->count--;
            return explain_damage(client, cause.text);
        }
    }
    return EXIT_OK;
}

static int explain_refusal(struct client *client, json_t *reply)
{
    const char *code = "failed", *message = "the daemon refused the request";
    json_unpack(reply, "{s?s s?s}", "error", &code, "message", &message);
    TEXT_SET(client->error_code, code);
    add_records(client, json_object_get(reply, "candidates"), &client->candidates);
    return error_set(&client->error, text_equal(code, "no_such_job") ? EXIT_NO_JOB : EXIT_FAILED,
                     "%s", message);
}

static bool is_untold(struct client *client, int64_t run_id)
{
    if (client->quiet || number_list_has(&client->told_run_ids, run_id))
        return false;
    *MUST_ADD(&client->told_run_ids) = run_id;
    return true;
}

static void tell_skipped(struct client *client, const json_t *skipped)
{
    for (size_t i = 0; i < json_array_size(skipped); i++) {
        const char *id = "";
        json_int_t run_id = UNKNOWN;
        json_unpack(json_array_get(skipped, i), "{s?s s?I}", "job_id", &id, "run_id", &run_id);
        char clean[ID_SIZE];
        TEXT_SET(clean, id);
        if (is_untold(client, run_id))
            complain("skipping job %s (run %lld): its record is damaged", clean, (long long)run_id);
    }
}

int client_call(struct client *client, const char *verb, const json_t *arguments, json_t **reply)
{
    *client->error_code = '\0';
    record_list_free(&client->candidates);
    AUTO_JSON json_t *request =
        allocated(json_pack("{si ss}", "protocol", PROTOCOL_VERSION, "verb", verb));
    json_object_update(request, (json_t *)arguments);
    AUTO_FREE char *text = allocated(json_dumps(request, JSON_COMPACT));
    AUTO_FREE char *request_line = NULL;
    if (asprintf(&request_line, "%s\n", text) < 0)
        fail_out_of_memory();

    AUTO_FREE char *line = NULL;
    int64_t deadline_ms = clock_steady_ms() + client->timeout_ms;
    bool was_connected = client->fd >= 0;
    int result = exchange(client, request_line, deadline_ms, &line);
    if (result == -ECONNRESET && was_connected)
        result = exchange(client, request_line, deadline_ms, &line);
    if (result < 0)
        return explain_unreachable(client, result);

    json_error_t syntax;
    AUTO_JSON json_t *answer = json_loads(line, 0, &syntax);
    if (!answer)
        return explain_damage(client, syntax.text);
    if (!json_is_true(json_object_get(answer, "ok")))
        return explain_refusal(client, answer);
    tell_skipped(client, json_object_get(answer, "skipped"));
    *reply = json_incref(answer);
    return EXIT_OK;
}

int client_get_job(struct client *client, const char *verb, const json_t *arguments,
                   struct record *record)
{
    record_init(record);
    AUTO_JSON json_t *reply = NULL;
    struct error cause;
    int status = client_call(client, verb, arguments, &reply);
    client->awaits_exit = json_is_true(json_object_get(reply, "awaits_exit"));
    if (status == EXIT_OK && record_from_json(record, json_object_get(reply, "job"), &cause) < 0)
        return explain_damage(client, cause.text);
    return status;
}

int client_get_run(struct client *client, int64_t run_id, struct record *record)
{
    AUTO_JSON json_t *arguments = allocated(json_pack("{sI}", "run_id", (json_int_t)run_id));
    return client_get_job(client, "job", arguments, record);
}

/* Points `arguments` at the next page, if there is one. */
static bool turn_page(json_t *arguments, const json_t *reply)
{
    json_t *next = json_object_get(reply, "next");
    return next && !json_is_null(next) && json_object_set(arguments, "after", next) == 0;
}

static int add_series(struct client *client, const json_t *page, series_list *list)
{
    for (size_t i = 0; i < json_array_size(page); i++) {
        struct series series;
        struct error cause;
        fields_init(&series_shape, &series);
        int result = fields_from_json(&series_shape, &series, json_array_get(page, i), &cause);
        if (result == 0 && series.kind != SERIES_UNKNOWN &&
            series_add_all(list, &series, NUMBER_MAX) < 0)
            fail_out_of_memory();
        fields_free(&series_shape, &series);
        if (result < 0)
            return explain_damage(client, cause.text);
    }
    return EXIT_OK;
}

int client_get_curve(struct client *client, struct record *record)
{
    list_free(&record->curve);
    series_list_free(&record->series);
    return client_extend_curve(client, record, UNKNOWN);
}

int client_extend_curve(struct client *client, struct record *record, int64_t after_ms)
{
    AUTO_JSON json_t *arguments =
        allocated(json_pack("{sI}", "run_id", (json_int_t)record->run_id));
    if (known(after_ms))
        json_object_set_new(arguments, "after", json_integer(after_ms));
    client->curve_incomplete = false;
    for (bool more = true; more;) {
        AUTO_JSON json_t *reply = NULL;
        int status = client_call(client, "curve", arguments, &reply);
        if (status != EXIT_OK)
            return status;
        const json_t *points = json_object_get(reply, "curve");
        for (size_t i = 0; i < json_array_size(points); i++) {
            struct point *point = MUST_ADD(&record->curve);
            struct error cause;
            point_init(point);
            if (fields_from_json(&point_shape, point, json_array_get(points, i), &cause) < 0)
                return explain_damage(client, cause.text);
        }
        status = add_series(client, json_object_get(reply, "series"), &record->series);
        if (status != EXIT_OK)
            return status;
        client->curve_incomplete |= json_is_true(json_object_get(reply, "incomplete"));
        more = turn_page(arguments, reply);
    }
    if (series_fold(&record->series, RECORD_MAX_SERIES) < 0)
        fail_out_of_memory();
    if (client->curve_incomplete && is_untold(client, record->run_id))
        complain("the curve of job %s is incomplete: the daemon cannot read its history",
                 record->job_id);
    return EXIT_OK;
}

int client_get_jobs(struct client *client, const json_t *arguments, size_t most,
                    record_list *records)
{
    AUTO_JSON json_t *page = allocated(arguments ? json_deep_copy(arguments) : json_object());
    size_t first = records->count;
    int status = EXIT_OK;
    for (bool more = true; more && status == EXIT_OK && records->count - first < most;) {
        size_t wanted = most - (records->count - first);
        json_object_set_new(
            page, "limit",
            json_integer(wanted < PROTOCOL_PAGE_JOBS ? (json_int_t)wanted : PROTOCOL_PAGE_JOBS));
        AUTO_JSON json_t *reply = NULL;
        status = client_call(client, "jobs", page, &reply);
        if (status == EXIT_OK)
            status = add_records(client, json_object_get(reply, "jobs"), records);
        more = turn_page(page, reply);
    }
    return status;
}

int client_read_member(struct client *client, const json_t *reply, const char *key,
                       const struct shape *shape, void *object)
{
    struct error cause;
    if (fields_from_json(shape, object, json_object_get(reply, key), &cause) < 0)
        return explain_damage(client, cause.text);
    return EXIT_OK;
}

int client_get_object(struct client *client, const char *verb, const json_t *arguments,
                      const struct shape *shape, void *object)
{
    fields_init(shape, object);
    AUTO_JSON json_t *reply = NULL;
    int status = client_call(client, verb, arguments, &reply);
    return status == EXIT_OK ? client_read_member(client, reply, verb, shape, object) : status;
}

int client_get_node(struct client *client, int64_t at_ms, struct node_state *node)
{
    AUTO_JSON json_t *arguments =
        known(at_ms) ? allocated(json_pack("{sI}", "at_ms", (json_int_t)at_ms)) : NULL;
    return client_get_object(client, "node", arguments, &node_state_shape, node);
}

int client_get_status(struct client *client, struct daemon_status *status)
{
    return client_get_object(client, "status", NULL, &daemon_status_shape, status);
}

bool client_met_old_daemon(const struct client *client)
{
    return text_equal(client->error_code, "bad_request");
}
