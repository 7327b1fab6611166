#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>

#include "daemon/store/store.h"
#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/model/curve.h"
#include "lib/record/record_json.h"
#include "lib/record/series.h"
#include "tests/unit/test.h"

#define EPOCH_MS INT64_C(1700000000000)

static struct store *store;
static struct store_batch batch;
static int64_t max_size_bytes = UNKNOWN;
static uint64_t seed = 3;

static void open_store(void)
{
    struct error error;
    ck_assert_msg(store_open(&store, test_dir(), &error) == 0, "%s", error.text);
}

static struct run_update *add_run(int64_t run_id, int64_t uid, int64_t start_ms, int64_t end_ms,
                                  int64_t kill_ms)
{
    AUTO_RECORD struct record record;
    record_init(&record);
    TEXT_SET(record.scheduler, "slurm");
    snprintf(record.job_id, sizeof record.job_id, "%lld", (long long)run_id);
    record.run_id = run_id;
    record.uid = uid;
    record.start_ms = start_ms;
    record.end_ms = end_ms;
    record.oom_kill_count = known(kill_ms);
    if (known(kill_ms))
        LIST_ADD(&record.oom_kills)->time_ms = kill_ms;
    struct run_update *run = LIST_ADD(&batch.runs);
    run->run_id = run_id;
    run->row = run_row_new(&record, known(end_ms) ? NULL : json_object());
    return run;
}

/* A point each second; returns the highest. */
static int64_t add_points(struct run_update *run, int64_t start_ms, int64_t count)
{
    int64_t peak_bytes = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t bytes = test_random(&seed, MIB, 100 * GIB);
        *LIST_ADD(&run->points) = (struct point){
            .time_ms = start_ms + i * SECOND_MS, .needed_bytes = bytes, .total_bytes = bytes};
        peak_bytes = max_of(peak_bytes, bytes);
    }
    return peak_bytes;
}

static void commit(int64_t now_ms)
{
    do {
        batch.now_ms = now_ms;
        batch.retention_ms = 30 * DAY_MS;
        batch.max_size_bytes = max_size_bytes;
        ck_assert_msg(store_write(store, &batch) == STORE_WROTE_ALL, "%s",
                      store_health(store).error.text);
        store_batch_free(&batch);
    } while (store_health(store).has_chores);
}

struct stored_curve {
    bool found;
    size_t count, before_kill;
    int64_t peak_bytes;
};

static struct stored_curve read_curve(int64_t run_id)
{
    struct store_found runs = {0};
    /* A query has one second, which a busy or emulated host can use up. */
    int result;
    while ((result = store_read_run(store, run_id, UNKNOWN, 1000000, &runs)) == -ETIMEDOUT)
        store_found_free(&runs);
    ck_assert_int_eq(result, 0);
    struct stored_curve curve = {.found = runs.records.count};
    LIST_EACH (run, &runs.records)
        LIST_EACH (point, &run->curve) {
            curve.count++;
            curve.before_kill += curve_precedes_kill(run, point->time_ms);
            curve.peak_bytes = max_of(curve.peak_bytes, point->needed_bytes);
        }
    store_found_free(&runs);
    return curve;
}

TEST(a_week_of_movement_stays_bounded_and_keeps_its_peak_and_its_kill)
{
    open_store();
    int64_t peak_bytes = 0, kill_ms = EPOCH_MS + DAY_MS;
    for (int64_t at_ms = EPOCH_MS; at_ms < EPOCH_MS + 7 * DAY_MS; at_ms += 6 * HOUR_MS) {
        struct run_update *run =
            add_run(1, 1001, EPOCH_MS, UNKNOWN, at_ms >= kill_ms ? kill_ms : UNKNOWN);
        peak_bytes = max_of(peak_bytes, add_points(run, at_ms, 6 * HOUR_MS / SECOND_MS));
        run->thin = true;
        commit(at_ms);
    }
    struct stored_curve curve = read_curve(1);
    ck_assert_uint_lt(curve.count, 6 * 3600 + 4096 + 700);
    ck_assert_int_eq(curve.peak_bytes, peak_bytes);
    ck_assert_uint_eq(curve.before_kill, 301);
    store_close(store);
}

