/* Counts the kills and shortages of a window, and lists those that a caller may see. The rest reach
 * the caller only as counts. */
#pragma once

#include "lib/record/node_history.h"

struct node_tally_view {
    int64_t uid; /* whose jobs may be named; UNKNOWN for everyone's */
    bool admin;  /* and also what lies outside jobs */
};

struct node_tally {
    struct node_window window;
    struct node_tally_view view;
    struct node_events result;
    LIST_OF(int64_t) run_ids; /* of the records that have been counted */
    bool failed;              /* memory was short, and the result is not whole */
};

void node_tally_init(struct node_tally *tally, const struct node_window *window,
                     struct node_tally_view view);
void node_tally_free(struct node_tally *tally);

/* Each ignores what is not in the window. A record counts once, however often it is added. */
void node_tally_add_record(struct node_tally *tally, const struct record *record);
void node_tally_add_kill(struct node_tally *tally, const struct node_kill *kill);

/* Shortages come oldest first. Those that are skipped are counted and not listed. */
void node_tally_add_shortage(struct node_tally *tally, const struct shortage *shortage);
void node_tally_skip_shortages(struct node_tally *tally, int64_t count);

/* Kills up to this time, which may be UNKNOWN, may be missing. */
void node_tally_doubt(struct node_tally *tally, int64_t until_ms);
