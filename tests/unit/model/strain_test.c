/* Each rule of starvation alone, on both sides of its threshold. */
#include "lib/kernel/page.h"
#include "lib/model/strain.h"
#include "tests/unit/test.h"

enum { LIMIT_MIB = 1000, WINDOW_MS = 10000 };
#define PAGES_PER_MIB (MIB / page_sizes().base_bytes)

static struct source source;
static struct strain strain;
static struct strain_counters counters;
static struct reading reading;
static struct record record;
static int64_t now_ms, counter_reads;

static void read_strain(struct source *unused, struct strain_counters *out)
{
    (void)unused;
    counter_reads++;
    *out = counters;
}

static void observe(enum strain_occasion occasion, int64_t after_ms)
{
    strain_observe(&strain, &source, &reading, occasion, now_ms += after_ms, &record);
}

static void hold(int64_t anon_mib, int64_t cache_mib)
{
    reading.parts.anon_bytes = anon_mib * MIB;
    reading.parts.cache_bytes = cache_mib * MIB;
    reading.total_bytes = reading.kernel_peak_bytes = (anon_mib + cache_mib) * MIB;
}

enum kernel { V2, V2_WITHOUT_PSI, V1, V1_WITHOUT_REFAULTS };

/* A job whose cache fills its limit. */
static void start(enum kernel kernel)
{
    bool v1 = kernel >= V1;
    source = (struct source){.read_strain = read_strain,
                             .limits = {LIMIT_MIB * MIB, UNKNOWN, UNKNOWN},
                             .cap_bytes = UNKNOWN,
                             .cgroup_version = v1 ? 1 : 2};
    counters = (struct strain_counters){kernel == V2 ? 0 : UNKNOWN, 0, v1 ? UNKNOWN : 0};
    reading.parts =
        (struct memory_parts){.charges = v1 ? 0 : UNKNOWN,
                              .reclaimed_pages = v1 ? UNKNOWN : 0,
                              .refault_pages = kernel == V1_WITHOUT_REFAULTS ? UNKNOWN : 0};
    strain = (struct strain){0};
    record_init(&record);
    hold(100, LIMIT_MIB - 100);
    observe(STRAIN_ROUTINE, 0);
    counter_reads = 0;
}

struct events {
    int64_t stall_ms, read_mib, reread_mib, major_faults, high_hits, swapped_mib;
};

static void add(int64_t *counter, int64_t rise)
{
    *counter += known(*counter) ? rise : 0;
}

static enum starvation window(struct events events)
{
    add(&counters.stall_us, events.stall_ms * 1000);
    add(&counters.high_hits, events.high_hits);
    add(&reading.parts.charges, events.read_mib * PAGES_PER_MIB);
    add(&reading.parts.reclaimed_pages, events.read_mib * PAGES_PER_MIB);
    add(&reading.parts.refault_pages, events.reread_mib * PAGES_PER_MIB);
    reading.parts.major_faults += events.major_faults;
    reading.parts.swap_bytes += events.swapped_mib * MIB;
    observe(STRAIN_ROUTINE, WINDOW_MS);
    return record.starvation;
}

static enum starvation verdict(enum kernel kernel, struct events events)
{
    start(kernel);
    return window(events);
}

static struct events thrash(int64_t stall_ms)
{
    return (struct events){.stall_ms = stall_ms, .read_mib = 5000, .reread_mib = 5000};
}

TEST(a_job_that_streams_files_is_not_starved_however_long_it_waits)
{
    struct events events = {.stall_ms = 9000, .read_mib = 50000, .high_hits = 9000};
    for (enum kernel kernel = V2; kernel <= V1_WITHOUT_REFAULTS; kernel++) {
        ck_assert_int_eq(verdict(kernel, events), STARVED_NOT);
        ck_assert_int_eq(record.stall_ms, kernel == V2 ? 9000 : UNKNOWN);
    }
}

