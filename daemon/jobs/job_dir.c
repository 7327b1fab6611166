#include "daemon/jobs/job_dir.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/jobs/job.h"
#include "daemon/jobs/ticker.h"
#include "daemon/jobs/watches.h"
#include "daemon/poll.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/model/cgroup_source.h"

enum {
    /* For the store, the clients, the reader, and files that are opened for one read. */
    SPARE_FDS = 48,
    EXPECTANT_MS = 5000,
    EVENT_WORK_MS_PER_SECOND = 100,
};

struct job_dir *job_dir_open(struct daemon *daemon, const struct found_job *found, bool appeared,
                             int *error)
{
    struct job_dir *dir = calloc(1, sizeof *dir);
    char *path = strdup(found->path);
    struct cgroup_source_setup setup = {
        .mount = &daemon->mount,
        .path = found->path,
        .proc_fd = daemon->proc_fd,
        .keep_below_fd = daemon->fd_limit / 2 - SPARE_FDS,
        .refuse_from_fd = daemon->fd_limit - SPARE_FDS,
        .scheduler = found->scheduler,
        .observer = {watches_add_inner, watches_remove_inner, dir},
    };
    *error = dir && path ? cgroup_source_open(&setup, &dir->source) : -ENOMEM;
    if (!dir || *error < 0) {
        free(dir);
        free(path);
        return NULL;
    }
    dir->daemon = daemon;
    dir->path = path;
    dir->inode = found->inode;
    dir->scheduler = found->scheduler;
    dir->match = found->match;
    dir->appeared = appeared;
    dir->opened_steady_ms = clock_steady_ms();
    dir->changed_steady_ms = appeared ? dir->opened_steady_ms : 0;
    TEXT_SET(dir->scheduler_name, found->scheduler_name);
    return dir;
}

void job_dir_vanished(struct job_dir *dir)
{
    /* Every job gets a record, even one whose processes all fell between our looks. */
    bool reuses = dir->scheduler && dir->scheduler->reuses_cgroup;
    if (!dir->vanished && !reuses && job_dir_is_expectant(dir, clock_steady_ms()))
        job_record_unseen(dir->daemon,
                          &(struct found_job){dir->path, dir->inode, dir->scheduler_name,
                                              dir->scheduler, dir->match});
    dir->vanished = true;
    poll_close(&dir->leader_exit);
    if (dir->job)
        job_end(dir->job);
}

void job_dir_close(struct job_dir *dir)
{
    if (!dir->daemon->stopping)
        job_dir_vanished(dir);
    poll_close(&dir->leader_exit);
    dir->source->free(dir->source);
    free(dir->path);
    free(dir);
}

bool job_dir_has_processes(struct job_dir *dir)
{
    source_process_list processes = {0};
    dir->source->refresh(dir->source);
    dir->source->list_processes(dir->source, &processes);
    bool any = processes.count;
    list_free(&processes);
    return any;
}

bool job_dir_is_expectant(const struct job_dir *dir, int64_t steady_ms)
{
    return dir->appeared && !dir->served && !dir->vanished &&
           steady_ms - dir->opened_steady_ms < EXPECTANT_MS;
}

void job_dir_probe(struct job_dir *dir)
{
    if (dir->job || dir->vanished)
        return;
    if (job_dir_has_processes(dir)) {
        if (!dir->finished)
            job_begin(dir->daemon, dir, UNKNOWN);
        return;
    }
    dir->finished = false;
    dir->leftover = !dir->appeared;
    if (!dir->appeared || dir->served || job_dir_is_expectant(dir, clock_steady_ms()) ||
        dir->source->read_peak(dir->source) < MIB)
        return;
    /* Used and empty again: a job came and went unseen, and its peak is still there to read. */
    job_begin(dir->daemon, dir, UNKNOWN);
    if (dir->job)
        job_end(dir->job);
}

void job_dir_handle_event(struct job_dir *dir, bool at_tick)
{
    int64_t allowed_ms =
        EVENT_WORK_MS_PER_SECOND * daemon_config(dir->daemon)->interval_ms / SECOND_MS;
    if (at_tick)
        dir->event_work_ms = 0;
    if (dir->event == EVENT_NONE ||
        dir->event_work_ms > max_of(allowed_ms, EVENT_WORK_MS_PER_SECOND))
        return;
    int64_t start_cpu_ms = clock_read_ms(CLOCK_THREAD_CPUTIME_ID);
    enum dir_event event = dir->event;
    dir->event = EVENT_NONE;
    if (event >= EVENT_PROCESSES)
        dir->changed_steady_ms = clock_steady_ms();

    if (!dir->job)
        job_dir_probe(dir);
    else if (event == EVENT_LAYOUT)
        job_look(dir->job, LOOK_THOROUGH);
    else if (event == EVENT_PROCESSES || sampler_kill_is_waiting(&dir->job->sampler))
        job_look(dir->job, LOOK_PROCESSES);
    dir->event_work_ms += clock_read_ms(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ms;
}

static void on_leader_exit(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct job_dir *dir = poll->data;
    poll_close(&dir->leader_exit);
    if (dir->job)
        job_look(dir->job, LOOK_PROCESSES);
    ticker_schedule(dir->daemon);
}

void job_dir_watch_leader(struct job_dir *dir)
{
    struct daemon *daemon = dir->daemon;
    if (daemon->mount.version != 1 || !daemon->mount.live || dir->leader_exit)
        return;
    const struct member *leader = members_leader(&dir->job->sampler.members);
    if (!leader || leader->place.pid == dir->leader_pid)
        return;
    dir->leader_pid = leader->place.pid;
    /* Before Linux 5.3 this fails, and the removal of the job's steps is our only cue. */
    int fd = (int)syscall(SYS_pidfd_open, leader->place.pid, 0);
    if (fd >= daemon->fd_limit / 2)
        close(fd);
    else if (fd >= 0)
        dir->leader_exit = poll_open(&daemon->loop, fd, on_leader_exit, dir);
}

void job_dir_layout(const char *parent, char layout[NAME_SIZE])
{
    static const char *const user_parts[] = {"/uid_", "/oar-u"};
    size_t length = strlen(parent);
    for (size_t i = 0; i < COUNT_OF(user_parts); i++) {
        const char *part = strstr(parent, user_parts[i]);
        length = part && (size_t)(part - parent) < length ? (size_t)(part - parent) : length;
    }
    text_clean(layout, NAME_SIZE, parent, length);
}
