/* Fills a state directory through the real store, on a simulated clock.
 *
 *   history DIR jobs COUNT
 *       ended jobs of 50 users over 29 days, and job 1, which moved for 7 days
 *   history DIR day JOB_MINUTES [PROGRAMS]
 *       a day of 128 jobs at a time, each of eight programs. In one job in eight, PROGRAMS of them
 *       (2 unless given) always move. Prints the most bytes that were on disk.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/store/store.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/record/series.h"

enum { SLOTS = 128, FLUSH_SECONDS = 5, POINTS_BETWEEN_THINNINGS = 4096 };

static struct store *store;
static struct store_batch batch;
static int64_t moving_count = 2;

static const char *const labels[] = {
    "python3 simulate.py", "samtools sort", "bwa mem", "java picard.jar",
    "R summary.R",         "pigz",          "tee",     "slurm_script"};

static int64_t random_below(int64_t bound)
{
    static uint64_t seed = 1;
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)((seed >> 20) % (uint64_t)bound);
}

static struct run_row *row_of(int64_t id, int64_t run_id, int64_t start_ms, int64_t end_ms)
{
    AUTO_RECORD struct record record;
    record_init(&record);
    TEXT_SET(record.host, "wn-16");
    TEXT_SET(record.scheduler, "slurm");
    TEXT_SET(record.name, "simulation");
    snprintf(record.job_id, sizeof record.job_id, "%lld", (long long)id);
    record.run_id = run_id;
    record.uid = 2000 + id % 50;
    record.state = known(end_ms) ? STATE_ENDED : STATE_RUNNING;
    record.start_ms = record.peak_time_ms = start_ms;
    record.end_ms = record.last_sample_ms = end_ms;
    record.interval_ms = record.sample_count = 1000;
    record.oom_kill_count = record.exit_code = 0;
    record.limit_bytes = record.requested_bytes = record.peak_needed_max_bytes = 16 * GIB;
    record.needed_bytes = record.total_bytes = record.rss_bytes = record.mean_needed_bytes =
        4 * GIB;
    record.peak_needed_bytes = record.peak_needed_min_bytes = record.peak_total_bytes = 12 * GIB;
    *LIST_ADD(&record.steps) = (struct step){"batch", 16 * GIB, 12 * GIB, 12 * GIB};
    for (int64_t pid = 1; pid <= 4; pid++)
        *LIST_ADD(&record.processes) = (struct process){100000 + pid, "solver", 3 * GIB};
    record.program_count = COUNT_OF(labels);
    record.at_peak_other_programs_bytes = record.at_peak_unattributed_bytes = 0;
    record.at_peak_tmpfs_bytes = record.at_peak_kernel_bytes = 64 * MIB;
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        struct program *program = LIST_ADD(&record.programs);
        *program = (struct program){"", 1, 4 * GIB >> i, 3 * GIB >> i, 0, UNKNOWN, UNKNOWN};
        TEXT_SET(program->label, labels[i]);
    }
    return run_row_new(&record, known(end_ms) ? NULL : json_object());
}

static void add_points(struct run_update *run, int64_t from_ms, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        int64_t needed = 4 * GIB + random_below(8 * GIB), cache = 3 * GIB + random_below(GIB);
        *LIST_ADD(&run->points) = (struct point){from_ms + i * SECOND_MS,
                                                 needed,
                                                 needed + cache,
                                                 16 * GIB,
                                                 cache,
                                                 64 * MIB,
                                                 0,
                                                 needed,
                                                 16 * GIB,
                                                 false};
        for (int64_t program = 0; program < moving_count; program++)
            series_add(&run->series, SERIES_PROGRAM, labels[program],
                       (struct series_point){from_ms + i * SECOND_MS, needed / moving_count});
    }
}

static void commit(int64_t now_ms, int64_t max_size_bytes)
{
    batch.now_ms = now_ms;
    batch.retention_ms = 30 * DAY_MS;
    batch.max_size_bytes = max_size_bytes;
    if (store_write(store, &batch) != STORE_WROTE_ALL)
        errx(1, "%s", store_health(store).error.text);
    store_batch_free(&batch);
}

static void write_jobs(int64_t count)
{
    int64_t now_ms = clock_wall_ms(), first_ms = now_ms - 29 * DAY_MS,
            week_ms = now_ms - 7 * DAY_MS;
    for (int64_t id = 2; id <= count; id++) {
        int64_t start_ms = first_ms + id * (21 * DAY_MS) / count;
        int64_t end_ms = start_ms + random_below(id % 100 ? HOUR_MS : 7 * DAY_MS);
        struct run_update *run = LIST_ADD(&batch.runs);
        *run = (struct run_update){.run_id = first_ms + id,
                                   .row = row_of(id, first_ms + id, start_ms, end_ms)};
        add_points(run, start_ms, 2);
        if (id % 10000 == 0 || id == count)
            commit(first_ms, 64 * GIB);
    }
    for (int64_t at_ms = week_ms; at_ms < now_ms; at_ms += POINTS_BETWEEN_THINNINGS * SECOND_MS) {
        int64_t seconds = min_of(POINTS_BETWEEN_THINNINGS, (now_ms - at_ms) / SECOND_MS);
        struct run_update *run = LIST_ADD(&batch.runs);
        *run = (struct run_update){
            .run_id = week_ms, .row = row_of(1, week_ms, week_ms, now_ms), .thin = true};
        add_points(run, at_ms, seconds);
        commit(first_ms, 64 * GIB);
    }
    do
        commit(now_ms, 64 * GIB);
    while (store_health(store).has_chores);
}

static void write_day(int64_t job_seconds)
{
    int64_t first_ms = clock_wall_ms() - DAY_MS, most_bytes = 0;
    for (int64_t second = 0; second < DAY_MS / SECOND_MS; second += FLUSH_SECONDS) {
        int64_t now_ms = first_ms + second * SECOND_MS, age = second % job_seconds;
        int64_t start_ms = now_ms - age * SECOND_MS;
        bool ends = age + FLUSH_SECONDS >= job_seconds;
        for (int64_t slot = 0; slot < SLOTS; slot++) {
            struct run_update *run = LIST_ADD(&batch.runs);
            run->run_id = start_ms + slot;
            if (age == 0 || ends) {
                run->row = row_of(second / job_seconds * SLOTS + slot, run->run_id, start_ms,
                                  ends ? now_ms + FLUSH_SECONDS * SECOND_MS : UNKNOWN);
            }
            add_points(run, now_ms, slot % 8 == 0 || age == 0 ? FLUSH_SECONDS : 0);
            run->thin = age % POINTS_BETWEEN_THINNINGS < FLUSH_SECONDS;
        }
        *LIST_ADD(&batch.node_points) = (struct node_point){
            now_ms, 512 * GIB, random_below(512 * GIB), 0, 0, UNKNOWN, random_below(512 * GIB)};
        commit(now_ms, UNKNOWN);
        most_bytes = max_of(most_bytes, store_health(store).bytes);
    }
    printf("%lld\n", (long long)most_bytes);
}

int main(int argc, char **argv)
{
    struct error error;
    int64_t number = argc == 4 || argc == 5 ? text_number(argv[3]) : UNKNOWN;
    if (argc == 5)
        moving_count = text_number(argv[4]);
    if (number <= 0 || moving_count <= 0 || moving_count > RECORD_MAX_SERIES)
        errx(2, "usage: history DIR jobs COUNT | history DIR day JOB_MINUTES [PROGRAMS]");
    if (store_open(&store, argv[1], &error) < 0)
        errx(1, "%s", error.text);
    if (text_equal(argv[2], "day"))
        write_day(number * 60);
    else
        write_jobs(number);
    store_close(store);
    return 0;
}
