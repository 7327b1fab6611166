#include "lib/node/census.h"

#include <inttypes.h>
#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"
#include "lib/kernel/proc.h"
#include "lib/sched/walk.h"

enum {
    /* A user can make cgroups and processes at will. */
    MAX_DEPTH = 12,
    MAX_DIRS = 8192,
    MAX_PROCESSES = 16384,
    MAX_PROCESSES_OF_A_CGROUP = 4096,
    MAX_PID_LIST_BYTES = 1 << 20,
    MAX_COMMANDS = 64,
    /* A holder of less than a thousandth of the node explains no shortage. */
    TRIFLE_PARTS = 1000,
};

struct census {
    const struct node_census_setup *setup;
    struct shortage *shortage;
    int dir_count, process_count;
    char path[PATH_MAX];
};

/* What a cgroup is charged, with all that is below it. */
struct charge {
    int64_t anon_bytes, shmem_bytes, kernel_bytes;
};

/* The processes of one user that run one command. */
struct command_sum {
    char command[WORD_SIZE];
    int64_t uid, count, bytes, largest_pid, largest_bytes;
};

static int compare_largest_first(const void *a, const void *b)
{
    const struct holder *first = a, *second = b;
    return order_of(second->held_bytes, first->held_bytes);
}

static bool is_worth_listing(const struct shortage *shortage, int64_t bytes)
{
    return bytes > shortage->total_bytes / TRIFLE_PARTS &&
           (shortage->holders.count < NODE_MAX_HOLDERS ||
            bytes > shortage->holders.items[NODE_MAX_HOLDERS - 1].held_bytes);
}

static void offer(struct shortage *shortage, const struct holder *holder)
{
    shortage->found_bytes = min_of(shortage->found_bytes + holder->held_bytes, NUMBER_MAX);
    if (!is_worth_listing(shortage, holder->held_bytes))
        return;
    shortage->holders.count -= shortage->holders.count == NODE_MAX_HOLDERS;
    struct holder *place = LIST_ADD(&shortage->holders);
    shortage->partial |= !place;
    if (place)
        *place = *holder;
    LIST_SORT(&shortage->holders, compare_largest_first);
}

static struct holder new_holder(enum holder_kind kind, int64_t bytes)
{
    return (struct holder){.kind = kind,
                           .held_bytes = max_of(bytes, 0),
                           .shmem_bytes = UNKNOWN,
                           .kernel_bytes = UNKNOWN,
                           .uid = UNKNOWN,
                           .process_count = UNKNOWN,
                           .pid = UNKNOWN,
                           .command_bytes = UNKNOWN};
}

/* With no room for another command, the smallest gives way. */
static void add_process(struct command_sum sums[MAX_COMMANDS], const struct process_status *status)
{
    int64_t bytes = status->anon_bytes + or_zero(status->shmem_bytes);
    struct command_sum *sum = NULL, *least = sums;
    for (struct command_sum *each = sums; each < sums + MAX_COMMANDS && !sum; each++) {
        if (each->count && each->uid == status->uid && text_equal(each->command, status->command))
            sum = each;
        least = each->bytes < least->bytes ? each : least;
    }
    if (!sum) {
        sum = least;
        *sum = (struct command_sum){.uid = status->uid, .largest_bytes = UNKNOWN};
        TEXT_SET(sum->command, status->command);
    }
    sum->count++;
    sum->bytes = min_of(sum->bytes + bytes, NUMBER_MAX);
    if (bytes > sum->largest_bytes) {
        sum->largest_bytes = bytes;
        sum->largest_pid = status->pid;
    }
}

/* A sum counts again the pages that forks share, so a process that is by itself half of what the
 * cgroup can hold outranks any sum. */
static const struct command_sum *largest_command(const struct command_sum sums[MAX_COMMANDS],
                                                 int64_t bound_bytes)
{
    const struct command_sum *by_sum = sums, *by_process = sums;
    for (const struct command_sum *each = sums; each < sums + MAX_COMMANDS; each++) {
        by_sum = each->bytes > by_sum->bytes ? each : by_sum;
        by_process = each->largest_bytes > by_process->largest_bytes ? each : by_process;
    }
    return by_process->largest_bytes > bound_bytes / 2 ? by_process : by_sum;
}

/* Names the holder's largest command, and returns the anonymous memory of all its processes.
 * Together they hold no more than `bound_bytes`, unless one has outgrown that since. */
