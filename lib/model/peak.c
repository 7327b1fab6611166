#include "lib/model/peak.h"

#include "lib/kernel/page.h"

/* A fault in a mapped file maps this much around it. */
#define FAULT_AROUND_BYTES (64 * KIB)

static const struct peak_value no_spike = {.bytes = UNKNOWN};

void peak_init(struct peak *peak)
{
    *peak = (struct peak){
        .estimate = {UNKNOWN, UNKNOWN, PEAK_UNKNOWN, UNKNOWN, UNKNOWN},
        .floor_bytes = UNKNOWN,
        .doubt_bytes = UNKNOWN,
        .open_rise.bytes = UNKNOWN,
        .firm_doubt_bytes = UNKNOWN,
        .unexplained_bytes = UNKNOWN,
    };
}

int64_t peak_slack_bytes(int64_t bytes)
{
    /* Each CPU charges in batches, and the lag of the counters grows with the job. */
    enum { LEAST_SLACK_BYTES = 4 * MIB, SLACK_PARTS = 50 };
    return max_of(LEAST_SLACK_BYTES, bytes / SLACK_PARTS);
}

bool peak_stands_apart(int64_t bytes, int64_t other_bytes)
{
    return max_of(bytes, other_bytes) - min_of(bytes, other_bytes) > peak_slack_bytes(other_bytes);
}

void peak_raise(struct peak *peak, const struct peak_value *value, int64_t floor_bytes)
{
    if (value->bytes > peak->estimate.bytes)
        peak->estimate = *value;
    peak->floor_bytes = max_of(peak->floor_bytes, floor_bytes);
}

static void choose_doubt(struct peak *peak)
{
    peak->doubt =
        peak->open_rise.bytes > peak->firm_doubt_bytes ? DOUBT_BRIEF_RISE : peak->firm_doubt;
    peak->doubt_bytes = max_of(peak->open_rise.bytes, peak->firm_doubt_bytes);
}

void peak_note_doubt(struct peak *peak, enum peak_doubt doubt, int64_t bytes)
{
    if (doubt != DOUBT_NONE && bytes > peak->firm_doubt_bytes) {
        peak->firm_doubt = doubt;
        peak->firm_doubt_bytes = bytes;
    }
    choose_doubt(peak);
}

void peak_drop_doubt(struct peak *peak)
{
    peak->firm_doubt = DOUBT_NONE;
    peak->firm_doubt_bytes = UNKNOWN;
    choose_doubt(peak);
}

static double rise_of(int64_t from, int64_t to)
{
    return known(to) ? (double)max_of(to - or_zero(from), 0) : 0;
}

/* The fault counter lags, and is read at another instant than the sizes, so it may fall short. */
static const double FAULTED_SHARE = 0.8;

/* A file that can explain more than this share of a rise is the likelier cause of it. */
static const double FILE_SHARE = 0.5;

/* With pages this large, mapping a file takes as many faults as new memory does. */
static bool mapping_looks_like_memory(void)
{
    return page_sizes().base_bytes >= FAULT_AROUND_BYTES;
}

static double reclaimed_bytes(const struct reading *from, const struct reading *to)
{
    return rise_of(from->parts.reclaimed_pages, to->parts.reclaimed_pages) *
           (double)page_sizes().base_bytes;
}

/* Whether the page faults between two readings can account for `bytes` of new memory, after those
 * that mapping `file_bytes` would take. Writing a file takes none. */
static bool faults_cover_beside(const struct reading *from, const struct reading *to, int64_t bytes,
                                double file_bytes)
{
    double page = (double)page_sizes().base_bytes, huge_page = (double)page_sizes().huge_bytes;
    double faults = rise_of(from->parts.faults, to->parts.faults);
    double wanted = FAULTED_SHARE * (double)bytes;
    double churn = file_bytes / FAULT_AROUND_BYTES;
    faults = faults > churn ? faults - churn : 0;
    if (!known(to->parts.charges))
        return faults * page +
                   rise_of(from->parts.huge_faults, to->parts.huge_faults) * huge_page >=
               wanted;

    /* v1 does not count huge faults. They show as memory that came with too few charges to be file
     * pages, and too few other faults to be a mapping of pages that were charged before. */
    double charges = rise_of(from->parts.charges, to->parts.charges);
    double charged_faults = charges < faults ? charges : faults;
    if (charged_faults * page >= wanted)
        return true;
    bool written = (charges - charged_faults) * page > FILE_SHARE * (double)bytes;
    bool mapped = (faults - charged_faults) * FAULT_AROUND_BYTES > FILE_SHARE * (double)bytes &&
                  faults - charged_faults > charged_faults;
    return !written && !mapped && charged_faults * huge_page >= wanted;
}

