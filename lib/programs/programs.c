#include "lib/programs/programs.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/kernel/page.h"
#include "lib/programs/label.h"
#include "lib/programs/rises.h"
#include "lib/programs/shares.h"

enum {
    /* An exit record, a label or the kernel log can tell of a process after it has left. */
    MOST_LEAVERS = 64,
    /* An exit record's times are cut to seconds, and it can wait to be read. */
    EXIT_VAGUENESS_MS = 2500,
    /* In a job that is always letting go of something, forks must get their copies some time. */
    LONGEST_SHEDDING_MS = 10000,

    /* Each question costs a fork. A job earns them with time, and saves up to a minute's worth. */
    MOST_CREDIT_MS = 60000,
    QUESTION_COST_MS = 1000,
    /* Small processes may use only the top of that, and must have lasted a while. */
    CREDIT_FOR_SMALL_MS = 50000,
    SMALL_QUESTION_COST_MS = 5000,
    SMALL_BYTES = 2 * MIB,
    LASTING_MS = 1000,
    ASK_AGAIN_MS = 1000,
    MOST_ASKS = 3,
};

struct runner {
    int32_t pid, parent_pid;
    int64_t uid;
    char command[COMMAND_SIZE];
    struct payee payee;
    bool is_new, wants_label;
    int ask_count;
    int64_t came_ms, read_ms, asked_ms;
    int64_t private_bytes, held_bytes; /* the second has its shared memory too */
    int64_t mark_bytes, most_file_bytes;
    int64_t forked_bytes, share_bytes, shared_bytes; /* as in struct holding */
    int64_t beside_bytes; /* what the rest of its program had when it was last read */
};

typedef LIST_OF(struct runner) runner_list;

