/* Each rule of peak.c alone, on both sides of its threshold. In a whole job one witness hides the
 * failure of another, so these tests make their readings by hand. */
#include "lib/kernel/page.h"
#include "lib/model/peak.h"
#include "tests/unit/test.h"

#define LIMIT_BYTES (1000 * MIB)

static int64_t pages(int64_t mib)
{
    return mib * MIB / page_sizes().base_bytes;
}

/* The faults that it takes to map this much of a file. */
static int64_t mapping_faults(int64_t mib)
{
    return mib * MIB / (64 * KIB);
}

static int64_t huge_pages(int64_t mib)
{
    return mib * MIB / page_sizes().huge_bytes;
}

static struct reading v2(int64_t anon_mib, int64_t cache_mib, int64_t kernel_peak_mib)
{
    return (struct reading){.total_bytes = (anon_mib + cache_mib) * MIB,
                            .kernel_peak_bytes = kernel_peak_mib * MIB,
                            .parts = {.anon_bytes = anon_mib * MIB,
                                      .cache_bytes = cache_mib * MIB,
                                      .charges = UNKNOWN}};
}

static struct reading v1(int64_t anon_mib, int64_t cache_mib, int64_t kernel_peak_mib)
{
    struct reading reading = v2(anon_mib, cache_mib, kernel_peak_mib);
    reading.parts.charges = 0;
    reading.parts.huge_faults = reading.parts.reclaimed_pages = reading.limit_hits = UNKNOWN;
    return reading;
}

static struct reading with_faults(struct reading reading, int64_t faults)
{
    reading.parts.faults = faults;
    return reading;
}

static struct reading with_reclaim(struct reading reading, int64_t mib)
{
    reading.parts.reclaimed_pages = pages(mib);
    return reading;
}

static struct reading with_charges(struct reading reading, int64_t charges)
{
    reading.parts.charges = charges;
    return reading;
}

/* An estimator that has seen nothing but this reading. */
static struct peak settled_at(struct reading reading)
{
    struct peak peak;
    peak_init(&peak);
    peak.latest = peak.earlier = reading;
    peak.kernel_peak_bytes = reading.kernel_peak_bytes;
    return peak;
}

static int64_t mib_of(struct peak_value spike)
{
    return or_zero(spike.bytes) / MIB;
}

/* The spike that is inferred between two readings; 0 for none. */
static int64_t spike_mib(struct reading before, struct reading after)
{
    struct peak peak = settled_at(before);
    return mib_of(peak_observe(&peak, &after, LIMIT_BYTES, 0));
}

TEST(the_slack_is_4_mib_or_a_fiftieth)
{
    ck_assert_int_eq(peak_slack_bytes(100 * MIB), 4 * MIB);
    ck_assert_int_eq(peak_slack_bytes(1000 * MIB), 20 * MIB);
    ck_assert_int_eq(spike_mib(v2(100, 0, 100), with_faults(v2(100, 0, 104), pages(5))), 0);
    ck_assert_int_eq(spike_mib(v2(100, 0, 100), with_faults(v2(100, 0, 105), pages(5))), 105);
}

TEST(faults_must_cover_four_fifths_of_a_rise)
{
    struct reading before = v2(100, 0, 100), after = v2(100, 0, 200);
    ck_assert_int_eq(spike_mib(before, with_faults(after, pages(79))), 0);
    ck_assert_int_eq(spike_mib(before, with_faults(after, pages(81))), 200);
    after.parts.huge_faults = huge_pages(78);
    ck_assert_int_eq(spike_mib(before, after), 0);
    after.parts.huge_faults = huge_pages(82);
    ck_assert_int_eq(spike_mib(before, after), 200);
}

