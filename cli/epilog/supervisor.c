#include "cli/epilog/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "cli/command.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

enum { LINE_SIZE = 4096, POLL_MS = 10, MOST_RESERVE_MS = 500 };

struct progress {
    _Atomic int64_t since_ms, timeout_ms;
    atomic_bool skip_journal, may_fail;
    char stage[1024];
};

/* Shared with the child while there is one. */
static struct progress unshared, *progress = &unshared;

/* The child's time ends a little early, to leave the parent time to say why. */
static int64_t reserve_ms(void)
{
    return min_of(progress->timeout_ms / 10, MOST_RESERVE_MS);
}

void supervisor_set_timeout(int64_t timeout_ms)
{
    progress->timeout_ms = timeout_ms;
}

int64_t supervisor_time_left_ms(void)
{
    return progress->since_ms + progress->timeout_ms - reserve_ms() - clock_steady_ms();
}

void supervisor_skip_journal(void)
{
    progress->skip_journal = true;
}

void supervisor_allow_failure(void)
{
    progress->may_fail = true;
}

void supervisor_stage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(progress->stage, sizeof progress->stage, format, arguments);
    va_end(arguments);
    if (progress->may_fail)
        progress->since_ms = clock_steady_ms();
}

static void leave_now(int signal_number)
{
    (void)signal_number;
    _exit(EXIT_OK);
}

/* The journal, or whoever reads our output, can be stuck too. The alarm runs only while we write:
 * on an overloaded node we may wake past the deadline, and must still say why. */
static void guard_output(bool writing)
{
    int64_t ms = max_of(supervisor_time_left_ms(), 0) + reserve_ms() * 3 / 4;
    struct itimerval timer = {.it_value = {ms / 1000, ms % 1000 * 1000}};
    setitimer(ITIMER_REAL, writing && !progress->may_fail ? &timer : &(struct itimerval){0}, NULL);
}

__attribute__((format(printf, 1, 2))) static void report(const char *format, ...)
{
    char line[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    TEXT_SET(line, line);
    guard_output(true);
    if (!progress->skip_journal)
        syslog(LOG_WARNING, "%s", line);
    complain("%s", line);
}

/* Passes on the whole lines in `text`, and leaves the rest at its start. */
static void relay_lines(char *text)
{
    char *line = text;
    for (char *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        const char *complaint = text_after(line, "jobmem: ");
        guard_output(true);
        if (complaint)
            report("%s", complaint);
        else
            dprintf(text_after(line, "Try '") ? STDERR_FILENO : STDOUT_FILENO, "%s\n", line);
    }
    guard_output(false);
    memmove(text, line, strlen(line) + 1);
}

/* Says whether the child closed its output in time. */
static bool relay(int fd)
{
    char text[LINE_SIZE] = "";
    for (;;) {
        int ready = poll(&(struct pollfd){fd, POLLIN, 0}, 1, POLL_MS);
        if (ready <= 0 && supervisor_time_left_ms() <= 0)
            return false;
        if (ready <= 0)
            continue;
        size_t used = strlen(text) % (sizeof text - 1); /* an endless line is dropped */
        ssize_t got = read(fd, text + used, sizeof text - 1 - used);
        if (got <= 0)
            return true;
        text[used + (size_t)got] = '\0';
        relay_lines(text);
    }
}

static int follow(pid_t child, int output_fd)
{
    if (!relay(output_fd)) {
        /* Not waited for: it may be stuck in the kernel for good. */
        kill(child, SIGKILL);
        report("gave up after %s while %.1000s", duration_text(progress->timeout_ms).text,
               progress->stage);
        return EXIT_FAILED;
    }
    int status = 0;
    waitpid(child, &status, 0);
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    report("ended by a signal (%s) while %.1000s", strsignal(WTERMSIG(status)), progress->stage);
    return EXIT_FAILED;
}

int supervise(int (*work)(int argc, char **argv), int argc, char **argv)
{
    signal(SIGALRM, leave_now);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    openlog("jobmem-epilog", LOG_PID, LOG_DAEMON);

    struct config defaults;
    config_init(&defaults);
    unshared.timeout_ms = defaults.epilog_timeout_ms;
    int output[2];
    pid_t child = -1;
    struct progress *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared != MAP_FAILED && pipe(output) == 0) {
        progress = shared;
        progress->since_ms = clock_steady_ms();
        supervisor_set_timeout(defaults.epilog_timeout_ms);
        supervisor_stage("starting");
        child = fork();
    }
    if (child < 0) {
        report("cannot start: %s", strerror(errno));
        return EXIT_OK;
    }
    if (child == 0) {
        /* A child that hangs must not hold the scheduler's pipes open. */
        dup2(output[1], STDOUT_FILENO);
        dup2(output[1], STDERR_FILENO);
        close(output[0]);
        close(output[1]);
        exit(work(argc, argv));
    }
    close(output[1]);
    int status = follow(child, output[0]);
    close(output[0]);
    return progress->may_fail ? status : EXIT_OK;
}
