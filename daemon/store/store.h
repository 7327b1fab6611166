/* The history, in SQLite. One thread at a time uses a store. docs/operating.md has the schema.
 *
 * A store that cannot be opened, read or written stays usable: each call fails with a reason in the
 * health, and the next tries again. A database that is corrupt or has been deleted is begun anew.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/node/fold.h"
#include "lib/node/node_tally.h"
#include "lib/record/protocol.h"

struct store;

/* What the daemon keeps across restarts, besides the runs. A member is stored once it is in
 * the table in meta.c. */
struct store_meta {
    char boot_id[WORD_SIZE];
    int64_t alive_steady_ms; /* the last sample of that boot, */
    int64_t alive_ms;        /* and its wall time; 0 in a store of a release that did not keep it */
    int64_t log_sequence;    /* the last kill taken from its kernel log */
    int64_t unlogged_until_steady_ms; /* as in struct run_totals */
    int64_t last_run_id;
    int64_t job_total, oom_kill_total, oom_limit_kill_total, oom_node_kill_total;
    int64_t outside_oom_kill_total;
};

/* That of a store which has never been written. */
#define STORE_META_EMPTY ((struct store_meta){.log_sequence = UNKNOWN})

/* A record as the store files it. */
struct run_row {
    int64_t uid, start_ms, end_ms, kill_count;
    bool left_behind;
    char scheduler[WORD_SIZE], job_id[ID_SIZE], array_job_id[ID_SIZE];
    LIST_OF(struct alias) aliases;
    char *record, *resume;
};

struct run_update {
    int64_t run_id;
    struct run_row *row; /* NULL if only the curve has news */
    int64_t shift_ms;    /* the clock has been stepped, and the stored points move with it */
    point_list points;
    series_list series; /* what changes at those points */
    bool thin;          /* the curve has grown enough to be thinned */
};

/* `resume`, which is taken over, is the daemon's own notes on a run that may go on, and NULL for
 * one that is over. Returns NULL when memory is short. */
struct run_row *run_row_new(const struct record *record, json_t *resume);
void run_row_free(struct run_row *row);

/* One transaction. */
struct store_batch {
    LIST_OF(struct run_update) runs;
    node_point_list node_points;
    struct node_news node_news;
    struct store_meta meta;
    int64_t now_ms, retention_ms;
    int64_t max_size_bytes; /* UNKNOWN: chosen by the file system */
};

enum store_outcome { STORE_WROTE_NOTHING, STORE_WROTE_RECORDS, STORE_WROTE_ALL };

/* Every read and write sets it, but a read that succeeds does not hide a write that failed. */
struct store_health {
    enum store_state state;
    struct error error; /* the reason; empty with STORE_OK */
    bool write_failed;
    int64_t bytes, max_bytes;
    int64_t anew_count; /* rises when the history is begun anew: the runs must be saved again */
    int64_t set_aside_count, replaced_count, damaged_count, cut_until_ms; /* as in daemon_status */
    bool on_tmpfs;
    bool has_chores; /* pruning or thinning is not finished */
};

/* Fails for a directory that is in use, on a network file system, or holds a later format. */
int store_open(struct store **store, const char *directory, struct error *error);
void store_close(struct store *store);

struct store_health store_health(struct store *store);

/* Writes the batch, making room if need be and leaving the curves out if that is not enough. Then
 * prunes and thins for a bounded time. */
enum store_outcome store_write(struct store *store, const struct store_batch *batch);
void store_batch_free(struct store_batch *batch);

/* The reads return 0, -ETIMEDOUT past their time, or -EIO. */

/* Reads next to nothing, to bring the health up to date. */
int store_check(struct store *store);

/* A run that may go on, with the notes given to run_row_new(). They are NULL if damaged. Its record
 * has the last point of each series that is not at 0. */
struct resumable_run {
    struct record record;
    json_t *resume;
};

struct store_past {
    struct store_meta meta;
    LIST_OF(struct resumable_run) runs; /* by run_id */
};

int store_read_past(struct store *store, struct store_past *past);
void store_past_free(struct store_past *past);

/* What the queries add to. */
struct store_found {
    record_list records;
    record_list damaged; /* rows that cannot be read, with only their ids, owner and start */
    struct node_point node;
    struct fold fold;
    struct node_tally tally;
};

void store_found_free(struct store_found *found);

/* A place in the order of `jobs`: newest first. */
struct run_key {
    int64_t start_ms, run_id;
};

struct run_filter {
    LIST_OF(struct alias) ids;
    LIST_OF(int64_t) uids;
    char scheduler[WORD_SIZE];
    int64_t since_ms, until_ms;
    bool left_behind;     /* only those of which record_left_much() holds */
    struct run_key after; /* UNKNOWN for the first page */
};

/* Whether `a` comes before (negative) or after `b`; both point to a struct run_key. */
int run_key_compare(const void *a, const void *b);

/* The first `most` ended runs that pass. A damaged one counts among them. */
int store_find_ended(struct store *store, const struct run_filter *filter, size_t most,
                     struct store_found *found);

/* The latest run of each scheduler and owner that has `id` as its id or an alias, and that of the
 * lowest job id with that alias. An empty `scheduler` and an UNKNOWN `uid` stand for any. */
int store_find_named(struct store *store, const char *id, const char *scheduler, int64_t uid,
                     struct store_found *found);

/* Appends the run, if it exists, and up to `most_points` of its curve after `after_ms`, with the
 * points of its series among them. */
int store_read_run(struct store *store, int64_t run_id, int64_t after_ms, size_t most_points,
                   struct store_found *found);

/* The node's last point up to `at_ms`, with an UNKNOWN time if there is none or it has been
 * thinned, and the runs alive then, each with the one point of its curve that held. */
int store_read_moment(struct store *store, int64_t at_ms, struct store_found *found);

/* Folds the stored points into the spans from `first_index` on: at least one, and as many as can be
 * read quickly. The largest runs are those of `uid`, or anyone's if that is UNKNOWN. */
int store_read_node_spans(struct store *store, const struct node_window *window,
                          int64_t first_index, int64_t uid, struct store_found *found);

/* Tallies the stored events, and the kills of the runs that have ended. */
int store_read_node_events(struct store *store, const struct node_window *window,
                           struct node_tally_view view, struct store_found *found);