TEST(faults_that_a_streaming_mapping_can_explain_are_no_evidence)
{
    struct reading before = v2(100, 0, 100), after = with_reclaim(v2(100, 0, 200), 1600);
    ck_assert_int_eq(spike_mib(before, with_faults(after, mapping_faults(1600) + pages(79))), 0);
    ck_assert_int_eq(spike_mib(before, with_faults(after, mapping_faults(1600) + pages(81))), 200);
}

TEST(faults_may_come_one_reading_before_the_top_but_not_two)
{
    for (int between = 1; between <= 2; between++) {
        struct peak peak = settled_at(v2(100, 0, 100));
        struct reading early = with_faults(v2(100, 0, 100), pages(100));
        struct reading top = with_faults(v2(100, 0, 200), pages(100));
        for (int i = 0; i < between; i++)
            peak_observe(&peak, &early, LIMIT_BYTES, 0);
        ck_assert_int_eq(mib_of(peak_observe(&peak, &top, LIMIT_BYTES, 0)), between == 1 ? 200 : 0);
    }
}

TEST(on_v1_too_many_charges_for_huge_pages_are_a_written_file)
{
    struct reading before = v1(100, 0, 100), after = with_faults(v1(100, 0, 200), huge_pages(100));
    ck_assert_int_eq(spike_mib(before, with_charges(after, huge_pages(100) + pages(49))), 200);
    ck_assert_int_eq(spike_mib(before, with_charges(after, huge_pages(100) + pages(51))), 0);
}

TEST(on_v1_too_many_faults_with_no_charge_are_a_mapped_file)
{
    struct reading before = v1(100, 0, 100), after = with_charges(v1(100, 0, 200), huge_pages(100));
    ck_assert_int_eq(spike_mib(before, with_faults(after, huge_pages(100) + mapping_faults(49))),
                     200);
    ck_assert_int_eq(spike_mib(before, with_faults(after, huge_pages(100) + mapping_faults(51))),
                     0);
}

TEST(the_kernels_peak_counts_less_the_larger_cache_and_what_no_part_lists)
{
    struct reading before = v2(100, 50, 150), after = with_faults(v2(100, 20, 400), pages(300));
    ck_assert_int_eq(spike_mib(before, after), 350);
    ck_assert_int_eq(spike_mib(v2(100, 0, 150), after), 380);
    before.total_bytes += 30 * MIB;
    after.total_bytes += 40 * MIB;
    ck_assert_int_eq(spike_mib(before, after), 320);
}

TEST(a_spike_includes_only_the_swap_that_lasted)
{
    struct reading before = v2(100, 0, 100), after = with_faults(v2(100, 0, 300), pages(300));
    before.parts.swap_bytes = 10 * MIB;
    after.parts.swap_bytes = 60 * MIB;
    ck_assert_int_eq(spike_mib(before, after), 310);
}

TEST(a_rise_that_was_not_observed_is_a_doubt_whatever_the_faults)
{
    struct peak peak = settled_at(v2(100, 0, 100));
    struct reading after = with_faults(v2(100, 0, 200), pages(100));
    peak.blind = true;
    peak_observe(&peak, &after, LIMIT_BYTES, 0);
    ck_assert_int_eq(peak.estimate.bytes, 100 * MIB);
    ck_assert_int_eq(peak.doubt, DOUBT_UNOBSERVED);
    ck_assert_int_eq(peak.doubt_bytes, 200 * MIB);

    after = with_faults(v2(100, 0, 300), pages(300));
    peak_observe(&peak, &after, LIMIT_BYTES, 0);
    ck_assert_int_eq(peak.estimate.bytes, 300 * MIB);
    ck_assert_int_eq(peak.floor_bytes, 100 * MIB);
}

/* A job at its limit whose cache fell by `fall_mib`, with faults enough for anything. */
static struct reading squeezed(int64_t fall_mib, int64_t reclaimed_mib)
{
    return with_reclaim(with_faults(v2(100, 900 - fall_mib, 1000), pages(2000)), reclaimed_mib);
}

