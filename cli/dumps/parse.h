/* Dumps in a buffer, as people keep them: one per line, pretty-printed, in a JSON array, or behind
 * the "host: " of clush and srun --label.
 *
 * Nearly all of a dump is its curve, and of a thousand nodes one curve is shown. So the text is
 * first only scanned for where each dump and its curve lie; the rest goes to jansson, and a curve
 * is parsed when it is wanted. Nothing here prints or opens anything. */
#pragma once

#include "lib/base/error.h"
#include "lib/record/record.h"

enum piece_kind {
    PIECE_BLANK,   /* nothing but what separates dumps */
    PIECE_PARTIAL, /* more text is needed to tell */
    PIECE_OBJECT,  /* brackets and strings that pair up */
    PIECE_DAMAGE,
};

/* Offsets into the text. The next scan starts at `end`. */
struct piece {
    enum piece_kind kind;
    size_t start, end;
    /* Between the curve's brackets, and on through the series if those come next; both 0 without a
     * curve. */
    size_t curve_start, curve_end;
    const char *damage;
};

/* The first piece of `text`. `complete` says that no more text follows. */
struct piece dump_scan(const char *text, size_t length, bool complete);

/* Appends the record of a PIECE_OBJECT without its curve, then those of its "nodes" list if it is a
 * merged one. On failure it appends none. */
int dump_parse_records(const char *text, const struct piece *piece, record_list *records,
                       struct error *error);

/* Reads that stretch of a piece into a record that has no curve. A failure leaves none. */
int dump_parse_curve(const char *text, size_t length, struct record *record, struct error *error);

/* Appends every sound dump of a whole text, with its curve. Returns how many pieces were damaged;
 * `error` describes the last. */
size_t dump_parse(const char *text, size_t length, record_list *records, struct error *error);
