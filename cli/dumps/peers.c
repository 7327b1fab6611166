#include "cli/dumps/peers.h"

#include <inttypes.h>
#include <string.h>

#include "cli/base/numbers.h"
#include "lib/advice/evidence.h"
#include "lib/base/text.h"

/* Runs that seem further apart than this are more likely an id that came round again than a clock
 * that was set. */
#define LARGEST_CLOCK_STEP_MS (7 * DAY_MS)

int64_t record_last_seen_ms(const struct record *record)
{
    return record->start_ms + or_zero(record_duration_ms(record));
}

int records_compare_jobs(const struct record *a, const struct record *b)
{
    int order = strcmp(a->job_id, b->job_id);
    order = order ?: strcmp(a->scheduler, b->scheduler);
    return order ?: compare_numbers(a->uid, b->uid);
}

bool records_of_one_job(const struct record *a, const struct record *b)
{
    return records_compare_jobs(a, b) == 0 &&
           (!*a->cluster || !*b->cluster || text_equal(a->cluster, b->cluster));
}

static int64_t first_kill_ms(const struct record *record)
{
    if (record->oom_kills.count && known(record->oom_kills.items->time_ms))
        return record->oom_kills.items->time_ms;
    return record->oom_kills.count || record->oom_kill_count > 0 ? NUMBER_MAX : INT64_MAX;
}

static double pressure(const struct record *record)
{
    int64_t room_bytes =
        known(record->limit_bytes) ? record->limit_bytes : record->node_total_bytes;
    return (double)record->peak_needed_bytes / (double)(room_bytes > 0 ? room_bytes : NUMBER_MAX);
}

int records_compare_worst_first(const struct record *a, const struct record *b)
{
    int order = compare_numbers(first_kill_ms(a), first_kill_ms(b));
    order = order ?: compare_numbers(record_is_starved(b), record_is_starved(a));
    order = order ?: (pressure(a) < pressure(b)) - (pressure(a) > pressure(b));
    return order ?: strverscmp(a->host, b->host);
}

bool records_count_restarts(const struct record *a, const struct record *b)
{
    return known(a->restart_count) && known(b->restart_count);
}

bool records_could_be_peers(const struct record *a, const struct record *b)
{
    return a->node_count != 1 && b->node_count != 1 && !text_equal(a->scheduler, "run") &&
           !text_equal(a->host, b->host) && records_of_one_job(a, b) &&
           (!records_count_restarts(a, b) || a->restart_count == b->restart_count);
}

bool record_outranks(const struct record *a, const struct record *b)
{
    return records_could_be_peers(a, b) && a->start_ms < record_last_seen_ms(b) &&
           b->start_ms < record_last_seen_ms(a) && records_compare_worst_first(a, b) < 0;
}

/* Each witness can be wrong alone: the clock after a step, run_id after the node's state was wiped,
 * and the restart count when an id came round again. So they vote. */
bool record_ran_after(const struct record *a, const struct record *b)
{
    bool one_host = text_equal(a->host, b->host) && known(a->run_id) && known(b->run_id);
    int by_clock = compare_numbers(a->start_ms, b->start_ms);
    int by_run_id = one_host ? compare_numbers(a->run_id, b->run_id) : 0;
    int by_restarts =
        records_count_restarts(a, b) ? compare_numbers(a->restart_count, b->restart_count) : 0;
    int votes = by_clock + by_run_id + by_restarts;
    if (votes)
        return votes > 0;
    if (imaxabs(a->start_ms - b->start_ms) > LARGEST_CLOCK_STEP_MS)
        return by_clock > 0;
    return (by_restarts ?: by_run_id) > 0;
}
