/* Verdict, sizing and the next request, as pure functions of a record. docs/advice.md gives the
 * rules in words. */
#pragma once

#include "lib/advice/evidence.h"
#include "lib/advice/holds.h"
#include "lib/advice/need.h"
#include "lib/advice/traits.h"

/* What the request rests on. */
enum advice_basis {
    BASIS_NOTHING,        /* no honest answer */
    BASIS_PEAK,           /* the peak and its margin */
    BASIS_ROOM,           /* more, for need.room */
    BASIS_HELD,           /* the present request, because of `holds` */
    BASIS_GROWING,        /* more than the limit that it is heading for */
    BASIS_STARVED,        /* twice what held it up */
    BASIS_LIMIT_KILL,     /* half as much again as the limit that was hit */
    BASIS_UNREAD_LIMIT,   /* no answer, but more than a limit that was hit and never read */
    BASIS_PART_KILL,      /* the same for a part of the job that had a smaller limit */
    BASIS_EARLIER,        /* after a kill, what a run that finished had asked for */
    BASIS_NEWER,          /* what a later release suggested */
    BASIS_NODE_TOO_SMALL, /* it needs more than this node can give */
};

struct advice {
    const struct record *record; /* the one that decided */
    const struct record *ending; /* of the node that ran the script */
    enum verdict verdict;
    hold_set holds;
    struct need need;
    bool growing;                /* it is heading for its limit */
    size_t finished_count;       /* the runs that the margin rests on */
    int64_t site_margin_percent; /* the least margin; 0 if the site has set none */

    /* advice_size() works out the rest from those. */
    enum sizing sizing;
    enum advice_basis basis;
    int64_t margin_percent; /* that was applied */
    int64_t request_bytes;  /* per node; UNKNOWN if there is no honest answer */
    int64_t fitting_bytes;  /* what the request would be without `holds` */
    int64_t retry_bytes;    /* if that is killed; UNKNOWN if the node has no more */
    bool capped;            /* cut down to what the node can give */

    const struct oom_kill *part_kill; /* with BASIS_PART_KILL: at a step's or an inner limit */
    int64_t part_request_bytes;
};

/* Sets verdict, sizing and suggested_request_bytes from the rest of the record, which must have
 * its lists. */
void record_judge(struct record *record);

/* The advice with its reasons, for a record that stands alone. */
struct advice advice_for(const struct record *record);

/* The same for one node of a job whose script ran on the node of `ending`. */
struct advice advice_for_node(const struct record *record, const struct record *ending,
                              struct in_view in_view);

/* Folds the advice for one more node of a job into `whole`. */
void advice_add_node(struct advice *whole, const struct advice *node);

bool record_ran_script(const struct record *record);

/* Of two nodes of a job, whether `a` rather than `b` tells how the job ended. */
bool record_tells_ending(const struct record *a, const struct record *b);

/* Sizes the run anew, with this margin or the site's. */
void advice_size(struct advice *advice, int64_t margin_percent);

/* Whether `a` asks for more than `b`, or for the same with a weightier reason. */
bool advice_outweighs(const struct advice *a, const struct advice *b);

/* Sets retry_bytes. `earlier_bytes` is the most that the work has asked for. */
void advice_set_retry(struct advice *advice, int64_t earlier_bytes);

/* Whether the job was killed or starved, or is heading for its limit. */
bool advice_is_alarming(const struct advice *advice);

/* Of the kills that gave the verdict, the first that the advice answers; NULL if none is listed. */
const struct oom_kill *advice_deciding_kill(const struct advice *advice);
