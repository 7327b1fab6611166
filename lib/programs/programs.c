/* Follows the processes from sweep to sweep, and divides the job among them. */
#include "lib/programs/programs.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/programs/label.h"
#include "lib/programs/programs_state.h"
#include "lib/programs/shares.h"

enum {
    /* An exit record, a label or the kernel log can tell of a process after it has left. */
    MOST_LEAVERS = 64,
    /* In a job that is always letting go of something, forks must get their copies some time. */
    LONGEST_SHEDDING_MS = 10000,
};

struct programs *programs_new(struct tally *tally)
{
    struct programs *programs = calloc(1, sizeof *programs);
    if (programs)
        *programs = (struct programs){.tally = tally, .shedding_since_ms = UNKNOWN};
    return programs;
}

void programs_free(struct programs *programs)
{
    if (!programs)
        return;
    list_free(&programs->runners);
    list_free(&programs->leavers);
    rises_free(&programs->rises);
    free(programs);
}

struct runner *runners_find(const runner_list *runners, int64_t pid)
{
    struct runner key;
    key.pid = (int32_t)pid;
    return runners->count
               ? bsearch(&key, runners->items, runners->count, sizeof key, compare_leading_pids)
               : NULL;
}

/* Whether the process still runs what it did when it was last read. */
static bool runner_runs(const struct runner *runner, const char *command)
{
    return strncmp(runner->command, command, COMMAND_SIZE - 1) == 0 ||
           (label_is_thread_name(command) && label_needs_arguments(runner->command));
}

struct runner *programs_find(const struct programs *programs, int64_t pid, const char *command)
{
    struct runner *runner = runners_find(&programs->runners, pid);
    if (runner && runner_runs(runner, command))
        return runner;
    for (size_t i = programs->leavers.count; i--;)
        if (programs->leavers.items[i].pid == pid &&
            runner_runs(&programs->leavers.items[i], command))
            return &programs->leavers.items[i];
    return NULL;
}

void programs_settle(struct programs *programs, struct runner *runner)
{
    if (runner->payee.waiting_pid)
        tally_settle(programs->tally, runner->payee.waiting_pid, runner->payee.label);
    runner->payee.waiting_pid = 0;
}

static void remember_leaver(struct programs *programs, struct runner *runner)
{
    if (programs->leavers.count == MOST_LEAVERS) {
        programs_settle(programs, programs->leavers.items);
        LIST_REMOVE(&programs->leavers, 0);
    }
    if (!runner->ask_count)
        programs_settle(programs, runner);
    struct runner *leaver = *runner->payee.label ? LIST_ADD(&programs->leavers) : NULL;
    if (leaver)
        *leaver = *runner;
    else
        programs_settle(programs, runner);
}

static struct runner newcomer(const struct process_status *status, bool is_work, int64_t now_ms)
{
    struct runner runner = {.pid = (int32_t)status->pid, .is_new = true, .came_ms = now_ms};
    TEXT_SET(runner.command, status->command);
    if (is_work)
        label_bare(runner.payee.label, status->command);
    runner.wants_label = is_work && label_needs_arguments(status->command);
    runner.payee.waiting_pid = runner.wants_label ? runner.pid : 0;
    return runner;
}

static void take_status(struct programs *programs, struct runner *runner,
                        const struct process_status *status, int64_t now_ms)
{
    runner->parent_pid = (int32_t)status->parent_pid;
    runner->uid = status->uid;
    int64_t private_bytes = or_zero(status->anon_bytes) + or_zero(status->swap_bytes);
    programs->shed_bytes += max_of(runner->private_bytes - private_bytes, 0);
    runner->private_bytes = private_bytes;
    runner->held_bytes = runner->private_bytes + or_zero(status->shmem_bytes);
    runner->most_file_bytes = max_of(runner->most_file_bytes, status->file_bytes);
    int64_t own_bytes = status->peak_rss_bytes - runner->most_file_bytes;
    if (status->peak_rss_bytes > runner->mark_bytes && own_bytes > runner->held_bytes + MIB) {
        int64_t program_bytes = own_bytes + runner->beside_bytes;
        int64_t sure_bytes = runner->pid == programs->confirmed_pid ? program_bytes : UNKNOWN;
        tally_claim(programs->tally, &runner->payee, program_bytes, sure_bytes, runner->read_ms,
                    now_ms);
    }
    runner->mark_bytes = status->peak_rss_bytes;
    runner->read_ms = now_ms;
}

