/* What can be said of the GPU memory that runs held. A program may hold far more than it uses, and
 * nothing here can see the difference, so none of it is a need or a request. */
#pragma once

#include "lib/record/record.h"

/* What a curve looks like. It is a likeness, and no proof of what ran. */
enum gpu_habit {
    GPU_HABIT_NONE,
    GPU_HABIT_AT_ONCE, /* it took most of the card in one step, as JAX, TensorFlow and vLLM do */
    GPU_HABIT_KEEPS,   /* it grew in steps, levelled off and gave nothing back, as PyTorch does */
};

/* A device, and the run that was on it. */
struct gpu_use {
    const struct record *record;
    const struct gpu *gpu;
};

/* Begin with a zeroed one, and add each node of each run. It points into their records. */
struct gpu_advice {
    size_t gpu_count;
    struct gpu_use most; /* with the highest peak; its gpu is NULL if no device was used */
    struct gpu_use full; /* the fullest of a failed run, if it was nearly full */
    enum gpu_habit habit;
    int64_t largest_total_bytes; /* 0 if no device's size is known */

    /* Reasons for which the work may hold more than `most` did. */
    bool running, cut_short, outcome_unknown;
    bool unobserved; /* the caller also sets it if nodes or tasks are missing */
    bool lacks_figure;
    int64_t unexplained_used_bytes; /* the most in use on a device where much was not the job's */
};

/* `ending` tells how the run ended. Only a record with its series can show a habit. */
void gpu_advice_add(struct gpu_advice *advice, const struct record *record,
                    const struct record *ending);

/* The smallest common size of card, as it is sold, that has room for the highest peak. UNKNOWN if
 * a peak is not known, or if no such card is smaller than those that were used. */
int64_t gpu_advice_card_gb(const struct gpu_advice *advice);

/* Whether a card of that size has room for `bytes`. */
bool gpu_card_fits(int64_t card_gb, int64_t bytes);

/* The device with the highest peak; NULL if the run used none. */
const struct gpu *record_fullest_gpu(const struct record *record);

/* Its peak. UNKNOWN also if another device has no figure, since that may have held more. */
int64_t record_gpu_peak_bytes(const struct record *record);

/* The time in which some GPU of the node could not be read. */
int64_t record_gpus_unread_ms(const struct record *record);

/* Whether so long a gap can hide more than sampling does anyway. */
bool record_gpu_gap_matters(const struct record *record, int64_t unobserved_ms);

/* Whether the unread time was enough of the run to hide a higher peak, or a device. */
bool record_gpus_unread(const struct record *record);

/* What the run held on the device at that time; UNKNOWN where it was not observed. */
int64_t record_gpu_held_at(const struct record *record, const struct gpu *gpu, int64_t time_ms);

/* The most that the device had in use, by anyone, while the run was on it. */
int64_t gpu_peak_in_use_bytes(const struct gpu *gpu);

/* Whether the device had notably more in use than the run was seen to hold. */
bool gpu_had_unexplained_use(const struct gpu *gpu);

bool gpu_is_slice(const struct gpu *gpu);
