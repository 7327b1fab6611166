#include "lib/advice/need.h"

#include <math.h>

#include "lib/advice/evidence.h"

int64_t need_resident_bytes(const struct record *record)
{
    int64_t sum_bytes = 0;
    LIST_EACH (process, &record->processes)
        sum_bytes = min_of(sum_bytes + or_zero(process->peak_rss_bytes), NUMBER_MAX);
    return max_of(sum_bytes, record->rss_bytes);
}

/* A runtime has code, stacks and the tables of its collector beside its heap. */
static int64_t heap_bytes(const struct record *record)
{
    enum { OVERHEAD_PERCENT = 10, OVERHEAD_BYTES = 64 * MIB };
    return known(record->runtime_heap_bytes)
               ? percent_of(record->runtime_heap_bytes, 100 + OVERHEAD_PERCENT) + OVERHEAD_BYTES
               : UNKNOWN;
}

static int64_t doubted_bytes(const struct record *record)
{
    bool counts = record->peak_doubt == DOUBT_BRIEF_RISE || record->peak_doubt == DOUBT_UNOBSERVED;
    /* Of time that was not observed, only the kernel's peak is known, cache and all. */
    bool unseen = record->gaps.count || (known(record->sample_count) && !record->seen_from_start);
    return max_of(counts ? record->peak_doubt_bytes : UNKNOWN,
                  unseen ? record->peak_total_bytes : UNKNOWN);
}

static void widen(struct need *need, int64_t bytes, enum room room)
{
    if (bytes > need->room_bytes) {
        need->room_bytes = bytes;
        need->room = room;
    }
}

struct need need_of(const struct record *record)
{
    int64_t peak_bytes = record->peak_needed_bytes;
    struct need need = {peak_bytes, peak_bytes, peak_bytes, ROOM_PEAK};
    if (!known(peak_bytes))
        return need;
    widen(&need, record->peak_overlap_bytes, ROOM_OVERLAP);
    widen(&need, heap_bytes(record), ROOM_HEAP);
    /* On a node where nobody else has them, the job pays for what it borrowed here. */
    int64_t borrowed_bytes = or_zero(record->peak_borrowed_bytes);
    need.firm_bytes = need.room_bytes + borrowed_bytes;

    widen(&need, doubted_bytes(record), ROOM_DOUBT);
    int64_t mapped_bytes = or_zero(record->peak_mapped_bytes);
    int64_t unmapped_bytes =
        record_may_reread(record) ? max_of(record->peak_cache_bytes - mapped_bytes, 0) : 0;
    int64_t files_bytes = mapped_bytes + borrowed_bytes + unmapped_bytes;
    if (files_bytes > need.room_bytes - peak_bytes)
        need.room = unmapped_bytes > files_bytes / 2 ? ROOM_REREAD : ROOM_FILES;
    need.room_bytes += files_bytes;
    /* If this was a mapping, it is among those files or wants room as they do. With 64 KiB pages
     * it may as well have been memory. */
    if (record->peak_doubt == DOUBT_BRIEF_MAPPING)
        widen(&need, record->peak_doubt_bytes, ROOM_DOUBT);

    /* A request that no limit enforces may be enforced by polling. */
    if (record->requested_bytes > 0 && !known(record_own_limit_bytes(record)))
        widen(&need, need_resident_bytes(record), ROOM_RESIDENT);
    return need;
}

struct need need_join(const struct need *a, const struct need *b)
{
    struct need need = b->room_bytes > a->room_bytes ? *b : *a;
    need.peak_bytes = max_of(a->peak_bytes, b->peak_bytes);
    need.firm_bytes = max_of(a->firm_bytes, b->firm_bytes);
    return need;
}

/* The next run is the highest so far with a chance of about 1/n, and then overshoots by more where
 * the runs differ. docs/advice.md has the figures behind these constants. */
int64_t margin_for_runs(size_t run_count, int64_t median_bytes, int64_t highest_bytes)
{
    enum { FIRST_RUN_PERCENT = 50, LEAST_PERCENT = 5, SPREAD_WEIGHT = 2 };
    double count = run_count ? (double)run_count : 1;
    double spread_percent =
        highest_bytes > 0 ? 100 * (double)(highest_bytes - median_bytes) / (double)highest_bytes
                          : 0;
    return (int64_t)ceil(fmax(FIRST_RUN_PERCENT / count, LEAST_PERCENT) +
                         SPREAD_WEIGHT * spread_percent / sqrt(count));
}

int64_t margin_of_site(const struct record *record)
{
    /* Older records do not say, but only a site can have changed the default. */
    const struct advice_rules *rules = &record->rules;
    bool set = rules->margin_is_set || rules->margin_percent != ADVICE_RULES_DEFAULT.margin_percent;
    return set ? rules->margin_percent : 0;
}

int64_t request_shares(const struct record *record)
{
    bool shared =
        record->request_form == REQUEST_PER_CPU || record->request_form == REQUEST_PER_GPU;
    return shared && record->request_count > 0 && record->request_count < MIB
               ? record->request_count
               : 1;
}

static int64_t round_up(int64_t value, int64_t step)
{
    return (value + step - 1) / step * step;
}

int64_t request_round(int64_t bytes, int64_t shares)
{
    /* A scheduler's own processes live in the job too, so a smaller request would not start. */
    const int64_t smallest_bytes = 50 * MIB;
    int64_t share =
        round_up(min_of(max_of(bytes, smallest_bytes), NUMBER_MAX / 2), shares) / shares;
    int64_t step = share <= GIB ? 10 * MIB : share <= 10 * GIB ? 100 * MIB : GIB;
    return min_of(round_up(share, step), round_up(share, GIB)) * shares;
}

int64_t request_largest(const struct record *record)
{
    if (record_node_bytes(record) <= 0)
        return UNKNOWN;
    int64_t shares = request_shares(record), share = record_node_bytes(record) / shares;
    int64_t step = share > 10 * GIB ? GIB : MIB;
    return share / step * step * shares;
}
