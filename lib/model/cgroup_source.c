#include "lib/model/cgroup_source.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"
#include "lib/kernel/page.h"
#include "lib/kernel/status_cache.h"

/* A job may own its subtree and fill it with directories. Past these bounds its memory is still
 * counted, and only the processes there go unlisted. */
enum {
    MAX_DIRS = 1024,           /* a directory for each task of the widest node, and room to spare */
    MAX_DEPTH = 6,             /* Slurm's tasks are three deep, and a container adds two or three */
    MAX_WATCHES = 128,         /* besides its tasks': all jobs share one quota of inotify watches */
    MAX_PROCS_BYTES = 4 << 20, /* half a million pids, far more than are followed */
};

/* The kernel gives about a page at a time, so one read that brings less than this has brought all.
 */
enum { SHORT_PROCS_BYTES = 2048 };

struct inner_dir {
    char *path;
    ino_t inode;
    struct job_part part;
    int32_t step_key;
    bool starts_step, starts_task, present, empty;
    bool count_is_final; /* `kills` was read while it was empty, or has been given up for lost */
    int watch, procs_fd;
    int64_t limit_bytes;
    int64_t kills, limit_hits; /* its own counters, as last read */
    int64_t inner_hits;        /* of a limit that the job set here, as of the latest kill */
};

/* What a directory takes from the one above it. */
struct parent {
    int32_t step_key;
    bool in_task;
};

struct cgroup_source {
    struct source source;
    struct cgroup cgroup;
    int proc_fd;
    struct status_cache statuses;
    const struct scheduler *scheduler;
    struct dir_observer observer;
    LIST_OF(struct inner_dir) dirs;
    int32_t last_step_key;
    int watch_count;       /* of those that MAX_WATCHES bounds */
    int64_t v1_limit_hits; /* in all directories, also those that are gone */
    struct source_kills kills;
    int64_t raw_kills; /* v2's counter for the whole job, as last read */
    bool was_halted;
};

static struct cgroup_source *self_of(struct source *source)
{
    return (struct cgroup_source *)source;
}

static struct source_step *find_step(struct cgroup_source *self, int32_t key)
{
    LIST_EACH (step, &self->source.steps)
        if (step->key == key)
            return step;
    return NULL;
}

static struct inner_dir *add_dir(struct cgroup_source *self, const char *path, ino_t inode,
                                 const struct parent *parent)
{
    char *copy = self->dirs.count < MAX_DIRS ? strdup(path) : NULL;
    struct inner_dir *dir = copy ? LIST_ADD(&self->dirs) : NULL;
    if (!dir) {
        free(copy);
        return NULL;
    }
    *dir = (struct inner_dir){
        .path = copy, .inode = inode, .step_key = parent->step_key, .watch = -1, .procs_fd = -1};
    scheduler_classify(text_equal(path, ".") ? NULL : self->scheduler, path, &dir->part);
    dir->starts_task = known(dir->part.task) && !parent->in_task;
    struct source_step *step =
        *dir->part.step && parent->step_key == NO_STEP ? LIST_ADD(&self->source.steps) : NULL;
    if (step) {
        dir->starts_step = true;
        dir->step_key = step->key = ++self->last_step_key;
        TEXT_SET(step->name, dir->part.step);
    }
    return dir;
}

/* Only v1 has no counter on the job that takes in those below it. */
static void lose_count(struct cgroup_source *self, struct inner_dir *dir)
{
    self->kills.lost_count += self->cgroup.mount->version == 1 && !dir->count_is_final;
    dir->count_is_final = true;
}

static void drop_dir(struct cgroup_source *self, size_t index)
{
    struct inner_dir *dir = &self->dirs.items[index];
    struct source_step *step = dir->starts_step ? find_step(self, dir->step_key) : NULL;
    if (step) {
        LIST_REMOVE(&self->source.steps, (size_t)(step - self->source.steps.items));
        self->source.removed_step_count++;
    }
    lose_count(self, dir);
    if (dir->watch >= 0) {
        self->observer.unwatch(self->observer.context, dir->watch);
        self->watch_count -= !dir->starts_task;
    }
    close_fd(&dir->procs_fd);
    free(dir->path);
    LIST_REMOVE(&self->dirs, index);
}

