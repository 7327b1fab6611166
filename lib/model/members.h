/* The processes of a job. A sweep lists them and then reads each one's status, a bounded number at
 * a time, so a job with thousands of them costs the same each tick and takes longer to go round. */
#pragma once

#include "lib/model/source.h"

enum { MEMBERS_PER_LOOK = 512 };

struct member {
    struct source_process place;
    bool read;       /* `status` is filled; until then it is zeroed */
    bool is_wrapper; /* the scheduler's, though it runs as the user */
    struct process_status status;
};

struct former_member {
    struct source_process place;
    int64_t left_ms; /* when it was first missed */
};

struct members {
    LIST_OF(struct former_member) former; /* the latest to leave, oldest first */
    LIST_OF(struct member) list;          /* by pid */
    size_t cursor;                        /* the next to read in this sweep */
    size_t fresh_from;     /* those from here to the cursor were read in the latest call */
    int64_t scheduler_uid; /* an account besides root whose processes are no job's work */
    int64_t hidden_count;  /* listed, but not readable in /proc */
};

/* Told of each process that was read. `before` is zeroed if the pid is new or runs a new program.
 */
typedef void member_visitor(void *context, const struct member *member,
                            const struct process_status *before);

void members_free(struct members *members);

/* Lists the processes. A sweep in progress goes on from where it was; otherwise a new one starts.
 */
int members_list(struct members *members, struct source *source, int64_t now_ms);

/* All the processes have left. */
void members_clear(struct members *members, int64_t now_ms);

/* Where the process is, or was if it left after `since_ms`; otherwise NULL. */
const struct source_process *members_place(const struct members *members, int64_t pid,
                                           int64_t since_ms);

void members_shift(struct members *members, int64_t shift_ms);

/* Reads the next ones of the sweep. */
void members_read(struct members *members, struct source *source, member_visitor *visit,
                  void *context);

/* Ends a sweep with the statuses that it has, unless one is missing. Says whether it did. */
bool members_skip(struct members *members);

bool members_sweeping(const struct members *members);

const struct member *members_find(const struct members *members, int64_t pid);

/* UNKNOWN if there are processes and none could be read. */
int64_t members_rss_bytes(const struct members *members);

/* Whether the process is the job's own work: neither root's nor the scheduler's. */
bool member_is_users(const struct member *member);

/* Whether it is a `jobmem wait`, which is left out of what is said of the job's work. */
bool member_is_waiter(const struct member *member);

/* As member_is_users(), less the waiters; in a job that root owns, root's processes too. */
bool member_is_work(const struct member *member, bool roots_job);

/* Whether a VmHWM has started over since it was `before_bytes`, as with exec or a reused pid. */
bool member_mark_restarted(int64_t bytes, int64_t before_bytes);

/* The user's process from which the others descend, or NULL. A child may have changed its uid. */
const struct member *members_leader(const struct members *members);
