#include "lib/outcome/casualties.h"

#include <signal.h>
#include <sys/wait.h>

#include "lib/base/exit_code.h"
#include "lib/base/text.h"
#include "lib/record/warning.h"

/* Shells and their tools stay below this, and interpreters start above it. */
#define TOOL_BYTES (6 * MIB)

bool exit_code_is_stop(int64_t exit_code)
{
    int64_t number = exit_code - EXIT_CODE_SIGNALLED;
    return number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGKILL ||
           number == SIGTERM || number == SIGUSR1 || number == SIGUSR2 || number == SIGALRM;
}

/* For these, and for a subshell, status 1 is the answer "no". */
static bool is_answer(const struct process_exit *exit)
{
    static const char *const questions[] = {
        "[",  "cmp",   "diff",  "egrep", "expr", "false", "fgrep", "getent", "grep", "kill",
        "id", "pgrep", "pkill", "ps",    "stty", "test",  "tty",   "which",  NULL};
    return WEXITSTATUS(exit->status) == 1 &&
           ((exit->forked_only && exit->peak_rss_bytes < TOOL_BYTES) ||
            text_is_among(exit->command, questions));
}

/* A launcher is small, but fails for its tasks, which may have run on other nodes. */
static bool is_launcher(const struct process_exit *exit)
{
    static const char *const launchers[] = {"srun",    "mpirun",  "mpiexec", "mpiexec.hydra",
                                            "orterun", "prterun", NULL};
    return !exit->forked_only && text_is_among(exit->command, launchers);
}

static void keep_larger(struct process_exit *kept, const struct process_exit *exit)
{
    if (exit->pid && (!kept->pid || exit->peak_rss_bytes > kept->peak_rss_bytes))
        *kept = *exit;
}

static void keep_later(struct process_exit *kept, const struct process_exit *exit)
{
    if (exit->pid && (!kept->pid || exit->start_ms > kept->start_ms))
        *kept = *exit;
}

/* With these a shell, or the loader, says that a program could not be started. */
static bool never_started(int64_t exit_code)
{
    enum { NOT_EXECUTABLE = 126, NOT_FOUND = 127 };
    return exit_code == NOT_EXECUTABLE || exit_code == NOT_FOUND;
}

static void add_failure(struct casualties *casualties, const struct process_exit *exit)
{
    keep_larger(&casualties->failed, exit);
    if (exit->peak_rss_bytes >= TOOL_BYTES || never_started(exit_code_of_status(exit->status)))
        keep_later(&casualties->last_stage, exit);
}

/* timeout(1) says that it has stopped what ran below it. That may have caught the signal and exited
 * 0. */
static bool exit_is_time_out(const struct process_exit *exit)
{
    enum { TIMED_OUT = 124 };
    return exit_code_of_status(exit->status) == TIMED_OUT && text_equal(exit->command, "timeout");
}

bool exit_speaks_for_children(const struct process_exit *exit)
{
    int64_t exit_code = exit_code_of_status(exit->status);
    return exit_code > 0 && exit_code < EXIT_CODE_SIGNALLED && !is_answer(exit);
}

void casualties_note_peak(struct casualties *casualties, int64_t peak_bytes, int64_t end_ms)
{
    if (peak_bytes > 2 * casualties->largest_bytes)
        casualties->large_end_ms = 0;
    casualties->largest_bytes = max_of(casualties->largest_bytes, peak_bytes);
    if (2 * peak_bytes >= casualties->largest_bytes)
        casualties->large_end_ms = max_of(casualties->large_end_ms, end_ms);
}

void casualties_add(struct casualties *casualties, const struct process_exit *exit)
{
    /* A waiter is no part of the job's work, and as a rule ends badly when that went well. */
    if (text_equal(exit->command, WAITER_COMMAND))
        return;
    int64_t exit_code = exit_code_of_status(exit->status);
    casualties_note_peak(casualties, exit->peak_rss_bytes, exit->end_ms);
    casualties->read_bytes = min_of(casualties->read_bytes + exit->read_bytes, NUMBER_MAX);
    if (exit_code == 0 || exit_code == EXIT_CODE_SIGNALLED + SIGPIPE || is_answer(exit))
        return;
    if (exit_code_is_stop(exit_code) || exit_is_time_out(exit))
        keep_larger(&casualties->stopped, exit);
    else if (WIFSIGNALED(exit->status) || is_launcher(exit))
        keep_larger(&casualties->crashed, exit);
    else
        add_failure(casualties, exit);
}

void casualties_merge(struct casualties *casualties, const struct casualties *other)
{
    casualties_note_peak(casualties, other->largest_bytes, other->large_end_ms);
    casualties->read_bytes = min_of(casualties->read_bytes + other->read_bytes, NUMBER_MAX);
    keep_larger(&casualties->crashed, &other->crashed);
    keep_larger(&casualties->failed, &other->failed);
    keep_larger(&casualties->stopped, &other->stopped);
    keep_later(&casualties->last_stage, &other->last_stage);
}

bool exit_is_workers(const struct process_exit *exit, const char *parent_command)
{
    return exit->forked_only || text_equal(exit->command, parent_command);
}

int64_t casualties_excuse_worker(struct casualties *casualties, int32_t parent_pid,
                                 const char *parent_command)
{
    struct process_exit worker = casualties->stopped;
    if (!worker.pid || worker.parent_pid != parent_pid || worker.status != SIGTERM ||
        !exit_is_workers(&worker, parent_command))
        return 0;
    casualties->stopped.pid = 0;
    return worker.peak_rss_bytes;
}

/* A stage that starts after the large ones have ended is the main program of its time, and may have
 * died before it could grow. */
static bool is_later_stage(const struct casualties *casualties, const struct process_exit *exit)
{
    return casualties->large_end_ms && exit->start_ms + SECOND_MS >= casualties->large_end_ms;
}

/* A program can fail long before its peak, so a quarter of the largest will do. A job of nothing
 * but tools has no program that got under way, and any failure may be the reason. */
static bool failure_matters(const struct casualties *casualties)
{
    const struct process_exit *exit = &casualties->failed;
    return exit->pid && (4 * exit->peak_rss_bytes >= casualties->largest_bytes ||
                         casualties->largest_bytes < TOOL_BYTES);
}

/* Scripts stop their helpers on purpose, so the bar is higher: half of the largest, or for a later
 * stage more than a monitor written in Python holds. */
static bool stop_matters(const struct casualties *casualties)
{
    enum { HELPER_BYTES = 32 * MIB };
    const struct process_exit *exit = &casualties->stopped;
    return exit->pid && exit->peak_rss_bytes >= TOOL_BYTES &&
           (2 * exit->peak_rss_bytes >= casualties->largest_bytes ||
            (is_later_stage(casualties, exit) && exit->peak_rss_bytes >= HELPER_BYTES));
}

const struct process_exit *casualties_main(const struct casualties *casualties)
{
    const struct process_exit *stage = &casualties->last_stage;
    /* Nothing crashes on purpose, and a refused allocation crashes a program of any size. */
    const struct process_exit *candidates[] = {
        casualties->crashed.pid ? &casualties->crashed : NULL,
        failure_matters(casualties) ? &casualties->failed : NULL,
        stage->pid && is_later_stage(casualties, stage) ? stage : NULL,
        stop_matters(casualties) ? &casualties->stopped : NULL,
    };
    const struct process_exit *largest = NULL;
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (candidates[i] && (!largest || candidates[i]->peak_rss_bytes > largest->peak_rss_bytes))
            largest = candidates[i];
    return largest;
}
