/* A sweep of a job's processes: the largest, their high-water marks, the owner, and whether any of
 * the user's are left. */
#include <string.h>

#include "lib/model/mappings.h"
#include "lib/model/sampler.h"
#include "lib/model/sampler_state.h"

static void visit_member(void *context, const struct member *member,
                         const struct process_status *before)
{
    struct sampler *sampler = context;
    const struct process_status *status = &member->status;
    if (!known(status->peak_rss_bytes) || member->place.scheduler_only)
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
    steps_credit(&sampler->steps, member->place.step_key, &spike);
}

void sampler_note_exit(struct sampler *sampler, const struct process_status *status, int64_t now_ms)
{
    struct member member = {.read = true, .status = *status};
    const struct member *seen = members_find(&sampler->members, status->pid);
    struct process_status before = seen ? seen->status : (struct process_status){0};
    /* The look ends a window, and in that one the process reached its peak. */
    sampler_look(sampler, LOOK_PROCESSES, now_ms);
    visit_member(sampler, &member, &before);
    struct point after = sampler_point(sampler, now_ms);
    trace_add_tick(&sampler->trace, &after);
}

/* The largest processes as of the previous sweep: the list from just before a kill. */
static void remember_largest(struct sampler *sampler)
{
    sampler->recent_processes.count = 0;
    LIST_EACH (member, &sampler->members.list) {
        struct process process = {.pid = member->place.pid,
                                  .peak_rss_bytes = member->status.peak_rss_bytes};
        memcpy(process.command, member->status.command, sizeof process.command);
        if (process.peak_rss_bytes > 0 && (member_is_users(member) || sampler->record.uid == 0))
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

void sampler_sweep(struct sampler *sampler, bool relist, int64_t now_ms)
{
    struct members *members = &sampler->members;
    if (relist) {
        if (!members_sweeping(members)) {
            sampler->window = sampler->next_window;
            sampler->next_window = (struct peak_window){sampler->peak.latest, 0, false};
            sampler->swept = sampler->now;
        }
        sampler->swept_ms = now_ms;
        steps_read(&sampler->steps, sampler->source, &sampler->peak, now_ms);
        remember_largest(sampler);
        /* In this order, the counter of a directory that is found empty has its final value. */
        sampler->just_listed = members_list(members, sampler->source, now_ms) == 0;
        sampler_count_kills(sampler, now_ms);
        if (!sampler->just_listed)
            return;
    }
    members_read(members, sampler->source, visit_member, sampler);
    if (!members_sweeping(members))
        sampler->peak.unexplained_bytes = UNKNOWN;
    note_workload(sampler);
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
