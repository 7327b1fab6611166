/* A sweep of a job's processes: the largest, their high-water marks, the owner, and whether any of
 * the user's are left. */
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/mappings.h"
#include "lib/model/sampler.h"
#include "lib/model/sampler_state.h"

static void visit_member(void *context, const struct member *member,
                         const struct process_status *before)
{
    struct sampler *sampler = context;
    const struct process_status *status = &member->status;
    if (!known(status->peak_rss_bytes) || member->place.scheduler_only || member_is_waiter(member))
        return;
    struct process process = {.pid = status->pid, .peak_rss_bytes = status->peak_rss_bytes};
    memcpy(process.command, status->command, sizeof process.command);
    /* Root's processes in a user's job are the scheduler's, or have yet to become the user's. */
    if (*status->command && (status->uid != 0 || sampler->record.uid == 0))
        sampler->changed |=
            process_list_offer(&sampler->record.processes, RECORD_MAX_PROCESSES, &process) &&
            trace_differs(status->peak_rss_bytes, before->peak_rss_bytes);
    if (status->peak_rss_bytes <= before->peak_rss_bytes)
        return;

    int64_t now_ms = sampler->record.last_sample_ms;
    struct peak_value spike = peak_observe_process(&sampler->peak, &sampler->window, before, status,
                                                   sampler->record.limit_bytes, now_ms);
    if (!known(spike.bytes))
        return;
    sampler->window.highest_bytes = spike.bytes;
    sampler_trace_spike(sampler, &spike, now_ms);
    programs_confirm_mark(sampler->programs, status->pid);
    steps_credit(&sampler->steps, member->place.step_key, &spike);
}

static void note_faults(struct sampler *sampler, int64_t now_ms)
{
    struct reading *faulted = sampler->faulted;
    size_t last = COUNT_OF(sampler->faulted) - 1;
    if (!peak_faults_cover(&faulted[last], &sampler->peak.latest, peak_slack_bytes(0)))
        return;
    memmove(faulted, faulted + 1, last * sizeof *faulted);
    faulted[last] = sampler->peak.latest;
    sampler->faulted_ms = now_ms;
}

/* A mark that a parent learns of may be a grandchild's, and sweeps since its end have found no
 * faults. So the window goes back over the last two that had any: one alone may have begun after
 * the faults that it needs, as they are read later than the sizes. */
static void widen_window(struct sampler *sampler, int64_t now_ms)
{
    enum { LATELY_MS = 2000 }; /* the curve gets the spike now, and so not an older one */
    if (now_ms - sampler->faulted_ms <= LATELY_MS)
        sampler->window = (struct peak_window){sampler->faulted[0], sampler->peak.estimate.bytes,
                                               sampler->window.blind};
}

void sampler_note_exit(struct sampler *sampler, const struct process_status *status, int64_t now_ms)
{
    struct member member = {.read = true, .status = *status};
    const struct member *seen = members_find(&sampler->members, status->pid);
    struct process_status before = seen ? seen->status : (struct process_status){0};
    /* The look ends a window, and as a rule the process reached its peak in that one. */
    sampler_look(sampler, LOOK_PROCESSES, now_ms);
    if (!*status->command)
        widen_window(sampler, now_ms);
    visit_member(sampler, &member, &before);
    struct process_exit exit = {.pid = (int32_t)status->pid,
                                .uid = status->uid,
                                .start_ms = now_ms,
                                .end_ms = now_ms,
                                .peak_rss_bytes = status->peak_rss_bytes};
    TEXT_SET(exit.command, status->command);
    if (*exit.command)
        sampler_take_exit(sampler, &exit, now_ms);
    sampler_trace_latest(sampler, trace_add_tick, now_ms);
}

/* The largest processes as of the previous sweep: the list from just before a kill. */
static void remember_largest(struct sampler *sampler)
{
    sampler->recent_processes.count = 0;
    LIST_EACH (member, &sampler->members.list) {
        struct process process = {.pid = member->place.pid,
                                  .peak_rss_bytes = member->status.peak_rss_bytes};
        memcpy(process.command, member->status.command, sizeof process.command);
        if (process.peak_rss_bytes > 0 && !member_is_waiter(member) &&
            (member_is_users(member) || sampler->record.uid == 0))
            process_list_offer(&sampler->recent_processes, KILL_MAX_PROCESSES, &process);
    }
}

