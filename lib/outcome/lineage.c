#include "lib/outcome/lineage.h"

#include <stdlib.h>
#include <string.h>
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#include "lib/base/number.h"
#include "lib/base/text.h"
#include "lib/outcome/victims.h"
#include "lib/record/warning.h"

enum {
    INIT_PID = 1,
    KERNEL_THREADS_PID = 2,
    MOST_PROCESSES = 1 << 17,
    MOST_STRANGERS = 4096,
};

/* A child that dies together with its parent can report just after it, and still name it. */
#define GONE_MS (2 * SECOND_MS)
/* By then a listing would have shown a parent that is in a job, and its pid may be reused. */
#define STRANGER_MS (10 * MINUTE_MS)

/* The exits below a process that is in no listing. */
struct estate {
    struct casualties casualties;
    struct process_exit eldest; /* kept apart, as it is the script if the parent is a launcher */
    struct process_exit largest;
};

struct process_node {
    int32_t pid;
    struct family *family; /* NULL for a stranger, */
    struct estate *estate; /* who has this instead */
    enum launch launch;
    bool placed;   /* it has been read once, and `launched` is set */
    bool launched; /* by the scheduler itself */
    bool of_scheduler, may_launch, exited;
    bool ran_waiter;
    char command[COMMAND_SIZE];
    int64_t worker_peak_bytes; /* a program is as large as the largest of its workers */
    int64_t below_peak_bytes;  /* of the largest process that has ended below it */
    int64_t listing;           /* the family's latest that had it */
    int64_t expiry_ms;         /* UNKNOWN while it is listed */
    struct process_node *prev, *next;
    UT_hash_handle hh;
};

struct family {
    struct lineage *lineage;
    struct ledger *ledger;
    struct family_rules rules;
    struct process_node *nodes;
    int64_t listing;
    bool closed;
    exit_watcher *watch;
    void *watch_context;
    struct family *prev, *next;
};

struct lineage {
    struct process_node *by_pid;
    struct family *families;
    struct victims victims;
    size_t stranger_count;
    int64_t tidied_ms;
    int64_t whole_since_ms; /* UNKNOWN while records may be missed */
};

static struct process_node *find(const struct lineage *lineage, int64_t wide_pid)
{
    int32_t pid = (int32_t)wide_pid;
    struct process_node *node;
    HASH_FIND(hh, lineage->by_pid, &pid, sizeof pid, node);
    return node;
}

static struct process_node *add(struct lineage *lineage, int32_t pid)
{
    struct process_node *node =
        lineage_size(lineage) < MOST_PROCESSES ? calloc(1, sizeof *node) : NULL;
    if (!node)
        return NULL;
    node->pid = pid;
    HASH_ADD(hh, lineage->by_pid, pid, sizeof pid, node);
    if (node->hh.tbl)
        return node;
    free(node);
    return NULL;
}

static void drop_estate(struct lineage *lineage, struct process_node *node)
{
    lineage->stranger_count -= node->estate != NULL;
    free(node->estate);
    node->estate = NULL;
}

static void forget(struct lineage *lineage, struct process_node *node)
{
    if (node->family)
        DL_DELETE(node->family->nodes, node);
    drop_estate(lineage, node);
    HASH_DEL(lineage->by_pid, node);
    free(node);
}

struct lineage *lineage_new(void)
{
    struct lineage *lineage = malloc(sizeof *lineage);
    if (lineage)
        *lineage = (struct lineage){.whole_since_ms = UNKNOWN};
    return lineage;
}

void lineage_free(struct lineage *lineage)
{
    while (lineage && lineage->by_pid)
        forget(lineage, lineage->by_pid);
    free(lineage);
}

size_t lineage_size(const struct lineage *lineage)
{
    return HASH_COUNT(lineage->by_pid);
}

struct family *family_new(struct lineage *lineage, struct ledger *ledger, struct family_rules rules)
{
    struct family *family = calloc(1, sizeof *family);
    if (!family)
        return NULL;
    *family = (struct family){.lineage = lineage, .ledger = ledger, .rules = rules};
    DL_APPEND(lineage->families, family);
    return family;
}

