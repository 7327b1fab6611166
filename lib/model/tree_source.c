#include "lib/model/tree_source.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"
#include "lib/model/trace.h"

enum { ROLLUP_REST_FACTOR = 50 };

struct tree_process {
    int32_t pid, parent_pid;
    bool ours, adopted;
    struct process_status status;
    int64_t shared_bytes;    /* what its status counts beyond its share, as of the last rollup */
    int64_t childrens_bytes; /* what they hold and cannot have had from it */
    bool rolled_up;
};

typedef LIST_OF(struct tree_process) tree_process_list;

struct node_counters {
    int64_t huge_faults, kills;
};

struct tree_source {
    struct source source;
    int proc_fd;
    tree_process_list processes; /* all on the node, by pid, so that each stranger is read once */
    struct memory_parts parts;
    int64_t rollup_sum_bytes, rollup_count, rollup_due_ms;
    struct node_counters at_start;
    int64_t claimed_kills;
};

static struct tree_source *self_of(struct source *source)
{
    return (struct tree_source *)source;
}

static struct tree_process *find(const tree_process_list *list, int32_t pid)
{
    return list->count
               ? bsearch(&pid, list->items, list->count, sizeof *list->items, compare_leading_pids)
               : NULL;
}

static int scan(struct tree_source *self)
{
    AUTO_CLOSEDIR DIR *dir = file_open_dir(self->proc_fd, ".");
    if (!dir)
        return -errno;
    tree_process_list now = {0};
    for (struct dirent *entry; (entry = readdir(dir));) {
        int32_t pid = (int32_t)text_number(entry->d_name);
        const struct tree_process *old = find(&self->processes, pid);
        struct tree_process process = old ? *old : (struct tree_process){.pid = pid};
        if (pid <= 0 ||
            ((!old || old->ours) && proc_read_status(self->proc_fd, pid, &process.status) < 0))
            continue;
        process.adopted |= old && old->parent_pid != process.status.parent_pid;
        process.parent_pid = (int32_t)process.status.parent_pid;
        struct tree_process *added = LIST_ADD(&now);
        if (added)
            *added = process;
    }
    LIST_SORT(&now, compare_leading_pids);
    list_free(&self->processes);
    self->processes = now;

    /* A child's pid is below its parent's once pids have wrapped. */
    int32_t own_pid = getpid();
    for (bool grew = true; grew;) {
        grew = false;
        LIST_EACH (process, &self->processes) {
            const struct tree_process *parent =
                process->ours ? NULL : find(&self->processes, process->parent_pid);
            if (parent && (parent->ours || parent->pid == own_pid))
                grew = process->ours = true;
        }
    }
    return 0;
}

static int64_t held_bytes(const struct tree_process *process)
{
    const struct process_status *status = &process->status;
    return or_zero(status->anon_bytes) + or_zero(status->shmem_bytes) + or_zero(status->swap_bytes);
}

/* How much of a process's anonymous, shared and swapped pages lies beyond its share of them. The
 * size comes from the same reading as the share, since it may have grown after its status was read.
 */
static int64_t read_shared_bytes(const struct tree_source *self, const struct tree_process *process)
{
    struct rollup {
        int64_t all, anon, shmem, swap, whole_anon, whole_swap;
    } rollup;
    static const struct file_key keys[] = {
        FILE_KEY("Pss", struct rollup, all),
        FILE_KEY("Pss_Anon", struct rollup, anon),
        FILE_KEY("Pss_Shmem", struct rollup, shmem),
        FILE_KEY("SwapPss", struct rollup, swap),
        FILE_KEY("Anonymous", struct rollup, whole_anon),
        FILE_KEY("Swap", struct rollup, whole_swap),
    };
    /* Between vfork and exec a child has its parent's very address space. */
    if (syscall(SYS_kcmp, process->pid, process->parent_pid, KCMP_VM, 0, 0) == 0)
        return held_bytes(process);
    char path[64], text[4096];
    snprintf(path, sizeof path, "%d/smaps_rollup", process->pid);
    ssize_t length = file_read(self->proc_fd, path, text, sizeof text);
    file_parse_keys(text, keys, COUNT_OF(keys), &rollup);
    if (!known(rollup.all))
        return length == -EACCES || length == -EPERM ? 0 : held_bytes(process);
    int64_t whole = or_zero(rollup.whole_anon) + or_zero(process->status.shmem_bytes);
    /* Linux splits Pss from 5.3 on. */
    int64_t resident =
        known(rollup.anon) ? rollup.anon + or_zero(rollup.shmem) : min_of(rollup.all, whole);
    return max_of(whole - resident + or_zero(rollup.whole_swap) - or_zero(rollup.swap), 0);
}

