#include "lib/model/residue.h"

#include "lib/model/peak.h"

/* The kernel brings memory.stat up to date every 2 s, so no lag lasts this long. */
enum { LASTING_MS = 5000 };

bool residue_is_due(const struct residue *residue, int64_t now_ms)
{
    return residue->rising_bytes && now_ms - residue->rose_ms >= LASTING_MS;
}

void residue_apply(struct residue *residue, struct reading *reading, int64_t now_ms)
{
    int64_t bytes = reading_unlisted_bytes(reading), slack = peak_slack_bytes(reading->total_bytes);
    residue->rising_bytes = min_of(residue->rising_bytes, bytes);
    residue->lasting_bytes = min_of(residue->lasting_bytes, bytes);
    if (residue->rising_bytes <= residue->lasting_bytes + slack)
        residue->rising_bytes = 0;
    if (residue_is_due(residue, now_ms)) {
        residue->lasting_bytes = residue->rising_bytes;
        residue->rising_bytes = 0;
    }
    if (!residue->rising_bytes && bytes > residue->lasting_bytes + slack) {
        residue->rising_bytes = bytes;
        residue->rose_ms = now_ms;
    }
    reading->parts.pinned_bytes += residue->lasting_bytes;
}

void residue_shift(struct residue *residue, int64_t shift_ms)
{
    residue->rose_ms += shift_ms;
}
