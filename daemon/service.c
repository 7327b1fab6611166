#include "daemon/service.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <utlist.h>

#include "daemon/jobs/discovery.h"
#include "daemon/jobs/flush.h"
#include "daemon/jobs/identity.h"
#include "daemon/jobs/kernel_log.h"
#include "daemon/jobs/node.h"
#include "daemon/jobs/ticker.h"
#include "daemon/log.h"
#include "daemon/mount.h"
#include "daemon/notify.h"
#include "daemon/poll.h"
#include "daemon/server/server.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

enum { MAX_FDS = 65536 };

struct reload {
    uv_work_t work;
    struct daemon *daemon;
    struct settings settings;
    struct error error;
    int result;
    bool running, again;
};

static void load_settings(uv_work_t *work)
{
    struct reload *reload = work->data;
    reload->result = settings_load(&reload->settings, &reload->daemon->options, &reload->error);
}

static void apply_settings(struct daemon *daemon, struct settings *settings)
{
    struct config *old = &daemon->settings.config, *new = &settings->config;
    if (!text_equal(old->socket, new->socket) || !text_equal(old->state_dir, new->state_dir))
        log_print(LOG_WARNING, "socket and state_dir change only at a restart");
    memcpy(new->socket, old->socket, sizeof new->socket);
    memcpy(new->state_dir, old->state_dir, sizeof new->state_dir);
    config_free(old);
    daemon->settings = *settings;
    daemon->rules_changed = true;
    discovery_rescan(daemon, false);

    struct job *job;
    DL_FOREACH (daemon->jobs, job)
        if (job->dir)
            sampler_set_interval(&job->sampler, new->interval_ms, job_now_ms(job));
    flush_soon(daemon);
    ticker_reset(daemon);
    log_print(LOG_INFO, "reloaded the configuration");
}

static void start_reload(struct reload *reload);

static void on_loaded(uv_work_t *work, int status)
{
    (void)status;
    struct reload *reload = work->data;
    reload->running = false;
    if (reload->result < 0)
        log_print(LOG_ERR, "%s; keeping the old settings", reload->error.text);
    if (reload->result < 0 || reload->daemon->stopping)
        config_free(&reload->settings.config);
    else
        apply_settings(reload->daemon, &reload->settings);
    if (reload->again && !reload->daemon->stopping)
        start_reload(reload);
}

static void start_reload(struct reload *reload)
{
    reload->again = reload->running;
    reload->work.data = reload;
    if (!reload->running)
        reload->running =
            uv_queue_work(&reload->daemon->loop, &reload->work, load_settings, on_loaded) == 0;
}

static void on_signal(uv_signal_t *handle, int number)
{
    if (number == SIGHUP)
        start_reload(handle->data);
    else
        uv_stop(handle->loop);
}

static int raise_fd_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max < MAX_FDS ? limit.rlim_max : MAX_FDS;
    setrlimit(RLIMIT_NOFILE, &limit);
    return (int)limit.rlim_cur;
}

static int open_node(struct daemon *daemon, struct error *error)
{
    const char *sysroot = daemon->options.sysroot;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc", sysroot ? sysroot : "");
    daemon->proc_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (daemon->proc_fd < 0)
        return error_set(error, -errno, "%s: %s", path, strerror(errno));
    proc_read_line(daemon->proc_fd, "sys/kernel/hostname", daemon->host, sizeof daemon->host);
    if (!*daemon->host)
        gethostname(daemon->host, sizeof daemon->host - 1);
    if (mount_find(&daemon->mount, sysroot) < 0)
        log_print(LOG_ERR,
                  "no memory controller at %s, so no job can be sampled: run 'jobmem doctor'",
                  daemon->mount.path);
    return 0;
}

static void take_up_jobs(struct daemon *daemon)
{
    daemon->meta = STORE_META_EMPTY;
    proc_read_line(daemon->proc_fd, "sys/kernel/random/boot_id", daemon->meta.boot_id,
                   sizeof daemon->meta.boot_id);

    daemon->reader = (struct reader_link){.loop = &daemon->loop,
                                          .sysroot = daemon->options.sysroot,
                                          .on_process = identity_take_reply,
                                          .on_log = kernel_log_take,
                                          .context = daemon};
    reader_link_connect(&daemon->reader);
    node_sample(daemon);
    discovery_start(daemon);
    flush_load_past(daemon);
    history_wait(daemon->history);
    daemon->sampled_steady_ms = clock_steady_ms();
    discovery_probe_all(daemon);
    node_sample(daemon);
    flush_soon(daemon);
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, handle->type == UV_PROCESS ? handle_free : NULL);
}

static void shut_down(struct daemon *daemon)
{
    notify_send("STOPPING=1");
    kernel_log_read(daemon);
    daemon->sampled_steady_ms = clock_steady_ms();
    for (struct job_dir *dir = daemon->dirs; dir; dir = dir->hh.next)
        if (dir->job)
            job_look(dir->job, LOOK_TICK);
    daemon->stopping = true;
    history_wait(daemon->history);
    server_stop(daemon);
    jobs_tidy(daemon);
    node_mark_unobserved(daemon);
    flush_finally(daemon);
    history_close(daemon->history);

    discovery_stop(daemon);
    while (daemon->jobs)
        job_free(daemon->jobs);
    kernel_log_close(daemon);
    reader_link_close(&daemon->reader);
    uv_walk(&daemon->loop, close_handle, NULL);
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    uv_loop_close(&daemon->loop);
    free(daemon->server);
    list_free(&daemon->node_points);
    list_free(&daemon->status.layouts);
    cgroup_mount_close(&daemon->mount);
    close_fd(&daemon->proc_fd);
    log_stop();
}

static int start_log(struct error *error)
{
    int result = log_start();
    return result < 0 ? error_set(error, result, "cannot start a thread: %s", uv_strerror(result))
                      : 0;
}

int service_run(struct daemon *daemon)
{
    static const int handled[] = {SIGTERM, SIGINT, SIGHUP};
    uv_signal_t signals[COUNT_OF(handled)];
    struct reload reload = {.daemon = daemon};
    struct error error = {"cannot start the event loop"};

    umask(0077);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* One arena and one pool thread: each of either costs resident memory on every node. */
    mallopt(M_ARENA_MAX, 1);
    setenv("UV_THREADPOOL_SIZE", "1", 1);
    daemon->fd_limit = raise_fd_limit();
    daemon->status.started_ms = clock_wall_ms();
    daemon->started_steady_ms = clock_steady_ms();
    if (uv_loop_init(&daemon->loop) < 0 || open_node(daemon, &error) < 0 || start_log(&error) < 0 ||
        history_open(&daemon->history, &daemon->loop, daemon_config(daemon)->state_dir, &error) <
            0 ||
        server_start(daemon, &error) < 0) {
        log_stop();
        log_print(LOG_ERR, "%s", error.text);
        return EXIT_FAILURE;
    }
    for (size_t i = 0; i < COUNT_OF(handled); i++) {
        uv_signal_init(&daemon->loop, &signals[i]);
        signals[i].data = &reload;
        uv_signal_start(&signals[i], on_signal, handled[i]);
    }

    take_up_jobs(daemon);
    ticker_start(daemon);
    if (daemon->mount.fd >= 0)
        log_print(LOG_INFO, "sampling cgroup v%d at %s every %s; %zu jobs are running",
                  daemon->mount.version, daemon->mount.path,
                  duration_text(daemon_config(daemon)->interval_ms).text, daemon->running_count);
    daemon->ticker.ready_sent = notify_send("READY=1");
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    shut_down(daemon);
    return EXIT_SUCCESS;
}
