/* Where snapshots lie in dump_dir, and when one is overdue (docs/dumps.md):
 *
 *   DIR/<uid>/.running/<job_id>@<host>.<start_ms>.snapshot
 *   DIR/.nodes/<host>/<started_ms>.snapshot
 *
 * The directories are hidden and the files are not named as JSON, so that nothing which reads dumps
 * takes a snapshot for one. */
#pragma once

#include <limits.h>

#include "cli/base/numbers.h"
#include "lib/base/error.h"
#include "lib/record/record.h"

#define SNAPSHOT_JOBS_DIR ".running"
#define SNAPSHOT_NODES_DIR ".nodes"
#define SNAPSHOT_SUFFIX ".snapshot"

struct snapshot_name {
    char text[NAME_MAX + 1];
};

struct snapshot_name snapshot_name_of(const struct record *record);

/* What the names of a job's snapshots start with: on that host, or with NULL on any. */
struct snapshot_name snapshot_name_start(const char *job_id, const char *host);

/* Never below 0, though the writer's clock may be ahead. */
int64_t snapshot_age_ms(int64_t snapshot_ms);

/* Whether a later snapshot, or the job's end, should long have replaced one from that time. */
bool snapshot_is_overdue(int64_t snapshot_ms, int64_t interval_ms);
bool record_is_overdue(const struct record *record);

/* The text of a regular file that is no link, for the caller to free. */
int snapshot_read_text(int dir_fd, const char *name, char **text, struct error *error);

/* A job's snapshot with its curve. `record` is initialised even on failure. */
int snapshot_read(int dir_fd, const char *name, struct record *record, struct error *error);

/* Opens DIR/.nodes, unless a user could have made it. Returns a descriptor or a negative errno. */
int snapshot_open_nodes(int dir_fd, const char *dir, struct error *error);

/* The times in the names of one host's snapshots, latest first. */
int snapshot_list_starts(int host_fd, number_list *starts);
struct snapshot_name snapshot_name_of_start(int64_t started_ms);