static int64_t read_processes(struct census *census, int dir_fd, int64_t bound_bytes,
                              struct holder *holder)
{
    AUTO_FREE char *pids = NULL;
    ssize_t length = file_read_all(dir_fd, "cgroup.procs", MAX_PID_LIST_BYTES, &pids);
    census->shortage->partial |= length == -EFBIG || length == -ENOMEM || length == -EMFILE;
    struct command_sum sums[MAX_COMMANDS] = {0};
    int64_t anon_bytes = 0, pid;
    const char *cursor = length > 0 ? pids : "";
    for (int count = 0; known(pid = text_take_number(&cursor)); count++) {
        if (count == MAX_PROCESSES_OF_A_CGROUP || census->process_count++ >= MAX_PROCESSES) {
            census->shortage->partial = true;
            break;
        }
        cursor += *cursor == '\n';
        struct process_status status;
        if (proc_read_status(census->setup->proc_fd, pid, &status) < 0)
            continue;
        /* Before Linux 4.5 there is only the whole. */
        status.anon_bytes = known(status.anon_bytes) ? status.anon_bytes : status.rss_bytes;
        if (!known(status.anon_bytes))
            continue;
        anon_bytes = min_of(anon_bytes + status.anon_bytes, NUMBER_MAX);
        bound_bytes = max_of(bound_bytes, status.anon_bytes);
        add_process(sums, &status);
    }
    const struct command_sum *most = largest_command(sums, bound_bytes);
    if (most->count) {
        TEXT_SET(holder->command, most->command);
        holder->uid = most->uid;
        holder->process_count = most->count;
        holder->pid = most->largest_pid;
        holder->command_bytes = most->bytes;
    }
    return min_of(anon_bytes, bound_bytes);
}

/* False where the memory controller does not reach the cgroup, whose parent then pays. */
static bool read_charge(const struct census *census, int dir_fd, struct charge *charge)
{
    char text[8192];
    struct memory_parts parts;
    int version = census->setup->mount->version;
    if (file_read(dir_fd, "memory.stat", text, sizeof text) <= 0 ||
        cgroup_parse_stat(version, text, 0, &parts) < 0)
        return false;
    /* v1's figure for the kernel includes caches that it can drop, so it is not read. */
    *charge = (struct charge){parts.anon_bytes + parts.pinned_bytes, parts.shmem_bytes,
                              version == 1 ? 0 : parts.kernel_bytes};
    return true;
}

static bool is_job(const struct census *census)
{
    static const struct config no_site_rules;
    LIST_EACH (path, &census->setup->job_paths)
        if (text_equal(*path, census->path))
            return true;
    struct found_job job = {.path = census->path};
    return *census->path && walk_match(&(struct walk){.config = &no_site_rules}, &job);
}

/* `own` is the charge less that of the cgroups below. Those were read a moment earlier, so for
 * anonymous memory, which can grow fast, only the cgroup's own processes are believed. */
static void offer_cgroup(struct census *census, int dir_fd, const struct charge *own, bool is_leaf)
{
    struct holder holder = new_holder(HOLDER_CGROUP, 0);
    TEXT_SET(holder.cgroup, *census->path ? census->path : "/");
    /* Files that a closed session has left are charged to its user's slice. */
    holder.uid = cgroup_slice_uid(census->path);
    int64_t anon_bytes = own ? max_of(own->anon_bytes, 0) : UNKNOWN;
    if (own) {
        holder.shmem_bytes = max_of(own->shmem_bytes, 0);
        holder.kernel_bytes = max_of(own->kernel_bytes, 0);
        holder.held_bytes = holder.shmem_bytes + holder.kernel_bytes;
    }
    const struct shortage *node = census->shortage;
    int64_t bound_bytes =
        own ? anon_bytes + holder.shmem_bytes
            : min_known(
                  node_outside_bytes(node->total_bytes, node->available_bytes, node->jobs_bytes),
                  NUMBER_MAX);
    if (!own || !is_leaf)
        anon_bytes = min_known(anon_bytes, read_processes(census, dir_fd, bound_bytes, &holder));
    else if (is_worth_listing(node, holder.held_bytes + anon_bytes))
        read_processes(census, dir_fd, bound_bytes, &holder);
    holder.held_bytes += anon_bytes;
    offer(census->shortage, &holder);
}

static struct charge visit(struct census *census, int parent_fd, const char *name, int depth);