TEST(curves_thin_with_age_and_runs_expire)
{
    open_store();
    int64_t end_ms = EPOCH_MS + HOUR_MS;
    int64_t peak_bytes = add_points(add_run(1, 1001, EPOCH_MS, end_ms, UNKNOWN), EPOCH_MS, 3600);
    add_run(2, 1001, EPOCH_MS, UNKNOWN, UNKNOWN);
    commit(end_ms);
    ck_assert_uint_eq(read_curve(1).count, 3600);

    commit(end_ms + 29 * DAY_MS);
    ck_assert_uint_le(read_curve(1).count, 900);
    ck_assert_uint_ge(read_curve(1).count, 800);
    ck_assert_int_eq(read_curve(1).peak_bytes, peak_bytes);

    commit(end_ms + 31 * DAY_MS);
    ck_assert(!read_curve(1).found);
    ck_assert(read_curve(2).found);
    store_close(store);
}

TEST(at_the_size_cap_curves_go_before_records_and_kills_go_last)
{
    max_size_bytes = 2 * MIB;
    open_store();
    int64_t first_peak_bytes = 0, id = 1;
    for (; id <= 200; id++) {
        int64_t start_ms = EPOCH_MS + id * SECOND_MS, end_ms = start_ms + 500 * SECOND_MS;
        int64_t peak_bytes = add_points(
            add_run(id, 1001, start_ms, end_ms, id == 2 ? end_ms : UNKNOWN), start_ms, 500);
        first_peak_bytes = id == 1 ? peak_bytes : first_peak_bytes;
        commit(end_ms);
        ck_assert_int_le(store_health(store).bytes, max_size_bytes);
    }
    ck_assert_uint_le(read_curve(1).count, 4);
    ck_assert_int_eq(read_curve(1).peak_bytes, first_peak_bytes);
    ck_assert_uint_eq(read_curve(2).before_kill, 300);
    ck_assert_uint_eq(read_curve(200).count, 500);

    for (; id <= 6000; id++) {
        add_run(id, 1001, EPOCH_MS + id * SECOND_MS, EPOCH_MS + (id + 600) * SECOND_MS, UNKNOWN);
        if (id % 50 == 0)
            commit(EPOCH_MS + (id + 600) * SECOND_MS);
        ck_assert_int_le(store_health(store).bytes, max_size_bytes);
    }
    ck_assert(!read_curve(1).found && read_curve(2).found && read_curve(6000).found);
    store_close(store);
}

TEST(a_lowered_cap_shrinks_the_file)
{
    open_store();
    for (int64_t id = 1; id <= 100; id++)
        add_points(add_run(id, 1001, EPOCH_MS, EPOCH_MS + HOUR_MS, UNKNOWN), EPOCH_MS, 1500);
    commit(EPOCH_MS);
    ck_assert_int_gt(store_health(store).bytes, 4 * MIB);
    max_size_bytes = 2 * MIB;
    commit(EPOCH_MS);
    commit(EPOCH_MS);
    ck_assert_int_le(store_health(store).bytes, max_size_bytes);
    ck_assert(read_curve(1).found);
    store_close(store);
}

TEST(a_file_past_the_cap_shrinks_though_it_has_no_curve_to_give_up)
{
    open_store();
    for (int64_t id = 1; id <= 8000; id++)
        add_run(id, 1001, EPOCH_MS + id, EPOCH_MS + id + 1, EPOCH_MS + id);
    commit(EPOCH_MS);
    ck_assert(!known(store_health(store).cut_until_ms));
    max_size_bytes = 2 * MIB;
    commit(EPOCH_MS);
    commit(EPOCH_MS);
    ck_assert_int_le(store_health(store).bytes, max_size_bytes);
    ck_assert(!read_curve(1).found && read_curve(8000).found);
    ck_assert_int_gt(store_health(store).cut_until_ms, EPOCH_MS);
    store_close(store);
}

TEST(kills_outlast_other_records_but_leave_them_room)
{
    enum { KILLED = 5000, HEALTHY = 500 };
    max_size_bytes = 2 * MIB;
    open_store();
    for (int64_t id = 1; id <= KILLED + HEALTHY; id++) {
        int64_t end_ms = EPOCH_MS + id * SECOND_MS;
        add_run(id, 1001, end_ms - 1, end_ms, id <= KILLED ? end_ms : UNKNOWN);
        if (id % 50 == 0)
            commit(end_ms);
    }
    ck_assert(!read_curve(1).found);
    for (int64_t id = KILLED - HEALTHY; id <= KILLED + HEALTHY; id++)
        ck_assert_msg(read_curve(id).found, "run %d is gone", (int)id);
    store_close(store);
}