struct programs {
    struct tally *tally;
    runner_list runners; /* by pid */
    runner_list leavers; /* oldest first */
    struct rises rises;
    bool may_want_labels, may_be_waiting;
    int64_t excess_bytes; /* by which the processes outweighed the job in the last sweep */
    int64_t shed_bytes;   /* what they have let go of since then */
    int64_t shedding_since_ms;
    int64_t confirmed_pid, swept_ms;
    int64_t broke_ms; /* when its credit for questions would have been 0 */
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

static int compare_pids(const void *a, const void *b)
{
    const struct runner *first = a, *second = b;
    return (first->pid > second->pid) - (first->pid < second->pid);
}

static struct runner *find_in(const runner_list *runners, int64_t pid)
{
    struct runner key;
    key.pid = (int32_t)pid;
    return runners->count ? bsearch(&key, runners->items, runners->count, sizeof key, compare_pids)
                          : NULL;
}

/* Whether the process still runs what it did when it was last read. */
static bool runs(const struct runner *runner, const char *command)
{
    return strncmp(runner->command, command, COMMAND_SIZE - 1) == 0 ||
           (label_is_thread_name(command) && label_needs_arguments(runner->command));
}

static struct runner *find_running_or_left(const struct programs *programs, int64_t pid,
                                           const char *command)
{
    struct runner *runner = find_in(&programs->runners, pid);
    if (runner && runs(runner, command))
        return runner;
    for (size_t i = programs->leavers.count; i--;)
        if (programs->leavers.items[i].pid == pid && runs(&programs->leavers.items[i], command))
            return &programs->leavers.items[i];
    return NULL;
}

static void settle(struct programs *programs, struct runner *runner)
{
    if (runner->payee.waiting_pid)
        tally_settle(programs->tally, runner->payee.waiting_pid, runner->payee.label);
    runner->payee.waiting_pid = 0;
}

static void remember_leaver(struct programs *programs, struct runner *runner)
{
    if (programs->leavers.count == MOST_LEAVERS) {
        settle(programs, programs->leavers.items);
        LIST_REMOVE(&programs->leavers, 0);
    }
    if (!runner->ask_count)
        settle(programs, runner);
    struct runner *leaver = *runner->payee.label ? LIST_ADD(&programs->leavers) : NULL;
    if (leaver)
        *leaver = *runner;
    else
        settle(programs, runner);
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

/* What the process's program held if the process itself held `bytes`. */
static void claim(struct programs *programs, const struct runner *runner, int64_t bytes, bool sure,
                  int64_t now_ms)
{
    bytes += runner->beside_bytes;
    tally_claim(programs->tally, &runner->payee, bytes, sure ? bytes : UNKNOWN, runner->read_ms,
                now_ms);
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
    if (status->peak_rss_bytes > runner->mark_bytes && own_bytes > runner->held_bytes + MIB)
        claim(programs, runner, own_bytes, runner->pid == programs->confirmed_pid, now_ms);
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
    size_t capacity = members->list.count ? members->list.count : 1;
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
        if (same && runs(same, status->command) && is_work == (*same->payee.label != '\0') &&
            !member_mark_restarted(status->peak_rss_bytes, same->mark_bytes)) {
            *runner = *same;
            runner->is_new = false;
            same->pid = 0;
        } else {
            if (same)
                settle(programs, same);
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

static const struct runner *parent_of_its_kind(const runner_list *runners,
                                               const struct runner *runner)
{
    const struct runner *parent = find_in(runners, runner->parent_pid);
    return parent && parent != runner && *parent->payee.label && runs(parent, runner->command)
               ? parent
               : NULL;
}

/* A new child with its parent's name is a fork, or the same interpreter with another script. They
 * are all forks, and need no question, if the job was not charged for what they came with. */
static void find_forks(struct programs *programs, runner_list *runners, int64_t pool_bytes)
{
    int64_t sum_bytes = 0, forked_bytes = 0, least_bytes = NUMBER_MAX;
    LIST_EACH (runner, runners) {
        const struct runner *parent = runner->is_new ? parent_of_its_kind(runners, runner) : NULL;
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
        const struct runner *parent = runner->is_new ? parent_of_its_kind(runners, runner) : NULL;
        if (!parent || parent->wants_label || runner->forked_bytes < least_bytes)
            continue;
        memcpy(runner->payee.label, parent->payee.label, LABEL_SIZE);
        runner->wants_label = false;
        settle(programs, runner);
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
        const struct runner *parent = find_in(runners, runner->parent_pid);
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

static void credit_rises(struct programs *programs, int64_t now_ms)
{
    for (struct last_rise rise; rises_next_proven(&programs->rises, &rise);) {
        const struct runner *seen = find_running_or_left(programs, rise.pid, rise.command);
        struct payee payee = {.waiting_pid = 0};
        memcpy(payee.label, rise.label, LABEL_SIZE);
        tally_claim(programs->tally, seen ? &seen->payee : &payee, 0, rise.base_bytes + rise.bytes,
                    now_ms, now_ms);
    }
}

/* `seen` is the process as it was last read, if it ever was. */
static void note_last_rise(struct programs *programs, const struct process_exit *exit,
                           const struct runner *seen, const struct payee *payee, int64_t now_ms)
{
    struct last_rise rise = {
        .pid = exit->pid, .bytes = exit->peak_rss_bytes, .fault_count = exit->fault_count};
    if (seen) {
        rise.base_bytes = seen->beside_bytes + seen->held_bytes;
        rise.bytes -= seen->most_file_bytes + seen->held_bytes;
    }
    TEXT_SET(rise.command, exit->command);
    memcpy(rise.label, payee->label, LABEL_SIZE);
    rises_add(&programs->rises, &rise, seen && seen == find_in(&programs->runners, exit->pid));
    credit_rises(programs, now_ms);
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
            !find_in(&runners, leaver->pid)) {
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
    credit_rises(programs, now_ms);
}

void programs_confirm_mark(struct programs *programs, int64_t pid)
{
    programs->confirmed_pid = pid;
}

void programs_take_exit(struct programs *programs, const struct process_exit *exit, int64_t now_ms)
{
    int64_t lived_ms = max_of(exit->end_ms - exit->start_ms, 0);
    const struct runner *seen = find_running_or_left(programs, exit->pid, exit->command);
    int64_t own_bytes = max_of(exit->peak_rss_bytes - (seen ? seen->most_file_bytes : 0), 0);
    /* A page of a file comes with its neighbours, and one of memory takes a fault of its own. Over
     * a longer life the faults add up to anything. A fork has pages that it took none for. */
    int64_t sure_bytes = exit->fault_count && lived_ms <= SECOND_MS && !exit->forked_only
                             ? min_of(own_bytes, exit->fault_count * page_sizes().base_bytes)
                             : UNKNOWN;
    if (seen) {
        if (exit->peak_rss_bytes <= seen->mark_bytes)
            return;
        tally_claim(programs->tally, &seen->payee, own_bytes + seen->beside_bytes, sure_bytes,
                    seen->read_ms, now_ms);
        note_last_rise(programs, exit, seen, &seen->payee, now_ms);
        return;
    }

    /* A fork is its parent's program, and its mark includes what the two share. Under any other
     * name it may be a thread, whose mark is that of a process which has its own record. */
    struct payee payee = {.waiting_pid = 0};
    const struct runner *parent = find_running_or_left(programs, exit->parent_pid, exit->command);
    if (!exit->forked_only)
        label_bare(payee.label, exit->command);
    else if (parent)
        payee = parent->payee;
    bool is_late = now_ms - exit->end_ms > 2 * EXIT_VAGUENESS_MS;
    tally_claim(programs->tally, &payee, is_late ? 0 : own_bytes, sure_bytes,
                now_ms - lived_ms - EXIT_VAGUENESS_MS, now_ms);
    if (!exit->forked_only && !is_late)
        note_last_rise(programs, exit, NULL, &payee, now_ms);
}

void programs_take_victim(struct programs *programs, int64_t pid, const char *command,
                          int64_t bytes, int64_t now_ms)
{
    struct runner unseen = {.pid = 0};
    const struct runner *seen = find_running_or_left(programs, pid, command);
    label_bare(unseen.payee.label, command);
    struct runner victim = seen ? *seen : unseen;
    tally_claim(programs->tally, &victim.payee, bytes + victim.beside_bytes, bytes, 0, now_ms);
}

static bool is_due(const struct runner *runner, int64_t now_ms)
{
    return runner->wants_label && runner->ask_count < MOST_ASKS &&
           (!runner->ask_count || now_ms - runner->asked_ms >= ASK_AGAIN_MS);
}

bool programs_next_question(struct programs *programs, int64_t now_ms,
                            struct label_question *question)
{
    if (!programs->may_want_labels)
        return false;
    const struct runner *largest = NULL;
    bool any_lasting = false;
    programs->may_want_labels = false;
    LIST_EACH (runner, &programs->runners) {
        programs->may_want_labels |= runner->wants_label && runner->ask_count < MOST_ASKS;
        if (!is_due(runner, now_ms))
            continue;
        any_lasting |= now_ms - runner->came_ms >= LASTING_MS;
        if (!largest || runner->held_bytes > largest->held_bytes)
            largest = runner;
    }
    int64_t credit_ms = min_of(now_ms - programs->broke_ms, MOST_CREDIT_MS);
    bool small = largest && largest->held_bytes < SMALL_BYTES;
    if (!largest || credit_ms < (small ? CREDIT_FOR_SMALL_MS : QUESTION_COST_MS) ||
        (small && !any_lasting))
        return false;
    programs->broke_ms = now_ms - credit_ms + (small ? SMALL_QUESTION_COST_MS : QUESTION_COST_MS);

    /* The largest goes first, and the others come along for nothing. */
    *question = (struct label_question){largest->uid, 1, {largest->pid}};
    LIST_EACH (runner, &programs->runners) {
        if (runner != largest && (!is_due(runner, now_ms) || runner->uid != question->uid ||
                                  question->count == LABELS_PER_QUESTION))
            continue;
        if (runner != largest)
            question->pids[question->count++] = runner->pid;
        runner->ask_count++;
        runner->asked_ms = now_ms;
    }
    return true;
}

bool programs_take_label(struct programs *programs, int64_t pid, const char *command,
                         const char *label)
{
    struct runner *runner = find_running_or_left(programs, pid, command);
    if (!runner || !runner->wants_label || !runner->ask_count || !*label)
        return false;
    /* Workers that are started with inline code, as multiprocessing's are, go with their parent. */
    const struct runner *parent = parent_of_its_kind(&programs->runners, runner);
    if (parent && !parent->wants_label && !strchr(label, ' '))
        label = parent->payee.label;
    TEXT_SET(runner->payee.label, label);
    if (parent && !parent->wants_label && !text_equal(parent->payee.label, runner->payee.label))
        runner->forked_bytes = 0;
    runner->wants_label = false;
    settle(programs, runner);
    return true;
}

bool programs_stop_waiting(struct programs *programs, int64_t since_ms)
{
    if (!programs->may_be_waiting)
        return false;
    bool any = programs->may_be_waiting = false;
    const runner_list *lists[] = {&programs->leavers, &programs->runners};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        LIST_EACH (runner, lists[i]) {
            if (runner->payee.waiting_pid && runner->came_ms <= since_ms) {
                settle(programs, runner);
                any = true;
            }
            programs->may_be_waiting |= runner->payee.waiting_pid != 0;
        }
    return any;
}

const char *programs_label_of(const struct programs *programs, int64_t pid)
{
    const struct runner *runner = find_in(&programs->runners, pid);
    return runner && !runner->payee.waiting_pid ? runner->payee.label : "";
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