/* The scheduler's process forks and becomes the user before it runs the job's command. */
static bool is_launchers_fork(const struct members *members, const struct member *member,
                              bool roots_job)
{
    const struct member *parent = members_find(members, member->status.parent_pid);
    return parent && parent->read && !member_is_work(parent, roots_job) &&
           member->status.anon_bytes < 4 * SMALL_BYTES &&
           text_equal(parent->status.command, member->status.command);
}

/* Makes the new list. What stays in the old one with a pid has left, or runs something else. */
static runner_list follow_members(struct programs *programs, const struct members *members,
                                  bool roots_job, int64_t now_ms)
{
    size_t capacity = members->list.count + 1;
    runner_list runners = {calloc(capacity, sizeof(struct runner)), 0, capacity};
    struct runner *old = programs->runners.items;
    size_t old_count = programs->runners.count, next = 0;
    for (size_t i = 0; runners.items && i < members->list.count; i++) {
        const struct member *member = &members->list.items[i];
        const struct process_status *status = &member->status;
        if (!member->read || !known(status->peak_rss_bytes))
            continue;
        while (next < old_count && old[next].pid < member->place.pid)
            next++;
        bool is_work =
            member_is_work(member, roots_job) && !is_launchers_fork(members, member, roots_job);
        struct runner *same =
            next < old_count && old[next].pid == member->place.pid ? &old[next] : NULL;
        struct runner *runner = &runners.items[runners.count++];
        if (same && runner_runs(same, status->command) && is_work == (*same->payee.label != '\0') &&
            !member_mark_restarted(status->peak_rss_bytes, same->mark_bytes)) {
            *runner = *same;
            runner->is_new = false;
            same->pid = 0;
        } else {
            if (same)
                programs_settle(programs, same);
            *runner = newcomer(status, is_work, now_ms);
            runner->pid = member->place.pid;
            runner->read_ms = programs->swept_ms;
        }
        if (runner->is_new || (i >= members->fresh_from && i < members->cursor))
            take_status(programs, runner, status, now_ms);
        programs->may_want_labels |= runner->wants_label;
        programs->may_be_waiting |= runner->payee.waiting_pid != 0;
    }
    return runners;
}

const struct runner *runners_find_like_parent(const runner_list *runners,
                                              const struct runner *runner)
{
    const struct runner *parent = runners_find(runners, runner->parent_pid);
    return parent && parent != runner && *parent->payee.label &&
                   runner_runs(parent, runner->command)
               ? parent
               : NULL;
}

/* A new child with its parent's name is a fork, or the same interpreter with another script. They
 * are all forks, and need no question, if the job was not charged for what they came with. */
static void find_forks(struct programs *programs, runner_list *runners, int64_t pool_bytes)
{
    int64_t sum_bytes = 0, forked_bytes = 0, least_bytes = NUMBER_MAX;
    LIST_EACH (runner, runners) {
        const struct runner *parent =
            runner->is_new ? runners_find_like_parent(runners, runner) : NULL;
        sum_bytes = min_of(sum_bytes + runner->private_bytes, NUMBER_MAX);
        if (!parent)
            continue;
        runner->forked_bytes = min_of(runner->private_bytes, parent->private_bytes);
        if (runner->forked_bytes < 4 * SMALL_BYTES ||
            runner->forked_bytes < parent->private_bytes / 2)
            continue;
        forked_bytes = min_of(forked_bytes + runner->forked_bytes, NUMBER_MAX);
        least_bytes = min_of(least_bytes, runner->forked_bytes);
    }
    int64_t excess_bytes = max_of(sum_bytes - pool_bytes, 0);
    int64_t uncharged_bytes = excess_bytes - programs->excess_bytes;
    programs->excess_bytes = excess_bytes;
    /* A child that grows while the job is read is not charged yet either, but by no such amount. */
    if (!forked_bytes || llabs(uncharged_bytes - forked_bytes) > least_bytes / 4)
        return;
    LIST_EACH (runner, runners) {
        const struct runner *parent =
            runner->is_new ? runners_find_like_parent(runners, runner) : NULL;
        if (!parent || parent->wants_label || runner->forked_bytes < least_bytes)
            continue;
        memcpy(runner->payee.label, parent->payee.label, LABEL_SIZE);
        runner->wants_label = false;
        programs_settle(programs, runner);
    }
}

/* A process stops showing its memory before the job is rid of it. The sums cannot tell that from
 * forks which have copied their pages, so while it may be so the forks share what they did. */