/* Whatever is added to the field table is covered without a change here. */
TEST(every_series_comes_back_as_it_was_written)
{
    open_store();
    struct point written = {.inferred = true};
    EACH_FIELD (field, &point_shape)
        if (field->kind == FIELD_NUMBER)
            *(int64_t *)((char *)&written + field->offset) = test_random(&seed, 0, NUMBER_MAX);
    written.limit_bytes = UNKNOWN;
    *LIST_ADD(&add_run(1, 1001, EPOCH_MS, UNKNOWN, UNKNOWN)->points) = written;
    commit(EPOCH_MS);

    struct store_found found = {0};
    ck_assert_int_eq(store_read_run(store, 1, UNKNOWN, 10, &found), 0);
    ck_assert_uint_eq(found.records.items->curve.count, 1);
    AUTO_JSON json_t *before = fields_to_json(&point_shape, &written, FIELDS_SUMMARY);
    AUTO_JSON json_t *after =
        fields_to_json(&point_shape, found.records.items->curve.items, FIELDS_SUMMARY);
    ck_assert(json_equal(before, after));
    store_found_free(&found);
    store_close(store);
}

TEST(pages_of_a_time_window_hold_exactly_the_runs_alive_in_it)
{
    enum { RUNS = 400, PAGE = 7 };
    struct {
        int64_t uid, start_ms, end_ms;
    } runs[RUNS];
    open_store();
    for (int64_t i = 0; i < RUNS; i++) {
        runs[i].uid = test_random(&seed, 1, 3);
        runs[i].start_ms = EPOCH_MS + test_random(&seed, 0, 200) * HOUR_MS;
        runs[i].end_ms =
            runs[i].start_ms + test_random(&seed, 0, INT64_C(1) << test_random(&seed, 1, 30));
        add_run(i + 1, runs[i].uid, runs[i].start_ms, runs[i].end_ms, UNKNOWN);
    }
    commit(EPOCH_MS);

    for (int round = 0; round < 30; round++) {
        struct run_filter filter = {.since_ms = EPOCH_MS + test_random(&seed, 0, 200) * HOUR_MS,
                                    .after = {UNKNOWN, UNKNOWN}};
        filter.until_ms = filter.since_ms + test_random(&seed, 0, 20) * HOUR_MS;
        int64_t uid = test_random(&seed, 0, 3), expected = 0, found = 0;
        if (uid)
            *LIST_ADD(&filter.uids) = uid;
        for (size_t i = 0; i < RUNS; i++)
            expected += runs[i].start_ms <= filter.until_ms && runs[i].end_ms >= filter.since_ms &&
                        (!uid || runs[i].uid == uid);
        for (size_t count = PAGE; count == PAGE;) {
            struct store_found page = {0};
            ck_assert_int_eq(store_find_ended(store, &filter, PAGE, &page), 0);
            LIST_EACH (run, &page.records) {
                struct run_key key = {run->start_ms, run->run_id};
                ck_assert(!found++ || run_key_compare(&filter.after, &key) < 0);
                filter.after = key;
            }
            count = page.records.count;
            store_found_free(&page);
        }
        ck_assert_int_eq(found, expected);
        list_free(&filter.uids);
    }
    store_close(store);
}

/* Each point is divided evenly among the programs. */
static void add_programs(struct run_update *run, int count)
{
    LIST_EACH (point, &run->points)
        for (int i = 0; i < count; i++)
            series_add(&run->series, SERIES_PROGRAM, (char[]){(char)('a' + i), '\0'},
                       (struct series_point){point->time_ms, point->needed_bytes / count});
}

/* Returns how many points the curve has. */
static size_t check_programs(int64_t run_id, int count)
{
    struct store_found found = {0};
    ck_assert_int_eq(store_read_run(store, run_id, UNKNOWN, 100000, &found), 0);
    const struct record *record = found.records.items;
    size_t point_count = record->curve.count;
    ck_assert_uint_eq(record->series.count, (size_t)count);
    LIST_EACH (series, &record->series) {
        ck_assert_uint_eq(series->points.count, point_count);
        LIST_EACH (point, &record->curve)
            if (series_at(series, point->time_ms) != point->needed_bytes / count)
                ck_abort_msg("'%s' has left the curve", series->key);
    }
    store_found_free(&found);
    return point_count;
}

