#include "lib/advice/evidence.h"

#include "lib/advice/traits.h"
#include "lib/base/text.h"

int64_t record_node_bytes(const struct record *record)
{
    return min_known(record->node_cap_bytes, record->node_total_bytes);
}

int64_t record_own_limit_bytes(const struct record *record)
{
    /* A cap on all jobs shows as each job's limit, and nobody asked for it. */
    int64_t node_bytes = record_node_bytes(record);
    bool own = record->limit_bytes > 0 && (!known(node_bytes) || record->limit_bytes < node_bytes);
    return own ? record->limit_bytes : UNKNOWN;
}

int64_t record_allowance_bytes(const struct record *record)
{
    return record->requested_bytes > 0 ? record->requested_bytes : record_own_limit_bytes(record);
}

bool record_has_step(const struct record *record, const char *name)
{
    LIST_EACH (step, &record->steps)
        if (text_equal(step->name, name))
            return true;
    return false;
}

bool record_lost_its_kills(const struct record *record)
{
    return record->oom_kill_count > 0 && !record->oom_kills.count &&
           verdict_is_kill(record->verdict);
}

int64_t record_unobserved_ms(const struct record *record)
{
    int64_t sum_ms = 0;
    LIST_EACH (gap, &record->gaps)
        if (known(gap->start_ms) && gap->end_ms > gap->start_ms)
            sum_ms = min_of(sum_ms + gap->end_ms - gap->start_ms, NUMBER_MAX);
    return sum_ms;
}

bool record_barely_seen(const struct record *record)
{
    enum { FEW_SAMPLES = 3 }; /* the first and the last catch only its start and its end */
    int64_t duration_ms = record_duration_ms(record);
    return (known(record->sample_count) && record->sample_count < FEW_SAMPLES) ||
           (known(duration_ms) && duration_ms < record->interval_ms);
}

bool record_may_reread(const struct record *record)
{
    /* A file that goes through a pipe or two is read that often. */
    enum { PASSES = 4, FULL_PERCENT = 98 };
    /* A cache that filled the limit says nothing of the files' size. Refaults tell there. */
    bool filled = known(record->limit_bytes) &&
                  record->peak_total_bytes >= percent_of(record->limit_bytes, FULL_PERCENT);
    return !filled && record->peak_cache_bytes >= TRIFLE_BYTES &&
           record->read_bytes / PASSES >= record->peak_cache_bytes;
}

bool record_ended_unseen(const struct record *record)
{
    /* After a stalled daemon, older records have no gap, only an early last sample. */
    enum { MOST_MISSED_SAMPLES = 5 };
    if (record->state != STATE_ENDED || !known(record->end_ms))
        return false;
    LIST_EACH (gap, &record->gaps)
        if (gap->end_ms >= record->end_ms ||
            (known(record->last_sample_ms) && gap->end_ms > record->last_sample_ms))
            return true;
    return known(record->last_sample_ms) &&
           record->end_ms - record->last_sample_ms >
               MOST_MISSED_SAMPLES * max_of(record->interval_ms, SECOND_MS);
}

bool record_unobserved(const struct record *record)
{
    /* The kernel's peak bounds a short gap, such as a restart of the daemon. It says nothing of
     * stalls or of processes that died, so it does not vouch for a long one. */
    enum { SHORT_GAPS_PERCENT = 10 };
    int64_t unobserved_ms = record_unobserved_ms(record);
    bool found_late = known(record->sample_count) && !record->seen_from_start;
    if (record_ended_unseen(record))
        return true;
    if (!unobserved_ms && !found_late)
        return false;
    return record->peak_total_source != TOTAL_KERNEL ||
           unobserved_ms > percent_of(record_duration_ms(record), SHORT_GAPS_PERCENT);
}

bool record_is_tight(const struct record *record)
{
    /* The limit bounds resident memory only. */
    return record->limit_bytes > 0 &&
           record->peak_needed_bytes - or_zero(record->peak_swap_bytes) >=
               percent_of(record->limit_bytes, record->rules.tight_percent);
}