TEST(cache_that_was_pushed_out_shows_a_spike_if_it_was_observed)
{
    for (int blind = 0; blind <= 1; blind++) {
        struct peak peak = settled_at(v2(100, 900, 1000));
        struct reading after = squeezed(100, 100);
        peak.blind = blind;
        peak_observe(&peak, &after, LIMIT_BYTES, 0);
        ck_assert_int_eq(peak.estimate.bytes, (blind ? 100 : 200) * MIB);
        ck_assert_int_eq(peak.estimate.source, blind ? PEAK_SAMPLED : PEAK_CACHE_DROP);
    }
    ck_assert_int_eq(spike_mib(v2(100, 900, 1000), with_faults(squeezed(100, 100), 0)), 0);
}

TEST(reclaim_must_match_a_small_fall_of_the_cache)
{
    struct reading full = v2(100, 900, 1000);
    ck_assert_int_eq(spike_mib(full, squeezed(100, 79)), 0);
    ck_assert_int_eq(spike_mib(full, squeezed(100, 81)), 200);
    ck_assert_int_eq(spike_mib(full, squeezed(100, 149)), 200);
    ck_assert_int_eq(spike_mib(full, squeezed(100, 151)), 0);
    ck_assert_int_eq(spike_mib(full, squeezed(20, 20)), 0);
    ck_assert_int_eq(spike_mib(full, squeezed(21, 21)), 121);
}

TEST(while_files_stream_the_cache_must_fall_by_a_fifth_of_the_limit)
{
    ck_assert_int_eq(spike_mib(v2(100, 900, 1000), squeezed(200, 5000)), 0);
    ck_assert_int_eq(spike_mib(v2(100, 900, 1000), squeezed(201, 5000)), 301);
}

TEST(only_a_job_that_reached_its_limit_squeezes_its_cache)
{
    struct reading after = squeezed(100, 100);
    after.kernel_peak_bytes = 979 * MIB;
    ck_assert_int_eq(spike_mib(v2(79, 900, 979), after), 0);
    after.kernel_peak_bytes = 980 * MIB;
    ck_assert_int_eq(spike_mib(v2(80, 900, 980), after), 200);
}

static int64_t v1_squeeze_mib(int64_t cache_left_mib)
{
    struct reading after = with_faults(v1(100, cache_left_mib, 1000), pages(2000));
    return spike_mib(v1(100, 900, 1000), with_charges(after, pages(2000)));
}

TEST(on_v1_a_squeeze_is_a_large_fall_that_leaves_some_cache)
{
    ck_assert_int_eq(v1_squeeze_mib(700), 0);
    ck_assert_int_eq(v1_squeeze_mib(699), 301);
    ck_assert_int_eq(v1_squeeze_mib(21), 979);
    ck_assert_int_eq(v1_squeeze_mib(20), 0);
}

TEST(on_v1_cache_that_fell_with_no_hit_of_the_limit_was_deleted)
{
    struct reading before = v1(100, 900, 1000);
    struct reading after = with_charges(with_faults(v1(100, 300, 1000), 400), 400);
    before.limit_hits = after.limit_hits = 900;
    ck_assert_int_eq(spike_mib(before, after), 0);
    after.limit_hits++;
    ck_assert_int_eq(spike_mib(before, after), 700);
}

/* The doubt that is left when a total of 100 MiB rose to 160 ahead of its parts, and then this. */
static int64_t doubt_mib_after_lag(struct reading settled)
{
    struct peak peak = settled_at(v2(100, 0, 100));
    struct reading lagging = v2(100, 0, 160);
    lagging.total_bytes = 160 * MIB;
    for (int i = 0; i < 2; i++) {
        peak_observe(&peak, &lagging, LIMIT_BYTES, 0);
        ck_assert(peak.doubt == DOUBT_BRIEF_RISE && peak.doubt_bytes == 160 * MIB);
    }
    peak_observe(&peak, &settled, LIMIT_BYTES, 0);
    ck_assert(known(peak.doubt_bytes) == (peak.doubt != DOUBT_NONE));
    return or_zero(peak.doubt_bytes) / MIB;
}

