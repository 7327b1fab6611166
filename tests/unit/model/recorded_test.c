/* The estimator against what real kernels showed of real Slurm jobs, whose need is known. */
#include <stdlib.h>

#include "lib/base/text.h"
#include "tests/unit/model/replay.h"
#include "tests/unit/test.h"

enum { USER1_UID = 1001, FROM_GNU_TIME = 0 };

/* A job holds this much at most beside its workload: shells, srun, slurmstepd and page tables. */
#define OVERHEAD_BYTES (12 * MIB)

/* GNU time counts the pages of the program and its libraries, which are cache. */
#define PROGRAM_BYTES (3 * MIB)

static const struct workload {
    const char *name;
    int64_t needed_mib, limit_mib;
    struct {
        const char *command, *step;
        enum kill_scope scope;
    } kill;
    int64_t mapped_mib, borrowed_mib, overlap_mib;
    enum starvation starvation;
    bool v2_only;
    bool only_sampled; /* between samples, its peak looks like cache to every witness */
} workloads[] = {
    {.name = "steady", 200, 300},
    {.name = "spike", 200, 300},
    {.name = "cache", 50, 300},
    {.name = "shm", 200, 300},
    {.name = "forks", 200, 300},
    {.name = "hidden", 200, 300},
    {.name = "short", 40, 300},
    {.name = "killed", 200, 200, {"greedy", "batch", SCOPE_JOB}},
    {.name = "survivor", 100, 400, {"worker", "0", SCOPE_STEP}},
    {.name = "sort", FROM_GNU_TIME, 300},
    {.name = "xz", FROM_GNU_TIME, 300},
    {.name = "bursts", 120, 300},
    {.name = "pipe", 90, 300},
    {.name = "deleted", 30, 600},
    {.name = "mapped", 30, 150, .mapped_mib = 118},
    {.name = "locked", 80, 300, .only_sampled = true},
    {.name = "lazy", 50, 600, .only_sampled = true},
    {.name = "database", 20, 300, .mapped_mib = 80},
    {.name = "borrower", 20, 300, .borrowed_mib = 80},
    {.name = "turns", 60, 300, .overlap_mib = 180},
    {.name = "streamed", 20, 100},
    {.name = "thrashed", 20, 40, .mapped_mib = 19, .starvation = STARVED_THRASHING},
    {.name = "throttled", 110, 300, .starvation = STARVED_THROTTLED, .v2_only = true},
};

static const char *const guests[] = {"bookworm-v1", "trixie-v2"};

struct played {
    const struct workload *workload;
    const char *guest;
    const struct record *record;
    int64_t true_bytes;
    const struct warning *warning;
};

#define expect(job, condition)                                                                     \
    ck_assert_msg(condition, "%s on %s: not %s; true %.1f MiB, peak %.1f (%.1f to %.1f)",          \
                  (job)->workload->name, (job)->guest, #condition, mib((job)->true_bytes),         \
                  mib((job)->record->peak_needed_bytes),                                           \
                  mib((job)->record->peak_needed_min_bytes),                                       \
                  mib((job)->record->peak_needed_max_bytes))

static double mib(int64_t bytes)
{
    return (double)bytes / MIB;
}

static void replay_all(struct replay_setup setup, void (*check)(const struct played *job))
{
    for (size_t i = 0; i < COUNT_OF(guests) * COUNT_OF(workloads); i++) {
        struct replay replay;
        struct played job = {&workloads[i / COUNT_OF(guests)], guests[i % COUNT_OF(guests)],
                             &replay.record, 0, &replay.warning};
        if (job.workload->v2_only && !text_ends_with(job.guest, "-v2"))
            continue;
        replay_run(&replay, job.guest, job.workload->name, setup);
        job.true_bytes = job.workload->needed_mib == FROM_GNU_TIME
                             ? replay.maxrss_bytes - PROGRAM_BYTES
                             : job.workload->needed_mib * MIB;
        check(&job);
        record_free(&replay.record);
    }
}

static void check_range(const struct played *job)
{
    const struct record *record = job->record;
    expect(job, record->peak_needed_min_bytes <= job->true_bytes + OVERHEAD_BYTES);
    expect(job, record->peak_needed_max_bytes >= job->true_bytes);
    expect(job, record->peak_needed_min_bytes <= record->peak_needed_bytes);
    expect(job, record->peak_needed_bytes <= record->peak_needed_max_bytes);
}

static void check_peak(const struct played *job)
{
    check_range(job);
    expect(job, llabs(job->record->peak_needed_bytes - job->true_bytes) <= OVERHEAD_BYTES);
}

static void check_inferred_peak(const struct played *job)
{
    if (job->workload->only_sampled)
        check_range(job);
    else
        check_peak(job);
}

static void check_kills(const struct played *job)
{
    const struct record *record = job->record;
    const struct workload *workload = job->workload;
    expect(job, record->oom_kill_count == (workload->kill.command ? 1 : 0));
    expect(job, (int64_t)record->oom_kills.count == record->oom_kill_count);
    LIST_EACH (kill, &record->oom_kills) {
        expect(job, kill->scope == workload->kill.scope);
        expect(job, text_equal(kill->step, workload->kill.step));
        expect(job, kill->limit_bytes == workload->needed_mib * MIB);
    }
}

static bool is_near(int64_t bytes, int64_t true_mib)
{
    return llabs(bytes - true_mib * MIB) <= OVERHEAD_BYTES;
}

