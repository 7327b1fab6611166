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

TEST(a_job_takes_the_outcome_of_the_node_that_ran_its_script)
{
    static const enum outcome cases[][3] = {
        /* The script's node, the others, and the whole. */
        {OUTCOME_COMPLETED, OUTCOME_INTERRUPTED, OUTCOME_COMPLETED},
        {OUTCOME_FAILED, OUTCOME_COMPLETED, OUTCOME_FAILED},
        {OUTCOME_UNKNOWN, OUTCOME_COMPLETED, OUTCOME_UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        add_node("a", 20, 0)->outcome = cases[i][1];
        add_node("b", 10, 0)->outcome = cases[i][1];
        struct record *script = add_node("c", 10, 0);
        script->outcome = cases[i][0];
        record_add_step(script, &(struct step){.name = "batch"});
        execution_list executions = {0};
        executions_merge(&dumps, &executions);
        struct record whole = execution_record(executions.items);
        ck_assert_int_eq(whole.outcome, cases[i][2]);
        ck_assert_int_eq(whole.suggested_request_bytes,
                         (cases[i][2] == OUTCOME_COMPLETED ? 30 : 100) * GIB);
        execution_list_free(&executions);
    }
}

TEST(the_later_run_is_found_when_one_witness_is_wrong)
{
    static const struct {
        const char *host;
        int64_t start_ms, run_id, restart_count; /* of the later run, against the earlier */
    } cases[] = {
        {"wn-16", -HOUR_MS, 1, 1},    /* the clock was set back */
        {"wn-16", -HOUR_MS, 1, 0},    /* and restarts were not counted */
        {"wn-17", -HOUR_MS, -1, 1},   /* the other node's clock is behind */
        {"wn-16", HOUR_MS, -1, 1},    /* the state was wiped */
        {"wn-16", HOUR_MS, 1, -1},    /* the id came round again */
        {"wn-17", 30 * DAY_MS, 1, -1} /* on another node */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct record earlier = sample_record(GIB, GIB), later = earlier;
        earlier.run_id = earlier.restart_count = 5;
        TEXT_SET(later.host, cases[i].host);
        later.start_ms += cases[i].start_ms;
        later.run_id = 5 + cases[i].run_id;
        later.restart_count = 5 + cases[i].restart_count;
        ck_assert_msg(record_ran_after(&later, &earlier), "case %zu", i);
        ck_assert_msg(!record_ran_after(&earlier, &later), "case %zu", i);
    }
}

TEST(the_suggestion_of_a_daemon_that_knows_no_outcomes_is_not_passed_on)
{
    struct record record = sample_record(10 * GIB, 100 * GIB);
    record.outcome = OUTCOME_NONE;
    record.sizing = SIZING_OVERSIZED;
    record.suggested_request_bytes = 12 * GIB;
    struct execution execution = execution_of_record(&record);
    ck_assert_int_eq(execution_record(&execution).suggested_request_bytes, 100 * GIB);
    ck_assert_int_eq(execution_record(&execution).sizing, SIZING_UNKNOWN);
    execution_free(&execution);
}