TEST(thrashing_is_reading_three_fifths_again)
{
    for (enum kernel kernel = V2; kernel <= V1; kernel++) {
        struct events events = {.stall_ms = 9000, .read_mib = 10000, .reread_mib = 5990};
        ck_assert_int_eq(verdict(kernel, events), STARVED_NOT);
        events.reread_mib = 6000;
        ck_assert_int_eq(verdict(kernel, events), STARVED_THRASHING);
    }
}

TEST(reading_twice_a_file_that_just_fails_to_fit_is_not_thrashing)
{
    start(V2);
    strain.first_parts.cache_bytes = 0;
    ck_assert_int_eq(
        window((struct events){.stall_ms = 9000, .read_mib = 1100, .reread_mib = 1000}),
        STARVED_NOT);
}

TEST(or_more_than_ten_major_faults_a_second_on_pages_that_it_had)
{
    struct events events = {.stall_ms = 9000, .read_mib = 100, .reread_mib = 1};
    events.major_faults = 100;
    ck_assert_int_eq(verdict(V2, events), STARVED_NOT);
    events.major_faults = 101;
    ck_assert_int_eq(verdict(V2, events), STARVED_THRASHING);
    events.major_faults = 2 * PAGES_PER_MIB + 2;
    ck_assert_int_eq(verdict(V2, events), STARVED_NOT);
}

TEST(with_pages_of_64_kib_the_same_bytes_get_the_same_verdicts)
{
    page_sizes_assume((struct page_sizes){64 * KIB, 512 * MIB});
    ck_assert_int_eq(verdict(V1, (struct events){.read_mib = 280, .reread_mib = 280}), STARVED_NOT);
    ck_assert_int_eq(verdict(V1, (struct events){.read_mib = 290, .reread_mib = 290}),
                     STARVED_THRASHING);
    start(V2);
    strain.first_parts.cache_bytes = 0;
    ck_assert_int_eq(
        window((struct events){.stall_ms = 9000, .read_mib = 1100, .reread_mib = 1300}),
        STARVED_THRASHING);
}

TEST(without_psi_the_events_must_be_worth_3_s)
{
    ck_assert_int_eq(verdict(V1_WITHOUT_REFAULTS, (struct events){.major_faults = 599}),
                     STARVED_NOT);
    ck_assert_int_eq(verdict(V1_WITHOUT_REFAULTS, (struct events){.major_faults = 600}),
                     STARVED_THRASHING);
    ck_assert_int_eq(verdict(V1, (struct events){.read_mib = 280, .reread_mib = 280}), STARVED_NOT);
    ck_assert_int_eq(verdict(V1, (struct events){.read_mib = 290, .reread_mib = 290}),
                     STARVED_THRASHING);
}

TEST(a_stall_of_less_than_3_s_is_brief)
{
    ck_assert_int_eq(verdict(V2, thrash(2999)), STARVED_NOT);
    ck_assert_int_eq(verdict(V2, thrash(3000)), STARVED_THRASHING);
}

TEST(waiting_for_less_than_a_tenth_of_the_time_never_adds_up)
{
    start(V2);
    for (int i = 0; i < 100; i++)
        ck_assert_int_eq(window(thrash(999)), STARVED_NOT);
    start(V2);
    window(thrash(1000));
    window(thrash(1000));
    ck_assert_int_eq(window(thrash(1000)), STARVED_THRASHING);
}

TEST(a_stall_is_forgiven_once_it_is_under_a_twentieth_of_the_run_unless_it_took_5_minutes)
{
    ck_assert_int_eq(verdict(V2, thrash(5000)), STARVED_THRASHING);
    observe(STRAIN_ROUTINE, 90 * SECOND_MS);
    ck_assert_int_eq(record.starvation, STARVED_THRASHING);
    observe(STRAIN_ROUTINE, SECOND_MS);
    ck_assert_int_eq(record.starvation, STARVED_NOT);

    observe(STRAIN_ROUTINE, DAY_MS);
    for (int i = 0; i < 29; i++)
        ck_assert_int_eq(window(thrash(WINDOW_MS)), STARVED_NOT);
    ck_assert_int_eq(window(thrash(5000)), STARVED_THRASHING);
}

