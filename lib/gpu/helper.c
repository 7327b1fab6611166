#include "lib/gpu/helper.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/gpu/amd.h"
#include "lib/gpu/nvidia.h"

enum {
    /* Waking a node's idle cards can take many seconds, and a new helper would start that anew. */
    GIVE_UP_SECONDS = 60,
    /* NVIDIA's library has been seen to allocate in proportion to this limit. */
    MOST_DESCRIPTORS = 1024,
};

const struct gpu_vendor gpu_vendors[GPU_VENDOR_COUNT] = {
    [VENDOR_AMD] = {"amd", AMD_PROCESSES_DIR, false},
    [VENDOR_NVIDIA] = {"nvidia", NVIDIA_DRIVER_DIR, true},
};

bool gpu_vendor_is_present(const struct gpu_vendor *vendor, int root_fd)
{
    return faccessat(root_fd, vendor->driver_dir, F_OK, 0) == 0;
}

static void prepare_process(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    signal(SIGHUP, SIG_IGN);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){MOST_DESCRIPTORS, MOST_DESCRIPTORS});
}

static int answer(int fd, int root_fd, const char *vendor, bool own_only)
{
    AUTO_CENSUS struct gpu_census census = {0};
    alarm(GIVE_UP_SECONDS);
    if (text_equal(vendor, gpu_vendors[VENDOR_AMD].name))
        amd_take_census(root_fd, &census);
    else if (text_equal(vendor, gpu_vendors[VENDOR_NVIDIA].name))
        nvidia_take_census(own_only, &census);
    else
        census_fail(&census, "the helper does not know this vendor");
    alarm(0);
    AUTO_JSON json_t *json = fields_to_json(&census_shape, &census, FIELDS_SPARSE);
    AUTO_FREE char *text = json_dumps(json, JSON_COMPACT);
    return !text ? -ENOMEM : send(fd, text, strlen(text), MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int gpu_helper_serve(int fd, const char *sysroot, bool own_only)
{
    AUTO_CLOSE int root_fd = open(sysroot ?: "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root_fd < 0 || fcntl(fd, F_SETFL, 0) < 0)
        return -errno;
    prepare_process();
    int result = 0;
    while (result == 0) {
        char vendor[WORD_SIZE] = "";
        ssize_t length = recv(fd, vendor, sizeof vendor - 1, 0);
        if (length < 0 && errno == EINTR)
            continue;
        result = length < 0 ? -errno : length ? answer(fd, root_fd, vendor, own_only) : -EPIPE;
    }
    alarm(GIVE_UP_SECONDS);
    nvidia_close();
    return result == -EPIPE || result == -ECONNRESET ? 0 : result;
}
