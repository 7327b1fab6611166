#include "cli/node/cause.h"

#include "cli/node/past.h"
#include "lib/base/text.h"

/* What was seen this close to a moment speaks for it. A hog can die within seconds and leave the
 * node to another, so less time counts before the moment than after it. */
enum { FRESH_BEFORE_MS = 3000, FRESH_AFTER_MS = 10000 };

static bool is_fresh(const struct node_cause *cause, int64_t time_ms)
{
    return time_ms >= cause->time_ms - FRESH_BEFORE_MS &&
           time_ms <= cause->time_ms + FRESH_AFTER_MS;
}

static int64_t largest_bytes(const struct shortage *shortage)
{
    return shortage->holders.count ? shortage->holders.items->held_bytes : 0;
}

static bool is_outside_victim(const struct node_cause *cause, const struct node_kill *kill)
{
    return kill->place == VICTIM_OUTSIDE && kill->cause == CAUSE_NODE &&
           is_fresh(cause, kill->time_ms);
}

/* A full node stalls the daemon, so the last note that has the victim can be seconds old. */
static bool has_victim(const struct node_cause *cause, const struct shortage *shortage)
{
    LIST_EACH (kill, &cause->events.oom_kills)
        LIST_EACH (holder, &shortage->holders)
            if (is_outside_victim(cause, kill) && holder->pid == kill->pid &&
                text_equal(holder->cgroup, kill->cgroup))
                return true;
    return false;
}

/* A note from after a kill lacks a victim that has already let go of its memory. */
static struct shortage *choose_shortage(const struct node_cause *cause)
{
    struct shortage *before = NULL, *after = NULL;
    LIST_EACH (shortage, &cause->events.shortages)
        if (shortage->time_ms <= cause->time_ms)
            before = shortage;
        else if (!after && is_fresh(cause, shortage->time_ms))
            after = shortage;
    if (!before || !after)
        return before ?: after;
    bool fits = is_fresh(cause, before->time_ms) || has_victim(cause, before);
    return fits && largest_bytes(before) > largest_bytes(after) ? before : after;
}

static void name_after(struct holder *holder, const struct node_kill *kill)
{
    TEXT_SET(holder->command, kill->command);
    holder->command_bytes = kill->rss_bytes;
    holder->uid = known(kill->uid) ? kill->uid : holder->uid;
    holder->process_count = 1;
    holder->pid = kill->pid;
}

/* A dying process shows no memory in /proc while its cgroup is still charged for it. So where most
 * of a charge is in no process that was found, the kernel's report of the kill names it. */
static void name_the_dying(struct shortage *shortage, const struct node_kill *kill)
{
    LIST_EACH (holder, &shortage->holders) {
        int64_t explained_bytes = or_zero(holder->command_bytes) + or_zero(holder->shmem_bytes) +
                                  or_zero(holder->kernel_bytes);
        if (text_equal(holder->cgroup, kill->cgroup) && explained_bytes < holder->held_bytes / 2 &&
            kill->rss_bytes >= holder->held_bytes / 2)
            name_after(holder, kill);
    }
}

/* A job can grow faster than the node is sampled. */
static void weigh_jobs(struct node_cause *cause)
{
    LIST_EACH (shortage, &cause->events.shortages)
        if (is_fresh(cause, shortage->time_ms))
            cause->jobs_bytes = max_of(cause->jobs_bytes, shortage->jobs_bytes);
    LIST_EACH (kill, &cause->events.oom_kills)
        if (kill->place == VICTIM_IN_JOB && is_fresh(cause, kill->time_ms))
            cause->jobs_bytes = max_of(cause->jobs_bytes, kill->rss_bytes);
}

void node_cause_choose(struct node_cause *cause)
{
    weigh_jobs(cause);
    struct shortage *shortage = choose_shortage(cause);
    cause->shortage = shortage;
    cause->hog.held_bytes = UNKNOWN;
    LIST_EACH (kill, &cause->events.oom_kills)
        if (shortage && is_fresh(cause, shortage->time_ms) && is_outside_victim(cause, kill))
            name_the_dying(shortage, kill);
    if (shortage && shortage->holders.count && is_fresh(cause, shortage->time_ms))
        cause->hog = *shortage->holders.items;
    LIST_EACH (kill, &cause->events.oom_kills) {
        if (!is_outside_victim(cause, kill) || kill->rss_bytes <= cause->hog.held_bytes)
            continue;
        cause->hog = (struct holder){.kind = HOLDER_CGROUP,
                                     .held_bytes = kill->rss_bytes,
                                     .shmem_bytes = UNKNOWN,
                                     .kernel_bytes = UNKNOWN,
                                     .uid = UNKNOWN};
        TEXT_SET(cause->hog.cgroup, kill->cgroup);
        name_after(&cause->hog, kill);
    }
}

void node_cause_fetch(struct client *client, int64_t time_ms, struct node_cause *cause)
{
    *cause =
        (struct node_cause){.time_ms = time_ms, .hog.held_bytes = UNKNOWN, .jobs_bytes = UNKNOWN};
    if (!known(time_ms))
        return;
    struct node_window window = {max_of(time_ms - NODE_POINT_LIFE_MS, 0),
                                 time_ms + FRESH_AFTER_MS + 1, 1};
    if (node_events_fetch(client, &window, &cause->events) != EXIT_OK) {
        if (!client_met_old_daemon(client))
            cause->error = client->error;
        return;
    }
    /* A note from after a kill lacks a job that died of it. */
    window = (struct node_window){max_of(time_ms - FRESH_BEFORE_MS, 0), time_ms + 1, 1};
    if (cause->events.admin)
        cause->jobs_bytes = node_jobs_bytes_fetch(client, &window);
    node_cause_choose(cause);
}

void node_cause_free(struct node_cause *cause)
{
    fields_free(&node_events_shape, &cause->events);
}
