/* A Slurm job for the tests of lib/outcome. Its processes are listed and end as a test says, in the
 * ways that the lab guests showed. */
#pragma once

#include <signal.h>
#include <sys/wait.h>

#include "lib/outcome/lineage.h"
#include "lib/outcome/outcome.h"
#include "tests/unit/records.h"
#include "tests/unit/test.h"

enum { OWNER = 1001, STEPD = 600, SCRIPT = 610, MAIN = 620, OTHER = 630 };

#define STATUS(code) W_EXITCODE(code, 0)

static struct {
    struct lineage *lineage;
    struct family *family;
    struct ledger ledger;
    struct sighting listing[16];
    size_t count;
    int64_t now_ms;
    struct record record;
} job;

static inline void job_begin_with(struct family_rules rules)
{
    family_free(job.family);
    lineage_free(job.lineage);
    job.lineage = lineage_new();
    job.ledger = (struct ledger){.whole = true};
    job.family = family_new(job.lineage, &job.ledger, rules);
    job.count = 0;
    job.now_ms = SAMPLE_START_MS;
    job.record = sample_record(200 * MIB, GIB);
    outcome_clear(&job.record);
}

static inline void list_in(enum launch launch, int32_t pid, int32_t parent_pid, int64_t uid,
                           const char *command, int64_t mib)
{
    job.listing[job.count++] =
        (struct sighting){pid, launch, false, command, parent_pid, uid, mib * MIB};
    family_sight(job.family, job.listing, job.count, job.now_ms);
}

static inline void list(int32_t pid, int32_t parent_pid, const char *command, int64_t mib)
{
    list_in(LAUNCH_SCRIPT, pid, parent_pid, OWNER, command, mib);
}

/* Only its slurmstepd has been listed. */
static inline void job_begin_unseen(void)
{
    job_begin_with((struct family_rules){.launcher = "slurmstepd"});
    list_in(LAUNCH_SCRIPT, STEPD, 1, 0, "slurmstepd", 10);
}

static inline void job_begin(void)
{
    job_begin_unseen();
    list(SCRIPT, STEPD, "slurm_script", 3);
}

/* It has run since the job began. */
static inline struct process_exit exit_of(int32_t pid, int32_t parent_pid, const char *command,
                                          int64_t mib, int status)
{
    struct process_exit exit = {.pid = pid,
                                .parent_pid = parent_pid,
                                .uid = OWNER,
                                .status = status,
                                .start_ms = SAMPLE_START_MS,
                                .peak_rss_bytes = mib * MIB};
    TEXT_SET(exit.command, command);
    return exit;
}

static inline void report(struct process_exit exit)
{
    exit.end_ms = job.now_ms;
    for (size_t i = 0; i < job.count; i++)
        if (job.listing[i].pid == exit.pid)
            job.listing[i] = job.listing[--job.count];
    lineage_take_exit(job.lineage, &exit, job.now_ms);
}

static inline void end(int32_t pid, int32_t parent_pid, const char *command, int64_t mib,
                       int status)
{
    report(exit_of(pid, parent_pid, command, mib, status));
}

static inline void end_script(int status)
{
    end(SCRIPT, STEPD, "slurm_script", 3, status);
}

/* "OUTCOME EXIT_CODE", and then "COMMAND EXIT_CODE" of a main program that died. */
static inline const char *said(void)
{
    static char text[128];
    const struct record *record = &job.record;
    int length =
        snprintf(text, sizeof text, "%s %d", outcome_name(record->outcome), (int)record->exit_code);
    if (*record->died_command)
        snprintf(text + length, sizeof text - (size_t)length, " %s %d", record->died_command,
                 (int)record->died_exit_code);
    return text;
}

static inline const char *decided(void)
{
    job.record.end_ms = job.now_ms;
    outcome_take_ledger(&job.record, &job.ledger, job.now_ms);
    return said();
}
