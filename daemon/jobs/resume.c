#include "daemon/jobs/resume.h"

#include <string.h>
#include <utlist.h>

#include "daemon/jobs/discovery.h"
#include "daemon/jobs/flush.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/record/record_json.h"

enum { PROVISIONAL_MS = 5000 };

struct notes {
    char path[PATH_MAX];
    int64_t inode, clock_offset_ms;
    bool described;
    struct sampler_marks marks;
};

#define MARK(member)                                                                               \
    {                                                                                              \
        .name = #member, .offset = offsetof(struct notes, marks.member)                            \
    }

static const struct field notes_fields[] = {
    TEXT_FIELD(struct notes, path),
    NUMBER_FIELD(struct notes, inode),
    FIELD_OF(struct notes, clock_offset_ms, .kind = FIELD_SIGNED),
    FLAG_FIELD(struct notes, described),
    MARK(kernel_peak_bytes),
    MARK(inherited_peak_bytes),
    MARK(inherited_refault_pages),
    MARK(earlier_ceiling_bytes),
    MARK(highest_limit_bytes),
    MARK(observed_ms),
    MARK(source_kills),
    MARK(counted_kills),
    MARK(logged_kills),
};
static const struct shape notes_shape = SHAPE(struct notes, notes_fields);

json_t *resume_notes(const struct job *job)
{
    if (!job->dir && !job->may_return)
        return NULL;
    struct notes notes = {.inode = job->inode,
                          .clock_offset_ms = job->clock_offset_ms,
                          .described = job->described,
                          .marks = job->sampler.marks};
    TEXT_SET(notes.path, job->path ? job->path : "");
    return fields_to_json(&notes_shape, &notes, FIELDS_SPARSE);
}

struct job *resume_adopt(struct daemon *daemon, const struct record *record)
{
    struct job *job = job_new(daemon, NULL, clock_wall_ms() - clock_steady_ms(), false);
    if (!job)
        return NULL;
    AUTO_JSON json_t *json = record_to_json(record, FIELDS_LISTS);
    struct error ignored;
    if (sampler_hold(&job->sampler, json, &ignored) < 0) {
        job_free(job);
        return NULL;
    }
    job->scheduler = scheduler_find(record->scheduler);
    job->described = job->counted = true;
    job->ended_steady_ms = clock_steady_ms();
    return job;
}

bool resume_outlives_cgroup(const struct job *job)
{
    const struct scheduler *scheduler = job->scheduler;
    return scheduler && scheduler->ends_with_cgroup &&
           !scheduler->ends_with_cgroup(&job->sampler.record);
}

/* The run ended at some time in the gap, which a reboot cuts short. */
static void close_unseen(struct job *job, bool same_boot)
{
    struct record *record = job_record(job);
    int64_t seen_ms = max_of(record->last_sample_ms, record->start_ms);
    int64_t end_ms =
        max_of(same_boot ? job_now_ms(job) : clock_wall_ms() - clock_steady_ms(), seen_ms);
    record_add_gap(record, seen_ms, end_ms);
    sampler_end_unseen(&job->sampler, end_ms);
    job->may_return = same_boot && resume_outlives_cgroup(job);
}

