/* An OAR job's processes, as OAR 2.6.1 had them in the lab, from their listing to the outcome. */
#include <errno.h>

#include "lib/outcome/fate.h"
#include "tests/unit/outcome/job.h"

enum { OAR_UID = 105, SSHD = 590, SESSION = 595, OAREXEC = 600, WRAPPER = 605 };

static LIST_OF(struct process_status) processes;
static struct members members;
static struct fate *fate;

static int list_processes(struct source *source, source_process_list *list)
{
    (void)source;
    LIST_EACH (process, &processes)
        *LIST_ADD(list) = (struct source_process){.pid = (int32_t)process->pid};
    return 0;
}

static int read_process(struct source *source, int64_t pid, struct process_status *status)
{
    (void)source;
    LIST_EACH (process, &processes)
        if (process->pid == pid) {
            *status = *process;
            return 0;
        }
    return -ESRCH;
}

static void ignore(void *context, const struct member *member, const struct process_status *before)
{
    (void)context, (void)member, (void)before;
}

static void start(int32_t pid, int32_t parent_pid, int64_t uid, const char *command, int64_t mib)
{
    struct process_status *process = LIST_ADD(&processes);
    *process = (struct process_status){
        .pid = pid, .parent_pid = parent_pid, .uid = uid, .peak_rss_bytes = mib * MIB};
    TEXT_SET(process->command, command);
    struct source source = {.list_processes = list_processes,
                            .read_process = read_process,
                            .wrapper = scheduler_find("oar")->wrapper};
    ck_assert_int_eq(members_list(&members, &source, job.now_ms), 0);
    members_read(&members, &source, ignore, NULL);
    fate_take_listing(fate, &job.record, &members, &source.steps, job.now_ms);
}

static void stop(int32_t pid, int status)
{
    LIST_EACH (process, &processes)
        if (process->pid == pid) {
            struct process_exit exit = exit_of(pid, (int32_t)process->parent_pid, process->command,
                                               process->peak_rss_bytes / MIB, status);
            exit.uid = process->uid;
            LIST_REMOVE(&processes, (size_t)(process - processes.items));
            report(exit);
            return;
        }
}

/* OAR has logged in to the node, and left oarexec behind. */
static void begin(int64_t oar_uid)
{
    job_begin_with((struct family_rules){0});
    lineage_caught_up(job.lineage, job.now_ms);
    fate = fate_new(scheduler_find("oar"), job.lineage, job.now_ms);
    members.scheduler_uid = oar_uid;
    start(SESSION, SSHD, OAR_UID, "sshd-session", 7);
    start(OAREXEC, 1, OAR_UID, "perl", 14);
    stop(SESSION, STATUS(255));
}

static const char *finish(void)
{
    stop(OAREXEC, SIGKILL);
    fate_end(fate, job.now_ms, job.now_ms);
    fate_decide(fate, &job.record);
    fate_free(fate);
    members_free(&members);
    list_free(&processes);
    return said();
}

TEST(the_script_is_what_the_wrapper_starts)
{
    const struct {
        const char *command;
        int status;
        const char *said;
    } cases[] = {{"bash", 0, "completed 0"},
                 {"bash", STATUS(3), "failed 3"},
                 {"perl", STATUS(2), "failed 2"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin(OAR_UID);
        start(WRAPPER, OAREXEC, OWNER, "perl", 5);
        start(SCRIPT, WRAPPER, OWNER, cases[i].command, 3);
        ck_assert_int_eq(members_leader(&members)->place.pid, SCRIPT);
        stop(SCRIPT, cases[i].status);
        stop(WRAPPER, 0);
        ck_assert_str_eq(finish(), cases[i].said);
    }
}

TEST(a_script_that_was_never_listed_is_known_by_the_wrapper)
{
    begin(OAR_UID);
    start(WRAPPER, OAREXEC, OWNER, "perl", 5);
    end(SCRIPT, WRAPPER, "bash", 3, STATUS(4));
    stop(WRAPPER, 0);
    ck_assert_str_eq(finish(), "failed 4");
}

TEST(the_wrappers_0_is_never_taken_for_the_scripts)
{
    begin(OAR_UID);
    end(SCRIPT, WRAPPER, "bash", 3, STATUS(4));
    end(WRAPPER, OAREXEC, "perl", 5, 0);
    ck_assert_str_eq(finish(), "unknown -1");
}

TEST(a_login_by_oarsh_is_no_script_even_in_perl)
{
    begin(OAR_UID);
    start(OTHER, SSHD, OAR_UID, "sshd-session", 7);
    start(OTHER + 1, OTHER, OWNER, "perl", 50);
    ck_assert_int_eq(members_leader(&members)->place.pid, OTHER + 1);
    end(OTHER + 2, OTHER + 1, "solver", 3, 0);
    stop(OTHER + 1, 0);
    stop(OTHER, 0);
    ck_assert_str_eq(finish(), "unknown -1");
}

TEST(without_oars_uid_the_outcome_is_not_known)
{
    begin(UNKNOWN);
    start(WRAPPER, OAREXEC, OWNER, "perl", 5);
    start(SCRIPT, WRAPPER, OWNER, "solver", 200);
    stop(SCRIPT, 0);
    stop(WRAPPER, 0);
    finish();
    ck_assert_int_eq(job.record.outcome, OUTCOME_UNKNOWN);
}