/* Shares shift while we read, as processes exit. Each keeps the lower of two readings. */
static void roll_up(struct tree_source *self)
{
    int64_t start_ms = clock_steady_ms();
    for (int pass = 0; pass < 2; pass++)
        LIST_EACH (process, &self->processes) {
            int64_t shared = process->ours ? read_shared_bytes(self, process) : 0;
            process->shared_bytes = pass ? max_of(process->shared_bytes, shared) : shared;
            process->rolled_up = true;
        }
    int64_t end_ms = clock_steady_ms();
    self->rollup_due_ms = end_ms + (end_ms - start_ms) * ROLLUP_REST_FACTOR;
}

/* The most that a process and its children hold for certain, with no rollup: a child was forked
 * with no more than its parent's mark. */
static int64_t largest_family_bytes(struct tree_source *self)
{
    LIST_EACH (process, &self->processes)
        process->childrens_bytes = 0;
    LIST_EACH (child, &self->processes) {
        struct tree_process *parent =
            child->ours && !child->adopted ? find(&self->processes, child->parent_pid) : NULL;
        if (!parent || !parent->ours || !known(parent->status.peak_rss_bytes))
            continue;
        int64_t forked_bytes = parent->status.peak_rss_bytes + or_zero(parent->status.swap_bytes);
        parent->childrens_bytes += max_of(or_zero(child->status.anon_bytes) - forked_bytes, 0);
    }
    int64_t bytes = 0;
    LIST_EACH (process, &self->processes)
        if (process->ours)
            bytes = max_of(bytes, held_bytes(process) + process->childrens_bytes);
    return bytes;
}

static int read_total(struct source *source, int64_t *bytes)
{
    struct tree_source *self = self_of(source);
    int result = scan(self);
    int64_t count = 0, sum_bytes = 0, file_bytes = 0, shmem_bytes = 0, swap_bytes = 0;
    bool newcomer = false;
    LIST_EACH (process, &self->processes) {
        if (!process->ours)
            continue;
        count++;
        newcomer |= !process->rolled_up;
        sum_bytes += held_bytes(process);
        /* Libraries and shared memory are mostly the same pages in every process. */
        file_bytes = max_of(file_bytes, process->status.file_bytes);
        shmem_bytes = max_of(shmem_bytes, process->status.shmem_bytes);
        swap_bytes = max_of(swap_bytes, process->status.swap_bytes);
    }
    bool changed =
        newcomer || count != self->rollup_count || trace_differs(sum_bytes, self->rollup_sum_bytes);
    if (count > 1 && changed && clock_steady_ms() >= self->rollup_due_ms) {
        roll_up(self);
        self->rollup_count = count;
        self->rollup_sum_bytes = sum_bytes;
    }

    /* A process that has not been rolled up yet is taken to share everything. */
    int64_t needed_bytes = 0;
    LIST_EACH (process, &self->processes)
        if (process->ours && process->rolled_up)
            needed_bytes += max_of(held_bytes(process) - process->shared_bytes, 0);
    needed_bytes = max_of(needed_bytes, largest_family_bytes(self));
    shmem_bytes = min_of(shmem_bytes, needed_bytes - swap_bytes);
    self->parts = (struct memory_parts){.anon_bytes = needed_bytes - shmem_bytes - swap_bytes,
                                        .shmem_bytes = shmem_bytes,
                                        .swap_bytes = swap_bytes,
                                        .cache_bytes = file_bytes,
                                        .mapped_bytes = file_bytes + shmem_bytes,
                                        .dirty_bytes = UNKNOWN,
                                        .major_faults = UNKNOWN,
                                        .charges = UNKNOWN,
                                        .reclaimed_pages = UNKNOWN,
                                        .refault_pages = UNKNOWN};
    *bytes = needed_bytes - swap_bytes + file_bytes;
    return result;
}

