/* The input is a line that any user of the node could write to the socket. */
#include "daemon/server/request.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct request request;
    struct error error = {""};
    if (request_parse(&request, (const char *)data, size, &error) < 0) {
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
    return 0;
}
