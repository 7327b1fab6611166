#include "daemon/child.h"

#include <limits.h>
#include <sys/socket.h>

#include "daemon/poll.h"
#include "lib/base/cleanup.h"
#include "lib/base/number.h"

static void on_child_exit(uv_process_t *child, int64_t status, int signal_number)
{
    (void)status, (void)signal_number;
    uv_close((uv_handle_t *)child, handle_free);
}

int child_start_helper(uv_loop_t *loop, const char *option, const char *sysroot)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return -errno;
    AUTO_CLOSE int ours = pair[0], theirs = pair[1];
    char program[PATH_MAX];
    size_t length = sizeof program;
    int result = uv_exepath(program, &length);
    uv_process_t *child = result == 0 ? malloc(sizeof *child) : NULL;
    if (!child)
        return result < 0 ? result : -ENOMEM;

    const char *arguments[] = {program, option, sysroot ? "--sysroot" : NULL, sysroot, NULL};
    uv_stdio_container_t stdio[] = {
        {UV_INHERIT_FD, {.fd = theirs}}, {UV_IGNORE, {0}}, {UV_INHERIT_FD, {.fd = STDERR_FILENO}}};
    uv_process_options_t options = {.exit_cb = on_child_exit,
                                    .file = program,
                                    .args = (char **)arguments,
                                    .stdio_count = COUNT_OF(stdio),
                                    .stdio = stdio};
    result = uv_spawn(loop, child, &options);
    if (result < 0) {
        uv_close((uv_handle_t *)child, handle_free);
        return result;
    }
    return take_fd(&ours);
}
