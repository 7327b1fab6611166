#include "daemon/inputs/gpus.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "daemon/child.h"
#include "daemon/log.h"
#include "daemon/poll.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/unix_socket.h"
#include "lib/gpu/line.h"
#include "lib/run/places.h"

/* A slow driver fails and recovers every few seconds. */
#define LOG_PAUSE_MS (10 * MINUTE_MS)

struct link {
    struct gpus *gpus;
    const struct gpu_vendor *vendor;
    bool present;
    bool awake; /* it has not been told to rest since its last tick or reply */
    bool logged_fault;
    int64_t quiet_until_ms; /* no new fault is logged before this */
    struct gpu_line line;
    uv_poll_t *poll;
};

typedef LIST_OF(int64_t) pid_list;

struct gpus {
    const struct parts *parts;
    const char *sysroot;
    int root_fd;
    struct link links[GPU_VENDOR_COUNT];
    pid_list holders; /* those of the latest view, sorted */
};

#define EACH_LINK(link, gpus)                                                                      \
    for (__typeof__(*(gpus)->links) *(link) = (gpus)->links;                                       \
         (link) < (gpus)->links + GPU_VENDOR_COUNT; (link)++)

struct gpus *gpus_new(const struct parts *parts, const char *sysroot)
{
    struct gpus *gpus = malloc(sizeof *gpus);
    if (!gpus)
        return NULL;
    *gpus = (struct gpus){.parts = parts,
                          .sysroot = sysroot,
                          .root_fd = open(sysroot ?: "/", O_PATH | O_DIRECTORY | O_CLOEXEC)};
    EACH_LINK (link, gpus) {
        link->gpus = gpus;
        link->vendor = &gpu_vendors[link - gpus->links];
        gpu_line_init(&link->line, link->vendor);
    }
    gpus_rescan(gpus);
    return gpus;
}

void gpus_stop(struct gpus *gpus)
{
    EACH_LINK (link, gpus)
        poll_close(&link->poll);
}

void gpus_free(struct gpus *gpus)
{
    EACH_LINK (link, gpus)
        gpu_line_free(&link->line);
    close_fd(&gpus->root_fd);
    list_free(&gpus->holders);
    free(gpus);
}

static struct gpu_view view_of(const struct gpus *gpus)
{
    struct gpu_view view = {.count = 0};
    EACH_LINK (link, gpus)
        if (link->present)
            gpu_line_add_to_view(&link->line, &view);
    return view;
}

static bool has_process(const struct run *run, int64_t pid)
{
    return run_is_sampled(run) && members_find(sampler_members(run_sampler(run)), pid);
}

static int compare_pids(const void *a, const void *b)
{
    const int64_t *first = a, *second = b;
    return (*first > *second) - (*first < *second);
}

static bool has_pid(const pid_list *pids, int64_t pid)
{
    return pids->count && bsearch(&pid, pids->items, pids->count, sizeof pid, compare_pids);
}

/* Says whether a process has come onto a GPU since the last call. */
static bool meets_newcomer(struct gpus *gpus, const struct gpu_view *view)
{
    pid_list holders = {0};
    bool any_new = false;
    for (size_t i = 0; i < view->count; i++)
        LIST_EACH (device, &view->censuses[i]->devices)
            LIST_EACH (holder, &device->holders) {
                int64_t *pid = LIST_ADD(&holders);
                if (pid)
                    *pid = holder->pid;
                any_new |= !has_pid(&gpus->holders, holder->pid);
            }
    LIST_SORT(&holders, compare_pids);
    list_free(&gpus->holders);
    gpus->holders = holders;
    return any_new;
}

static void give_view(const struct runs *runs, const struct gpu_view *view)
{
    RUNS_EACH (run, runs)
        if (run_is_sampled(run))
            sampler_take_gpus(run_sampler(run), view);
}

static void tell_runs(struct gpus *gpus)
{
    const struct parts *parts = gpus->parts;
    struct gpu_view view = view_of(gpus);
    /* The processes of a job whose host memory stands still are listed only now and then. So a new
     * pid may be in no job's list, or still in that of a job that had it before. */
    if (meets_newcomer(gpus, &view))
        places_list_processes(parts->places);
    give_view(parts->runs, &view);
}

void gpus_rescan(struct gpus *gpus)
{
    EACH_LINK (link, gpus) {
        bool was_present = link->present;
        link->present = gpus->parts->settings->config.gpus &&
                        gpu_vendor_is_present(link->vendor, gpus->root_fd);
        if (link->present || !was_present)
            continue;
        poll_close(&link->poll);
        gpu_line_free(&link->line);
        gpu_line_init(&link->line, link->vendor);
        /* The last figures of the running jobs must not pass for present ones. */
        struct gpu_view view = view_of(gpus);
        view.blind = true;
        give_view(gpus->parts->runs, &view);
    }
}