TEST(a_rise_ahead_of_the_statistics_is_a_doubt_unless_it_turns_out_to_be_cache)
{
    ck_assert_int_eq(doubt_mib_after_lag(v2(100, 60, 160)), 0);
    ck_assert_int_eq(doubt_mib_after_lag(v2(100, 20, 160)), 140);
    ck_assert_int_eq(doubt_mib_after_lag(v2(100, 0, 160)), 160);
}

TEST(memory_that_came_and_was_freed_lazily_between_two_readings_is_a_doubt)
{
    for (int64_t left_mib = 40; left_mib <= 100; left_mib += 60) {
        struct peak peak = settled_at(v2(100, 0, 100));
        struct reading after = v2(left_mib, 0, left_mib + 60);
        after.parts.lazy_bytes = 60 * MIB;
        after.total_bytes += 60 * MIB;
        peak_observe(&peak, &after, LIMIT_BYTES, 0);
        ck_assert_int_eq(peak.doubt_bytes, left_mib == 100 ? 160 * MIB : UNKNOWN);
    }
}

TEST(with_64_kib_pages_a_squeeze_is_only_a_doubt)
{
    page_sizes_assume((struct page_sizes){64 * KIB, 512 * MIB});
    for (int64_t faults_mib = 300; faults_mib <= 400; faults_mib += 100) {
        struct peak peak = settled_at(v2(100, 900, 1000));
        struct reading after = with_faults(squeezed(400, 400), pages(faults_mib));
        ck_assert_int_eq(mib_of(peak_observe(&peak, &after, LIMIT_BYTES, 0)), 0);
        ck_assert_int_eq(peak.doubt_bytes, faults_mib == 400 ? 500 * MIB : UNKNOWN);
    }
}

TEST(a_huge_fault_brings_what_the_kernel_says_a_huge_page_is)
{
    struct reading after = v2(100, 0, 200);
    after.parts.huge_faults = 1;
    page_sizes_assume((struct page_sizes){64 * KIB, 2 * MIB});
    ck_assert_int_eq(spike_mib(v2(100, 0, 100), after), 0);
    page_sizes_assume((struct page_sizes){64 * KIB, 512 * MIB});
    ck_assert_int_eq(spike_mib(v2(100, 0, 100), after), 200);
}

static struct process_status process(int64_t anon_mib, int64_t file_mib, int64_t peak_mib)
{
    return (struct process_status){.anon_bytes = anon_mib * MIB,
                                   .file_bytes = file_mib * MIB,
                                   .rss_bytes = (anon_mib + file_mib) * MIB,
                                   .peak_rss_bytes = peak_mib * MIB};
}

/* The spike that a process shows, which held 100 MiB at `start` and is `now` at `end`. */
static int64_t process_spike_mib(struct reading start, struct reading end,
                                 struct process_status now)
{
    struct peak peak = settled_at(start);
    struct peak_window window = {.start = start};
    struct process_status before = process(100, 50, 150);
    peak_observe(&peak, &end, LIMIT_BYTES, 0);
    return mib_of(peak_observe_process(&peak, &window, &before, &now, LIMIT_BYTES, 0));
}

TEST(a_process_mark_counts_less_its_files_and_with_the_rest_of_the_job)
{
    struct reading start = v2(130, 0, 900), end = v2(160, 0, 900);
    struct process_status now = process(100, 20, 350);
    ck_assert_int_eq(process_spike_mib(start, with_faults(end, pages(161)), now), 330);
    ck_assert_int_eq(process_spike_mib(start, with_faults(end, pages(159)), now), 0);
}

TEST(a_process_mark_is_cut_to_the_kernels_peak_less_the_cache_that_stayed)
{
    struct reading end = with_faults(v2(100, 400, 600), pages(900));
    ck_assert_int_eq(process_spike_mib(v2(100, 300, 600), end, process(100, 50, 550)), 300);
}

