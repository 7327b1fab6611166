/* What a record shows of its programs and steps: which of them matter, and which were growing. */
#pragma once

#include "lib/record/record.h"

/* A reader takes in no more than these in one line. */
enum { MOST_HOLDERS_NAMED = 4 };

/* Whether any program was seen to hold memory. A record of an earlier release has none. */
bool record_has_programs(const struct record *record);

/* NULL if the list lacks it. */
const struct program *record_find_program(const struct record *record, const char *label);

/* Whether it may have held clearly more than its figures say. */
bool program_is_floor(const struct program *program);

enum spread_over_processes {
    HELD_BY_UNKNOWN, /* or it had only one process */
    HELD_BY_ONE,     /* one of several had two thirds of it or more */
    HELD_BY_MANY,
};

/* How a program's share of the job's peak lay among its processes. */
enum spread_over_processes program_spread(const struct program *program);

/* Whether a part of the job's peak is large enough to be named. */
bool record_share_matters(const struct record *record, int64_t bytes);

/* The program that held more than half of the peak, or NULL. */
const struct program *record_main_program(const struct record *record);

/* Whether the step is one of the `most` that matter most: those with a kill, and then the largest.
 * The one that set the peak always is. */
bool record_step_is_among(const struct record *record, const struct step *step, size_t most);

/* Whether these resident sets add up to clearly more than the job needed. */
bool processes_overstate(const process_list *processes, int64_t needed_bytes);

/* What the job needed at a point of its curve beyond all its programs. */
int64_t record_remainder_at(const struct record *record, const struct point *point);

/* The part of that which is files in tmpfs. */
int64_t record_tmpfs_at(const struct record *record, const struct point *point);

/* Growth: holders_growth.c. */

struct grower {
    const char *label; /* of a program; NULL for the files in tmpfs */
    int64_t from_bytes, to_bytes, duration_ms;
};

enum { MAX_GROWERS = 2 };

struct growers {
    struct grower items[MAX_GROWERS]; /* the largest rise first */
    size_t count;
    int64_t stopped_ms; /* how long before the moment the job stopped rising; 0 if it had not */
};

/* Those that had risen by a twentieth of the job or more, and were still rising, just before
 * `time_ms`. If none was, and the job had reached its height within the last minute, those that
 * took it there. It needs the curve and the series, and looks across no gap. */
struct growers record_growers(const struct record *record, int64_t time_ms);

/* The point just before `time_ms` at which the job needed the most, or NULL if it was not observed
 * then. A kill frees memory before it is heard of, so the very last point may be too late. */
const struct point *record_crest_before(const struct record *record, int64_t time_ms);
