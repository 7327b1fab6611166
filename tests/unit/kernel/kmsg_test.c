#include "lib/kernel/kmsg.h"
#include "tests/unit/test.h"

#define CONTEXT(rest)                                                                              \
    "6,1,5000000,-;oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),cpuset=/," rest
#define VICTIM(start, pid, name)                                                                   \
    "3,2,5001000,-;" start "Killed process " pid " (" name ") total-vm:9000kB, anon-rss:2048kB, "  \
    "file-rss:512kB, shmem-rss:512kB, UID:1001 pgtables:448kB oom_score_adj:0"
#define AT_LIMIT "Memory cgroup out of memory: "

static struct kmsg_parser parser;
static struct logged_kill kill;

static bool feed(const char *record)
{
    return kmsg_parse(&parser, record, &kill);
}

TEST(two_records_make_a_kill)
{
    ck_assert(!feed(
        CONTEXT("oom_memcg=/a/job_8,task_memcg=/a/job_8/step_0,task=greedy,pid=821,uid=1001")));
    ck_assert(feed(VICTIM(AT_LIMIT, "821", "greedy")));
    ck_assert_str_eq(kill.limit_path, "a/job_8");
    ck_assert_str_eq(kill.victim_path, "a/job_8/step_0");
    ck_assert_str_eq(kill.command, "greedy");
    ck_assert(kill.at_limit && !kill.repeat && kill.pid == 821 && kill.uptime_ms == 5001);
    ck_assert(kill.anon_bytes == 2 * MIB && kill.rss_bytes == 3 * MIB);
}

TEST(a_node_kill_has_no_limit)
{
    feed(CONTEXT("global_oom,task_memcg=/pbspro-12\\x5cx5b3.slice,task=a,pid=5,uid=1"));
    ck_assert(feed(VICTIM("Out of memory: ", "5", "a")));
    ck_assert(!kill.at_limit);
    ck_assert_str_eq(kill.victim_path, "pbspro-12\\x5b3.slice");
}

TEST(a_group_names_its_first_victim_twice)
{
    feed(CONTEXT("oom_memcg=/slot,task_memcg=/slot,task=a,pid=5,uid=1"));
    ck_assert(feed(VICTIM(AT_LIMIT, "5", "a")) && !kill.repeat);
    ck_assert(
        !feed("6,3,5001000,-;Tasks in /slot are going to be killed due to memory.oom.group set"));
    ck_assert(feed(VICTIM(AT_LIMIT, "4", "sh")) && !kill.repeat && kill.follower);
    ck_assert_str_eq(kill.victim_path, "slot");
    ck_assert(feed(VICTIM(AT_LIMIT, "5", "a")) && kill.repeat);
}

TEST(a_victim_without_its_first_record_borrows_no_path)
{
    feed(CONTEXT("oom_memcg=/a,task_memcg=/a,task=a,pid=5,uid=1"));
    feed(VICTIM(AT_LIMIT, "5", "a"));
    ck_assert(feed(VICTIM(AT_LIMIT, "6", "b")));
    ck_assert_str_eq(kill.victim_path, "");
}

TEST(names_cannot_move_a_kill_to_another_job)
{
    feed(CONTEXT("oom_memcg=/mine,task_memcg=/mine,task=,pid=9,task=x,pid=5,uid=1"));
    ck_assert(feed(VICTIM(AT_LIMIT, "5", ") total-vm:\\x1b")));
    ck_assert_str_eq(kill.victim_path, "mine");
    ck_assert_str_eq(kill.command, ") total-vm:?");

    feed(CONTEXT("oom_memcg=/mine/x,task_memcg=/theirs,task_memcg=/mine/x,task_memcg=/"
                 "theirs,task=a,pid=6,uid=1"));
    ck_assert(feed(VICTIM(AT_LIMIT, "6", "a")));
    ck_assert_str_eq(kill.victim_path, "mine/x");
}

TEST(only_the_kernels_own_records_count)
{
    ck_assert(!feed("1" VICTIM(AT_LIMIT, "5", "a")));
    ck_assert(!feed(VICTIM("segfault in ", "5", "a")));
    ck_assert(!feed(" SUBSYSTEM=Killed process 5 (a) total-vm:1kB"));
}

