/* The account of what one run holds on GPUs. It keeps the record's `gpus` and gpu_unobserved_ms,
 * and the points of their series until those are stored. Times are on the record's clock. */
#pragma once

#include "lib/gpu/census.h"

/* Zeroed at first. */
struct gpu_account {
    bool begun;       /* it has taken a view */
    bool blind;       /* at the latest view, the job may have held something that is not counted */
    int64_t first_ms; /* of its first view */
    int64_t seen_ms;  /* the time up to which it is kept; 0 until there is one */
    series_list latest;         /* for each device, the last point of its series */
    series_list offered, fresh; /* on their way to the store, and not yet */
};

void gpu_account_free(struct gpu_account *account);

/* NULL if the process is not the job's. Otherwise its program's label, which may be empty. */
typedef const char *holder_namer(void *context, int64_t pid);

struct gpu_sample {
    const struct gpu_view *view;
    int64_t time_ms;
    int64_t patience_ms; /* a longer wait since the last sample is a gap */
    holder_namer *name;
    void *context;
};

/* Says whether the record has changed enough to be saved. */
bool gpu_account_take(struct gpu_account *account, struct record *record,
                      const struct gpu_sample *sample);

/* The time of the latest point that has yet to be offered, or UNKNOWN. */
int64_t gpu_account_fresh_ms(const struct gpu_account *account);

/* Counts the time up to the record's end, if that was not observed. */
void gpu_account_end(struct gpu_account *account, struct record *record, int64_t patience_ms);

/* Takes over the account of an earlier piece of the run, before their records are merged. With
 * `unobserved` the time between them is a gap; otherwise the job held nothing then. */
void gpu_account_join(struct gpu_account *account, const struct record *record,
                      const struct gpu_account *earlier, struct record *earlier_record,
                      bool unobserved);

/* Adds the points after `after_ms` and up to `until_ms`. Returns 0 or -ENOMEM. */
int gpu_account_copy(const struct gpu_account *account, int64_t after_ms, int64_t until_ms,
                     series_list *series);

/* All points so far are on their way to the store; and then, they have arrived. */
void gpu_account_offer(struct gpu_account *account);
void gpu_account_release(struct gpu_account *account);

void gpu_account_shift(struct gpu_account *account, struct record *record, int64_t shift_ms);
