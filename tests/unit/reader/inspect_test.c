#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/reader/inspect.h"
#include "tests/unit/test.h"

/* As Slurm does: it forks, and a moment later execs the job with its environment. */
static pid_t launch_job(void)
{
    int named[2];
    char byte;
    ck_assert_int_eq(pipe(named), 0);
    pid_t pid = fork();
    if (pid == 0) {
        if (prctl(PR_SET_NAME, "slurmstepd") == 0 && close(named[1]) == 0 && usleep(20000) == 0)
            execle("/bin/sleep", "sleep", "60", NULL,
                   (const char *[]){"SLURM_JOB_NAME=brief", NULL});
        _exit(1);
    }
    close(named[1]);
    ck_assert_int_eq(read(named[0], &byte, 1), 0);
    close(named[0]);
    return pid;
}

TEST(a_job_that_is_asked_about_before_its_exec_is_read_after_it)
{
    pid_t pid = launch_job();
    json_t *request =
        json_pack("{si si ss sb sb sb}", "pid", pid, "uid", getuid(), "scheduler", "slurm", "title",
                  false, "command_line", false, "before_exec", true);
    json_t *reply = json_object();
    int result = inspect_process(NULL, request, reply);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    ck_assert_int_eq(result, 0);
    const json_t *name = json_object_get(json_object_get(reply, "fields"), "SLURM_JOB_NAME");
    ck_assert_pstr_eq(json_string_value(name), "brief");
    json_decref(request);
    json_decref(reply);
}