static void watch_dir(struct cgroup_source *self, struct inner_dir *dir)
{
    if (dir->watch >= 0 || !self->observer.watch ||
        (!dir->starts_task && self->watch_count >= MAX_WATCHES))
        return;
    dir->watch = self->observer.watch(self->observer.context, dir->path);
    self->watch_count += dir->watch >= 0 && !dir->starts_task;
    self->source.lacks_watches |= dir->watch == -ENOSPC;
}

/* The cgroup file system counts a directory's children in its links, which saves reading it. */
static bool is_leaf(const struct cgroup_source *self, const char *path)
{
    enum { LINKS_OF_A_LEAF = 2 };
    struct stat status;
    return self->cgroup.mount->live && fstatat(self->cgroup.dir_fd, path, &status, 0) == 0 &&
           status.st_nlink == LINKS_OF_A_LEAF;
}

/* Watches a directory before reading it, so that no child slips in between. */
static void scan_dir(struct cgroup_source *self, const char *path, ino_t inode,
                     const struct parent *parent, int depth)
{
    struct inner_dir *dir = NULL;
    LIST_EACH (each, &self->dirs)
        if (each->inode == inode && text_equal(each->path, path))
            dir = each;
    dir = dir ? dir : add_dir(self, path, inode, parent);
    if (!dir)
        return;
    dir->present = true;
    struct parent as_parent = {dir->step_key, known(dir->part.task)};
    watch_dir(self, dir);
    if (depth == MAX_DEPTH || (dir->starts_task && is_leaf(self, path)))
        return;

    AUTO_CLOSEDIR DIR *entries = file_open_dir(self->cgroup.dir_fd, path);
    if (!entries)
        return;
    for (struct dirent *entry; (entry = readdir(entries));) {
        if (entry->d_type != DT_DIR || text_equal(entry->d_name, ".") ||
            text_equal(entry->d_name, ".."))
            continue;
        char child[MAX_DEPTH * (NAME_MAX + 1)];
        snprintf(child, sizeof child, "%s%s%s", depth ? path : "", depth ? "/" : "", entry->d_name);
        scan_dir(self, child, entry->d_ino, &as_parent, depth + 1);
    }
}

static void refresh(struct source *source)
{
    struct cgroup_source *self = self_of(source);
    LIST_EACH (dir, &self->dirs)
        dir->present = false;
    source->lacks_watches = false;
    scan_dir(self, ".", 0, &(struct parent){.step_key = NO_STEP}, 0);
    for (size_t i = self->dirs.count; i-- > 0;)
        if (!self->dirs.items[i].present)
            drop_dir(self, i);

    /* A cgroup that has just been removed reads as one with no limit. */
    struct memory_limits limits;
    int64_t total_bytes;
    cgroup_read_limits(&self->cgroup, &limits);
    if (cgroup_read_total(&self->cgroup, &total_bytes) == 0)
        source->limits = limits;

    source->reports_changes = source->relist_all = true;
    LIST_EACH (step, &source->steps)
        step->limit_bytes = UNKNOWN;
    LIST_EACH (dir, &self->dirs) {
        source->reports_changes &= dir->watch >= 0;
        struct source_step *step =
            dir->starts_step || dir->part.limits_step ? find_step(self, dir->step_key) : NULL;
        dir->limit_bytes = text_equal(dir->path, ".") ? source->limits.hard_bytes : UNKNOWN;
        if (!step)
            continue;
        dir->limit_bytes = cgroup_read_limit(self->cgroup.mount, self->cgroup.dir_fd, dir->path);
        step->limit_bytes = min_known(step->limit_bytes, dir->limit_bytes);
    }
}