TEST(a_job_that_suffers_from_the_node_and_not_its_limit_is_not_starved)
{
    start(V2);
    hold(100, 500);
    ck_assert_int_eq(window(thrash(9000)), STARVED_NOT);
    ck_assert_int_eq(record.stall_ms, 9000);
    counters.limit_hits++;
    reading.kernel_peak_bytes = LIMIT_MIB * MIB;
    ck_assert_int_eq(window(thrash(9000)), STARVED_THRASHING);
}

TEST(nor_is_one_that_hits_only_a_limit_of_its_own_making)
{
    start(V2);
    hold(100, 500);
    counters.limit_hits++;
    ck_assert_int_eq(window(thrash(9000)), STARVED_NOT);
    counters.limit_hits++;
    reading.kernel_peak_bytes = UNKNOWN;
    ck_assert_int_eq(window(thrash(9000)), STARVED_THRASHING);
}

TEST(throttling_and_swapping_leave_less_than_a_tenth_of_cache)
{
    for (enum kernel kernel = V2; kernel <= V2_WITHOUT_PSI; kernel++)
        for (int64_t cache_mib = 99; cache_mib <= 100; cache_mib++) {
            start(kernel);
            hold(LIMIT_MIB - cache_mib, cache_mib);
            ck_assert_int_eq(window((struct events){.stall_ms = 9000, .high_hits = 5}),
                             cache_mib == 99 ? STARVED_THROTTLED : STARVED_NOT);
            start(kernel);
            hold(LIMIT_MIB - cache_mib, cache_mib);
            ck_assert_int_eq(window((struct events){.stall_ms = 9000, .swapped_mib = 500}),
                             cache_mib == 99 ? STARVED_SWAPPING : STARVED_NOT);
        }
}

TEST(the_cause_that_cost_the_most_is_named)
{
    start(V2);
    window(thrash(4000));
    hold(LIMIT_MIB, 0);
    ck_assert_int_eq(window((struct events){.stall_ms = 3999, .high_hits = 5}), STARVED_THRASHING);
    ck_assert_int_eq(window((struct events){.stall_ms = 1000, .high_hits = 5}), STARVED_THROTTLED);
}

TEST(a_resumed_run_keeps_what_it_had_and_counts_no_stall_twice)
{
    verdict(V2, thrash(9000));
    strain = (struct strain){0};
    observe(STRAIN_ROUTINE, MINUTE_MS);
    ck_assert_int_eq(window((struct events){.stall_ms = 500}), STARVED_THRASHING);
    ck_assert_int_eq(record.stall_ms, 9500);
}

TEST(the_counters_are_read_only_for_a_job_that_reached_a_limit_and_at_its_end)
{
    start(V2);
    hold(100, 879);
    observe(STRAIN_ROUTINE, WINDOW_MS);
    ck_assert_int_eq(counter_reads, 0);
    observe(STRAIN_LAST, 0);
    ck_assert_int_eq(counter_reads, 1);
    hold(100, 880);
    observe(STRAIN_MOVED, SECOND_MS);
    ck_assert_int_eq(counter_reads, 1);
    observe(STRAIN_ROUTINE, SECOND_MS);
    ck_assert_int_eq(counter_reads, 2);
}

TEST(on_v1_the_hits_are_kept_fresh_while_a_job_charges_at_its_limit)
{
    start(V1);
    observe(STRAIN_MOVED, SECOND_MS);
    ck_assert_int_eq(counter_reads, 0);
    counters.limit_hits = reading.parts.charges = 7;
    observe(STRAIN_MOVED, 0);
    ck_assert_int_eq(reading.limit_hits, 7);
    counters.limit_hits = reading.parts.charges = 8;
    observe(STRAIN_MOVED, 100);
    ck_assert_int_eq(reading.limit_hits, 7);
    reading.parts.cache_bytes -= 100 * MIB;
    observe(STRAIN_MOVED, 100);
    ck_assert_int_eq(reading.limit_hits, 8);
}

TEST(on_v1_a_job_above_its_soft_limit_is_not_at_a_limit)
{
    start(V1);
    source.limits.soft_bytes = 400 * MIB;
    hold(100, 500);
    ck_assert_int_eq(window(thrash(0)), STARVED_NOT);
}