/* Adds up their charges, and says whether there were any. */
static bool visit_children(struct census *census, DIR *dir, int depth, struct charge *sum)
{
    size_t length = strlen(census->path);
    bool any = false;
    for (struct dirent *entry; (entry = readdir(dir));) {
        if ((entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN) ||
            text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
            continue;
        if (census->dir_count++ >= MAX_DIRS) {
            census->shortage->partial = true;
            return true;
        }
        snprintf(census->path + length, sizeof census->path - length, "%s%s", length ? "/" : "",
                 entry->d_name);
        struct charge child = visit(census, dirfd(dir), entry->d_name, depth + 1);
        census->path[length] = '\0';
        sum->anon_bytes = min_of(sum->anon_bytes + child.anon_bytes, NUMBER_MAX);
        sum->shmem_bytes = min_of(sum->shmem_bytes + child.shmem_bytes, NUMBER_MAX);
        sum->kernel_bytes = min_of(sum->kernel_bytes + child.kernel_bytes, NUMBER_MAX);
        any = true;
    }
    return any;
}

static struct charge visit(struct census *census, int parent_fd, const char *name, int depth)
{
    struct charge before = {0}, whole, below = {0};
    AUTO_CLOSEDIR DIR *dir = file_open_dir(parent_fd, name);
    if (!dir) {
        census->shortage->partial |= errno != ENOENT && errno != ENODEV && errno != ENOTDIR;
        return before;
    }
    /* What the root is charged is told better by /proc/meminfo. */
    bool charged = depth && read_charge(census, dirfd(dir), &before);
    if (is_job(census))
        return before;
    bool is_leaf = depth == MAX_DEPTH || !visit_children(census, dir, depth, &below);
    if (!charged) {
        offer_cgroup(census, dirfd(dir), NULL, is_leaf);
        return below;
    }
    /* What a child frees or takes while we read must not seem to be its parent's. */
    if (is_leaf || !read_charge(census, dirfd(dir), &whole))
        whole = before;
    struct charge own = {whole.anon_bytes - below.anon_bytes,
                         min_of(before.shmem_bytes, whole.shmem_bytes) - below.shmem_bytes,
                         min_of(before.kernel_bytes, whole.kernel_bytes) - below.kernel_bytes};
    offer_cgroup(census, dirfd(dir), &own, is_leaf);
    return whole;
}

struct uncharged {
    int64_t shmem_bytes, slab_bytes, stack_bytes, page_table_bytes, per_cpu_bytes, huge_bytes;
};

static struct uncharged read_meminfo(int proc_fd)
{
    static const struct file_key keys[] = {
        FILE_KEY("Shmem", struct uncharged, shmem_bytes),
        FILE_KEY("SUnreclaim", struct uncharged, slab_bytes),
        FILE_KEY("KernelStack", struct uncharged, stack_bytes),
        FILE_KEY("PageTables", struct uncharged, page_table_bytes),
        FILE_KEY("Percpu", struct uncharged, per_cpu_bytes),
        FILE_KEY("Hugetlb", struct uncharged, huge_bytes),
    };
    char text[4096];
    struct uncharged node;
    file_read(proc_fd, "meminfo", text, sizeof text);
    file_parse_keys(text, keys, COUNT_OF(keys), &node);
    return node;
}

void node_census_take(const struct node_census_setup *setup, struct shortage *shortage)
{
    struct census census = {.setup = setup, .shortage = shortage};
    shortage->found_bytes = 0;
    shortage->partial = setup->mount->fd < 0;
    struct uncharged before = read_meminfo(setup->proc_fd);
    struct charge charged = {0};
    if (!shortage->partial)
        charged = visit(&census, setup->mount->fd, ".", 0);
    struct uncharged node = read_meminfo(setup->proc_fd);

    int64_t kernel_bytes = or_zero(node.slab_bytes) + or_zero(node.stack_bytes) +
                           or_zero(node.page_table_bytes) + or_zero(node.per_cpu_bytes);
    struct holder rest[] = {
        new_holder(HOLDER_SHMEM,
                   min_of(before.shmem_bytes, node.shmem_bytes) - charged.shmem_bytes),
        new_holder(HOLDER_KERNEL, kernel_bytes - charged.kernel_bytes),
        new_holder(HOLDER_HUGE_PAGES, node.huge_bytes),
    };
    for (size_t i = 0; i < COUNT_OF(rest); i++)
        offer(shortage, &rest[i]);
}
