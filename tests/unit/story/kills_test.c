#include "cli/story/parts.h"

#include <string.h>

#include "tests/unit/test.h"

TEST(a_neighbour_whose_size_was_not_seen_is_named_without_one)
{
    AUTO_RECORD struct record record;
    record_init(&record);
    record.oom_kill_count = 1;
    struct oom_kill *kill = LIST_ADD(&record.oom_kills);
    oom_kill_init(kill);
    kill->scope = SCOPE_NODE;
    kill->other_job_count = 2;
    kill->other_jobs_needed_bytes = 3 * GIB;
    struct node_job jobs[] = {{.job_id = "2", .needed_bytes = GIB},
                              {.job_id = "3", .needed_bytes = UNKNOWN}};

    AUTO_STORY struct story story = {0};
    story_add_kills(&story, &record, &(struct node_state){.jobs = {.items = jobs, .count = 2}});
    const char *told = "";
    LIST_EACH (fact, &story.facts)
        if (strcmp(fact->label.text, "Node") == 0)
            told = fact->body.text;
    ck_assert_str_eq(told, "2 other jobs held 3.0 GiB; among them job 2 with 1.0 GiB, job 3");
}
