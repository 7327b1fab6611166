#include "cli/node/cause.h"

#include "tests/unit/test.h"

static struct node_cause cause = {.time_ms = HOUR_MS};

static void note(int64_t after_ms, int64_t held_bytes)
{
    struct shortage *shortage = LIST_ADD(&cause.events.shortages);
    shortage->time_ms = cause.time_ms + after_ms;
    LIST_ADD(&shortage->holders)->held_bytes = held_bytes;
}

static int64_t hog_bytes(void)
{
    node_cause_choose(&cause);
    return cause.hog.held_bytes;
}

TEST(a_hog_of_some_minutes_ago_is_not_the_cause)
{
    note(-5 * MINUTE_MS, 60 * GIB);
    ck_assert_int_eq(hog_bytes(), UNKNOWN);
    note(10, GIB);
    ck_assert_int_eq(hog_bytes(), GIB);
}

TEST(a_hog_that_was_gone_just_after_the_kill_is)
{
    note(-SECOND_MS, 60 * GIB);
    note(10, GIB);
    ck_assert_int_eq(hog_bytes(), 60 * GIB);
}

TEST(a_victim_is_the_hog_only_if_it_is_known_to_have_been_outside)
{
    struct node_kill *kill = LIST_ADD(&cause.events.oom_kills);
    *kill = (struct node_kill){.time_ms = cause.time_ms, .cause = CAUSE_NODE, .rss_bytes = GIB};
    ck_assert_int_eq(hog_bytes(), UNKNOWN);
    kill->place = VICTIM_OUTSIDE;
    ck_assert_int_eq(hog_bytes(), GIB);
}

TEST(a_job_that_was_gone_just_after_the_kill_is_weighed_by_its_victim)
{
    note(-5 * MINUTE_MS, 7 * GIB);
    cause.events.shortages.items->jobs_bytes = 57 * GIB;
    note(10, 7 * GIB);
    *(struct node_kill *)LIST_ADD(&cause.events.oom_kills) =
        (struct node_kill){.time_ms = cause.time_ms, .place = VICTIM_IN_JOB, .rss_bytes = 50 * GIB};
    node_cause_choose(&cause);
    ck_assert_int_eq(cause.jobs_bytes, 50 * GIB);
}

TEST(a_victim_names_only_a_charge_that_nothing_else_explains)
{
    note(10, 60 * GIB);
    struct holder *holder = cause.events.shortages.items->holders.items;
    *holder = (struct holder){.cgroup = "login", .held_bytes = 60 * GIB, .shmem_bytes = 50 * GIB};
    *(struct node_kill *)LIST_ADD(&cause.events.oom_kills) =
        (struct node_kill){.time_ms = cause.time_ms,
                           .place = VICTIM_OUTSIDE,
                           .cause = CAUSE_NODE,
                           .rss_bytes = 59 * GIB,
                           .command = "matlab",
                           .cgroup = "login"};
    node_cause_choose(&cause);
    ck_assert_str_eq(cause.hog.command, "");
    holder->shmem_bytes = 0;
    node_cause_choose(&cause);
    ck_assert_str_eq(cause.hog.command, "matlab");
}

/* The times are those of a real node, whose daemon was stalled for the last seconds. */
TEST(a_note_that_has_the_victim_is_told_though_it_is_older)
{
    note(-3426, 2 * GIB);
    note(1070, 13 * MIB);
    struct shortage *before = cause.events.shortages.items;
    *before->holders.items = (struct holder){.cgroup = "login", .held_bytes = 2 * GIB, .pid = 564};
    struct node_kill *kill = LIST_ADD(&cause.events.oom_kills);
    *kill = (struct node_kill){.time_ms = cause.time_ms,
                               .place = VICTIM_OUTSIDE,
                               .cause = CAUSE_NODE,
                               .cgroup = "login",
                               .pid = 564};
    node_cause_choose(&cause);
    ck_assert_ptr_eq(cause.shortage, before);
    kill->pid++;
    node_cause_choose(&cause);
    ck_assert_ptr_eq(cause.shortage, before + 1);
}
