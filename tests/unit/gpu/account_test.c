#include "lib/gpu/account.h"

#include "lib/record/series.h"
#include "tests/unit/test.h"

enum { OWN_PID = 10, START_MS = 1000, PATIENCE_MS = 4000, BLIND = -2 };

struct piece {
    struct gpu_account account;
    struct record record;
};

static void piece_free(struct piece *piece)
{
    gpu_account_free(&piece->account);
    record_free(&piece->record);
}

static struct piece piece_new(int64_t start_ms)
{
    struct piece piece = {.account.begun = false};
    record_init(&piece.record);
    piece.record.start_ms = start_ms;
    return piece;
}

static const char *name(void *context, int64_t pid)
{
    (void)context;
    return pid == OWN_PID ? "train" : NULL;
}

/* The job holds `bytes` beside a stranger; with 0 it is not on the card. */
static void take(struct piece *piece, int64_t time_ms, int64_t bytes)
{
    AUTO_CENSUS struct gpu_census census = {0};
    struct gpu_device *device = census_add_device(&census, "a");
    census_add_holder(&census, device, (struct gpu_holder){OWN_PID + 1, GIB});
    if (bytes == BLIND)
        census_unlist(device);
    else if (bytes)
        census_add_holder(&census, device, (struct gpu_holder){OWN_PID, bytes});
    struct gpu_view view = {.censuses = {&census}, .count = 1, .blind = bytes == BLIND};
    piece->record.last_sample_ms = time_ms;
    gpu_account_take(&piece->account, &piece->record,
                     &(struct gpu_sample){&view, time_ms, PATIENCE_MS, name, NULL});
}

static int64_t value_at(const struct piece *piece, int64_t time_ms)
{
    AUTO_SERIES series_list series = {0};
    gpu_account_copy(&piece->account, UNKNOWN, NUMBER_MAX, &series);
    return series_at(series_find(&series, SERIES_GPU, "a"), time_ms);
}

static void join(struct piece *later, struct piece *earlier, bool unobserved)
{
    gpu_account_join(&later->account, &later->record, &earlier->account, &earlier->record,
                     unobserved);
    record_merge(&later->record, &earlier->record);
    piece_free(earlier);
}

TEST(the_stored_series_follows_every_sample_whatever_the_store_does)
{
    enum { SAMPLES = 200 };
    for (uint64_t round = 1; round <= 50; round++) {
        uint64_t seed = round;
        struct piece piece = piece_new(START_MS);
        AUTO_SERIES series_list stored = {0};
        int64_t truth[SAMPLES], peak_bytes = 0, unobserved_ms = 0;
        for (int64_t i = 0; i < SAMPLES; i++) {
            int64_t kind = i ? test_random(&seed, 0, 9) : 9;
            truth[i] = kind == 0   ? BLIND
                       : kind == 1 ? 0
                       : kind == 2 ? UNKNOWN
                                   : test_random(&seed, GIB, GIB + GIB / 10);
            take(&piece, START_MS + i * SECOND_MS, truth[i]);
            peak_bytes = max_of(peak_bytes, truth[i]);
            unobserved_ms += i && (truth[i] < 0 || truth[i - 1] < 0) ? SECOND_MS : 0;
            if (test_random(&seed, 0, 4) && i + 1 < SAMPLES)
                continue;
            gpu_account_offer(&piece.account);
            if (test_random(&seed, 0, 1) && i + 1 < SAMPLES)
                continue;
            gpu_account_copy(&piece.account, UNKNOWN, NUMBER_MAX, &stored);
            gpu_account_release(&piece.account);
        }
        ck_assert_int_eq(piece.record.gpus.items->peak_held_bytes, peak_bytes);
        ck_assert_int_eq(piece.record.gpus.items->unobserved_ms, unobserved_ms);
        ck_assert_int_eq(series_peak_bytes(stored.items), peak_bytes);
        for (int64_t i = 0; i < SAMPLES; i++) {
            int64_t bytes = series_at(stored.items, START_MS + i * SECOND_MS);
            if (truth[i] <= 0)
                ck_assert_int_eq(bytes, max_of(truth[i], UNKNOWN));
            else
                ck_assert_int_le(llabs(bytes - truth[i]), bytes / 100);
        }
        piece_free(&piece);
    }
}

