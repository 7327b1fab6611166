/* The input is a job's cgroup path, a newline, and then text that the job controls: read both as
 * an ad and, with NULs for newlines, as an environment. */
#include "lib/sched/scheduler.h"
#include "lib/sched/variables.h"
#include "tests/fuzz/fuzz.h"

static const char *block;
static size_t block_length;

static const char *variable(const char *name)
{
    return variables_find(block, block_length, name);
}

static void describe(const struct scheduler *scheduler, const struct job_match *match,
                     const json_t *fields, int64_t limit_bytes)
{
    AUTO_RECORD struct record record;
    record_init(&record);
    TEXT_SET(record.scheduler, scheduler->name);
    TEXT_SET(record.job_id, match->job_id);
    TEXT_SET(record.array_job_id, match->array_job_id);
    record.start_ms = 1;
    record.requested_bytes = limit_bytes;
    scheduler->describe(fields, &record);

    REQUIRE(!known(record.uid));
    REQUIRE(record.id_from_job || text_equal(record.job_id, match->job_id));
    REQUIRE(record.requested_bytes != 0);
    require_round_trip(&record);
    require_clean(scheduler_format_request(&record, max_of(record.requested_bytes, MIB)).text);
}

static void read_hook(const json_t *ad, char *first_argument)
{
    struct hook_input input = {variable, (char *[]){first_argument, first_argument, NULL}, ad};
    struct hook_facts facts;
    if (!scheduler_read_hook(NULL, &input, &facts))
        return;
    REQUIRE(*facts.job_id && !strchr(facts.job_id, '/'));
    require_clean(facts.job_id);
    require_clean(facts.alias);
    require_clean(facts.user);
    require_number(facts.uid);
    require_number(facts.exit_code);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *path = input_text(data, size);
    char *text = strchr(path, '\n');
    if (!text)
        return 0;
    *text++ = '\0';
    struct job_match match;
    const struct scheduler *scheduler = scheduler_match(path, &match);

    AUTO_JSON json_t *fields = json_object();
    variables_from_ad(text, scheduler ? scheduler->ad_keys : NULL, fields);
    block = text;
    block_length = size - (size_t)(text - path);
    for (size_t i = 0; i < block_length; i++)
        if (text[i] == '\n')
            text[i] = '\0';
    if (scheduler) {
        variables_from_environ(block, block_length, scheduler->environment_keys, fields);
        describe(scheduler, &match, fields, size % 2 ? UNKNOWN : 8 * GIB);
    }
    read_hook(fields, scheduler ? NULL : path);
    return 0;
}
