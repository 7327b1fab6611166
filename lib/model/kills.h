/* The ledger of a run's OOM kills, which counts each victim once and announces it once.
 *
 * A kill has two witnesses, and either can miss it: the cgroup's counters, which name no victim,
 * and the kernel log. What the second witness reports is matched with what the first did. With
 * `exact` counters, which miss nothing, any two can be matched; v1 forgets a count with its
 * directory, so there they must be of the same step.
 *
 * A kill that is returned is valid until the next call. */
#pragma once

#include "lib/record/record.h"

struct kill_entry {
    struct oom_kill kill; /* its source says whether the log has named it */
    bool counted, announced;
    int64_t noticed_ms;
};

/* Zeroed at first. */
struct kills {
    LIST_OF(struct kill_entry) entries; /* those that are new, and those that the record lists */
    int64_t count;
    int64_t counted_count, logged_count; /* how many of them each witness has reported */
    int64_t waiting_count;               /* unannounced, and with no room for an entry */
    int64_t waiting_since_ms;
    struct oom_kill bare; /* stands for one of those */
    bool relist;
};

void kills_free(struct kills *kills);

/* Takes up a stored record's kills, which have all been announced. */
void kills_restore(struct kills *kills, const struct record *record, int64_t counted_count,
                   int64_t logged_count);

/* Takes `*count` kills in `step` from the counters. Call it until it returns NULL: it returns each
 * one that is news, for the caller to describe. */
struct oom_kill *kills_take_counted(struct kills *kills, int64_t *count, const char *step,
                                    enum kill_scope scope, bool exact, int64_t now_ms);

/* Takes a kill from the log and returns it, or NULL when memory is short. If the counters have
 * told of it, it holds what they told. */
struct oom_kill *kills_take_logged(struct kills *kills, const char *step, int64_t time_ms,
                                   bool exact, int64_t now_ms);

/* Takes back a count that the log has shown to be a repetition. */
void kills_uncount(struct kills *kills);

/* Puts an earlier piece's kills before these. The first `repeated_count` that the counters gave
 * this piece are among them, and are dropped. */
void kills_join(struct kills *kills, struct kills *earlier, int64_t repeated_count);

int64_t kills_count(const struct kills *kills);
int64_t kills_counted_count(const struct kills *kills);
int64_t kills_logged_count(const struct kills *kills);
bool kills_are_unannounced(const struct kills *kills);

/* The next to announce, or NULL. One that the log has yet to name is held back unless it was
 * noticed by `ripe_ms`, and one without a time is held back unless `undated_too`. It stands for
 * `*count` kills, which is 1 except in a flood. */
const struct oom_kill *kills_announce(struct kills *kills, int64_t ripe_ms, bool undated_too,
                                      int64_t *count);

/* Brings the record's list up to date. */
void kills_list(struct kills *kills, struct record *record);

void kills_shift(struct kills *kills, int64_t shift_ms);