static struct node_counters read_node_counters(const struct tree_source *self)
{
    static const struct file_key keys[] = {
        FILE_KEY("thp_fault_alloc", struct node_counters, huge_faults),
        FILE_KEY("oom_kill", struct node_counters, kills),
    };
    struct node_counters counters;
    AUTO_FREE char *text = NULL;
    file_read_all(self->proc_fd, "vmstat", MIB, &text);
    file_parse_keys(text ? text : "", keys, COUNT_OF(keys), &counters);
    return counters;
}

static int read_parts(struct source *source, struct memory_parts *parts)
{
    struct tree_source *self = self_of(source);
    struct rusage reaped = {0};
    getrusage(RUSAGE_CHILDREN, &reaped);
    *parts = self->parts;
    parts->faults = reaped.ru_minflt + reaped.ru_majflt;
    LIST_EACH (process, &self->processes)
        if (process->ours) {
            struct process_faults faults = proc_read_faults(self->proc_fd, process->pid);
            parts->faults += faults.own + faults.of_children;
        }
    /* Only the node counts huge faults, which makes this an upper bound. */
    parts->huge_faults =
        max_of(read_node_counters(self).huge_faults - self->at_start.huge_faults, 0);
    return 0;
}

static int64_t read_peak(struct source *source)
{
    (void)source;
    return UNKNOWN;
}

static int read_kills(struct source *source, struct source_kills *kills)
{
    struct tree_source *self = self_of(source);
    *kills = (struct source_kills){self->claimed_kills, true, UNKNOWN, UNKNOWN, 0, false};
    return known(self->at_start.kills) ? 0 : -ENOTSUP;
}

bool tree_source_node_has_killed(struct source *source)
{
    return read_node_counters(self_of(source)).kills > self_of(source)->at_start.kills;
}

void tree_source_claim_kill(struct source *source)
{
    self_of(source)->claimed_kills++;
}

static int list_processes(struct source *source, source_process_list *processes)
{
    LIST_EACH (process, &self_of(source)->processes) {
        struct source_process *added = process->ours ? LIST_ADD(processes) : NULL;
        if (added)
            added->pid = process->pid;
    }
    return 0;
}

static int read_process(struct source *source, int64_t pid, struct process_status *status)
{
    const struct tree_process *process = find(&self_of(source)->processes, (int32_t)pid);
    if (process)
        *status = process->status;
    return process ? 0 : -ESRCH;
}

static void refresh(struct source *source)
{
    (void)source;
}

static void free_source(struct source *source)
{
    list_free(&self_of(source)->processes);
    free(source);
}

struct source *tree_source_open(int proc_fd, int64_t limit_bytes)
{
    struct tree_source *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (struct tree_source){
        .source = {.read_total = read_total,
                   .read_peak = read_peak,
                   .read_parts = read_parts,
                   .read_kills = read_kills,
                   .list_processes = list_processes,
                   .read_process = read_process,
                   .refresh = refresh,
                   .free = free_source,
                   .limits = {limit_bytes, UNKNOWN, UNKNOWN},
                   .cap_bytes = UNKNOWN,
                   .cgroup_version = UNKNOWN},
        .proc_fd = proc_fd,
    };
    self->at_start = read_node_counters(self);
    scan(self);
    return &self->source;
}
