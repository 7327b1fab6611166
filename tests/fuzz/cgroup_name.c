/* The input is a cgroup's path: as a job's directory, and as a directory inside a job. */
#include "lib/sched/scheduler.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *path = input_text(data, size);
    struct job_match match;
    if (scheduler_match(path, &match)) {
        REQUIRE(*match.job_id);
        require_clean(match.job_id);
        require_clean(match.alias);
        require_clean(match.array_job_id);
        require_number(match.uid);
    }
    for (const struct scheduler *const *each = schedulers; *each; each++) {
        struct job_part part;
        scheduler_classify(*each, path, &part);
        require_clean(part.step);
        require_number(part.task);
        if ((*each)->read_title && (*each)->read_title(path, match.job_id))
            REQUIRE(known(text_number(match.job_id)));
    }
    return 0;
}