void family_free(struct family *family)
{
    if (!family)
        return;
    while (family->nodes)
        forget(family->lineage, family->nodes);
    victims_forget(&family->lineage->victims, family);
    DL_DELETE(family->lineage->families, family);
    free(family);
}

void family_watch(struct family *family, exit_watcher *watch, void *context)
{
    family->watch = watch;
    family->watch_context = context;
}

bool family_had_victim(const struct family *family, int64_t pid)
{
    return victims_include(&family->lineage->victims, pid, family);
}

void lineage_lose(struct lineage *lineage)
{
    struct family *family;
    DL_FOREACH (lineage->families, family)
        family->ledger->whole &= family->closed;
    lineage->whole_since_ms = UNKNOWN;
}

void lineage_caught_up(struct lineage *lineage, int64_t now_ms)
{
    lineage->whole_since_ms = min_known(lineage->whole_since_ms, now_ms);
}

bool lineage_is_whole_since(const struct lineage *lineage, int64_t since_ms)
{
    return known(lineage->whole_since_ms) && since_ms >= lineage->whole_since_ms;
}

void lineage_tidy(struct lineage *lineage, int64_t now_ms)
{
    if (now_ms - lineage->tidied_ms < GONE_MS)
        return;
    lineage->tidied_ms = now_ms;
    struct process_node *node, *next;
    HASH_ITER (hh, lineage->by_pid, node, next)
        if (known(node->expiry_ms) && now_ms >= node->expiry_ms)
            forget(lineage, node);
}

static bool is_launcher(const struct family *family, int64_t uid, const char *command)
{
    return uid == 0 && family->rules.launcher && text_equal(command, family->rules.launcher);
}

static void tell_watcher(const struct family *family, const struct process_exit *exit,
                         int64_t now_ms)
{
    if (exit->pid && family->watch && !is_launcher(family, exit->uid, exit->command))
        family->watch(family->watch_context, exit, now_ms);
}

static void keep_larger(struct process_exit *largest, const struct process_exit *exit)
{
    if (exit->peak_rss_bytes > largest->peak_rss_bytes)
        *largest = *exit;
}

static void deliver(struct family *family, enum launch launch, bool launched,
                    const struct process_exit *exit, int64_t now_ms)
{
    if (launch == LAUNCH_ASIDE || is_launcher(family, exit->uid, exit->command))
        return;
    if (launched && launch == LAUNCH_SCRIPT)
        ledger_offer_script(family->ledger, exit->pid, exit->uid, now_ms);
    if (launched && launch == LAUNCH_TASK)
        ledger_take_task_exit(family->ledger, exit);
    else
        ledger_take_exit(family->ledger, exit);
}

static void excuse_workers(struct process_node *node, struct casualties *casualties)
{
    node->worker_peak_bytes = max_of(
        node->worker_peak_bytes, casualties_excuse_worker(casualties, node->pid, node->command));
}

/* Takes what ended below `heir`, which is in a family, into the ledger. */
static void inherit(struct process_node *heir, struct casualties *casualties)
{
    excuse_workers(heir, casualties);
    if (heir->launch != LAUNCH_ASIDE)
        casualties_merge(&heir->family->ledger->casualties, casualties);
}

/* A stranger has turned up in a listing. */
static void settle_estate(struct process_node *node, int64_t now_ms)
{
    struct estate *estate = node->estate;
    tell_watcher(node->family, &estate->largest, now_ms);
    if (estate->eldest.pid && node->may_launch)
        deliver(node->family, node->launch, true, &estate->eldest, now_ms);
    else if (estate->eldest.pid)
        casualties_add(&estate->casualties, &estate->eldest);
    inherit(node, &estate->casualties);
    drop_estate(node->family->lineage, node);
}