/* After anything that can change the state of a line. */
static void attend(struct link *link)
{
    if (gpu_line_take_closing(&link->line))
        poll_close(&link->poll);
    const struct gpu_source_state *source = gpu_line_state(&link->line);
    if (*source->error && !link->logged_fault && clock_steady_ms() >= link->quiet_until_ms) {
        log_print(LOG_WARNING, "%s GPUs cannot all be read (%s%s): run 'jobmem doctor'",
                  source->vendor, source->state == GPU_NO_HELPER ? "no helper: " : "",
                  source->error);
        link->logged_fault = true;
        link->quiet_until_ms = clock_steady_ms() + LOG_PAUSE_MS;
    } else if (source->state == GPU_OK && link->logged_fault) {
        log_print(LOG_INFO, "%s GPUs are read again", source->vendor);
        link->logged_fault = false;
    }
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct link *link = poll->data;
    if (!gpu_line_receive(&link->line, clock_steady_ms()))
        return;
    link->awake = true;
    attend(link);
    tell_runs(link->gpus);
}

static void start_helper(struct link *link, int64_t now_ms)
{
    const struct gpus *gpus = link->gpus;
    const char *path = gpus->sysroot ? NULL : getenv("JOBMEM_GPU_SOCKET");
    int fd = path ? unix_socket_connect(path, SOCK_SEQPACKET | SOCK_NONBLOCK, 0)
                  : child_start_helper(gpus->parts->loop, "--gpu-helper", gpus->sysroot);
    if (fd >= 0 && !(link->poll = poll_open(gpus->parts->loop, fd, on_readable, link)))
        fd = -ENOMEM;
    gpu_line_open(&link->line, fd, now_ms);
}

static bool must_rest(const struct link *link)
{
    return link->vendor->holds_driver && !places_running_count(link->gpus->parts->places);
}

void gpus_tick(struct gpus *gpus)
{
    bool news = false;
    EACH_LINK (link, gpus) {
        if (!link->present)
            continue;
        int64_t now_ms = clock_steady_ms();
        link->awake = true;
        news |= gpu_line_receive(&link->line, now_ms);
        if (must_rest(link)) {
            /* The fault that hangs a call may also have ended the last job. */
            gpu_line_note_delay(&link->line, now_ms);
        } else {
            if (gpu_line_wants_helper(&link->line, now_ms))
                start_helper(link, now_ms);
            gpu_line_ask(&link->line, now_ms);
        }
        attend(link);
        news |= !must_rest(link) && gpu_line_is_down(&link->line);
    }
    if (news)
        tell_runs(gpus);
}

void gpus_rest_if_idle(struct gpus *gpus)
{
    EACH_LINK (link, gpus)
        if (link->awake && must_rest(link)) {
            link->awake = false;
            gpu_line_rest(&link->line);
            attend(link);
        }
}

void gpus_report(const struct gpus *gpus, struct daemon_status *status)
{
    EACH_LINK (link, gpus) {
        struct gpu_source_state *source = link->present ? LIST_ADD(&status->gpu_sources) : NULL;
        if (source)
            *source = *gpu_line_state(&link->line);
    }
}

/* Adds the job to those on the device, if it is there. */
static void count_job(const struct run *run, const struct gpu_device *device, struct node_gpu *gpu)
{
    bool present = false;
    LIST_EACH (holder, &device->holders)
        if (has_process(run, holder->pid)) {
            present = true;
            gpu->held_bytes = census_sum(gpu->held_bytes, holder->bytes);
        }
    gpu->job_count += present;
}

static void describe_device(const struct parts *parts, const struct gpu_device *device,
                            struct node_gpu *gpu)
{
    *gpu = (struct node_gpu){.total_bytes = device->total_bytes, .used_bytes = device->used_bytes};
    TEXT_SET(gpu->uuid, device->uuid);
    TEXT_SET(gpu->name, device->name);
    RUNS_EACH (run, parts->runs)
        count_job(run, device, gpu);
    if (!device->listed && places_running_count(parts->places))
        gpu->job_count = gpu->held_bytes = UNKNOWN;
}

void gpus_describe_node(const struct gpus *gpus, struct node_state *node)
{
    struct gpu_view view = view_of(gpus);
    for (size_t i = 0; i < view.count; i++)
        LIST_EACH (device, &view.censuses[i]->devices) {
            struct node_gpu *gpu =
                node->gpus.count < PROTOCOL_MAX_NODE_GPUS ? LIST_ADD(&node->gpus) : NULL;
            if (gpu)
                describe_device(gpus->parts, device, gpu);
        }
}
