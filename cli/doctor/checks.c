#include "cli/doctor/checks.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "lib/base/text.h"

enum { PATIENCE_MS = 4000 };

void checkup_add(struct checkup *checkup, const char *check, enum grade grade, const char *remedy,
                 const char *format, ...)
{
    struct finding *finding = MUST_ADD(&checkup->findings);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->message, sizeof finding->message, format, arguments);
    va_end(arguments);
    TEXT_SET(finding->message, finding->message);
    TEXT_SET(finding->check, check);
    TEXT_SET(finding->remedy, remedy ?: "");
    finding->grade = grade;
}

bool checkup_examine_patiently(struct checkup *checkup, void (*examine)(struct checkup *checkup))
{
    int ends[2];
    pid_t child = pipe(ends) < 0 ? -1 : fork();
    if (child < 0)
        fail(EXIT_FAILED, "cannot start a process: %s", strerror(errno));
    if (child == 0) {
        /* If it hangs, whoever reads our output must not wait for it. */
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        examine(checkup);
        const struct finding *last = &checkup->findings.items[checkup->findings.count - 1];
        _exit(write(ends[1], last, sizeof *last) < 0);
    }
    close(ends[1]);
    struct finding finding;
    bool answered = poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, PATIENCE_MS) > 0 &&
                    read(ends[0], &finding, sizeof finding) == sizeof finding;
    if (answered) {
        *MUST_ADD(&checkup->findings) = finding;
        waitpid(child, NULL, 0);
    } else {
        kill(child, SIGKILL);
    }
    close(ends[0]);
    return answered;
}
