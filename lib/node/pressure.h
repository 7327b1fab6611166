/* Decides when the holders outside jobs are worth a census. It is told the time. */
#pragma once

#include "lib/record/node_history.h"

/* Zeroed at first. */
struct pressure {
    struct node_point last;
    int64_t last_ms;
    bool is_short;

    bool follows_kill;
    bool has_census; /* of this shortage */
    int64_t census_ms, census_available_bytes, census_outside_bytes;
    int64_t paid_until_ms, kills_paid_until_ms;
};

/* Takes a sample of the node, and says whether a census is due. */
bool pressure_take_sample(struct pressure *pressure, const struct node_point *point,
                          int64_t now_ms);

/* Takes a kill for which the node ran out, and says whether a sample is due at once. A census
 * then follows that sample: whoever filled the node may have outlived the victim. */
bool pressure_take_kill(struct pressure *pressure, int64_t now_ms);

/* Whether the node is short, or soon will be. */
bool pressure_is_high(const struct pressure *pressure);