static bool is_shedding(struct programs *programs, const struct members *members,
                        const runner_list *runners, int64_t now_ms)
{
    int64_t bytes = programs->shed_bytes;
    LIST_EACH (leaver, &programs->runners)
        bytes += leaver->pid ? leaver->share_bytes : 0;
    programs->shed_bytes = 0;
    bool some_show_nothing = runners->count < members->list.count;
    if (!some_show_nothing && bytes < SMALL_BYTES) {
        programs->shedding_since_ms = UNKNOWN;
        return false;
    }
    programs->shedding_since_ms = min_known(programs->shedding_since_ms, now_ms);
    if (some_show_nothing || now_ms - programs->shedding_since_ms < LONGEST_SHEDDING_MS)
        return true;
    programs->shedding_since_ms = UNKNOWN;
    return false;
}

/* Returns what the processes could have held and were not seen to. */
static int64_t divide(struct programs *programs, runner_list *runners, struct holding *holdings,
                      const struct members *members, const struct memory_parts *parts,
                      bool shedding)
{
    for (size_t i = 0; i < runners->count; i++) {
        const struct runner *runner = &runners->items[i];
        const struct runner *parent = runners_find(runners, runner->parent_pid);
        holdings[i] = (struct holding){
            .label = runner->payee.label,
            .private_bytes = runner->private_bytes,
            .shmem_bytes = runner->held_bytes - runner->private_bytes,
            .file_bytes = or_zero(members_find(members, runner->pid)->status.file_bytes),
            .forked_bytes = runner->forked_bytes,
            .parent_bytes = parent ? parent->private_bytes : 0,
            .is_schedulers = !*runner->payee.label};
        if (shedding && parent)
            holdings[i].still_shared_bytes =
                min_of(min_of(runner->shared_bytes, runner->forked_bytes),
                       min_of(runner->private_bytes, parent->private_bytes));
    }
    int64_t mapped_bytes = parts->shmem_bytes - shares_divide(holdings, runners->count, parts);
    int64_t unseen_bytes = parts->anon_bytes + parts->swap_bytes + mapped_bytes;
    tally_begin_sweep(programs->tally, mapped_bytes);
    for (size_t i = 0; i < runners->count; i++) {
        struct runner *runner = &runners->items[i];
        unseen_bytes -= runner->share_bytes = holdings[i].share_bytes;
        runner->shared_bytes = holdings[i].shared_bytes;
        tally_add(programs->tally, &runner->payee,
                  (struct swept_process){runner->share_bytes, holdings[i].doubtful_bytes,
                                         runner->held_bytes, false});
    }
    return max_of(unseen_bytes, 0);
}

void programs_sweep(struct programs *programs, const struct members *members,
                    const struct memory_parts *parts, bool roots_job, int64_t now_ms)
{
    AUTO_FREE struct holding *holdings = calloc(members->list.count + 1, sizeof *holdings);
    if (!holdings)
        return;
    runner_list runners = follow_members(programs, members, roots_job, now_ms);
    find_forks(programs, &runners, parts->anon_bytes + parts->swap_bytes);
    bool shedding = is_shedding(programs, members, &runners, now_ms);
    int64_t unseen_bytes = divide(programs, &runners, holdings, members, parts, shedding);
    LIST_EACH (leaver, &programs->runners) {
        if (!leaver->pid)
            continue;
        /* One that is still listed is still freeing its memory. */
        int64_t bytes = min_of(leaver->share_bytes, unseen_bytes);
        if (bytes > SMALL_BYTES && members_find(members, leaver->pid) &&
            !runners_find(&runners, leaver->pid)) {
            tally_add(programs->tally, &leaver->payee,
                      (struct swept_process){.share_bytes = bytes, .has_left = true});
            unseen_bytes -= bytes;
        }
        remember_leaver(programs, leaver);
    }
    LIST_EACH (runner, &runners)
        runner->beside_bytes =
            max_of(tally_swept_bytes(programs->tally, &runner->payee) - runner->held_bytes, 0);
    list_free(&programs->runners);
    programs->runners = runners;
    programs->confirmed_pid = 0;
    programs->swept_ms = now_ms;
    rises_take_sweep(&programs->rises, parts);
    programs_credit_rises(programs, now_ms);
}

void programs_confirm_mark(struct programs *programs, int64_t pid)
{
    programs->confirmed_pid = pid;
}

void programs_shift(struct programs *programs, int64_t shift_ms)
{
    programs->swept_ms += shift_ms;
    programs->broke_ms += shift_ms;
    programs->shedding_since_ms = time_shifted(programs->shedding_since_ms, shift_ms);
    const runner_list *lists[] = {&programs->leavers, &programs->runners};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        LIST_EACH (runner, lists[i]) {
            runner->came_ms += shift_ms;
            runner->read_ms += shift_ms;
            runner->asked_ms += shift_ms;
        }
}
