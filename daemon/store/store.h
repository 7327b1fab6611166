/* The history, in SQLite. One thread at a time uses a store. docs/operating.md has the schema.
 *
 * A store that cannot be opened or written stays usable: it reads as empty, fails writes with a
 * reason, and tries again at the next one. A corrupt database is set aside and begun anew. */
#pragma once

#include "lib/base/error.h"
#include "lib/record/protocol.h"

enum { STORE_FORMAT = 1 };

struct store;

/* What the daemon keeps across restarts, besides the runs. */
struct store_meta {
    char boot_id[WORD_SIZE];
    int64_t alive_steady_ms; /* the last flush of that boot */
    int64_t log_sequence;    /* the last kill taken from its kernel log */
    int64_t last_run_id;
    int64_t job_total, oom_kill_total, oom_limit_kill_total, oom_node_kill_total;
};

struct node_point {
    int64_t time_ms, total_bytes, available_bytes, swap_total_bytes, swap_free_bytes, cap_bytes;
};

typedef LIST_OF(struct node_point) node_point_list;

/* A record as the store files it. */
struct run_row {
    int64_t uid, start_ms, end_ms, kill_count;
    char scheduler[WORD_SIZE], job_id[ID_SIZE], array_job_id[ID_SIZE];
    LIST_OF(struct alias) aliases;
    char *record, *resume;
};

struct run_update {
    int64_t run_id;
    struct run_row *row; /* NULL if only the curve has news */
    point_list points;
    bool thin; /* the curve has grown enough to be thinned */
};

/* `resume`, which is taken over, is the daemon's own notes on a run that may go on, and NULL for
 * one that is over. Returns NULL when memory is short. */
struct run_row *run_row_new(const struct record *record, json_t *resume);
void run_row_free(struct run_row *row);

/* One transaction. */
struct store_batch {
    LIST_OF(struct run_update) runs;
    node_point_list node_points;
    struct store_meta meta;
    int64_t now_ms, retention_ms;
    int64_t max_size_bytes; /* UNKNOWN: chosen by the file system */
};

enum store_outcome { STORE_WROTE_NOTHING, STORE_WROTE_RECORDS, STORE_WROTE_ALL };

struct store_health {
    struct error error; /* empty after a complete write */
    int64_t bytes, max_bytes, set_aside_count;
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

void store_read_meta(struct store *store, struct store_meta *meta);

typedef void store_resume_visitor(void *context, const struct record *record, const json_t *resume);
int store_read_resumable(struct store *store, store_resume_visitor *visit, void *context);

/* A place in the order of `jobs`: newest first. */
struct run_key {
    int64_t start_ms, run_id;
};

struct run_filter {
    LIST_OF(struct alias) ids;
    LIST_OF(int64_t) uids;
    char scheduler[WORD_SIZE];
    int64_t since_ms, until_ms;
    struct run_key after; /* UNKNOWN for the first page */
};

/* Whether `a` comes before (negative) or after `b`; both point to a struct run_key. */
int run_key_compare(const void *a, const void *b);

/* The first `most` ended runs that pass. */
int store_find_ended(struct store *store, const struct run_filter *filter, size_t most,
                     record_list *records);

/* The latest run of each scheduler and owner that has `id` as its id or an alias. An empty
 * `scheduler` and an UNKNOWN `uid` stand for any. */
int store_find_named(struct store *store, const char *id, const char *scheduler, int64_t uid,
                     record_list *records);

/* Appends the run, if it exists, and up to `most_points` of its curve after `after_ms`. */
int store_read_run(struct store *store, int64_t run_id, int64_t after_ms, size_t most_points,
                   record_list *records);

/* The node's last point up to `at_ms`, with an UNKNOWN time if there is none, and the runs alive
 * then, each with the one point of its curve that held. */
int store_read_moment(struct store *store, int64_t at_ms, struct node_point *node,
                      record_list *records);