/* Cache that was pushed out may have made way for a mapping, whose faults are no evidence. */
bool peak_faults_cover(const struct reading *from, const struct reading *to, int64_t bytes)
{
    return faults_cover_beside(from, to, bytes, reclaimed_bytes(from, to));
}

static int64_t droppable_of(const struct reading *reading)
{
    return parts_droppable_bytes(&reading->parts);
}

/* Shared memory and swap count only as far as they were there both before and after. */
static struct peak_value spike_of(const struct reading *from, const struct reading *to,
                                  int64_t resident_bytes, enum peak_source source, int64_t time_ms)
{
    int64_t swap_bytes = min_of(from->parts.swap_bytes, to->parts.swap_bytes);
    return (struct peak_value){resident_bytes + swap_bytes, time_ms, source,
                               min_of(from->parts.shmem_bytes, to->parts.shmem_bytes), swap_bytes};
}

static bool stands_out(int64_t bytes, int64_t above_bytes)
{
    return bytes > above_bytes + peak_slack_bytes(above_bytes);
}

/* Without a kernel peak, any job that has a limit may have reached it. */
static bool reached_limit(const struct reading *reading, int64_t limit_bytes)
{
    int64_t highest = known(reading->kernel_peak_bytes) ? reading->kernel_peak_bytes : limit_bytes;
    return known(limit_bytes) && highest >= limit_bytes - peak_slack_bytes(limit_bytes);
}

/* Reclaim explains a fall of the cache if it took about as much as fell. If it took far more, files
 * are streaming through the cache and make it waver, so only a fall of a large part of the limit
 * counts. */
static const double LEAST_RECLAIMED_SHARE = 0.8, MOST_RECLAIMED_SHARE = 1.5;
enum { LARGE_FALL_PARTS = 5 };

/* Whether the cache shrank because the job pressed against its limit, not because it deleted a
 * file. v1 does not count reclaim; there the limit must have been hit, and some cache be left. */
static bool cache_was_squeezed(const struct reading *from, const struct reading *to,
                               int64_t limit_bytes)
{
    int64_t fall = droppable_of(from) - droppable_of(to), slack = peak_slack_bytes(limit_bytes);
    if (fall <= slack || !reached_limit(to, limit_bytes))
        return false;
    bool large = fall > limit_bytes / LARGE_FALL_PARTS;
    if (!known(to->parts.reclaimed_pages))
        return large && to->parts.cache_bytes > slack &&
               (!known(to->limit_hits) || to->limit_hits > from->limit_hits);
    double reclaimed = reclaimed_bytes(from, to);
    return reclaimed >= LEAST_RECLAIMED_SHARE * (double)fall &&
           (large || reclaimed <= MOST_RECLAIMED_SHARE * (double)fall);
}

/* The faults of a spike can be read one look before its top is, so two windows are tried. */
static bool recent_faults_cover(const struct peak *peak, const struct reading *now, int64_t bytes)
{
    return peak_faults_cover(&peak->latest, now, bytes - reading_needed_bytes(&peak->latest)) ||
           peak_faults_cover(&peak->earlier, now,
                             bytes - min_of(reading_needed_bytes(&peak->earlier),
                                            reading_needed_bytes(&peak->latest)));
}

static void open_rise(struct peak *peak, const struct reading *now, int64_t bytes)
{
    peak->open_rise = (struct open_rise){max_of(bytes, peak->open_rise.bytes),
                                         reading_unlisted_bytes(now), droppable_of(now)};
    choose_doubt(peak);
}

