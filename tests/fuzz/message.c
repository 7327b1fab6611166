/* The input is a line of JSON that reaches the daemon: a request, which any user of the node can
 * write, a GPU helper's census, a reply of the reader's, or the notes of a stored run. */
#include <sys/socket.h>

#include "daemon/reader/questions.h"
#include "daemon/server/request.h"
#include "lib/gpu/account.h"
#include "lib/gpu/line.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/run/rig.h"

static void take_request(const char *line, size_t length)
{
    struct request request;
    struct error error = {""};
    if (request_parse(&request, line, length, &error) < 0) {
        /* The message goes into the reply, and so must be valid UTF-8. */
        REQUIRE(*error.text);
        require_clean(error.text);
    } else {
        REQUIRE(request.verb != VERB_UNKNOWN);
        REQUIRE(request.filter.ids.count <= PROTOCOL_MAX_FILTER_ITEMS);
        REQUIRE(request.verb != VERB_FINISH || *request.job_id);
        REQUIRE(request.verb != VERB_WAIT || known(request.run_id) || request.has_cgroup);
        REQUIRE(request.rule.above_percent != 0 && request.rule.above_percent <= 100);
        require_number(request.rule.within_ms);
        require_clean(request.job_id);
        require_number(request.limit);
        require_number(request.after_ms);
        LIST_EACH (uid, &request.filter.uids)
            REQUIRE(*uid >= 0);
    }
    request_free(&request);
}

static const char *name_holder(void *context, int64_t pid)
{
    (void)context;
    return pid % 3 == 0 ? NULL : pid % 3 == 1 ? "solver" : "";
}

static void take_census(const char *text, size_t length)
{
    int ends[2];
    struct gpu_line line;
    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    gpu_line_init(&line, &gpu_vendors[VENDOR_NVIDIA]);
    gpu_line_open(&line, ends[0], 0);
    AUTO_RECORD struct record record;
    record_init(&record);
    TEXT_SET(record.job_id, "7");
    record.start_ms = SECOND_MS;
    struct gpu_account account = {0};
    for (int64_t now_ms = SECOND_MS; now_ms <= 2 * SECOND_MS && !gpu_line_is_down(&line);
         now_ms += SECOND_MS) {
        gpu_line_ask(&line, now_ms);
        REQUIRE(send(ends[1], text, length, 0) > 0 && gpu_line_receive(&line, now_ms));
        struct gpu_view view = {0};
        gpu_line_add_to_view(&line, &view);
        gpu_account_take(&account, &record,
                         &(struct gpu_sample){&view, now_ms, MINUTE_MS, name_holder, NULL});
    }
    require_clean(gpu_line_state(&line)->error);
    REQUIRE(record.gpus.count <= RECORD_MAX_GPUS);
    require_round_trip(&record);
    gpu_account_free(&account);
    gpu_line_free(&line);
    close(ends[0]);
    close(ends[1]);
}

/* A job that is found running gets the reply, and goes on from the notes after a restart. Whatever
 * they say, the store must end up with records that can be read, and with none that still runs. */
static void take_reply_and_notes(json_t *json)
{
    static struct rig rig;
    rig_init(&rig, 2);
    struct rig_cgroup *cgroup = rig_start_step(&rig, rig_submit(&rig, 7, 1001, 0, true), 100 * MIB);
    rig_start(&rig, false);
    questions_take_answer(&rig.inquiry, rig.places, json);
    rig_settle(&rig);
    rig_stop(&rig, true);
    json_object_update(rig.store.rows->notes, json_object_get(json, "notes"));
    rig_start(&rig, false);
    rig_settle(&rig);
    rig_remove(&rig, cgroup);
    rig_settle(&rig);
    record_list records = rig_store_records(&rig.store);
    REQUIRE(records.count > 0);
    LIST_EACH (record, &records)
        REQUIRE(record->state == STATE_ENDED && record->end_ms >= record->start_ms);
    record_list_free(&records);
    rig_free(&rig);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    take_request((const char *)data, size);
    AUTO_JSON json_t *json = json_loadb((const char *)data, size, 0, NULL);
    if (json_object_get(json, "devices"))
        take_census((const char *)data, size);
    if (json_object_get(json, "id"))
        take_reply_and_notes(json);
    return 0;
}
