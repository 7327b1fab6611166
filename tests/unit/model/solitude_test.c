#include "lib/model/solitude.h"

#include "tests/unit/test.h"

enum { STEPD = 10, SCRIPT, SUBSHELL, WAITER, OTHER, OWNER = 1001 };

static struct members members;

static struct member *add(int32_t pid, int64_t parent_pid, int64_t uid, int64_t anon_mib)
{
    struct member *member = LIST_ADD(&members.list);
    *member = (struct member){
        .place.pid = pid,
        .read = true,
        .status = {.pid = pid, .parent_pid = parent_pid, .uid = uid, .anon_bytes = anon_mib * MIB}};
    return member;
}

static void begin(int64_t script_mib)
{
    members.list.count = 0;
    add(STEPD, 1, 0, 10);
    add(SCRIPT, STEPD, OWNER, script_mib);
    add(SUBSHELL, SCRIPT, OWNER, 1);
    add(WAITER, SUBSHELL, OWNER, 1);
}

static bool holds_for(int64_t pid)
{
    return solitude_holds(&members, false, &pid, 1);
}

TEST(a_waiter_is_alone_with_its_shells_and_the_scheduler)
{
    begin(2);
    ck_assert(holds_for(WAITER));
    ck_assert(!holds_for(OTHER));
    add(OTHER, SCRIPT, OWNER, 1);
    ck_assert(!holds_for(WAITER));
    ck_assert(solitude_holds(&members, false, (int64_t[]){WAITER, OTHER}, 2));
    members_free(&members);
}

TEST(a_program_that_started_it_or_a_process_not_yet_read_is_company)
{
    begin(20);
    ck_assert(!holds_for(WAITER));
    begin(2);
    add(OTHER, 0, 0, 0)->read = false;
    ck_assert(!holds_for(WAITER));
    members_free(&members);
}
