#include "lib/outcome/lineage.h"

#include <stdlib.h>
#include <string.h>
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#include "lib/base/number.h"
#include "lib/base/text.h"
#include "lib/outcome/victims.h"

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
};

struct process_node {
    int32_t pid;
    struct family *family; /* NULL for a stranger, */
    struct estate *estate; /* who has this instead */
    enum launch launch;
    bool placed;   /* it has been read once, and `launched` is set */
    bool launched; /* by the scheduler itself */
    bool of_scheduler, may_launch, exited;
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
    node->may_launch =
        node->of_scheduler || (sighting->command && sighting->uid == 0 && !family->rules.launcher);
    if (sighting->command)
        TEXT_SET(node->command, sighting->command);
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
        node->launched = parent ? parent->may_launch
                                : sighting->parent_pid > INIT_PID || family->rules.init_launches;
    node->placed = true;
    if (node->estate)
        settle_estate(node, now_ms);
    if (node->of_scheduler || node->launch == LAUNCH_ASIDE)
        return;
    if (node->launched && node->launch == LAUNCH_SCRIPT)
        ledger_offer_script(family->ledger, node->pid, sighting->uid, now_ms);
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
                     const struct casualties *below, int64_t now_ms)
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

void lineage_take_exit(struct lineage *lineage, const struct process_exit *record, int64_t now_ms)
{
    struct process_exit exit = *record;
    struct casualties below = {.largest_bytes = 0};
    struct process_node *node = find(lineage, exit.pid);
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
        if (exit.parent_pid > KERNEL_THREADS_PID)
            bequeath(lineage, &exit, &below, now_ms);
        return;
    }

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
