#include "daemon/service.h"

#include <malloc.h>
#include <string.h>
#include <sys/stat.h>

#include "daemon/admin_group.h"
#include "daemon/flush.h"
#include "daemon/inputs/discovery.h"
#include "daemon/inputs/exits.h"
#include "daemon/inputs/gpus.h"
#include "daemon/inputs/kernel_log.h"
#include "daemon/log.h"
#include "daemon/node_log.h"
#include "daemon/node_watch.h"
#include "daemon/poll.h"
#include "daemon/reader/questions.h"
#include "daemon/server/server.h"
#include "daemon/store/history.h"
#include "daemon/systemd.h"
#include "daemon/ticker.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/run/owed.h"

struct reload {
    uv_work_t work;
    struct settings settings;
    struct error error;
    int result;
    bool running, again;
};

struct service {
    const struct options *options;
    struct settings *settings;
    uv_loop_t loop;
    struct host host;
    struct node_view node;
    struct reader_link reader;
    struct questions questions;
    struct parts parts;
    struct owed owed;
    struct inquiry inquiry;
    struct kill_router *router;
    struct server *server;
    struct reload reload;
    bool stopping;
};

static void load_settings(uv_work_t *work)
{
    struct service *service = work->data;
    struct reload *reload = &service->reload;
    reload->result = settings_load(&reload->settings, service->options, &reload->error);
}

static void apply_settings(struct service *service, struct settings *settings)
{
    const struct parts *parts = &service->parts;
    struct config *old = &service->settings->config, *new = &settings->config;
    if (!text_equal(old->socket, new->socket) || !text_equal(old->state_dir, new->state_dir))
        log_print(LOG_WARNING, "socket and state_dir change only at a restart");
    memcpy(new->socket, old->socket, sizeof new->socket);
    memcpy(new->state_dir, old->state_dir, sizeof new->state_dir);
    /* What appeared under the old rules is new, and what only the new ones match is not. */
    discovery_search(parts->discovery, NULL, UNKNOWN);
    config_free(old);
    *service->settings = *settings;
    admin_group_set(parts->admin_group, new->admin_group);
    discovery_rescan(parts->discovery, true);
    discovery_handle_events(parts->discovery, false);
    runs_reload(parts->runs);
    gpus_rescan(parts->gpus);
    runs_save_soon(parts->runs);
    ticker_reset(parts->ticker);
    log_print(LOG_INFO, "reloaded the configuration");
}

static void start_reload(struct service *service);

static void on_loaded(uv_work_t *work, int status)
{
    (void)status;
    struct service *service = work->data;
    struct reload *reload = &service->reload;
    reload->running = false;
    if (reload->result < 0)
        log_print(LOG_ERR, "%s; keeping the old settings", reload->error.text);
    if (reload->result < 0 || service->stopping)
        config_free(&reload->settings.config);
    else
        apply_settings(service, &reload->settings);
    if (reload->again && !service->stopping)
        start_reload(service);
}

static void start_reload(struct service *service)
{
    struct reload *reload = &service->reload;
    reload->again = reload->running;
    reload->work.data = service;
    if (!reload->running)
        reload->running =
            uv_queue_work(&service->loop, &reload->work, load_settings, on_loaded) == 0;
}

static void on_signal(uv_signal_t *handle, int number)
{
    if (number == SIGHUP)
        start_reload(handle->data);
    else
        uv_stop(handle->loop);
}

/* The world of the runs, and the ways from each input to them. `context` is the service. */

static int64_t steady_ms(void *context)
{
    (void)context;
    return clock_steady_ms();
}

static int64_t wall_ms(void *context)
{
    (void)context;
    return clock_wall_ms();
}

static void read_exits(void *context)
{
    exits_read(((struct service *)context)->parts.exits);
}

static void announce(void *context, const struct record *record, const struct oom_kill *kill,
                     int64_t count)
{
    log_kill(record, kill, count);
    node_watch_take_job_kill(((struct service *)context)->parts.node_watch, record, kill);
}

static void take_stray(void *context, const struct stray_kill *kill)
{
    node_watch_take_stray_kill(((struct service *)context)->parts.node_watch, kill);
}

static void warn(void *context, const struct record *record, const struct warning *warning)
{
    (void)context;
    log_warning(record, warning);
}

static void search(void *context, const char *path, int64_t since_ms)
{
    discovery_search(((struct service *)context)->parts.discovery, path, since_ms);
}

static void on_answer(void *context, const json_t *reply)
{
    struct service *service = context;
    questions_take_answer(&service->inquiry, service->parts.places, reply);
}

static void on_exits(void *context, int fd_or_error)
{
    exits_take(((struct service *)context)->parts.exits, fd_or_error);
}

static void on_kernel_log(void *context, int fd_or_error)
{
    kernel_log_take(((struct service *)context)->parts.kernel_log, fd_or_error);
}

