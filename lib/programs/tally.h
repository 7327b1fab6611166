/* The account of a job's programs: what each holds now, its own peak, and its share of the job's.
 *
 * Samples say who held what. For a peak between them there are only claims, by a high-water mark,
 * an exit record or a kill. A mark also counts mapped files, so a claim stands only if the job as a
 * whole rose by as much at about that time. */
#pragma once

#include "lib/programs/accounts.h"
#include "lib/programs/splits.h"

struct tally;

/* NULL when memory is short. */
struct tally *tally_new(void);
void tally_free(struct tally *tally);

struct swept_process {
    int64_t share_bytes, doubtful_bytes; /* as in struct holding */
    int64_t held_bytes;                  /* with all that it shares */
    bool has_left;
};

/* A sweep: the share of each process in turn. Afterwards the last tells what a payee had. */
void tally_begin_sweep(struct tally *tally, int64_t mapped_shmem_bytes);
void tally_add(struct tally *tally, const struct payee *payee, struct swept_process process);
int64_t tally_swept_bytes(const struct tally *tally, const struct payee *payee);

struct job_sample {
    int64_t time_ms, interval_ms;
    int64_t needed_bytes, shmem_bytes, kernel_bytes;
};

/* Every sample comes here, after its sweep if it had one. Says whether it had. */
bool tally_sample(struct tally *tally, const struct job_sample *sample);

enum rise {
    RISE_BETWEEN_SAMPLES,
    RISE_AT_KILL,    /* it went on from the highest sample of the last moments */
    RISE_UNOBSERVED, /* no sample is of that time */
};

/* The job held this much, and no sample saw it. */
void tally_rise(struct tally *tally, enum rise rise, int64_t bytes, int64_t now_ms);

/* The payee held up to `bytes` at some time since `since_ms`, and `sure_bytes` for certain. */
void tally_claim(struct tally *tally, const struct payee *payee, int64_t bytes, int64_t sure_bytes,
                 int64_t since_ms, int64_t now_ms);

/* Moves all that a waiting process has to its label. */
void tally_settle(struct tally *tally, int32_t waiting_pid, const char *label);

/* The latest sample, and the highest moment of the last seconds. The two may be the same. */
struct split tally_latest(const struct tally *tally);
struct split tally_crest(const struct tally *tally);

/* Whether a peak has changed enough to be saved since the last call. */
bool tally_take_news(struct tally *tally);

/* Fills in the programs and the remainder of the record's peak, which must be up to date. */
void tally_write(const struct tally *tally, struct record *record);

/* Adds the programs of an earlier piece of the run, and its shares if its peak is the higher. */
void tally_take_earlier(struct tally *tally, const struct record *earlier);

void tally_shift(struct tally *tally, int64_t shift_ms);
