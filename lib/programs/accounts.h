/* A bounded table with an account for each of a job's largest programs. The rest are summed and
 * counted. What the figures in an account say is the tally's business. */
#pragma once

#include "lib/record/record.h"

enum {
    /* More than a record lists, so that one which starts small has time to grow. */
    MOST_PROGRAMS = 48,
    MOST_WAITING = 48,
};

/* Whose bytes they are. A process that is waiting for its label is kept apart under its pid. With
 * an empty label, they belong to no program that is listed. */
struct payee {
    char label[LABEL_SIZE];
    int32_t waiting_pid;
};

/* The moments for which each holder has a figure. */
enum moment {
    SWEPT,  /* the latest sweep */
    LATEST, /* the latest sample: the sweep, made to fit it */
    SEEN,   /* the highest moment of the last seconds, as far as it was sampled, */
    CREST,  /* and with the claims that stand */
    PEAK,   /* the highest of all crests */
    MOMENTS,
};

struct account {
    struct payee payee;
    int64_t bytes[MOMENTS];
    int64_t peak_bytes, told_peak_bytes;    /* the second as it was when it last made news */
    int64_t doubtful_bytes, peak_max_bytes; /* the first as of the latest sweep */
    int64_t peak_process_bytes;
    int64_t process_count, most_process_count;
    int64_t crest_claim_bytes;     /* the most that it may have held at the crest */
    int64_t claim_bytes, claim_ms; /* the latest, for a rise that has yet to be noticed */
};

/* All zero is an empty table. */
struct accounts {
    LIST_OF(struct account) list;
    int64_t others_bytes[MOMENTS];
    int64_t program_count; /* at least so many labels have been seen */
    size_t waiting_count;
    unsigned char *forgotten; /* a bit for each label that has had no account, or has lost it */
};

void accounts_free(struct accounts *accounts);

struct account *accounts_find(const struct accounts *accounts, const struct payee *payee);

/* Finds or makes the account of a payee that holds `bytes`. NULL if it counts among the others.
 * Any account may move. */
struct account *accounts_open(struct accounts *accounts, const struct payee *payee, int64_t bytes);

/* Adds what it had to `heirs_bytes`. */
void accounts_close(struct accounts *accounts, struct account *account,
                    int64_t heirs_bytes[MOMENTS]);

/* Of all accounts and the others. */
int64_t accounts_sum_bytes(const struct accounts *accounts, enum moment moment);

/* How much it deserves a place. */
int64_t account_weight(const struct account *account);