static void resume_run(struct daemon *daemon, const struct store_meta *previous,
                       const struct record *stored, const json_t *json)
{
    struct notes notes;
    struct error ignored;
    fields_init(&notes_shape, &notes);
    bool same_boot = fields_from_json(&notes_shape, &notes, json, &ignored) == 0 &&
                     text_equal(previous->boot_id, daemon->meta.boot_id);

    /* A record is saved only when it has news. Every flush since vouches that it had none. */
    struct record record = *stored;
    bool running = record.state == STATE_RUNNING;
    if (running && known(record.last_sample_ms))
        record.last_sample_ms =
            max_of(record.last_sample_ms, previous->alive_steady_ms + notes.clock_offset_ms);

    struct job_dir *dir = same_boot ? discovery_find(daemon, notes.path) : NULL;
    dir = dir && dir->inode == notes.inode && !dir->job ? dir : NULL;
    if (dir)
        dir->served = true;
    bool resumes = running && dir && job_dir_has_processes(dir);
    struct job *job = resumes ? job_new(daemon, dir->source, notes.clock_offset_ms, false)
                              : resume_adopt(daemon, &record);
    if (!job)
        return;
    job->counted = true;
    job->described = notes.described;
    if (resumes) {
        sampler_prepend(&job->sampler, &record, &notes.marks, true);
        job_attach(job, dir);
        return;
    }
    job->sampler.marks = notes.marks;
    job->may_return = same_boot;
    if (same_boot) {
        job->clock_offset_ms = notes.clock_offset_ms;
        job->path = strdup(notes.path);
        job->inode = notes.inode;
    }
    if (running)
        close_unseen(job, same_boot);
}

void resume_all(struct daemon *daemon, const struct store_past *past)
{
    LIST_EACH (run, &past->runs)
        resume_run(daemon, &past->meta, &run->record, run->resume);
}

struct job *resume_find_earlier(const struct daemon *daemon, const char *path,
                                const struct job *except)
{
    struct job *job, *latest = NULL;
    DL_FOREACH (daemon->jobs, job)
        if (job != except && !job->dir && job->may_return && job->path &&
            text_equal(job->path, path))
            latest = job;
    return latest;
}

static bool differ(int64_t a, int64_t b)
{
    return known(a) && known(b) && a != b;
}

static bool repeats_a_step(const struct record *earlier, const struct record *later)
{
    LIST_EACH (step, &later->steps)
        LIST_EACH (old, &earlier->steps)
            if (text_equal(step->name, old->name))
                return true;
    return false;
}

static bool is_same_run(struct job *earlier, struct job *later)
{
    const struct record *first = job_record(earlier), *second = job_summarize(later);
    if (differ(first->uid, second->uid) || differ(first->restart_count, second->restart_count))
        return false;
    if (earlier->inode == later->inode)
        return true;
    return resume_outlives_cgroup(earlier) && resume_outlives_cgroup(later) &&
           !repeats_a_step(first, second);
}

/* The earlier run's unsaved points, a point for the time that it held nothing, then the later's. */
static void join_curves(struct job *earlier, struct job *later)
{
    struct ring *ring = &later->sampler.trace.ring;
    const struct record *record = job_record(earlier);
    point_list points = {0};
    ring_copy(&earlier->sampler.trace.ring, UNKNOWN, &points);
    int64_t idle_ms = record->end_ms + 1;
    struct point *idle = idle_ms < job_record(later)->start_ms ? LIST_ADD(&points) : NULL;
    if (idle)
        *idle = (struct point){.time_ms = idle_ms,
                               .peak_total_bytes = record->peak_total_bytes,
                               .limit_bytes = record->limit_bytes};
    ring_copy(ring, UNKNOWN, &points);
    ring_release(ring, NUMBER_MAX);
    LIST_EACH (point, &points)
        ring_push(ring, point);
    list_free(&points);
}

void resume_settle(struct job *job)
{
    if (!job->provisional)
        return;
    job->provisional = false;
    flush_soon(job->daemon);
    struct job *earlier = job->path ? resume_find_earlier(job->daemon, job->path, job) : NULL;
    if (!earlier)
        return;
    if (!is_same_run(earlier, job)) {
        earlier->may_return = false;
        earlier->sampler.changed = true;
        return;
    }
    job_announce_kills(earlier);
    join_curves(earlier, job);
    sampler_prepend(&job->sampler, job_summarize(earlier), &earlier->sampler.marks, false);
    job->counted = earlier->counted;
    job->points_since_thinning = earlier->points_since_thinning;
    job_free(earlier);
}

bool resume_is_overdue(const struct job *job)
{
    return clock_steady_ms() - job->began_steady_ms > PROVISIONAL_MS || job->daemon->stopping;
}