static int64_t count_series_rows(void)
{
    char path[PATH_MAX];
    sqlite3 *db;
    sqlite3_stmt *statement;
    snprintf(path, sizeof path, "%s/jobmem.db", test_dir());
    ck_assert_int_eq(sqlite3_open(path, &db), SQLITE_OK);
    sqlite3_prepare_v2(db, "SELECT count(*) FROM series", -1, &statement, NULL);
    ck_assert_int_eq(sqlite3_step(statement), SQLITE_ROW);
    int64_t count = sqlite3_column_int64(statement, 0);
    sqlite3_finalize(statement);
    sqlite3_close(db);
    return count;
}

TEST(series_move_thin_and_expire_with_their_curve)
{
    static const int counts[] = {1, 6};
    open_store();
    for (int i = 0; i < 2; i++) {
        struct run_update *run = add_run(1 + i, 1000, EPOCH_MS, EPOCH_MS + 20 * MINUTE_MS, UNKNOWN);
        add_points(run, EPOCH_MS, 1200);
        add_programs(run, counts[i]);
    }
    commit(EPOCH_MS + 20 * MINUTE_MS);
    *LIST_ADD(&batch.runs) = (struct run_update){.run_id = 2, .shift_ms = -3 * SECOND_MS};
    commit(EPOCH_MS + 20 * MINUTE_MS);
    ck_assert_uint_eq(check_programs(2, 6), 1200);

    commit(EPOCH_MS + 2 * HOUR_MS);
    ck_assert_uint_gt(check_programs(1, 1), 250);
    ck_assert_uint_gt(check_programs(2, 6), 40);
    ck_assert_int_le(count_series_rows(), 300 + 300);
    commit(EPOCH_MS + 31 * DAY_MS);
    ck_assert_int_eq(count_series_rows(), 0);
    store_close(store);
}

TEST(a_run_that_may_go_on_comes_back_with_where_its_series_stand)
{
    open_store();
    struct run_update *run = add_run(1, 1000, EPOCH_MS, UNKNOWN, UNKNOWN);
    series_add(&run->series, SERIES_PROGRAM, "gone", (struct series_point){EPOCH_MS, GIB});
    series_add(&run->series, SERIES_PROGRAM, "gone", (struct series_point){EPOCH_MS + 1, 0});
    series_add(&run->series, SERIES_PROGRAM, "here", (struct series_point){EPOCH_MS, GIB});
    series_add(&run->series, SERIES_PROGRAM, "here", (struct series_point){EPOCH_MS + 2, MIB});
    commit(EPOCH_MS);
    struct store_past past = {.runs = {0}};
    ck_assert_int_eq(store_read_past(store, &past), 0);
    const series_list *series = &past.runs.items->record.series;
    ck_assert_uint_eq(series->count, 1);
    ck_assert_int_eq(series_at(series_find(series, SERIES_PROGRAM, "here"), NUMBER_MAX), MIB);
    store_past_free(&past);
    store_close(store);
}

TEST(a_gpus_series_is_thinned_with_its_peak_and_its_gap)
{
    open_store();
    struct run_update *run = add_run(1, 1000, EPOCH_MS, EPOCH_MS + 20 * MINUTE_MS, UNKNOWN);
    add_points(run, EPOCH_MS, 1200);
    for (int64_t i = 0; i < 1200; i++) {
        int64_t bytes = i == 500 ? UNKNOWN : i == 700 ? 9 * GIB : test_random(&seed, 0, GIB);
        series_add(&run->series, SERIES_GPU, "a",
                   (struct series_point){EPOCH_MS + i * SECOND_MS, bytes});
    }
    commit(EPOCH_MS + 20 * MINUTE_MS);
    commit(EPOCH_MS + 2 * HOUR_MS);
    struct store_found found = {0};
    ck_assert_int_eq(store_read_run(store, 1, UNKNOWN, 2000, &found), 0);
    const struct series *series = series_find(&found.records.items->series, SERIES_GPU, "a");
    ck_assert_uint_le(series->points.count, 300);
    ck_assert_int_eq(series_at(series, EPOCH_MS + 500 * SECOND_MS), UNKNOWN);
    ck_assert_int_eq(series_at(series, EPOCH_MS + 700 * SECOND_MS), 9 * GIB);
    store_found_free(&found);
    store_close(store);
}