static void note_workload(struct sampler *sampler)
{
    struct record *record = &sampler->record;
    const struct member *leader = known(record->uid) ? NULL : members_leader(&sampler->members);
    if (leader) {
        record->uid = leader->status.uid;
        sampler->changed = true;
    }
    bool working = false;
    LIST_EACH (member, &sampler->members.list)
        working |= !member->place.scheduler_only &&
                   (member_is_users(member) || !member->read || record->uid == 0);
    sampler->saw_work |= working;
    sampler->work_is_over = !working && (sampler->saw_work || sampler->source->removed_step_count ||
                                         !sampler->members.list.count);
    record->rss_bytes = members_rss_bytes(&sampler->members);
}

static void note_overlap(struct sampler *sampler)
{
    struct record *record = &sampler->record;
    int64_t bytes = overlap_observe(&sampler->overlap, &sampler->members, record->uid == 0,
                                    record->needed_bytes, or_zero(sampler->peak.estimate.bytes));
    record->peak_overlap_bytes = max_of(record->peak_overlap_bytes, bytes);
}

/* No process can start, run a new program or grow without a page fault, and none shrinks without a
 * change of the total. It can take another name or uid, so it is read now and then all the same. */
static bool stood_still(const struct sampler *sampler)
{
    enum { MOST_SKIPPED_SWEEPS = 5 };
    const struct reading *now = &sampler->now, *then = &sampler->swept;
    return now->parts.faults > 0 && now->parts.faults == then->parts.faults &&
           now->total_bytes == then->total_bytes && sampler->skipped_sweeps < MOST_SKIPPED_SWEEPS;
}

void sampler_sweep(struct sampler *sampler, enum sweep sweep, int64_t now_ms)
{
    struct members *members = &sampler->members;
    if (sweep != SWEEP_ON) {
        bool still = sweep == SWEEP_ROUTINE && stood_still(sampler);
        /* One listing has borne that out, and the kernel will say if the job empties. */
        if (still && sampler->skipped_sweeps && source_reports_all(sampler->source) &&
            !sampler->source->relist_all) {
            sampler->skipped_sweeps++;
            sampler_count_kills(sampler, now_ms);
            return;
        }
        size_t former_count = members->list.count;
        if (!members_sweeping(members)) {
            sampler->window = sampler->next_window;
            sampler->next_window = (struct peak_window){sampler->peak.latest, 0, false};
            sampler->swept = sampler->now;
            note_faults(sampler, now_ms);
        }
        sampler->swept_ms = now_ms;
        steps_read(&sampler->steps, sampler->source, &sampler->peak, now_ms);
        remember_largest(sampler);
        /* In this order, the counter of a directory that is found empty has its final value. */
        sampler->just_listed = members_list(members, sampler->source, now_ms) == 0;
        sampler_count_kills(sampler, now_ms);
        if (!sampler->just_listed)
            return;
        bool skipped = still && members->list.count == former_count && members_skip(members);
        sampler->skipped_sweeps = skipped ? sampler->skipped_sweeps + 1 : 0;
        if (skipped)
            return;
    }
    members_read(members, sampler->source, visit_member, sampler);
    if (!members_sweeping(members))
        sampler->peak.unexplained_bytes = UNKNOWN;
    note_workload(sampler);
    leftover_observe(&sampler->leftover, sampler->source, members, &sampler->now,
                     sampler->work_is_over);
    programs_sweep(sampler->programs, members, &sampler->now.parts, sampler->record.uid == 0,
                   now_ms);
    sampler->changed |=
        mappings_observe(&sampler->record, &sampler->now.parts, members, sampler->source);
    if (!members_sweeping(members))
        note_overlap(sampler);
}

const struct members *sampler_members(const struct sampler *sampler)
{
    return &sampler->members;
}

bool sampler_has_just_listed(const struct sampler *sampler)
{
    return sampler->just_listed;
}

bool sampler_saw_work(const struct sampler *sampler)
{
    return sampler->saw_work;
}

bool sampler_work_is_over(const struct sampler *sampler)
{
    return sampler->work_is_over;
}
