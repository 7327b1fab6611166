/* Records for the tests of advice and reports. */
#pragma once

#include "lib/base/text.h"
#include "lib/record/record.h"

#define SAMPLE_START_MS INT64_C(1767268320000) /* 2026-01-01 11:52:00 UTC */

/* A Slurm job that was watched for ten minutes and ended well. Its limit is its request. */
static inline struct record sample_record(int64_t peak_bytes, int64_t request_bytes)
{
    struct record record;
    record_init(&record);
    TEXT_SET(record.host, "wn-16");
    TEXT_SET(record.scheduler, "slurm");
    TEXT_SET(record.job_id, "4711");
    TEXT_SET(record.name, "aoflag");
    record.uid = 1001;
    record.start_ms = SAMPLE_START_MS;
    record.end_ms = record.last_sample_ms = SAMPLE_START_MS + 10 * MINUTE_MS;
    record.interval_ms = SECOND_MS;
    record.sample_count = 600;
    record.seen_from_start = true;
    record.node_count = 1;
    record.node_total_bytes = 768 * GIB;
    record.limit_bytes = record.requested_bytes = request_bytes;
    record.peak_needed_bytes = record.peak_needed_min_bytes = peak_bytes;
    record.peak_needed_max_bytes = record.peak_total_bytes = peak_bytes;
    record.peak_total_source = TOTAL_KERNEL;
    record.oom_kill_count = 0;
    record.outcome = OUTCOME_COMPLETED;
    return record;
}

static inline struct oom_kill *sample_kill(struct record *record, enum kill_scope scope,
                                           int64_t limit_bytes)
{
    struct oom_kill *kill = LIST_ADD(&record->oom_kills);
    oom_kill_init(kill);
    kill->time_ms = record->end_ms;
    kill->scope = scope;
    kill->limit_bytes = limit_bytes;
    record->oom_kill_count++;
    return kill;
}

static inline struct point *sample_point(struct record *record, int64_t after_ms,
                                         int64_t needed_bytes)
{
    struct point *point = LIST_ADD(&record->curve);
    point_init(point);
    point->time_ms = record->start_ms + after_ms;
    point->needed_bytes = point->total_bytes = needed_bytes;
    point->limit_bytes = record->limit_bytes;
    return point;
}