TEST(a_stall_is_a_gap_and_so_is_an_end_that_was_not_seen)
{
    struct piece piece = piece_new(START_MS);
    take(&piece, 1000, GIB);
    take(&piece, 9000, GIB);
    ck_assert(value_at(&piece, 5000) == UNKNOWN && value_at(&piece, 9000) == GIB);
    piece.record.end_ms = 20000;
    gpu_account_end(&piece.account, &piece.record, PATIENCE_MS);
    ck_assert_int_eq(piece.record.gpus.items->unobserved_ms, 19000);
    ck_assert_int_eq(piece.record.gpu_unobserved_ms, 19000);
    ck_assert_int_eq(piece.record.gpus.items->held_bytes, UNKNOWN);
    piece_free(&piece);
}

TEST(a_long_wait_for_the_first_census_is_unobserved_if_it_finds_the_job_on_a_card)
{
    for (int64_t bytes = 0; bytes <= GIB; bytes += GIB)
        for (int64_t wait_ms = PATIENCE_MS; wait_ms <= PATIENCE_MS + 1; wait_ms++) {
            struct piece piece = piece_new(START_MS);
            take(&piece, START_MS + wait_ms, bytes);
            ck_assert_int_eq(piece.record.gpu_unobserved_ms,
                             bytes && wait_ms > PATIENCE_MS ? wait_ms : UNKNOWN);
            piece_free(&piece);
        }
}

TEST(a_restart_is_the_same_gap_whether_the_store_or_the_helper_answers_first)
{
    for (int way = 0; way < 4; way++) {
        int64_t later_bytes = way & 1 ? MIB : 0;
        struct piece earlier = piece_new(START_MS), later = piece_new(3000);
        take(&earlier, 2000, GIB);
        if (way & 2)
            take(&later, 3500, later_bytes);
        join(&later, &earlier, true);
        take(&later, 3500, later_bytes);
        take(&later, 4500, later_bytes);
        const struct gpu *gpu = later.record.gpus.items;
        ck_assert(gpu->peak_held_bytes == GIB && gpu->held_bytes == later_bytes);
        ck_assert(gpu->unobserved_ms == 1500 && later.record.gpu_unobserved_ms == 1500);
        ck_assert(value_at(&later, 2000) == GIB && value_at(&later, 3499) == UNKNOWN);
        ck_assert_int_eq(value_at(&later, 3500), later_bytes);
        piece_free(&later);
    }
}

TEST(a_job_holds_nothing_between_two_steps)
{
    struct piece earlier = piece_new(START_MS), later = piece_new(60000);
    take(&earlier, 2000, GIB);
    earlier.record.end_ms = 2500;
    gpu_account_end(&earlier.account, &earlier.record, PATIENCE_MS);
    join(&later, &earlier, false);
    take(&later, 61000, MIB);
    ck_assert(value_at(&later, 2500) == GIB && value_at(&later, 30000) == 0);
    ck_assert_int_eq(value_at(&later, 61000), MIB);
    ck_assert(later.record.gpus.items->unobserved_ms == 0 &&
              !known(later.record.gpu_unobserved_ms));
    piece_free(&later);
}

TEST(an_earlier_step_that_used_no_card_is_not_part_of_the_wait_for_a_census)
{
    struct piece earlier = piece_new(START_MS), later = piece_new(60000);
    take(&earlier, 2000, 0);
    join(&later, &earlier, false);
    take(&later, 61000, GIB);
    ck_assert_int_eq(later.record.gpu_unobserved_ms, UNKNOWN);
    piece_free(&later);
}

TEST(points_that_the_store_does_not_take_are_bounded_and_keep_the_peak)
{
    struct piece piece = piece_new(START_MS);
    for (int64_t i = 0; i < 20000; i++) {
        take(&piece, START_MS + i * SECOND_MS, i == 777 ? 9 * GIB : (1 + i % 2) * GIB);
        if (i % 5000 == 4999)
            gpu_account_offer(&piece.account);
    }
    AUTO_SERIES series_list series = {0};
    gpu_account_copy(&piece.account, UNKNOWN, NUMBER_MAX, &series);
    ck_assert_uint_le(series.items->points.count, 2048);
    ck_assert_int_eq(series_peak_bytes(series.items), 9 * GIB);
    piece_free(&piece);
}

TEST(a_step_of_the_clock_moves_the_peak_and_makes_no_gap)
{
    struct piece piece = piece_new(START_MS);
    take(&piece, 1000, GIB);
    gpu_account_shift(&piece.account, &piece.record, HOUR_MS);
    take(&piece, HOUR_MS + 2000, MIB);
    ck_assert_int_eq(piece.record.gpus.items->peak_time_ms, HOUR_MS + 1000);
    ck_assert(value_at(&piece, HOUR_MS) == 0 && value_at(&piece, HOUR_MS + 1500) == GIB);
    piece_free(&piece);
}
