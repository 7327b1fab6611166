/* The node's past, as the store keeps it and the socket carries it: its memory over time, its OOM
 * kills, and who held memory outside jobs when it ran short. None of this enters a job's record,
 * which its owner may read. docs/protocol.md defines each field. */
#pragma once

#include "lib/record/record.h"

enum {
    /* A point holds until the next, but no longer than this: a running daemon repeats it sooner. */
    NODE_POINT_LIFE_MS = 11 * 60 * 1000,
    /* A thinned history keeps the lowest point of each stretch of this length. */
    NODE_THINNED_MS = 10 * 60 * 1000,

    /* With less of its memory available than this, the node is short. */
    NODE_SHORT_PERCENT = 10,

    NODE_MAX_WINDOW_DAYS = 366,
    NODE_MAX_SPANS = 480,
    NODE_MAX_GAPS = 32,
    NODE_MAX_LARGEST = 8,
    NODE_MAX_KILLS = 100,
    NODE_MAX_SHORTAGES = 16,
    NODE_MAX_HOLDERS = 8,
};

/* With no total, nothing was observed from this time until the next point. */
struct node_point {
    int64_t time_ms, total_bytes, available_bytes, swap_total_bytes, swap_free_bytes, cap_bytes;
    int64_t jobs_bytes; /* what all jobs needed, less what was swapped out */
};

typedef LIST_OF(struct node_point) node_point_list;

/* The time from since_ms up to until_ms, cut into equal spans. */
struct node_window {
    int64_t since_ms, until_ms, span_count;
};

/* The sizes are all of one moment, `time_ms`: that with the least memory available. */
struct node_span {
    int64_t start_ms, end_ms, unobserved_ms;
    int64_t time_ms, total_bytes, available_bytes, jobs_bytes;
};

struct run_size {
    int64_t run_id, bytes;
};

struct node_spans {
    LIST_OF(struct node_span) spans;
    LIST_OF(struct gap) gaps;         /* the longest, oldest first */
    LIST_OF(struct run_size) largest; /* largest first */
    int64_t thinned_until_ms;
};

enum victim_place { VICTIM_UNPLACED, VICTIM_IN_JOB, VICTIM_OUTSIDE };
enum kill_cause { CAUSE_UNKNOWN, CAUSE_NODE, CAUSE_NUMA, CAUSE_LIMIT };

extern const char *const victim_place_names[VICTIM_OUTSIDE + 1];
extern const char *const kill_cause_names[CAUSE_LIMIT + 1];

struct node_kill {
    int64_t time_ms;
    enum victim_place place;
    enum kill_cause cause;
    int64_t pid, uid, rss_bytes;
    char command[WORD_SIZE];
    char cgroup[NAME_SIZE], limit_cgroup[NAME_SIZE]; /* not for a kill from a job's record */
    char job_id[ID_SIZE];
    int64_t log_sequence;
};

enum holder_kind {
    HOLDER_OTHER, /* of a later release */
    HOLDER_CGROUP,
    HOLDER_SHMEM,  /* tmpfs files and shared memory that no cgroup is charged for */
    HOLDER_KERNEL, /* likewise */
    HOLDER_HUGE_PAGES,
};

struct holder {
    enum holder_kind kind;
    char cgroup[NAME_SIZE];
    int64_t held_bytes;
    int64_t shmem_bytes, kernel_bytes; /* parts of that */

    /* The processes of one user and command that hold the most there, and the largest of them. */
    char command[WORD_SIZE];
    int64_t uid, process_count, pid;
    int64_t command_bytes; /* what they map, which counts shared pages again */
};

struct shortage {
    int64_t time_ms, total_bytes, available_bytes, jobs_bytes;
    int64_t found_bytes;            /* of all holders, listed or not */
    bool partial;                   /* the search was cut short, or could not read everything */
    LIST_OF(struct holder) holders; /* largest first */
};

/* Kills that are in no job's record, and shortages, on their way to the store. */
struct node_news {
    LIST_OF(struct node_kill) kills;
    LIST_OF(struct shortage) shortages;
    int64_t lost_until_ms; /* the latest kill that there was no room for */
};

struct node_events {
    bool admin;      /* otherwise there are no shortages, and only the caller's jobs' kills */
    bool kernel_log; /* otherwise kills outside jobs go unseen */
    int64_t job_kill_count, outside_kill_count, unplaced_kill_count;
    int64_t undated_kill_count;  /* in jobs that ran in the window, at a time that is not known */
    int64_t last_node_kill_ms;   /* the latest for which the whole node ran out */
    int64_t incomplete_until_ms; /* kills up to then may be missing */
    LIST_OF(int64_t) span_kill_counts;
    LIST_OF(struct node_kill) oom_kills; /* oldest first */
    int64_t shortage_count;
    LIST_OF(struct shortage) shortages; /* the latest, oldest first */
};

extern const struct shape node_span_shape, node_spans_shape, node_kill_shape, shortage_shape,
    node_events_shape;

/* Where span `index` starts, and the one before it ends. */
int64_t node_window_edge_ms(const struct node_window *window, int64_t index);

/* The span that holds a time within the window. */
int64_t node_window_index(const struct node_window *window, int64_t time_ms);

/* Whether so little is available that the daemon notes the holders. */
bool node_is_short(int64_t total_bytes, int64_t available_bytes);

/* What is neither available nor a job's; UNKNOWN if any of the three is. */
int64_t node_outside_bytes(int64_t total_bytes, int64_t available_bytes, int64_t jobs_bytes);

/* The part of a job's need that is in the node's memory, or UNKNOWN. */
int64_t point_resident_bytes(const struct point *point);

/* Adds a gap that is later than the others, and joins it to one that it touches. Past the cap the
 * shortest is left out. */
void node_spans_add_gap(struct node_spans *spans, int64_t start_ms, int64_t end_ms);

/* Keeps the runs that were largest, each with the most that it was offered with. */
void node_spans_offer_run(struct node_spans *spans, int64_t run_id, int64_t bytes);

/* These return 0 or -ENOMEM. Free the copy either way. */
int shortage_copy(struct shortage *copy, const struct shortage *shortage);
int node_news_copy(struct node_news *copy, const struct node_news *news);
void node_news_free(struct node_news *news);

enum kill_cause kill_cause_of(const struct record *record, const struct oom_kill *kill);

/* "user2.slice" for "user.slice/user2.slice". */
const char *cgroup_unit(const char *path);

/* The user whose slice holds the cgroup, or UNKNOWN. */
int64_t cgroup_slice_uid(const char *path);