/* A task's list stays open if it may: v1 serves a stale list to such a descriptor, and one that
 * stops short of the end holds on to a process. */
static ssize_t read_short_list(struct cgroup_source *self, struct inner_dir *dir, const char *path,
                               char text[SHORT_PROCS_BYTES])
{
    AUTO_CLOSE int fd = take_fd(&dir->procs_fd);
    ssize_t length = fd < 0 ? -EBADF : file_reread(fd, text, SHORT_PROCS_BYTES);
    if (length < 0) {
        close_fd(&fd);
        fd = file_open(self->cgroup.dir_fd, path);
        length = fd < 0 ? fd : file_reread(fd, text, SHORT_PROCS_BYTES);
    }
    if (dir->starts_task && self->cgroup.mount->version == 2 && length >= 0 &&
        length < SHORT_PROCS_BYTES - 1 &&
        fd < min_of(self->cgroup.keep_below_fd, pages_in(FILE_FEW_BYTES)))
        dir->procs_fd = take_fd(&fd);
    return length;
}

/* Returns the length of the list, or a negative errno. */
static ssize_t list_dir(struct cgroup_source *self, struct inner_dir *dir,
                        source_process_list *processes)
{
    char path[PATH_MAX], short_text[SHORT_PROCS_BYTES];
    AUTO_FREE char *long_text = NULL;
    snprintf(path, sizeof path, "%s/cgroup.procs", dir->path);
    ssize_t length = read_short_list(self, dir, path, short_text);
    if (length == (ssize_t)sizeof short_text - 1)
        length = file_read_all(self->cgroup.dir_fd, path, MAX_PROCS_BYTES, &long_text);
    const char *cursor = length <= 0 ? "" : long_text ? long_text : short_text;
    for (; *cursor && processes->count < SOURCE_MAX_PROCESSES; cursor += *cursor != '\0') {
        int64_t pid = text_take_number(&cursor);
        struct source_process *added = pid > 0 && pid <= INT32_MAX ? LIST_ADD(processes) : NULL;
        if (added)
            *added = (struct source_process){(int32_t)pid, dir->step_key, dir->part.scheduler_only};
    }
    return length;
}

static int list_processes(struct source *source, source_process_list *processes)
{
    struct cgroup_source *self = self_of(source);
    LIST_EACH (dir, &self->dirs) {
        /* Forking never fills an empty directory, and moving a process into one is reported. */
        if (dir->empty && source->reports_changes && !source->relist_all)
            continue;
        ssize_t length = list_dir(self, dir, processes);
        if (length == -EMFILE || length == -ENFILE || length == -ENOMEM)
            return (int)length;
        dir->empty = length == 0;
    }
    source->relist_all = false;
    status_cache_expire(&self->statuses);
    return 0;
}

/* v2 counts the times that a limit could not be met, and v1 only those that it was reached. */
static int64_t read_inner_hits(const struct cgroup_source *self, const struct inner_dir *dir)
{
    if (self->cgroup.mount->version == 1)
        return cgroup_read_local_hits(&self->cgroup, dir->path);
    struct oom_counters own;
    cgroup_read_local_oom(&self->cgroup, dir->path, &own);
    return own.limit_ooms;
}

/* The tightest limit that the job has set around `victims` and has hit since the last kill there.
 */
static int64_t inner_limit_hit(struct cgroup_source *self, const struct inner_dir *victims)
{
    int64_t bytes = UNKNOWN;
    LIST_EACH (dir, &self->dirs) {
        if (!text_below(victims->path, dir->path) ||
            scheduler_limit_scope(self->scheduler, dir->path) != SCOPE_INNER)
            continue;
        int64_t hits = read_inner_hits(self, dir);
        if (hits > dir->inner_hits)
            bytes = min_known(
                bytes, cgroup_read_limit(self->cgroup.mount, self->cgroup.dir_fd, dir->path));
        dir->inner_hits = max_of(dir->inner_hits, hits);
    }
    return bytes;
}

