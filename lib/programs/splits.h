/* How each point of a curve divides among programs, until the point has been stored. From these
 * come the series, which have a point only where a value changes. */
#pragma once

#include "lib/record/record.h"

/* The largest programs of one moment, and the sum of the others. */
struct split {
    int64_t time_ms, needed_bytes;
    int64_t moment; /* names the moment for splits_amend(); 0 once the split must stay as it is */
    int64_t others_bytes;
    bool awaits_label; /* much of that sum will soon have a name */
    size_t count;
    struct split_part {
        char label[LABEL_SIZE];
        int64_t bytes;
    } parts[RECORD_MAX_SERIES];
};

/* Zeroed at first. */
struct splits {
    struct split stored;        /* the values at which the stored series stand */
    LIST_OF(struct split) list; /* in rising time */
    int64_t offered_ms;
};

void splits_free(struct splits *splits);

/* Whether it differs enough from the latest to be worth a point. */
bool splits_have_moved(const struct splits *splits, const struct split *split);

/* Adds the split of a point that is later than all before. It is made to fit the point. */
void splits_add(struct splits *splits, const struct split *split, const struct point *point);

/* Replaces the split of the same moment, of which more has become known. */
void splits_amend(struct splits *splits, const struct split *split);

/* The time of the first split of that moment; UNKNOWN if there is none. */
int64_t splits_time_ms(const struct splits *splits, int64_t moment);

/* Forgets the split of a point that has been given up. */
void splits_drop(struct splits *splits, int64_t time_ms);

/* Adds to `series` the changes after `after_ms` and up to `until_ms`. Returns 0 or -ENOMEM. */
int splits_copy(const struct splits *splits, int64_t after_ms, int64_t until_ms,
                series_list *series);

/* Those up to `time_ms` are on their way to the store; and then, they have arrived. */
void splits_offer(struct splits *splits, int64_t time_ms);
void splits_release(struct splits *splits, int64_t time_ms);

/* Goes on from stored series, of which only the last points matter. */
void splits_resume(struct splits *splits, const series_list *series);

/* Takes over what `earlier` has stored and, if `with_list`, what it has not. */
void splits_join(struct splits *splits, const struct splits *earlier, bool with_list);

/* No program held anything from `time_ms` until the next split. */
void splits_add_idle(struct splits *splits, int64_t time_ms);

void splits_shift(struct splits *splits, int64_t shift_ms);
