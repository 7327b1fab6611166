/* The part of a cgroup's total that no key of memory.stat explains: huge pages before Linux 6.13,
 * or a driver's buffers. It is needed memory once it has lasted; until then it may be statistics
 * that lag. */
#pragma once

#include "lib/model/source.h"

/* Zeroed at first. */
struct residue {
    int64_t lasting_bytes;
    int64_t rising_bytes; /* the least that it has been since it rose above that; 0 if it has not */
    int64_t rose_ms;
};

/* Takes a reading with fresh parts, and adds what has lasted to their pinned bytes. */
void residue_apply(struct residue *residue, struct reading *reading, int64_t now_ms);

/* Whether a rise is old enough that one more reading would make it count. */
bool residue_is_due(const struct residue *residue, int64_t now_ms);

void residue_shift(struct residue *residue, int64_t shift_ms);