/* Says whether there was memory for them all. */
static bool start_sampling(struct service *service)
{
    struct parts *parts = &service->parts;
    const struct host *host = &service->host;
    const struct config *config = &service->settings->config;
    struct run_world world = {service, steady_ms, wall_ms, read_exits, announce, warn};
    service->questions = (struct questions){&service->reader, config};
    struct reader_calls reader = questions_calls(&service->questions);
    if (!(parts->runs = runs_new(&world, config, &service->node, host->name, host->mount.version)))
        return false;
    inquiry_init(&service->inquiry, &reader, parts->runs, config);
    bool needs_leader = host->mount.version == 1 && host->mount.live;
    if (!(parts->places = places_new(parts->runs, &service->inquiry, &service->node,
                                     needs_leader ? discovery_watch_leader : NULL)) ||
        !(service->router =
              kill_router_new(parts->runs, parts->places, search, take_stray, service)) ||
        !(parts->kernel_log = kernel_log_new(parts->loop, host, parts->runs, service->router)) ||
        !(parts->exits = exits_new(parts->loop, parts->runs)) ||
        !(parts->gpus = gpus_new(parts, service->options->sysroot)) ||
        !(parts->node_watch = node_watch_start(parts)) ||
        !(parts->node_log = node_log_new(host->proc_fd, &service->node)))
        return false;
    reader_link_init(&service->reader, parts->loop, service->options->sysroot,
                     &(struct reader_listener){service, on_answer, on_kernel_log, on_exits});
    reader_link_connect(&service->reader);

    struct discovery_setup setup = {parts->loop,     host,
                                    parts->settings, service->options->watch_self,
                                    parts->runs,     parts->places};
    if (!(parts->discovery = discovery_start(&setup)) ||
        !(parts->flusher = flusher_start(parts, service->router)))
        return false;
    history_wait(parts->history);
    return (parts->ticker = ticker_start(parts));
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, handle->type == UV_PROCESS ? handle_free : NULL);
}

static void shut_down(struct service *service)
{
    const struct parts *parts = &service->parts;
    systemd_notify("STOPPING=1");
    service->stopping = true;
    history_wait(parts->history);
    server_stop(service->server);
    node_watch_stop(parts->node_watch);
    ticker_stop(parts->ticker);
    flusher_finish(parts->flusher);
    history_close(parts->history);

    discovery_stop(parts->discovery);
    kernel_log_free(parts->kernel_log);
    exits_stop(parts->exits);
    gpus_stop(parts->gpus);
    reader_link_close(&service->reader);
    admin_group_stop(parts->admin_group);
    uv_walk(parts->loop, close_handle, NULL);
    uv_run(parts->loop, UV_RUN_DEFAULT);
    uv_loop_close(parts->loop);
    server_free(service->server);
    admin_group_free(parts->admin_group);
    ticker_free(parts->ticker);
    exits_free(parts->exits);
    gpus_free(parts->gpus);
    flusher_free(parts->flusher);
    owed_free(&service->owed);
    node_watch_free(parts->node_watch);
    node_log_free(parts->node_log);
    kill_router_free(service->router);
    places_free(parts->places);
    runs_free(parts->runs);
    host_close(&service->host);
    log_stop();
}

static int start_log(struct error *error)
{
    int result = log_start();
    return result < 0 ? error_set(error, result, "cannot start a thread: %s", uv_strerror(result))
                      : 0;
}

static int start(struct service *service, struct error *error)
{
    struct parts *parts = &service->parts;
    *parts = (struct parts){.loop = &service->loop,
                            .owed = &service->owed,
                            .host = &service->host,
                            .settings = service->settings,
                            .reader = &service->reader};
    if (uv_loop_init(parts->loop) < 0)
        return error_set(error, -EIO, "cannot start the event loop");
    if (host_open(&service->host, service->options->sysroot, error) < 0 || start_log(error) < 0 ||
        history_open(&parts->history, parts->loop, service->settings->config.state_dir, error) < 0)
        return -EIO;
    if (!(parts->admin_group = admin_group_new(parts->loop)))
        return -ENOMEM;
    admin_group_set(parts->admin_group, service->settings->config.admin_group);
    return server_start(&service->server, parts, error);
}

int service_run(const struct options *options, struct settings *settings)
{
    static const int handled[] = {SIGTERM, SIGINT, SIGHUP};
    static struct service service;
    uv_signal_t signals[COUNT_OF(handled)];
    struct error error = {"out of memory"};
    service.options = options;
    service.settings = settings;

    umask(0077);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* Each further arena or pool thread would cost resident memory on every node. */
    mallopt(M_ARENA_MAX, 1);
    setenv("UV_THREADPOOL_SIZE", "1", 1);
    bool started = start(&service, &error) == 0;
    for (size_t i = 0; started && i < COUNT_OF(handled); i++) {
        uv_signal_init(&service.loop, &signals[i]);
        signals[i].data = &service;
        uv_signal_start(&signals[i], on_signal, handled[i]);
    }
    if (!started || !start_sampling(&service)) {
        log_stop();
        log_print(LOG_ERR, "%s", error.text);
        return EXIT_FAILURE;
    }

    const struct cgroup_mount *mount = &service.host.mount;
    if (mount->fd < 0)
        log_print(LOG_ERR,
                  "no memory controller at %s, so no job can be sampled: run 'jobmem doctor'",
                  mount->path);
    else
        log_print(LOG_INFO, "sampling cgroup v%d at %s every %s; %zu jobs are running",
                  mount->version, mount->path, duration_text(settings->config.interval_ms).text,
                  places_running_count(service.parts.places));
    uv_run(&service.loop, UV_RUN_DEFAULT);
    shut_down(&service);
    return EXIT_SUCCESS;
}