/* The last 10 MiB of a file of 150 are written after a sample, and then all of it is mapped. */
TEST(the_part_of_a_process_mark_that_was_cut_off_took_faults_too)
{
    struct process_status now = process(100, 50, 300);
    struct reading start = v2(100, 140, 240), end = v2(100, 150, 250);
    ck_assert_int_eq(process_spike_mib(start, with_faults(end, mapping_faults(150)), now), 0);
    int64_t faults = mapping_faults(140) + pages(10);
    ck_assert_int_eq(process_spike_mib(start, with_faults(end, faults), now), 110);

    start = v1(100, 140, 240), end = with_charges(v1(100, 150, 250), pages(10));
    ck_assert_int_eq(process_spike_mib(start, with_faults(end, mapping_faults(150)), now), 0);
}

TEST(a_process_that_maps_more_files_needs_faults_for_them_too)
{
    struct reading start = v2(100, 0, 900), end = with_faults(start, pages(81));
    ck_assert_int_eq(process_spike_mib(start, end, process(100, 100, 300)), 200);
    ck_assert_int_eq(process_spike_mib(start, end, process(100, 101, 301)), 0);
    struct process_status mapper = process(100, 400, 600);
    ck_assert_int_eq(process_spike_mib(start, with_faults(end, pages(159)), mapper), 0);
    ck_assert_int_eq(process_spike_mib(start, with_faults(end, pages(161)), mapper), 200);
}

TEST(a_process_mark_within_a_tenth_of_the_kernels_peak_needs_no_faults)
{
    struct process_status now = process(100, 50, 550);
    ck_assert_int_eq(process_spike_mib(v2(100, 0, 100), v2(100, 0, 550), now), 500);
    ck_assert_int_eq(process_spike_mib(v2(100, 0, 100), v2(100, 0, 551), now), 0);
}

TEST(a_process_mark_within_a_tenth_of_the_squeezed_cache_needs_no_faults)
{
    struct reading full = v2(100, 900, 1000);
    struct process_status now = process(100, 50, 550);
    ck_assert_int_eq(process_spike_mib(full, with_faults(squeezed(450, 450), 0), now), 500);
    ck_assert_int_eq(process_spike_mib(full, with_faults(squeezed(451, 451), 0), now), 0);
}

TEST(with_64_kib_pages_faults_do_not_confirm_a_process_mark)
{
    struct reading start = v2(100, 0, 900);
    struct process_status now = process(100, 50, 550);
    page_sizes_assume((struct page_sizes){16 * KIB, 32 * MIB});
    ck_assert_int_eq(process_spike_mib(start, with_faults(start, pages(400)), now), 500);
    page_sizes_assume((struct page_sizes){64 * KIB, 512 * MIB});
    ck_assert_int_eq(process_spike_mib(start, with_faults(start, pages(400)), now), 0);
}

TEST(a_process_mark_counts_less_what_it_had_freed_lazily)
{
    struct reading start = v2(100, 0, 900), end = with_faults(start, pages(900));
    start.parts.lazy_bytes = 60 * MIB;
    start.total_bytes += 60 * MIB;
    ck_assert_int_eq(process_spike_mib(start, end, process(100, 50, 550)), 440);
}

TEST(the_largest_doubt_stays)
{
    struct peak peak;
    peak_init(&peak);
    peak_note_doubt(&peak, DOUBT_BRIEF_RISE, 200 * MIB);
    peak_note_doubt(&peak, DOUBT_BRIEF_MAPPING, 199 * MIB);
    ck_assert_int_eq(peak.doubt, DOUBT_BRIEF_RISE);
    peak_note_doubt(&peak, DOUBT_BRIEF_MAPPING, 201 * MIB);
    ck_assert_int_eq(peak.doubt, DOUBT_BRIEF_MAPPING);
}
