/* Takes each exit record of the node to the ledger of its run.
 *
 * A record names no cgroup, so it goes by its pid if a listing of some run had that, and else by
 * its parent's. Children that end under a parent which nobody has listed are summed up under that
 * parent until it is listed or ends in turn. So a storm of forks takes no memory, and a process
 * that lived for a millisecond is still placed. Times are on any clock that never steps. */
#pragma once

#include "lib/outcome/ledger.h"
#include "lib/sched/scheduler.h"

struct lineage;
struct family; /* the processes of one run */

/* A process in a listing of a run. */
struct sighting {
    int32_t pid;
    enum launch launch; /* what its step holds */
    bool scheduler_only;
    const char *command; /* NULL if its status has not been read; then the rest is not set */
    int64_t parent_pid, uid, peak_rss_bytes;
};

struct family_rules {
    const char *launcher; /* the command of root's that starts the work; NULL for any of root's */
    bool init_launches;   /* a child of PID 1 can be the script, and need not be an orphan */
    bool wrapped;         /* only a scheduler_only process can start the script */
};

/* Each gives NULL when memory is short. Families must be freed before their lineage. */
struct lineage *lineage_new(void);
void lineage_free(struct lineage *lineage);
struct family *family_new(struct lineage *lineage, struct ledger *ledger,
                          struct family_rules rules);
void family_free(struct family *family);

/* From now on, `watch` is told of each exit in the family that is not the scheduler's own. Of those
 * that end below a parent which no listing has had, it hears only of the largest, and late. */
typedef void exit_watcher(void *context, const struct process_exit *exit, int64_t now_ms);
void family_watch(struct family *family, exit_watcher *watch, void *context);

/* Takes a list of all the run's processes. */
void family_sight(struct family *family, const struct sighting *sightings, size_t count,
                  int64_t now_ms);

/* The run has ended. A record that is a moment late still finds it, and later losses are not its.
 */
void family_close(struct family *family, int64_t now_ms);

/* Whether a process of the family with this pid has lately died by SIGKILL. */
bool family_had_victim(const struct family *family, int64_t pid);

void lineage_take_exit(struct lineage *lineage, const struct process_exit *record, int64_t now_ms);

/* Some records never came, so no ledger that is being kept is whole. */
void lineage_lose(struct lineage *lineage);

/* No record is waiting, and from now on each will come, until lineage_lose(). */
void lineage_caught_up(struct lineage *lineage, int64_t now_ms);
bool lineage_is_whole_since(const struct lineage *lineage, int64_t since_ms);

/* Forgets processes that are gone. Call it only when no record is waiting to be taken. */
void lineage_tidy(struct lineage *lineage, int64_t now_ms);

/* How many processes it remembers. */
size_t lineage_size(const struct lineage *lineage);
