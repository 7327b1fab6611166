/* What one run held on one GPU. It is "held", never "needed": many programs take more of a card
 * than they use. None of it is ever part of a figure for host memory. */
#pragma once

#include "lib/base/list.h"
#include "lib/record/fields.h"

enum {
    GPU_TEXT_SIZE = 64,
    RECORD_MAX_GPUS = 16, /* the first that the job used */
    GPU_MAX_PROGRAMS = 4, /* those that held most */
};

struct gpu_program {
    char label[GPU_TEXT_SIZE]; /* as in struct program */
    int64_t peak_held_bytes;   /* its own peak on this device */
};

/* A card, or one MIG instance of a card, on which a process of the job was seen. */
struct gpu {
    char uuid[GPU_TEXT_SIZE]; /* also the key of its series */
    char name[GPU_TEXT_SIZE];
    int64_t total_bytes;

    /* Sums over the job's processes. All three are UNKNOWN if the driver gives no figure for a
     * process. */
    int64_t peak_held_bytes, peak_time_ms;
    int64_t held_bytes; /* at the latest sample: 0 once it has let go, UNKNOWN in a gap */

    /* The whole device, with other jobs and the driver's reserve, while this job was on it: the
     * most, and at the last such sample. */
    int64_t peak_used_bytes, last_used_bytes;

    int64_t unobserved_ms;                /* above 0, the true peak may have been higher */
    LIST_OF(struct gpu_program) programs; /* largest first; only with the record's lists */
};

typedef LIST_OF(struct gpu) gpu_list;

extern const struct shape gpu_shape;

/* NULL if there is none. */
struct gpu *gpu_find(const gpu_list *gpus, const char *uuid);

/* Finds it, or adds one of which nothing is known. NULL if the list is full or memory is short. */
struct gpu *gpu_find_or_add(gpu_list *gpus, const char *uuid);

/* Raises a program's peak. In a full list the smallest makes room. */
void gpu_offer_program(struct gpu *gpu, const struct gpu_program *program);

/* Joins `later`, from a later piece of the same run, into the list. */
void gpu_merge(gpu_list *gpus, const struct gpu *later);
