/* The sampler's end of the line to one vendor's helper. It never waits and reads no clock; times
 * are on the steady one. One request is out at a time, so a helper that is stuck gets no second
 * request and no replacement. Its owner makes and closes the socket. */
#pragma once

#include "lib/gpu/helper.h"
#include "lib/record/protocol.h"

struct gpu_line {
    const struct gpu_vendor *vendor;
    int fd;           /* borrowed; -1 while there is no helper */
    int64_t asked_ms; /* UNKNOWN while no request is out */
    bool answered;    /* by this helper, at least once */
    bool spent;       /* this helper is of no more use */
    bool resting;     /* nothing has been tried since gpu_line_rest() */
    int64_t retry_ms, pause_ms;
    struct gpu_source_state source;
    struct gpu_census census; /* the latest; its devices are not listed while it is stale */
};

void gpu_line_init(struct gpu_line *line, const struct gpu_vendor *vendor);
void gpu_line_free(struct gpu_line *line);

/* Helpers that fail are replaced at longer and longer intervals. */
bool gpu_line_wants_helper(const struct gpu_line *line, int64_t now_ms);
void gpu_line_open(struct gpu_line *line, int fd_or_error, int64_t now_ms);

/* Asks for a census, or notes that the last one is overdue. Call gpu_line_receive() first. */
void gpu_line_ask(struct gpu_line *line, int64_t now_ms);

/* Only notes that it is overdue. */
void gpu_line_note_delay(struct gpu_line *line, int64_t now_ms);

/* Takes what has come, and says whether anything had. */
bool gpu_line_receive(struct gpu_line *line, int64_t now_ms);

/* No census is wanted for now. The helper is done with once it has answered. */
void gpu_line_rest(struct gpu_line *line);

/* Says, once, that the owner must close the socket. */
bool gpu_line_take_closing(struct gpu_line *line);

/* Whether no census can be expected soon. */
bool gpu_line_is_down(const struct gpu_line *line);

void gpu_line_add_to_view(const struct gpu_line *line, struct gpu_view *view);
const struct gpu_source_state *gpu_line_state(const struct gpu_line *line);

/* The longest that two censuses may lie apart, with no gap between them. */
int64_t gpu_line_patience_ms(int64_t interval_ms);
