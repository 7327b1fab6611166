#include "lib/programs/shares.h"

#include <stddef.h>

#include "lib/base/text.h"

enum { MOST_BROODS = 16 };

/* A brood is the forks of one program. */
struct broods {
    size_t count;
    struct brood {
        const char *label;
        int64_t suspect_bytes;
    } items[MOST_BROODS];
};

typedef int64_t weigher(const struct holding *holding, int64_t pool_bytes);

int64_t shares_scale(int64_t bytes, int64_t part, int64_t whole)
{
    if (whole <= 0 || part == whole)
        return whole > 0 ? bytes : 0;
    /* A hair less, so that rounding never lifts a sum of these above its bound. */
    return (int64_t)((double)bytes * ((double)part / (double)whole) * (1 - 1e-15));
}

static int64_t all_of_it(const struct holding *holding, int64_t pool_bytes)
{
    (void)pool_bytes;
    return holding->share_bytes;
}

static int64_t if_schedulers(const struct holding *holding, int64_t pool_bytes)
{
    return holding->is_schedulers ? all_of_it(holding, pool_bytes) : 0;
}

static int64_t from_fork(const struct holding *holding, int64_t pool_bytes)
{
    return min_of(holding->forked_bytes - holding->still_shared_bytes,
                  all_of_it(holding, pool_bytes));
}

static int64_t from_any_parent(const struct holding *holding, int64_t pool_bytes)
{
    return holding->forked_bytes ? 0
                                 : min_of(holding->parent_bytes, all_of_it(holding, pool_bytes));
}

static int64_t mapped_shmem(const struct holding *holding, int64_t pool_bytes)
{
    return min_of(holding->shmem_bytes, pool_bytes);
}

/* Only one that maps enough can be what locked it. */
static int64_t locked_files(const struct holding *holding, int64_t pool_bytes)
{
    return holding->file_bytes >= pool_bytes / 2 ? min_of(holding->file_bytes, pool_bytes) : 0;
}

static int64_t sum_of(const struct holding *holdings, size_t count, weigher *weigh,
                      int64_t pool_bytes)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes = min_of(bytes + weigh(&holdings[i], pool_bytes), INT64_MAX / 2);
    return bytes;
}

/* Takes up to `excess_bytes` from the holdings, in proportion to how far each is suspect. */
static void deduct(struct holding *holdings, size_t count, weigher *weigh, int64_t excess_bytes)
{
    int64_t suspect_bytes = excess_bytes > 0 ? sum_of(holdings, count, weigh, 0) : 0;
    int64_t kept_bytes = max_of(suspect_bytes - excess_bytes, 0);
    for (size_t i = 0; suspect_bytes && i < count; i++) {
        int64_t bytes = weigh(&holdings[i], 0);
        holdings[i].share_bytes -= bytes - shares_scale(bytes, kept_bytes, suspect_bytes);
    }
}

/* Programs beyond the first few that have forks count as one. */
static struct brood *find_brood(struct broods *broods, const char *label)
{
    for (size_t i = 0; i < broods->count; i++)
        if (i == MOST_BROODS - 1 || text_equal(broods->items[i].label, label))
            return &broods->items[i];
    broods->items[broods->count] = (struct brood){label, 0};
    return &broods->items[broods->count++];
}

/* The sums say how much forks share, and not whose forks. So each program gives up as much as it
 * could be sharing, and a copy that either of two may have made goes to neither. */
static void deduct_forks(struct holding *holdings, size_t count, int64_t excess_bytes)
{
    struct broods broods = {.count = 0};
    int64_t copied_bytes = max_of(sum_of(holdings, count, from_fork, 0) - excess_bytes, 0);
    for (size_t i = 0; excess_bytes > 0 && i < count; i++) {
        int64_t bytes = from_fork(&holdings[i], 0);
        struct brood *brood = bytes ? find_brood(&broods, holdings[i].label) : NULL;
        if (brood)
            brood->suspect_bytes = min_of(brood->suspect_bytes + bytes, INT64_MAX / 2);
    }
    for (size_t i = 0; broods.count && i < count; i++) {
        int64_t bytes = from_fork(&holdings[i], 0);
        int64_t suspect_bytes = bytes ? find_brood(&broods, holdings[i].label)->suspect_bytes : 0;
        int64_t kept_bytes = max_of(suspect_bytes - excess_bytes, 0);
        holdings[i].share_bytes -= bytes - shares_scale(bytes, kept_bytes, suspect_bytes);
        holdings[i].doubtful_bytes =
            shares_scale(bytes, min_of(copied_bytes, suspect_bytes) - kept_bytes, suspect_bytes);
    }
}

static int64_t excess_of(const struct holding *holdings, size_t count, int64_t pool_bytes)
{
    return sum_of(holdings, count, all_of_it, 0) - pool_bytes;
}

/* Each kind of sharing gives up all that it can before the next, less likely one gives any. */
static void divide_private(struct holding *holdings, size_t count, int64_t pool_bytes)
{
    for (size_t i = 0; i < count; i++)
        holdings[i].share_bytes = holdings[i].private_bytes - holdings[i].still_shared_bytes;
    deduct(holdings, count, if_schedulers, excess_of(holdings, count, pool_bytes));
    deduct_forks(holdings, count, excess_of(holdings, count, pool_bytes));
    deduct(holdings, count, from_any_parent, excess_of(holdings, count, pool_bytes));
    deduct(holdings, count, all_of_it, excess_of(holdings, count, pool_bytes));
}

/* Adds to each share in proportion to what it maps. Returns how much of the pool is mapped. */
static int64_t divide_mapped(struct holding *holdings, size_t count, weigher *weigh,
                             int64_t pool_bytes)
{
    int64_t sum_bytes = pool_bytes > 0 ? sum_of(holdings, count, weigh, pool_bytes) : 0;
    int64_t mapped_bytes = min_of(sum_bytes, pool_bytes);
    for (size_t i = 0; mapped_bytes > 0 && i < count; i++)
        holdings[i].share_bytes +=
            shares_scale(weigh(&holdings[i], pool_bytes), mapped_bytes, sum_bytes);
    return max_of(mapped_bytes, 0);
}

int64_t shares_divide(struct holding *holdings, size_t count, const struct memory_parts *parts)
{
    divide_private(holdings, count, parts->anon_bytes + parts->swap_bytes);
    for (size_t i = 0; i < count; i++)
        holdings[i].shared_bytes = holdings[i].private_bytes - holdings[i].share_bytes;
    int64_t locked_bytes =
        divide_mapped(holdings, count, locked_files,
                      min_of(or_zero(parts->locked_file_bytes), parts->pinned_bytes));
    /* Ranks that map one segment add up to more than it is. The cgroup's figure counts it once. */
    int64_t most_bytes = known(parts->mapped_bytes)
                             ? min_of(parts->shmem_bytes, parts->mapped_bytes - locked_bytes)
                             : parts->shmem_bytes;
    return parts->shmem_bytes - divide_mapped(holdings, count, mapped_shmem, most_bytes);
}