/* What has moved from the unlisted to the cache was never needed. */
static void follow_open_rise(struct peak *peak, const struct reading *now)
{
    struct open_rise *rise = &peak->open_rise;
    if (!known(rise->bytes))
        return;
    int64_t unlisted = reading_unlisted_bytes(now);
    int64_t cached = min_of(droppable_of(now) - rise->droppable_bytes, rise->unlisted_bytes);
    int64_t bytes = max_of(rise->bytes - max_of(cached, 0), 0);
    bool settled = unlisted <= peak_slack_bytes(now->total_bytes);
    *rise = (struct open_rise){settled ? UNKNOWN : bytes, unlisted, droppable_of(now)};
    bool doubtful = settled && stands_out(bytes, reading_needed_bytes(now));
    peak_note_doubt(peak, doubtful ? DOUBT_BRIEF_RISE : DOUBT_NONE, bytes);
}

/* Looks for a spike since the last reading: first in cache that was pushed out at the limit, then
 * in a rise of the kernel's peak. Faults from a time that was not observed confirm neither. */
static struct peak_value infer_spike(struct peak *peak, const struct reading *now,
                                     int64_t limit_bytes, int64_t time_ms)
{
    const struct reading *last = &peak->latest;
    int64_t seen = max_of(reading_needed_bytes(last), reading_needed_bytes(now));
    int64_t unlisted = peak->blind
                           ? reading_unlisted_bytes(now)
                           : min_of(reading_unlisted_bytes(last), reading_unlisted_bytes(now));

    if (!peak->blind && cache_was_squeezed(last, now, limit_bytes)) {
        struct peak_value spike = spike_of(last, now, limit_bytes - droppable_of(now) - unlisted,
                                           PEAK_CACHE_DROP, time_ms);
        if (stands_out(spike.bytes, seen) && recent_faults_cover(peak, now, spike.bytes))
            return spike;
        /* With large pages, the faults that a mapping could explain are all of them. */
        if (stands_out(spike.bytes, seen) && mapping_looks_like_memory() &&
            faults_cover_beside(last, now, spike.bytes - seen, 0))
            peak_note_doubt(peak, DOUBT_BRIEF_RISE, spike.bytes);
    }
    if (now->kernel_peak_bytes <= peak->kernel_peak_bytes)
        return no_spike;
    int64_t droppable = max_of(droppable_of(last), droppable_of(now)) + unlisted;
    struct peak_value spike =
        spike_of(last, now, now->kernel_peak_bytes - droppable, PEAK_KERNEL_PEAK, time_ms);
    if (!stands_out(spike.bytes, seen))
        return no_spike;
    if (!peak->blind && recent_faults_cover(peak, now, spike.bytes))
        return spike;
    peak->unexplained_bytes = spike.bytes;
    int64_t lagging = reading_unlisted_bytes(now) - unlisted;
    if (!stands_out(spike.bytes - lagging, seen))
        open_rise(peak, now, spike.bytes);
    else
        peak_note_doubt(peak, peak->blind ? DOUBT_UNOBSERVED : DOUBT_BRIEF_RISE, spike.bytes);
    return no_spike;
}

/* What was freed lazily since the last reading was in use before that, perhaps all at once. */
static void doubt_lazy_rise(struct peak *peak, const struct reading *now)
{
    int64_t before = reading_needed_bytes(&peak->latest), after = reading_needed_bytes(now);
    int64_t bytes = min_of(before, after) + now->parts.lazy_bytes - peak->latest.parts.lazy_bytes;
    if (stands_out(bytes, max_of(before, after)))
        peak_note_doubt(peak, peak->blind ? DOUBT_UNOBSERVED : DOUBT_BRIEF_RISE, bytes);
}

struct peak_value peak_observe(struct peak *peak, const struct reading *now, int64_t limit_bytes,
                               int64_t time_ms)
{
    follow_open_rise(peak, now);
    doubt_lazy_rise(peak, now);
    struct peak_value spike = infer_spike(peak, now, limit_bytes, time_ms);
    struct peak_value sample = {reading_needed_bytes(now), time_ms, PEAK_SAMPLED,
                                now->parts.shmem_bytes, now->parts.swap_bytes};
    peak_raise(peak, &sample, sample.bytes);
    peak_raise(peak, &spike, UNKNOWN);

    peak->earlier = peak->blind ? *now : peak->latest;
    peak->latest = *now;
    peak->kernel_peak_bytes = max_of(peak->kernel_peak_bytes, now->kernel_peak_bytes);
    peak->blind = false;
    return spike;
}

