/* What a record shows, as the rules of advice.c and the reports both ask it. */
#include "lib/advice/advice.h"
#include "lib/base/text.h"

enum { FEW_SAMPLES = 3, HEAVY_SHMEM_PERCENT = 25, HEAVY_REFAULT_PERCENT = 25 };

/* Below this, shared memory and refaults are what any process has. */
#define TRIFLE_BYTES (16 * MIB)

int64_t record_allowance_bytes(const struct record *record)
{
    if (record->requested_bytes > 0)
        return record->requested_bytes;
    /* A cap on all jobs shows as each job's limit, and nobody asked for it. */
    int64_t node_bytes = min_known(record->node_cap_bytes, record->node_total_bytes);
    bool own = record->limit_bytes > 0 && (!known(node_bytes) || record->limit_bytes < node_bytes);
    return own ? record->limit_bytes : UNKNOWN;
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
    int64_t duration_ms = record_duration_ms(record), unobserved_ms = record_unobserved_ms(record);
    bool counted = known(record->sample_count);
    if ((counted && record->sample_count < FEW_SAMPLES) ||
        (known(duration_ms) && duration_ms < record->interval_ms))
        return true;
    if (known(duration_ms) && unobserved_ms > duration_ms / 2)
        return true;
    /* Only the kernel's peak vouches for the time before the first sample. */
    return counted && !record->seen_from_start && record->peak_total_source != TOTAL_KERNEL;
}

bool record_shmem_heavy(const struct record *record)
{
    int64_t shmem_bytes = record->peak_shmem_bytes;
    LIST_EACH (kill, &record->oom_kills)
        shmem_bytes = max_of(shmem_bytes, kill->shmem_bytes);
    return shmem_bytes >= TRIFLE_BYTES &&
           shmem_bytes >= percent_of(record->peak_needed_bytes, HEAVY_SHMEM_PERCENT);
}

bool record_refaults(const struct record *record)
{
    int64_t room_bytes = min_known(record_allowance_bytes(record), record->peak_total_bytes);
    return record->refault_bytes >=
           max_of(TRIFLE_BYTES, percent_of(room_bytes, HEAVY_REFAULT_PERCENT));
}

int64_t kill_limit_bytes(const struct record *record, const struct oom_kill *kill)
{
    if (known(kill->limit_bytes))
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

enum verdict kill_verdict(const struct oom_kill *kill)
{
    if (kill->scope == SCOPE_UNKNOWN)
        return VERDICT_OOM_UNKNOWN;
    return kill->scope == SCOPE_NODE ? VERDICT_OOM_NODE : VERDICT_OOM_LIMIT;
}