static void check_beyond_the_peak(const struct played *job)
{
    const struct record *record = job->record;
    const struct workload *workload = job->workload;
    expect(job, is_near(record->peak_mapped_bytes, workload->mapped_mib));
    expect(job, is_near(record->peak_borrowed_bytes, workload->borrowed_mib));
    expect(job, is_near(max_of(record->peak_overlap_bytes, record->peak_needed_bytes),
                        max_of(workload->overlap_mib, job->true_bytes / MIB)));
    expect(job, record->starvation == workload->starvation);
    expect(job, known(record->stall_ms) == (record->cgroup_version == 2));
}

static void check_everything(const struct played *job)
{
    const struct record *record = job->record;
    check_peak(job);
    check_kills(job);
    expect(job, record->uid == USER1_UID);
    expect(job, record->limit_bytes == job->workload->limit_mib * MIB);
    LIST_EACH (kill, &record->oom_kills)
        expect(job, text_equal(kill->command, job->workload->kill.command));
}

static const struct replay_setup usual = {.interval_ms = SECOND_MS, .quick_looks = true};

TEST(the_peak_the_kills_and_the_owner_are_true)
{
    replay_all(usual, check_everything);
}

TEST(mappings_overlap_and_starvation_are_true)
{
    replay_all(usual, check_beyond_the_peak);
}

static void check_programs_add_up(const struct played *job)
{
    const struct record *record = job->record;
    int64_t bytes = record->at_peak_other_programs_bytes + record->at_peak_tmpfs_bytes +
                    record->at_peak_kernel_bytes + record->at_peak_unattributed_bytes;
    LIST_EACH (program, &record->programs)
        bytes += or_zero(program->at_peak_bytes);
    expect(job, bytes == record->peak_needed_bytes);
}

/* Each workload is one program, and one of them also has a file of 180 MiB in tmpfs. */
static void check_programs(const struct played *job)
{
    const struct record *record = job->record;
    const struct program *largest = record->programs.items;
    int64_t tmpfs_bytes = text_equal(job->workload->name, "shm") ? 180 * MIB : 0;
    int64_t true_bytes = job->true_bytes - tmpfs_bytes;
    check_programs_add_up(job);
    LIST_EACH (program, &record->programs)
        expect(job, !text_equal(program->label, "slurmstepd"));
    expect(job, llabs(record->at_peak_tmpfs_bytes - tmpfs_bytes) <= MIB);
    /* The recordings have no exit records, which alone tell who made a last rise and was gone. */
    int64_t unseen_bytes = record->peak_needed_source == PEAK_KERNEL_PEAK
                               ? record->peak_needed_bytes - record->peak_needed_min_bytes
                               : 0;
    expect(job, largest->peak_bytes <= true_bytes + true_bytes / 10);
    if (known(largest->at_peak_bytes))
        expect(job, largest->at_peak_bytes + unseen_bytes >= true_bytes - true_bytes / 10);
    else
        expect(job, unseen_bytes > true_bytes / 2);
}

TEST(the_program_that_held_the_peak_is_true_to_a_tenth)
{
    replay_all(usual, check_programs);
    replay_all((struct replay_setup){.interval_ms = 3 * SECOND_MS}, check_programs_add_up);
}

TEST(rare_looks_find_the_peak_from_the_other_witnesses)
{
    for (int64_t first_ms = 0; first_ms < 3 * SECOND_MS; first_ms += SECOND_MS)
        replay_all((struct replay_setup){.interval_ms = 3 * SECOND_MS, .first_tick_ms = first_ms},
                   check_inferred_peak);
}

TEST(the_range_holds_with_no_tick_at_all)
{
    replay_all((struct replay_setup){.interval_ms = HOUR_MS}, check_range);
}

TEST(the_range_holds_without_a_kernel_peak)
{
    replay_all((struct replay_setup){.interval_ms = 3 * SECOND_MS, .no_kernel_peak = true},
               check_range);
}

TEST(the_counters_alone_place_each_kill)
{
    struct replay_setup setup = usual;
    setup.no_kernel_log = true;
    replay_all(setup, check_kills);
}

TEST(a_step_has_its_own_peak_and_limit)
{
    for (size_t i = 0; i < COUNT_OF(guests); i++) {
        struct replay replay;
        replay_run(&replay, guests[i], "survivor", usual);
        ck_assert_uint_eq(replay.record.steps.count, 2);
        const struct step *batch = replay.record.steps.items, *worker = batch + 1;
        ck_assert_str_eq(batch->name, "batch");
        ck_assert_int_le(batch->peak_needed_bytes, OVERHEAD_BYTES);
        ck_assert_int_eq(worker->limit_bytes, 100 * MIB);
        ck_assert_int_le(llabs(worker->peak_needed_bytes - 100 * MIB), OVERHEAD_BYTES);
        record_free(&replay.record);
    }
}

/* On trixie two jobs took half a minute to fill two thirds of their limit at an even pace, which
 * nothing tells from a leak. The jobs that are killed grow too fast for a forecast. */
static void check_warning(const struct played *job)
{
    const struct workload *workload = job->workload;
    bool loads_slowly = text_equal(job->guest, "trixie-v2") &&
                        (text_equal(workload->name, "shm") || text_equal(workload->name, "hidden"));
    enum warning_event event = loads_slowly ? WARNING_WITHIN : WARNING_NONE;
    expect(job, job->warning->event == (workload->kill.command ? WARNING_ABOVE : event));
    expect(job,
           job->warning->bound == (workload->kill.scope == SCOPE_STEP ? BOUND_STEP : BOUND_JOB));
}

TEST(the_jobs_that_are_killed_are_warned_and_only_two_others)
{
    replay_all(usual, check_warning);
}
