/* The checks of `jobmem doctor`. They only read, and each adds what it finds in plain words. */
#pragma once

#include "cli/render/phrase.h"
#include "lib/config/config.h"
#include "lib/record/protocol.h"

enum grade {
    GRADE_OK,
    GRADE_NOTE,    /* worth knowing; nothing is broken */
    GRADE_WARNING, /* jobs are recorded, with something missing */
    GRADE_PROBLEM, /* jobs, or their dumps, are being lost */
};

struct finding {
    char check[WORD_SIZE];
    enum grade grade;
    char message[1024];
    char remedy[512];
};

struct checkup {
    const struct config *config;
    const char *sysroot;                /* "" for the node itself */
    const struct daemon_status *daemon; /* NULL if it did not answer */
    LIST_OF(struct finding) findings;
};

/* `remedy` may be NULL. */
__attribute__((format(printf, 5, 6))) void checkup_add(struct checkup *checkup, const char *check,
                                                       enum grade grade, const char *remedy,
                                                       const char *format, ...);

/* Runs `examine`, which adds exactly one finding, in a child process. False if that hangs. */
bool checkup_examine_patiently(struct checkup *checkup, void (*examine)(struct checkup *checkup));

/* The memory controller, the jobs in it, their peaks and their limits. */
void check_cgroups(struct checkup *checkup);

/* hidepid, the helper, the kernel log, the sampling and the store. */
void check_service(struct checkup *checkup);

/* Gives up on a name service that hangs. */
void check_admin_group(struct checkup *checkup);

void check_gpus(struct checkup *checkup);

/* Whether the installed version can be given a starter hook. */
void check_htcondor(struct checkup *checkup);

/* Gives up on storage that hangs. */
void check_dump_dir(struct checkup *checkup);

void check_delivery(struct checkup *checkup);