/* HTCondor 9.0 to 10.4 switch v1's killer off. The kernel then halts a job at its limit, and the
 * scheduler ends it. Returns 1 the first time that the job is found so. */
static int64_t note_halt(struct cgroup_source *self, const struct oom_counters *job)
{
    if (known(job->killer_off))
        self->kills.left_to_scheduler = job->killer_off;
    if (self->was_halted || !self->kills.left_to_scheduler || job->under_oom <= 0)
        return 0;
    self->was_halted = true;
    struct kill_site *site = LIST_ADD(&self->source.kill_sites);
    if (site)
        *site = (struct kill_site){
            .task = UNKNOWN, .count = 1, .inner_limit_bytes = UNKNOWN, .by_scheduler = true};
    return 1;
}

/* Reads each directory's own counter, notes where one rose, and returns the rise in all. */
static int64_t locate_kills(struct cgroup_source *self, bool *readable)
{
    int64_t rise = 0;
    LIST_EACH (dir, &self->dirs) {
        struct oom_counters own;
        int result = cgroup_read_local_oom(&self->cgroup, dir->path, &own);
        if (text_equal(dir->path, "."))
            rise += note_halt(self, &own);
        if (result < 0) {
            lose_count(self, dir);
            continue;
        }
        *readable = true;
        dir->count_is_final = dir->empty;
        if (own.kills <= dir->kills)
            continue;
        struct kill_site *site = LIST_ADD(&self->source.kill_sites);
        if (site) {
            *site = (struct kill_site){.task = dir->part.task,
                                       .count = own.kills - dir->kills,
                                       .inner_limit_bytes = inner_limit_hit(self, dir)};
            TEXT_SET(site->step, dir->part.step);
        }
        rise += own.kills - dir->kills;
        dir->kills = own.kills;
    }
    return rise;
}

static int read_v2_kills(struct cgroup_source *self)
{
    struct oom_counters all, own;
    int result = cgroup_read_oom(&self->cgroup, &all);
    self->source.reports_counters = cgroup_notifies_of_counters(&self->cgroup);
    if (result < 0 || all.kills == self->raw_kills)
        return result;
    self->raw_kills = all.kills;
    struct source_kills *kills = &self->kills;
    *kills = (struct source_kills){.counts_victims_once = known(all.group_kills)};
    /* A group kill counts its first victim twice, unless that died before the rest were killed. */
    kills->victims =
        max_of(all.kills - or_zero(all.group_kills), min_of(all.group_kills, all.kills));
    bool readable = cgroup_read_local_oom(&self->cgroup, ".", &own) == 0;
    kills->job_ooms = or_zero(readable ? own.limit_ooms : all.limit_ooms);
    kills->step_ooms = max_of(all.limit_ooms - kills->job_ooms, 0);
    locate_kills(self, &readable);
    return 0;
}

static int read_kills(struct source *source, struct source_kills *kills)
{
    struct cgroup_source *self = self_of(source);
    int result;
    if (self->cgroup.mount->version == 2) {
        result = read_v2_kills(self);
    } else {
        /* v1 counts on the victim's own directory, and forgets when that is removed. */
        bool readable = false;
        self->kills.victims += locate_kills(self, &readable);
        self->kills.job_ooms = self->kills.step_ooms = UNKNOWN;
        result = readable || self->was_halted ? 0 : -ENOTSUP;
    }
    *kills = self->kills;
    return result;
}

/* v1 counts on the innermost directory whose limit was hit, which may be a step's. */
static int64_t count_v1_limit_hits(struct cgroup_source *self)
{
    LIST_EACH (dir, &self->dirs) {
        int64_t hits =
            known(dir->limit_bytes) ? cgroup_read_local_hits(&self->cgroup, dir->path) : UNKNOWN;
        if (!known(hits))
            continue;
        /* Anyone who may write the counter can reset it. */
        int64_t rise = hits >= dir->limit_hits ? hits - dir->limit_hits : hits;
        self->v1_limit_hits = min_of(or_zero(self->v1_limit_hits) + rise, NUMBER_MAX);
        dir->limit_hits = hits;
    }
    return self->v1_limit_hits;
}