bool record_is_starved(const struct record *record)
{
    /* A dump may state the finding and not its kind. */
    return record->starvation != STARVED_NOT || record->sizing == SIZING_STARVED;
}

bool record_stalled(const struct record *record)
{
    /* A job that streams files through a full cache waits a little too, and comes to no harm. */
    enum { LONG_STALL_PERCENT = 20 };
    return record->stall_ms >=
           max_of(percent_of(record_duration_ms(record), LONG_STALL_PERCENT), SECOND_MS);
}

bool record_heads_for_limit(const struct record *record)
{
    /* Where the planned end is not known: few sites let a job run longer. */
    const int64_t longest_run_ms = 7 * DAY_MS;
    int64_t left_ms = known(record->planned_end_ms) && known(record->last_sample_ms)
                          ? record->planned_end_ms - record->last_sample_ms
                          : longest_run_ms;
    return record->state == STATE_RUNNING && known(record->time_to_limit_ms) &&
           record->time_to_limit_ms <= left_ms && known(record_allowance_bytes(record));
}

bool record_shmem_heavy(const struct record *record)
{
    /* Moving a smaller share of the peak would hardly change the request. */
    enum { HEAVY_SHMEM_PERCENT = 25 };
    int64_t shmem_bytes = record->peak_shmem_bytes;
    LIST_EACH (kill, &record->oom_kills)
        shmem_bytes = max_of(shmem_bytes, kill->shmem_bytes);
    return shmem_bytes >= TRIFLE_BYTES &&
           shmem_bytes >= percent_of(record->peak_needed_bytes, HEAVY_SHMEM_PERCENT);
}

bool record_refaults(const struct record *record)
{
    enum { HEAVY_REFAULT_PERCENT = 25 }; /* of its room: less is a few files that it came back to */
    int64_t room_bytes = min_known(record_allowance_bytes(record), record->peak_total_bytes);
    return record->refault_bytes >=
           max_of(TRIFLE_BYTES, percent_of(room_bytes, HEAVY_REFAULT_PERCENT));
}

bool record_address_follows_request(const struct record *record)
{
    /* Sites set it to the request or a small multiple, as with Slurm's VSizeFactor. A per-CPU
     * request may be applied to each process undivided or not. */
    enum { LEAST_PERCENT = 95, MOST_PERCENT = 500 };
    int64_t allowance_bytes = record_allowance_bytes(record);
    int64_t share_bytes = allowance_bytes / max_of(record->request_count, 1);
    return known(allowance_bytes) && known(record->address_limit_bytes) &&
           record->address_limit_bytes >= percent_of(share_bytes, LEAST_PERCENT) &&
           record->address_limit_bytes <= percent_of(allowance_bytes, MOST_PERCENT);
}

int64_t kill_limit_bytes(const struct record *record, const struct oom_kill *kill)
{
    if (known(kill->limit_bytes) || kill->scope == SCOPE_INNER)
        return kill->limit_bytes;
    LIST_EACH (step, &record->steps)
        if (kill->scope == SCOPE_STEP && text_equal(step->name, kill->step))
            return min_known(step->limit_bytes, record->limit_bytes);
    return record->limit_bytes;
}

bool kill_hit_smaller_step(const struct record *record, const struct oom_kill *kill)
{
    /* Slurm gives the batch step a limit of its own, which is the job's. */
    int64_t limit_bytes = kill_limit_bytes(record, kill);
    return kill->scope == SCOPE_STEP && known(limit_bytes) && !text_equal(kill->step, "batch") &&
           limit_bytes < min_known(record_allowance_bytes(record), record->limit_bytes);
}

bool kill_was_dirty(const struct record *record, const struct oom_kill *kill)
{
    enum { HEAVY_DIRTY_PERCENT = 25 }; /* with less, the job was close to its limit anyway */
    return kill_verdict(kill) == VERDICT_OOM_LIMIT &&
           kill->dirty_bytes >= max_of(TRIFLE_BYTES, percent_of(kill_limit_bytes(record, kill),
                                                                HEAVY_DIRTY_PERCENT));
}