static void enlist(struct family *family, const struct sighting *sighting, int64_t now_ms)
{
    struct process_node *node = find(family->lineage, sighting->pid);
    /* A process is listed for as long as it takes to free its memory, which is after its record. */
    bool is_new_process = node && node->exited && now_ms >= node->expiry_ms;
    if (node && node->family && (node->family != family || is_new_process)) {
        forget(family->lineage, node);
        node = NULL;
    }
    if (!node && !(node = add(family->lineage, sighting->pid))) {
        family->ledger->whole = false;
        return;
    }
    if (!node->family)
        DL_APPEND(family->nodes, node);
    node->family = family;
    node->listing = family->listing;
    node->launch = sighting->launch;
    if (!node->exited)
        node->expiry_ms = UNKNOWN;
    node->of_scheduler =
        sighting->scheduler_only ||
        (sighting->command && is_launcher(family, sighting->uid, sighting->command));
    bool any_of_roots_may = !family->rules.launcher && !family->rules.wrapped;
    node->may_launch =
        node->of_scheduler || (sighting->command && sighting->uid == 0 && any_of_roots_may);
    if (sighting->command)
        TEXT_SET(node->command, sighting->command);
}

static bool is_launched_from_outside(const struct family *family, const struct sighting *sighting)
{
    return !family->rules.wrapped &&
           (sighting->parent_pid > INIT_PID || family->rules.init_launches);
}

static void place(struct family *family, const struct sighting *sighting, int64_t now_ms)
{
    struct process_node *node = find(family->lineage, sighting->pid);
    if (!node || !sighting->command || node->exited)
        return;
    struct process_node *parent = find(family->lineage, sighting->parent_pid);
    if (parent && parent->family != family)
        parent = NULL;
    /* Only the first sight tells, since an orphan gets a new parent. */
    if (!node->placed)
        node->launched = parent ? parent->may_launch : is_launched_from_outside(family, sighting);
    node->placed = true;
    if (node->estate)
        settle_estate(node, now_ms);
    if (node->of_scheduler || node->launch == LAUNCH_ASIDE)
        return;
    if (node->launched && node->launch == LAUNCH_SCRIPT)
        ledger_offer_script(family->ledger, node->pid, sighting->uid, now_ms);
    if (text_equal(node->command, WAITER_COMMAND)) {
        if (parent)
            parent->ran_waiter = true;
        return;
    }
    casualties_note_peak(&family->ledger->casualties, sighting->peak_rss_bytes, UNKNOWN);
    if (parent && text_equal(parent->command, node->command))
        parent->worker_peak_bytes = max_of(
            parent->worker_peak_bytes, max_of(sighting->peak_rss_bytes, node->worker_peak_bytes));
}

void family_sight(struct family *family, const struct sighting *sightings, size_t count,
                  int64_t now_ms)
{
    family->listing++;
    for (size_t i = 0; i < count; i++) {
        family->ledger->has_script_step |= sightings[i].launch == LAUNCH_SCRIPT;
        enlist(family, &sightings[i], now_ms);
    }
    for (size_t i = 0; i < count; i++)
        place(family, &sightings[i], now_ms);
    struct process_node *node;
    DL_FOREACH (family->nodes, node)
        if (node->listing != family->listing && !known(node->expiry_ms))
            node->expiry_ms = now_ms + GONE_MS;
}

void family_close(struct family *family, int64_t now_ms)
{
    family_sight(family, NULL, 0, now_ms);
    family->closed = true;
}

static bool is_elder(const struct process_exit *exit, const struct process_exit *other)
{
    bool same_rank = (exit->uid == 0) == (other->uid == 0);
    return !other->pid || (same_rank ? exit->pid < other->pid : exit->uid != 0);
}

/* Leaves an exit, and all that ended below it, with a parent that is in no family. */
static void bequeath(struct lineage *lineage, const struct process_exit *exit,
                     const struct casualties *below, const struct process_exit *largest,
                     int64_t now_ms)
{
    struct process_node *parent = find(lineage, exit->parent_pid);
    if (!parent && lineage->stranger_count < MOST_STRANGERS &&
        (parent = add(lineage, exit->parent_pid))) {
        parent->estate = calloc(1, sizeof *parent->estate);
        lineage->stranger_count += parent->estate != NULL;
    }
    if (!parent || !parent->estate) {
        lineage_lose(lineage);
        return;
    }
    struct estate *estate = parent->estate;
    struct process_exit younger = *exit;
    if (is_elder(exit, &estate->eldest)) {
        younger = estate->eldest;
        estate->eldest = *exit;
    }
    if (younger.pid)
        casualties_add(&estate->casualties, &younger);
    casualties_merge(&estate->casualties, below);
    keep_larger(&estate->largest, largest);
    parent->expiry_ms = now_ms + STRANGER_MS;
}

