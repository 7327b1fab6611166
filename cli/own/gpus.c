#include "cli/own/gpus.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/gpu/nvidia.h"

/* A helper that is stuck must not hold open the pipes that we were given. */
static void keep_only(int fd)
{
    dup2(fd, STDIN_FILENO);
    int null_fd = open("/dev/null", O_WRONLY);
    dup2(null_fd, STDOUT_FILENO);
    dup2(null_fd, STDERR_FILENO);
    AUTO_CLOSEDIR DIR *open_fds = opendir("/proc/self/fd");
    for (const struct dirent *entry; open_fds && (entry = readdir(open_fds));) {
        int other_fd = (int)strtol(entry->d_name, NULL, 10);
        if (other_fd > STDERR_FILENO && other_fd != dirfd(open_fds))
            close(other_fd);
    }
}

/* Returns our end of its socket, or a negative errno. */
static int start_helper(void)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return -errno;
    AUTO_CLOSE int ours = pair[0], theirs = pair[1];
    pid_t parent = fork();
    if (parent < 0)
        return -errno;
    if (parent == 0) {
        if (setsid() < 0 || fork() != 0)
            _exit(0);
        keep_only(theirs);
        _exit(gpu_helper_serve(STDIN_FILENO, NULL, true) < 0);
    }
    waitpid(parent, NULL, 0);
    return take_fd(&ours);
}

static void add_vendor(struct own_gpus *gpus, const struct gpu_vendor *vendor)
{
    struct gpu_line *line = &gpus->lines[gpus->count++];
    gpu_line_init(line, vendor);
    gpu_line_open(line, start_helper(), clock_steady_ms());
}

void own_gpus_start(struct own_gpus *gpus)
{
    gpus->count = 0;
    /* The first process of a container would get the helpers back as its children. */
    if (getpid() == 1)
        return;
    AUTO_CLOSE int root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (gpu_vendor_is_present(&gpu_vendors[VENDOR_AMD], root_fd))
        add_vendor(gpus, &gpu_vendors[VENDOR_AMD]);
    /* A container can show the host's driver and have neither its library nor a card. */
    if (nvidia_has_library())
        add_vendor(gpus, &gpu_vendors[VENDOR_NVIDIA]);
}

static void close_if_spent(struct gpu_line *line)
{
    int fd = line->fd;
    if (gpu_line_take_closing(line))
        close(fd);
}

void own_gpus_stop(struct own_gpus *gpus)
{
    for (struct gpu_line *line = gpus->lines; line < gpus->lines + gpus->count; line++) {
        close_fd(&line->fd);
        gpu_line_free(line);
    }
    gpus->count = 0;
}

void own_gpus_sample(struct own_gpus *gpus, struct sampler *sampler, bool tick)
{
    struct gpu_view view = {.count = 0};
    bool news = false;
    for (struct gpu_line *line = gpus->lines; line < gpus->lines + gpus->count; line++) {
        news |= gpu_line_receive(line, clock_steady_ms());
        if (tick)
            gpu_line_ask(line, clock_steady_ms());
        close_if_spent(line);
        news |= tick && gpu_line_is_down(line);
        gpu_line_add_to_view(line, &view);
    }
    if (news)
        sampler_take_gpus(sampler, &view);
}
