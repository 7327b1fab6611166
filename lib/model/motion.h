/* Whether a job's memory is on the move, and so worth a closer look. */
#pragma once

#include "lib/model/source.h"

/* Zeroed at first. */
struct motion {
    int64_t moved_ms;
    int64_t stirred_ms; /* when it last set out from rest, or went far from these sizes: */
    int64_t total_bytes, needed_bytes, kernel_peak_bytes;
};

/* Takes a reading that differs from the one before. */
void motion_note_move(struct motion *motion, const struct reading *reading, int64_t now_ms);

void motion_note_spike(struct motion *motion, int64_t now_ms);

bool motion_is_moving(const struct motion *motion, int64_t now_ms);

/* Whether its moves, if any, have long stayed within the noise of a peak. */
bool motion_only_wavers(const struct motion *motion, int64_t now_ms);

void motion_shift(struct motion *motion, int64_t shift_ms);