/* Sums up what ended below a process that has now ended itself. */
static struct casualties wind_up(struct lineage *lineage, struct process_node *node,
                                 struct process_exit *exit)
{
    struct casualties below = {.largest_bytes = 0};
    if (node->estate) {
        below = node->estate->casualties;
        if (node->estate->eldest.pid)
            casualties_add(&below, &node->estate->eldest);
        memcpy(node->command, exit->command, COMMAND_SIZE);
        excuse_workers(node, &below);
        drop_estate(lineage, node);
    }
    exit->peak_rss_bytes = max_of(exit->peak_rss_bytes, node->worker_peak_bytes);
    casualties_note_peak(&below, node->below_peak_bytes, UNKNOWN);
    if (exit_speaks_for_children(exit))
        exit->peak_rss_bytes = max_of(exit->peak_rss_bytes, below.largest_bytes);
    return below;
}

/* In "(jobmem wait && kill ...) &" the subshell passes the waiter's status on, or is killed with
 * it. Whatever else it ran has an exit of its own. A large copy of its parent is a worker. */
static bool is_waiters_subshell(const struct process_node *node, const struct process_exit *exit)
{
    enum { LARGEST_SHELL_BYTES = 16 * MIB };
    return node && node->ran_waiter && !node->launched && exit->forked_only &&
           exit->peak_rss_bytes < LARGEST_SHELL_BYTES;
}

static void take_exit(struct lineage *lineage, const struct process_exit *record, int64_t now_ms)
{
    struct process_exit exit = *record;
    struct casualties below = {.largest_bytes = 0};
    struct process_node *node = find(lineage, exit.pid);
    struct process_exit largest = {.pid = 0};
    if (node && node->estate)
        largest = node->estate->largest;
    if (node)
        below = wind_up(lineage, node, &exit);
    if (node && (!node->family || node->exited)) {
        forget(lineage, node);
        node = NULL;
    }
    struct process_node *parent = find(lineage, exit.parent_pid);
    if (parent && (!parent->family || (node && node->family != parent->family)))
        parent = NULL;
    struct process_node *guide = node ? node : parent;
    victims_take_exit(&lineage->victims, &exit, guide ? guide->family : NULL);
    if (!guide) {
        /* An orphan that no listing had cannot be placed any more. */
        keep_larger(&largest, record);
        if (exit.parent_pid > KERNEL_THREADS_PID)
            bequeath(lineage, &exit, &below, &largest, now_ms);
        return;
    }
    tell_watcher(guide->family, &largest, now_ms);
    tell_watcher(guide->family, record, now_ms);

    bool launched = node && node->placed ? node->launched : parent && parent->may_launch;
    inherit(guide, &below);
    if (parent)
        parent->below_peak_bytes =
            max_of(parent->below_peak_bytes, max_of(exit.peak_rss_bytes, below.largest_bytes));
    if (node) {
        node->exited = true;
        node->expiry_ms = now_ms + GONE_MS;
    }
    if (parent && !launched && exit_is_workers(&exit, parent->command)) {
        struct casualties worker = {.largest_bytes = 0};
        casualties_add(&worker, &exit);
        parent->worker_peak_bytes = max_of(parent->worker_peak_bytes, exit.peak_rss_bytes);
        inherit(parent, &worker);
    } else {
        deliver(guide->family, guide->launch, launched, &exit, now_ms);
    }
}

void lineage_take_exit(struct lineage *lineage, const struct process_exit *record, int64_t now_ms)
{
    struct process_exit exit = *record;
    bool is_waiter = text_equal(exit.command, WAITER_COMMAND);
    if (is_waiters_subshell(find(lineage, exit.pid), &exit))
        TEXT_SET(exit.command, WAITER_COMMAND);
    if (text_equal(exit.command, WAITER_COMMAND))
        exit.peak_rss_bytes = 0;
    take_exit(lineage, &exit, now_ms);
    /* A parent that no listing had is known by now. */
    struct process_node *parent = is_waiter ? find(lineage, exit.parent_pid) : NULL;
    if (parent)
        parent->ran_waiter = true;
}