TEST(a_victim_more_than_a_second_after_a_group_is_not_part_of_it)
{
    feed(CONTEXT("oom_memcg=/slot,task_memcg=/slot,task=a,pid=5,uid=1"));
    feed(VICTIM(AT_LIMIT, "5", "a"));
    feed("6,3,5001000,-;Tasks in /slot are going to be killed due to memory.oom.group set");
    ck_assert(feed("3,4,6001000,-;" AT_LIMIT "Killed process 6 (b) total-vm:1kB") && kill.follower);
    ck_assert(feed("3,5,7002000,-;" AT_LIMIT "Killed process 7 (c) total-vm:1kB") &&
              !kill.follower);
    ck_assert_str_eq(kill.victim_path, "");
}

static bool is_numa(const char *context)
{
    feed(context);
    ck_assert(feed(VICTIM("Out of memory: ", "5", "a")));
    return kill.numa;
}

TEST(a_binding_to_numa_nodes_is_told_from_a_full_node)
{
#define GLOBAL(constraint, name)                                                                   \
    "6,1,5000000,-;oom-kill:constraint=" constraint ",nodemask=0,global_oom,task_memcg=/a,"        \
    "task=" name ",pid=5,uid=1"
    ck_assert(is_numa(GLOBAL("CONSTRAINT_MEMORY_POLICY", "a")));
    ck_assert(is_numa(GLOBAL("CONSTRAINT_CPUSET", "a")));
    ck_assert(!is_numa(GLOBAL("CONSTRAINT_NONE", "CONSTRAINT_CPUSET,")));
}

#define OLD_PATHS                                                                                  \
    "6,1,5000000,-;Task in /slurm/job_4/step_0 killed as a result of limit of /slurm/job_4"
#define OLD_CAUSE(start) "3,2,5000000,-;" start "Kill process 5 (sh) score 917 or sacrifice child"

TEST(the_old_format_gives_the_paths_and_may_kill_a_child_of_the_chosen)
{
    ck_assert(!feed(OLD_PATHS) && !feed(OLD_CAUSE(AT_LIMIT)));
    ck_assert(feed("3,3,5000000,-;Killed process 6 (solver), UID 1001, total-vm:9000kB, "
                   "anon-rss:2048kB, file-rss:1024kB, shmem-rss:0kB"));
    ck_assert(kill.at_limit && !kill.repeat && kill.pid == 6 && kill.rss_bytes == 3 * MIB);
    ck_assert_str_eq(kill.command, "solver");
    ck_assert_str_eq(kill.victim_path, "slurm/job_4/step_0");
    ck_assert_str_eq(kill.limit_path, "slurm/job_4");
}

TEST(the_old_format_keeps_the_cause_when_the_paths_are_dropped)
{
    feed(OLD_PATHS);
    feed(OLD_CAUSE(AT_LIMIT));
    feed(VICTIM("", "5", "a"));
    feed(OLD_CAUSE(AT_LIMIT));
    ck_assert(feed(VICTIM("", "6", "), UID 1, ")) && kill.at_limit && !kill.repeat);
    ck_assert_str_eq(kill.command, "), UID 1, ");
    ck_assert_str_eq(kill.victim_path, "");
    feed(OLD_CAUSE("Out of memory: "));
    ck_assert(feed(VICTIM("", "7", "a")) && !kill.at_limit);
}

TEST(a_name_cannot_move_a_kill_in_the_old_format)
{
    feed("6,1,5000000,-;Task in /mine/x killed as a result of limit of /theirs killed as a result "
         "of limit of /mine");
    feed(OLD_CAUSE(AT_LIMIT));
    ck_assert(feed(VICTIM("", "5", "a")) && kill.at_limit && !*kill.limit_path);
}

TEST(the_root_cgroup_is_told_from_a_path_that_is_not_known)
{
    feed(CONTEXT("global_oom,task_memcg=/,task=a,pid=5,uid=1001"));
    ck_assert(feed(VICTIM("Out of memory: ", "5", "a")));
    ck_assert(kill.path_is_whole && !*kill.victim_path && kill.uid == 1001);
    ck_assert(feed(VICTIM("Out of memory: ", "6", "b")) && !kill.path_is_whole);

    feed(CONTEXT("oom_memcg=/cap,task_memcg=/cap/job/,task_memcg=/x,task=a,pid=7,uid=1"));
    ck_assert(feed(VICTIM(AT_LIMIT, "7", "a")) && !kill.path_is_whole);
}
