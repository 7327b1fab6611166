#include "lib/model/strain.h"

#include "lib/kernel/page.h"
#include "lib/model/peak.h"

/* What happened between two reads of the counters. A rise is UNKNOWN if it is not counted. */
struct window {
    int64_t length_ms, stall_ms;
    int64_t limit_hits, high_hits, major_faults, refault_pages, swapped_bytes;
};

static int64_t rise_of(int64_t from, int64_t to)
{
    return known(to) ? max_of(to - or_zero(from), 0) : UNKNOWN;
}

/* On v1 the soft limit only matters when the whole node is short. */
static int64_t high_bytes(const struct source *source)
{
    return source->cgroup_version == 2 ? source->limits.soft_bytes : UNKNOWN;
}

static int64_t tightest_bytes(const struct source *source)
{
    return min_known(min_known(source->limits.hard_bytes, source->cap_bytes), high_bytes(source));
}

/* Reclaim frees in batches, so a job at its limit wavers just below it. */
static bool is_at(int64_t bytes, int64_t limit_bytes)
{
    return known(limit_bytes) && bytes >= limit_bytes - peak_slack_bytes(limit_bytes);
}

/* Whether the job has ever held as much as one of the scheduler's limits, a step's included. */
static bool has_reached_a_limit(const struct source *source, const struct reading *reading)
{
    int64_t lowest_bytes = tightest_bytes(source);
    LIST_EACH (step, &source->steps)
        lowest_bytes = min_known(lowest_bytes, step->limit_bytes);
    return is_at(max_of(reading->total_bytes, reading->kernel_peak_bytes), lowest_bytes);
}

/* Most jobs never lose a page, and their counters are not worth the reads. */
static bool may_be_strained(const struct source *source, const struct reading *reading)
{
    const struct memory_parts *parts = &reading->parts;
    return parts->reclaimed_pages > 0 || parts->refault_pages > 0 || parts->swap_bytes > 0 ||
           has_reached_a_limit(source, reading);
}

/* v1 counts no reclaim, so only fresh hits of the limit tell cache that was pushed out from a file
 * that was deleted. They can only rise with the charges. */
static bool needs_fresh_hits(const struct strain *strain, const struct reading *reading,
                             int64_t now_ms)
{
    enum { MOST_OFTEN_MS = 900 }; /* lets each tick of the usual second through */
    const struct memory_parts *then = &strain->parts, *now = &reading->parts;
    bool fell = parts_droppable_bytes(then) - parts_droppable_bytes(now) >
                peak_slack_bytes(reading->total_bytes);
    return now->charges > then->charges && (fell || now_ms - strain->window_ms >= MOST_OFTEN_MS);
}

/* Whether most of what the job has read, it had read before. A file that is written and read back,
 * or read twice, makes it a half. */
static bool mostly_rereads(const struct memory_parts *first, const struct memory_parts *now)
{
    enum { REREAD_PERCENT = 60 };
    /* All that was read has been reclaimed or is still there. v1 counts charges in place of
     * reclaim, and each fault may have been one for the heap. */
    int64_t kept_pages = rise_of(first->cache_bytes, now->cache_bytes) / page_sizes().base_bytes;
    int64_t read_pages =
        known(now->reclaimed_pages)
            ? rise_of(first->reclaimed_pages, now->reclaimed_pages) + kept_pages
            : rise_of(first->charges, now->charges) - or_zero(rise_of(first->faults, now->faults));
    return rise_of(first->refault_pages, now->refault_pages) >=
           percent_of(read_pages, REREAD_PERCENT);
}

/* Readahead hides the disk from a job that goes through a mapping in order, so such a job takes
 * hardly any major faults. Where refaults are counted, they must show that the pages were lost. */
static bool faults_on_lost_pages(const struct window *window)
{
    enum { MAJOR_FAULTS_PER_SECOND = 10, FAULTS_PER_REFAULT = 2 };
    return window->major_faults > window->length_ms * MAJOR_FAULTS_PER_SECOND / SECOND_MS &&
           (!known(window->refault_pages) ||
            window->refault_pages >= window->major_faults / FAULTS_PER_REFAULT);
}

static enum starvation cause_of(const struct strain *strain, const struct window *window,
                                const struct source *source, const struct reading *reading)
{
    /* With less cache than this left, reclaim has nothing to take. */
    enum { BARE_CACHE_PERCENT = 10 };
    const struct memory_parts *parts = &reading->parts;
    /* v2 also counts the hits of a limit that the job set itself, which no request would raise. */
    bool hit_limit = window->limit_hits > 0 &&
                     (!known(reading->kernel_peak_bytes) || has_reached_a_limit(source, reading));
    if (!hit_limit && window->high_hits <= 0 &&
        !is_at(reading->total_bytes, tightest_bytes(source)))
        return STARVED_NOT;
    bool bare = parts_droppable_bytes(parts) < percent_of(reading->total_bytes, BARE_CACHE_PERCENT);
    bool over_high = known(high_bytes(source)) && reading->total_bytes > high_bytes(source);
    if (bare && parts->swap_bytes > 0 && (window->swapped_bytes > 0 || window->major_faults > 0))
        return STARVED_SWAPPING;
    if (bare && (window->high_hits > 0 || over_high))
        return STARVED_THROTTLED;
    if (faults_on_lost_pages(window) ||
        (window->refault_pages > 0 && mostly_rereads(&strain->first_parts, parts)))
        return STARVED_THRASHING;
    return STARVED_NOT;
}

/* Where the kernel does not measure stalls, this is what the events would cost on a cluster's usual
 * storage. It only decides whether the job is starved, and is never reported. */
