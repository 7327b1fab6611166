#include "cli/dumps/merge.h"
#include "tests/unit/records.h"
#include "tests/unit/test.h"

static dump_list dumps;

static struct record *add_node(const char *host, int64_t peak_gib, int64_t later_ms)
{
    struct record *record = &LIST_ADD(&dumps)->record;
    *record = sample_record(peak_gib * GIB, 100 * GIB);
    TEXT_SET(record->host, host);
    record->node_count = 3;
    record->start_ms += later_ms;
    record->end_ms += later_ms;
    return record;
}

/* The hosts of each execution, newest execution and worst node first: "c a|b". */
static void assert_merged(const char *expected)
{
    execution_list executions = {0};
    executions_merge(&dumps, &executions);
    executions_sort_newest_first(&executions);
    char text[64] = "", *end = text;
    LIST_EACH (execution, &executions)
        LIST_EACH (node, &execution->nodes)
            end +=
                sprintf(end, "%c%s", node == execution->nodes.items ? '|' : ' ', node->record.host);
    ck_assert_str_eq(text + 1, expected);
    execution_list_free(&executions);
}

TEST(the_earliest_kill_comes_first_then_the_fullest_limit)
{
    add_node("a", 90, 0);
    add_node("b", 50, 0)->limit_bytes = 52 * GIB;
    sample_kill(add_node("c", 99, 0), SCOPE_JOB, UNKNOWN);
    sample_kill(add_node("d", 10, 0), SCOPE_NODE, UNKNOWN)->time_ms--;
    assert_merged("d c b a");
}

TEST(a_requeue_is_another_execution)
{
    add_node("a", 2, 0)->restart_count = 0;
    add_node("b", 1, 0)->restart_count = 0;
    add_node("c", 1, MINUTE_MS)->restart_count = 1;
    assert_merged("c|a b");

    /* Without the count, a node that comes again or a time that does not overlap tells. */
    add_node("a", 2, 0);
    add_node("b", 1, 0);
    add_node("a", 2, 10 * MINUTE_MS);
    add_node("c", 1, 10 * MINUTE_MS + 1);
    add_node("d", 1, HOUR_MS);
    assert_merged("d|a c|a b");
}

TEST(a_node_whose_first_step_came_late_still_belongs)
{
    add_node("a", 2, 0)->restart_count = 0;
    add_node("b", 1, HOUR_MS)->restart_count = 0;
    add_node("c", 1, 300 * DAY_MS)->restart_count = 0;
    assert_merged("c|a b");
}

TEST(other_owners_clusters_and_single_node_jobs_stay_apart)
{
    TEXT_SET(add_node("a", 1, 0)->cluster, "east");
    TEXT_SET(add_node("b", 1, 1)->cluster, "west");
    add_node("c", 1, 2)->uid = 1002;
    add_node("d", 1, 3)->node_count = 1;
    assert_merged("d|c|b|a");
}

TEST(the_nodes_of_several_clusters_can_start_in_turn)
{
    static const char *const hosts[] = {"a", "b", "c", "d", "e", "f"};
    static const char *const clusters[] = {"east", "west", "north"};
    for (int i = 0; i < 6; i++)
        TEXT_SET(add_node(hosts[i], 1, i)->cluster, clusters[i % 3]);
    assert_merged("c f|b e|a d");
}

TEST(of_two_dumps_of_one_run_the_final_one_counts)
{
    add_node("a", 1, 0)->state = STATE_RUNNING;
    add_node("a", 3, 0);
    add_node("b", 2, 0);
    assert_merged("a b");
}