static void read_strain(struct source *source, struct strain_counters *counters)
{
    struct cgroup_source *self = self_of(source);
    if (self->cgroup.mount->version == 2)
        cgroup_read_strain(&self->cgroup, counters);
    else
        *counters = (struct strain_counters){UNKNOWN, count_v1_limit_hits(self), UNKNOWN};
}

static int read_step(struct source *source, int32_t key, struct reading *reading)
{
    struct cgroup_source *self = self_of(source);
    LIST_EACH (dir, &self->dirs) {
        if (!dir->starts_step || dir->step_key != key)
            continue;
        struct cgroup step;
        int result = cgroup_open(&step, self->cgroup.mount, self->cgroup.dir_fd, dir->path, 0);
        if (result < 0)
            return result;
        reading->kernel_peak_bytes = cgroup_read_peak(&step);
        result = cgroup_read_total(&step, &reading->total_bytes);
        if (result == 0)
            result = cgroup_read_parts(&step, &reading->parts);
        cgroup_close(&step);
        return result;
    }
    return -ENODEV;
}

static int read_total(struct source *source, int64_t *bytes)
{
    return cgroup_read_total(&self_of(source)->cgroup, bytes);
}

static int64_t read_peak(struct source *source)
{
    return cgroup_read_peak(&self_of(source)->cgroup);
}

static int64_t read_peak_with_swap(struct source *source, int64_t peak_bytes)
{
    return cgroup_read_peak_with_swap(&self_of(source)->cgroup, peak_bytes);
}

static int read_parts(struct source *source, struct memory_parts *parts)
{
    self_of(source)->cgroup.skip_swap = source->node_has_no_swap;
    return cgroup_read_parts(&self_of(source)->cgroup, parts);
}

static int read_process(struct source *source, int64_t pid, struct process_status *status)
{
    struct cgroup_source *self = self_of(source);
    return status_cache_read(&self->statuses, self->proc_fd, self->cgroup.keep_below_fd, pid,
                             status);
}

static void free_source(struct source *source)
{
    struct cgroup_source *self = self_of(source);
    while (self->dirs.count)
        drop_dir(self, self->dirs.count - 1);
    list_free(&self->dirs);
    list_free(&source->steps);
    list_free(&source->kill_sites);
    status_cache_free(&self->statuses);
    cgroup_close(&self->cgroup);
    free(self);
}

int cgroup_source_open(const struct cgroup_source_setup *setup, struct source **source)
{
    struct cgroup_source *self = malloc(sizeof *self);
    if (!self)
        return -ENOMEM;
    *self = (struct cgroup_source){
        .source = {.read_total = read_total,
                   .read_peak = read_peak,
                   .read_parts = read_parts,
                   .read_kills = read_kills,
                   .list_processes = list_processes,
                   .read_process = read_process,
                   .refresh = refresh,
                   .read_peak_with_swap = read_peak_with_swap,
                   .read_strain = read_strain,
                   .read_step = read_step,
                   .free = free_source,
                   .limits = {UNKNOWN, UNKNOWN, UNKNOWN},
                   .cap_bytes = UNKNOWN,
                   .wrapper = setup->scheduler ? setup->scheduler->wrapper : NULL,
                   .cgroup_version = setup->mount->version},
        .proc_fd = setup->proc_fd,
        .scheduler = setup->scheduler,
        .observer = setup->observer,
        .v1_limit_hits = UNKNOWN,
    };
    int result = cgroup_open(&self->cgroup, setup->mount, setup->mount->fd, setup->path,
                             setup->keep_below_fd);
    if (result == 0 && self->cgroup.dir_fd >= setup->refuse_from_fd)
        result = -EMFILE;
    if (result < 0) {
        cgroup_close(&self->cgroup);
        free(self);
        return result;
    }
    *source = &self->source;
    return 0;
}