static int64_t likely_stall_ms(const struct window *window, enum starvation cause)
{
    enum { MAJOR_FAULT_MS = 5, BYTES_PER_MS = 100 * 1000 };
    /* The kernel makes a job sleep for as long as it goes on charging above memory.high. */
    if (cause == STARVED_THROTTLED)
        return window->high_hits > 0 ? window->length_ms : 0;
    int64_t page_bytes = page_sizes().base_bytes;
    int64_t moved_bytes =
        min_of(or_zero(window->refault_pages), NUMBER_MAX / page_bytes) * page_bytes +
        window->swapped_bytes;
    return or_zero(window->major_faults) * MAJOR_FAULT_MS + moved_bytes / BYTES_PER_MS;
}

static void add_window(struct strain *strain, const struct window *window, enum starvation cause)
{
    /* Less than this share of the time is within what runs of one job differ by anyway. */
    enum { HELD_UP_PERCENT = 10 };
    int64_t stall_ms = known(window->stall_ms) ? window->stall_ms : likely_stall_ms(window, cause);
    if (cause != STARVED_NOT && stall_ms >= percent_of(window->length_ms, HELD_UP_PERCENT))
        strain->lost_ms[cause] = min_of(strain->lost_ms[cause] + stall_ms, NUMBER_MAX);
}

/* The cause that cost the most, if all of them together cost enough to ask for more. */
static enum starvation verdict_of(const struct strain *strain, int64_t now_ms)
{
    enum {
        BRIEF_MS = 3000,         /* a shorter stall is a hiccup, however short the job */
        RUN_PERCENT = 5,         /* and so is one that is a smaller part of the run, */
        LONG_MS = 5 * 60 * 1000, /* unless it is this long: a job may starve only at its end */
    };
    enum starvation worst = STARVED_NOT;
    int64_t lost_ms = 0;
    for (enum starvation cause = STARVED_THRASHING; cause <= STARVED_SWAPPING; cause++) {
        lost_ms += strain->lost_ms[cause];
        if (strain->lost_ms[cause] > strain->lost_ms[worst])
            worst = cause;
    }
    int64_t share_ms = percent_of(now_ms - strain->began_ms, RUN_PERCENT);
    return lost_ms >= max_of(BRIEF_MS, min_of(share_ms, LONG_MS)) ? worst : STARVED_NOT;
}

static int64_t whole_ms(int64_t us)
{
    return known(us) ? us / 1000 : UNKNOWN;
}

static struct window window_until(const struct strain *strain, const struct strain_counters *now,
                                  const struct memory_parts *parts, int64_t now_ms)
{
    const struct strain_counters *then = &strain->counters;
    return (struct window){
        .length_ms = now_ms - strain->window_ms,
        .stall_ms = rise_of(whole_ms(then->stall_us), whole_ms(now->stall_us)),
        .limit_hits = rise_of(then->limit_hits, now->limit_hits),
        .high_hits = rise_of(then->high_hits, now->high_hits),
        .major_faults = rise_of(strain->parts.major_faults, parts->major_faults),
        .refault_pages = rise_of(strain->parts.refault_pages, parts->refault_pages),
        .swapped_bytes = rise_of(strain->parts.swap_bytes, parts->swap_bytes),
    };
}

static void start_window(struct strain *strain, const struct reading *reading, int64_t now_ms)
{
    strain->window_ms = now_ms;
    strain->parts = reading->parts;
}

static void read_window(struct strain *strain, struct source *source, struct reading *reading,
                        int64_t now_ms, struct record *record)
{
    struct strain_counters counters;
    source->read_strain(source, &counters);
    if (!strain->begun) {
        /* What was counted before the first look may be an earlier job's, or in the record. */
        *strain = (struct strain){
            .begun = true, .began_ms = now_ms, .first_parts = reading->parts, .counters = counters};
        start_window(strain, reading, now_ms);
    }
    struct window window = window_until(strain, &counters, &reading->parts, now_ms);
    add_window(strain, &window, cause_of(strain, &window, source, reading));
    if (known(window.stall_ms))
        record->stall_ms = min_of(or_zero(record->stall_ms) + window.stall_ms, NUMBER_MAX);

    /* A file that could not be read this once must not start its count over. */
    struct strain_counters *kept = &strain->counters;
    *kept = (struct strain_counters){max_of(kept->stall_us, counters.stall_us),
                                     max_of(kept->limit_hits, counters.limit_hits),
                                     max_of(kept->high_hits, counters.high_hits)};
    reading->limit_hits = kept->limit_hits;
    start_window(strain, reading, now_ms);
}

bool strain_observe(struct strain *strain, struct source *source, struct reading *reading,
                    enum strain_occasion occasion, int64_t now_ms, struct record *record)
{
    if (!source->read_strain) {
        reading->limit_hits = UNKNOWN;
        return false;
    }
    bool due = may_be_strained(source, reading)
                   ? occasion != STRAIN_MOVED || needs_fresh_hits(strain, reading, now_ms)
                   : occasion == STRAIN_LAST && known(strain->counters.stall_us);
    if (due || !strain->begun)
        read_window(strain, source, reading, now_ms, record);
    else if (occasion != STRAIN_MOVED)
        start_window(strain, reading, now_ms);

    /* Only a change is written, so that what an earlier piece of the run found stays. */
    enum starvation verdict = verdict_of(strain, now_ms);
    if (verdict == strain->verdict)
        return false;
    record->starvation = strain->verdict = verdict;
    return true;
}

void strain_shift(struct strain *strain, int64_t shift_ms)
{
    strain->began_ms += shift_ms;
    strain->window_ms += shift_ms;
}
