#include "lib/model/residue.h"
#include "tests/unit/test.h"

static struct residue residue;

/* What counts of a total that is `unlisted_mib` above the parts. */
static int64_t counted_mib(int64_t time_ms, int64_t unlisted_mib)
{
    struct reading reading = {.total_bytes = (50 + unlisted_mib) * MIB,
                              .parts.anon_bytes = 50 * MIB};
    residue_apply(&residue, &reading, time_ms);
    return reading_needed_bytes(&reading) / MIB - 50;
}

TEST(a_charge_that_nothing_explains_counts_after_5_s_and_until_it_goes)
{
    ck_assert_int_eq(counted_mib(1000, 60), 0);
    ck_assert_int_eq(counted_mib(5999, 60), 0);
    ck_assert(!residue_is_due(&residue, 5999) && residue_is_due(&residue, 6000));
    ck_assert_int_eq(counted_mib(6000, 60), 60);
    ck_assert(!residue_is_due(&residue, HOUR_MS));
    ck_assert_int_eq(counted_mib(7000, 20), 20);
    ck_assert_int_eq(counted_mib(8000, 60), 20);
}

TEST(only_what_lasted_throughout_counts)
{
    counted_mib(0, 60);
    counted_mib(2000, 30);
    ck_assert_int_eq(counted_mib(5000, 90), 30);
    ck_assert_int_eq(counted_mib(10000, 95), 90);
}

TEST(the_wait_starts_over_when_the_parts_add_up)
{
    counted_mib(0, 60);
    counted_mib(2000, 0);
    counted_mib(4000, 60);
    ck_assert_int_eq(counted_mib(8999, 60), 0);
    ck_assert_int_eq(counted_mib(9000, 60), 60);
}

TEST(the_kernels_charge_batches_never_count)
{
    counted_mib(0, 4);
    ck_assert_int_eq(counted_mib(10000, 5), 0);
    ck_assert_int_eq(counted_mib(20000, 5), 5);
}
