#include <inttypes.h>

#include "cli/base/numbers.h"
#include "cli/epilog/settle.h"
#include "cli/epilog/supervisor.h"
#include "cli/epilog/upkeep.h"
#include "lib/base/clock.h"
#include "lib/record/record_json.h"

/* Passes overlap, since a record can be closed some time after the end that it states. */
#define OVERLAP_MS (10 * MINUTE_MS)

/* Full storage fails every dump, and the first few messages say it all. */
enum { MOST_FAILURES_PER_USER = 3 };

struct pass {
    const struct delivery *delivery;
    struct client *client;
    int64_t next_since_ms;
    int64_t missing_count;
    number_list failed_uids; /* one entry for each failure */
};

static bool user_keeps_failing(const struct pass *pass, int64_t uid)
{
    int failures = 0;
    LIST_EACH (failed, &pass->failed_uids)
        failures += *failed == uid;
    return failures >= MOST_FAILURES_PER_USER;
}

static int consider(struct pass *pass, const struct record *record)
{
    if (record->state == STATE_RUNNING) {
        pass->next_since_ms = min_known(pass->next_since_ms, record->last_sample_ms);
        return EXIT_OK;
    }
    if (!known(record->uid))
        return EXIT_OK;
    bool may_write = !user_keeps_failing(pass, record->uid);
    int status = settle_listed(pass->delivery, pass->client, record, may_write);
    if (status != EXIT_OK && may_write)
        *MUST_ADD(&pass->failed_uids) = record->uid;
    if (status != EXIT_OK) {
        pass->missing_count++;
        pass->next_since_ms = min_known(pass->next_since_ms, record->end_ms);
    }
    return status;
}

/* One page at a time: a first pass goes through the node's whole history. */
static int consider_page(struct pass *pass, json_t *request)
{
    supervisor_stage("listing the daemon's jobs");
    AUTO_JSON json_t *reply = NULL;
    int status = client_call(pass->client, "jobs", request, &reply);
    if (status != EXIT_OK) {
        complain("%s", pass->client->error.text);
        return status;
    }
    json_object_set(request, "after", json_object_get(reply, "next") ?: json_null());
    const json_t *jobs = json_object_get(reply, "jobs");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        AUTO_RECORD struct record record;
        struct error error;
        if (record_from_json(&record, json_array_get(jobs, i), &error) < 0)
            fail(EXIT_FAILED, "cannot read the daemon's reply: %s", error.text);
        if (consider(pass, &record) == EXIT_NO_DAEMON)
            return EXIT_NO_DAEMON;
    }
    return EXIT_OK;
}

int upkeep_catch_up(const struct delivery *delivery, int64_t *since_ms)
{
    AUTO_CLIENT struct client client = client_new(command_socket());
    struct pass pass = {delivery, &client, .next_since_ms = clock_wall_ms() - OVERLAP_MS};
    AUTO_JSON json_t *request = allocated(json_pack(
        "{sb si sI}", "all", true, "limit", PROTOCOL_PAGE_JOBS, "since_ms", (json_int_t)*since_ms));
    if (geteuid() != 0)
        json_object_set_new(request, "uids", json_pack("[I]", (json_int_t)geteuid()));
    int status;
    do
        status = consider_page(&pass, request);
    while (status == EXIT_OK && !json_is_null(json_object_get(request, "after")));
    list_free(&pass.failed_uids);
    if (status != EXIT_OK)
        return status;

    *since_ms = pass.next_since_ms;
    if (pass.missing_count)
        complain("dumps still missing: %" PRId64, pass.missing_count);
    return pass.missing_count ? EXIT_FAILED : EXIT_OK;
}