/* What the job held besides this process's own pages. */
static int64_t rest_of_job(const struct reading *reading, const struct process_status *process)
{
    return max_of(reading_resident_bytes(reading) - or_zero(process->anon_bytes) -
                      or_zero(process->shmem_bytes),
                  0);
}

/* Whether two witnesses agree. Each counts a little that the other misses, like page tables. */
static bool is_close(int64_t bytes, int64_t other_bytes)
{
    enum { AGREEMENT_PARTS = 10 };
    int64_t difference = max_of(bytes, other_bytes) - min_of(bytes, other_bytes);
    return difference <= max_of(peak_slack_bytes(bytes), bytes / AGREEMENT_PARTS);
}

struct peak_value peak_observe_process(struct peak *peak, const struct peak_window *window,
                                       const struct process_status *before,
                                       const struct process_status *now, int64_t limit_bytes,
                                       int64_t time_ms)
{
    const struct reading *start = &window->start, *end = &peak->latest;
    if (!stands_out(now->peak_rss_bytes, now->rss_bytes))
        return no_spike;
    int64_t file_bytes = max_of(or_zero(now->file_bytes), before->file_bytes);
    /* Pages that were freed lazily are still resident, and so still in the mark. */
    int64_t lazy_bytes = min_of(start->parts.lazy_bytes, or_zero(before->anon_bytes));
    int64_t own = now->peak_rss_bytes - file_bytes - lazy_bytes;
    int64_t resident = own + min_of(rest_of_job(start, before), rest_of_job(end, now));

    /* The job never held more than the kernel's peak, and below its limit that includes the cache
     * that it kept throughout. This is what rules out most mapped files. */
    bool squeezable = reached_limit(end, limit_bytes) && !window->blind;
    int64_t kept = squeezable      ? 0
                   : window->blind ? droppable_of(end)
                                   : min_of(droppable_of(start), droppable_of(end));
    int64_t bound = known(end->kernel_peak_bytes) ? end->kernel_peak_bytes : limit_bytes;
    int64_t ruled_out_bytes = known(bound) ? max_of(resident - (bound - kept), 0) : 0;
    resident -= ruled_out_bytes;
    struct peak_value spike = spike_of(start, end, resident, PEAK_PROCESS_PEAK, time_ms);
    if (!stands_out(spike.bytes, max_of(window->highest_bytes, reading_needed_bytes(end))))
        return no_spike;

    /* A process whose mapped files grew this much took faults for them, and may have mapped more in
     * between. So the faults must cover a part of those files as well as the spike. */
    enum { MAPPING_GROWTH_FACTOR = 2, MAPPING_PARTS = 4 };
    bool mapping = now->file_bytes > MAPPING_GROWTH_FACTOR * before->file_bytes;
    int64_t mapping_bytes = mapping ? file_bytes / MAPPING_PARTS : 0;
    /* What was ruled out of the mark was a mapping, and its faults confirm nothing else. */
    double suspect_bytes = reclaimed_bytes(start, end);
    if ((double)ruled_out_bytes > suspect_bytes)
        suspect_bytes = (double)ruled_out_bytes;
    if (mapping_looks_like_memory())
        suspect_bytes += (double)(now->peak_rss_bytes - now->rss_bytes);

    /* Any one of these confirms it: the faults, the kernel's peak, or cache pushed out to match. */
    if (faults_cover_beside(start, end, spike.bytes - reading_needed_bytes(start) + mapping_bytes,
                            suspect_bytes) ||
        (known(peak->unexplained_bytes) && is_close(spike.bytes, peak->unexplained_bytes)) ||
        (cache_was_squeezed(start, end, limit_bytes) &&
         is_close(resident, limit_bytes - droppable_of(end)))) {
        peak_raise(peak, &spike, UNKNOWN);
        return spike;
    }
    peak_note_doubt(peak, DOUBT_BRIEF_MAPPING, spike.bytes);
    return no_spike;
}
