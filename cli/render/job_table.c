#include "cli/render/job_table.h"

#include "cli/base/numbers.h"
#include "cli/base/user.h"
#include "cli/dumps/snapshot.h"
#include "cli/render/gpu_columns.h"
#include "lib/advice/gpus.h"
#include "lib/base/text.h"
#include "lib/record/record_json.h"

static void fill_user(const void *row, struct cell *cell)
{
    const struct record *record = row;
    if (known(record->uid))
        TEXT_SET(cell->text, user_text(record->uid).text);
}

static void fill_alias(const void *row, struct cell *cell)
{
    const struct record *record = row;
    if (record->aliases.count)
        TEXT_SET(cell->text, record->aliases.items->text);
}

static void fill_state(const void *row, struct cell *cell)
{
    const struct record *record = row;
    TEXT_SET(cell->text, record_is_overdue(record) ? "unknown" : job_state_name(record->state));
}

static void fill_snapshot_age(const void *row, struct cell *cell)
{
    const struct record *record = row;
    if (known(record->snapshot_ms))
        cell->number = snapshot_age_ms(record->snapshot_ms);
}

/* A value from a later release is shown as it is. */
static void fill_judgement(const struct record *record, const char *key, const char *name,
                           struct cell *cell)
{
    const char *newer = record_unfamiliar_value(record, key);
    TEXT_SET(cell->text, newer ?: name ?: "");
}

static void fill_outcome(const void *row, struct cell *cell)
{
    fill_judgement(row, "outcome", outcome_name(record_outcome(row)), cell);
}

static void fill_verdict(const void *row, struct cell *cell)
{
    fill_judgement(row, "verdict", verdict_name(((const struct record *)row)->verdict), cell);
}

static void fill_sizing(const void *row, struct cell *cell)
{
    fill_judgement(row, "sizing", sizing_name(((const struct record *)row)->sizing), cell);
}

/* The end of such a run is the next boot, which says nothing of how long it ran. */
static bool was_cut_off(const struct record *record)
{
    return record->end_cause == END_NODE_DOWN && record->last_sample_ms != record->end_ms;
}

/* The times of a job that came and went unseen are those of the outage, or of its hook. */
static bool has_no_times(const struct record *record)
{
    return record->times_are_merged ? record->times_in_doubt : record_was_never_seen(record);
}

static void fill_start(const void *row, struct cell *cell)
{
    const struct record *record = row;
    if (!has_no_times(record))
        cell->number = record->start_ms;
}

static void fill_end(const void *row, struct cell *cell)
{
    const struct record *record = row;
    if (!was_cut_off(record) && !record->times_in_doubt)
        cell->number = record->end_ms;
}

static void fill_elapsed(const void *row, struct cell *cell)
{
    const struct record *record = row;
    if (has_no_times(record))
        return;
    cell->is_floor = was_cut_off(record);
    if (!cell->is_floor)
        cell->number = record_duration_ms(record);
    else if (known(record->start_ms) && record->last_sample_ms >= record->start_ms)
        cell->number = record->last_sample_ms - record->start_ms;
}

/* The limit bounds resident memory, so these two leave swap out. */
static void fill_use(const void *row, struct cell *cell)
{
    const struct record *record = row;
    cell->number =
        share_percent(record->needed_bytes - or_zero(record->swap_bytes), record->limit_bytes);
}

static void fill_peak_use(const void *row, struct cell *cell)
{
    const struct record *record = row;
    cell->number = share_percent(record->peak_needed_bytes - or_zero(record->peak_swap_bytes),
                                 record->limit_bytes);
}

static void fill_gpu_peak_use(const void *row, struct cell *cell)
{
    const struct gpu *gpu = record_fullest_gpu(row);
    if (gpu)
        cell->number = share_percent(record_gpu_peak_bytes(row), gpu->total_bytes);
}

#define MEMBER(member, heading, kind, text)                                                        \
    COLUMN_OF(struct record, member, heading, kind), .help = (text)
#define DERIVED(json_key, heading, column_kind, function, text)                                    \
    .name = (heading), .key = (json_key), .kind = (column_kind), .fill = (function), .help = (text)

static const struct column columns[] = {
    {MEMBER(job_id, "JOBID", COLUMN_TEXT, "the job's id"), .alias = "id"},
    {DERIVED("alias", "ALIAS", COLUMN_TEXT, fill_alias, "another id for it, such as 812_3")},
    {MEMBER(name, "NAME", COLUMN_LONG_TEXT, "the job's name"), .alias = "JobName"},
    {DERIVED("user", "USER", COLUMN_TEXT, fill_user, "its owner")},
    {MEMBER(uid, "UID", COLUMN_NUMBER, "its owner's number")},
    {MEMBER(scheduler, "SCHEDULER", COLUMN_TEXT, "slurm, htcondor, ...")},
    {MEMBER(cluster, "CLUSTER", COLUMN_TEXT, "the cluster's name")},
    {MEMBER(host, "HOST", COLUMN_LONG_TEXT, "the node; of several, the worst"),
     .alias = "NodeList"},
    {MEMBER(node_count, "NODES", COLUMN_NUMBER, "how many nodes the job had"), .alias = "NNodes"},
    {DERIVED("state", "STATE", COLUMN_TEXT, fill_state,
             "running, ended, or unknown if a snapshot is overdue")},
    {DERIVED("start_ms", "START", COLUMN_MOMENT, fill_start, "when it started")},
    {DERIVED("end_ms", "END", COLUMN_MOMENT, fill_end,
             "when it ended; unknown if its node went down")},
    {DERIVED("elapsed_ms", "ELAPSED", COLUMN_DURATION, fill_elapsed,
             "how long it has run; + if its node then went down")},
    {MEMBER(restart_count, "RESTARTS", COLUMN_NUMBER, "how often it was requeued before")},
    {MEMBER(exit_code, "EXIT", COLUMN_NUMBER, "its exit status"), .alias = "ExitCode"},
    {MEMBER(needed_bytes, "NEEDED", COLUMN_SIZE,
            "memory that cannot be dropped, at the last sample")},
    {MEMBER(cache_bytes, "CACHE", COLUMN_SIZE, "file pages that can be dropped")},
    {MEMBER(shmem_bytes, "SHMEM", COLUMN_SIZE, "the part of NEEDED in /dev/shm and tmpfs")},
    {MEMBER(swap_bytes, "SWAP", COLUMN_SIZE, "the part of NEEDED that is swapped out")},
    {MEMBER(total_bytes, "TOTAL", COLUMN_SIZE, "all that the kernel charges, cache included")},
    {MEMBER(rss_bytes, "RSS", COLUMN_SIZE,
            "resident sets added up; counts shared pages repeatedly")},
    {MEMBER(mean_needed_bytes, "MEAN", COLUMN_SIZE, "NEEDED on average"), .alias = "AveRSS"},
    {MEMBER(peak_needed_bytes, "PEAK", COLUMN_SIZE, "the most it needed"), .alias = "MaxRSS"},
    {MEMBER(peak_needed_min_bytes, "PEAK_MIN", COLUMN_SIZE, "the least that PEAK can have been")},
    {MEMBER(peak_needed_max_bytes, "PEAK_MAX", COLUMN_SIZE, "the most that PEAK can have been")},
    {MEMBER(peak_time_ms, "PEAK_TIME", COLUMN_MOMENT, "when the peak was")},
    {MEMBER(peak_total_bytes, "PEAK_TOTAL", COLUMN_SIZE, "the highest TOTAL")},
    {MEMBER(limit_bytes, "LIMIT", COLUMN_SIZE, "the hard limit")},
    {MEMBER(requested_bytes, "REQUESTED", COLUMN_SIZE, "what was asked for, on this node"),
     .alias = "ReqMem"},
    {DERIVED("use_percent", "USE%", COLUMN_PERCENT, fill_use, "NEEDED against LIMIT"),
     .alias = "use"},
    {DERIVED("peak_percent", "PEAK%", COLUMN_PERCENT, fill_peak_use, "PEAK against LIMIT")},
    {MEMBER(growth_bytes_per_min, "GROWTH", COLUMN_RATE, "how fast NEEDED is growing")},
    {MEMBER(time_to_limit_ms, "TO_LIMIT", COLUMN_DURATION,
            "time left to LIMIT, if it is heading there")},
    {MEMBER(oom_kill_count, "KILLS", COLUMN_NUMBER, "processes killed for lack of memory")},
    {DERIVED("verdict", "VERDICT", COLUMN_TEXT, fill_verdict,
             "no_oom, oom_limit, oom_node, oom_numa, oom_unknown or unknown")},
    {DERIVED("sizing", "SIZING", COLUMN_TEXT, fill_sizing,
             "too_small, starved, over_request, tight, ok, oversized or unknown")},
    {MEMBER(suggested_request_bytes, "SUGGESTED", COLUMN_SIZE,
            "what to ask for next time, per node")},
    {DERIVED("outcome", "OUTCOME", COLUMN_TEXT, fill_outcome,
             "completed, failed, timeout, interrupted or unknown")},
    {MEMBER(stall_ms, "STALLED", COLUMN_DURATION, "how long the whole job waited for memory")},
    {MEMBER(peak_mapped_bytes, "PEAK_MAPPED", COLUMN_SIZE, "the most of CACHE that it had mapped")},
    {MEMBER(left_behind_bytes, "LEFT", COLUMN_SIZE, "shared memory and tmpfs that outlived it")},
    {DERIVED("gpu_count", "GPUS", COLUMN_NUMBER, gpu_fill_count,
             "how many GPUs it used on a node")},
    {DERIVED("gpu_held_bytes", "GPU_HELD", COLUMN_SIZE, gpu_fill_held,
             "the most that it holds on one GPU, at the last sample")},
    {DERIVED("gpu_peak_held_bytes", "GPU_PEAK", COLUMN_SIZE, gpu_fill_peak,
             "the most that it ever held on one GPU")},
    {DERIVED("gpu_name", "GPU_NAME", COLUMN_LONG_TEXT, gpu_fill_name, "that GPU's model")},
    {DERIVED("gpu_total_bytes", "GPU_SIZE", COLUMN_SIZE, gpu_fill_size, "that GPU's memory")},
    {DERIVED("gpu_peak_percent", "GPU_PEAK%", COLUMN_PERCENT, fill_gpu_peak_use,
             "GPU_PEAK against GPU_SIZE")},
    {DERIVED("gpu_spare_bytes", "GPU_SPARE", COLUMN_SIZE, gpu_fill_spare,
             "GPU_SIZE less GPU_PEAK")},
    {MEMBER(account, "ACCOUNT", COLUMN_TEXT, "the account or project that it is charged to")},
    {MEMBER(partition, "PARTITION", COLUMN_TEXT, "its partition or queue")},
    {MEMBER(comment, "COMMENT", COLUMN_LONG_TEXT, "its comment, once Slurm's epilog has run")},
    {DERIVED("snapshot_age_ms", "AGE", COLUMN_DURATION, fill_snapshot_age,
             "how old the row is, if it is from a snapshot")},
};

static json_t *row_to_json(const void *row)
{
    return record_to_json(row, FIELDS_SUMMARY);
}

const struct table job_table = {
    TABLE_OF(struct record, columns),
    .default_columns = "JOBID,USER,STATE,ELAPSED,PEAK,LIMIT,VERDICT,NAME",
    .to_json = row_to_json,
};

const struct column *job_column(const char *name)
{
    return table_choose(&job_table, name).columns[0];
}

void job_table_use_label(struct record *row)
{
    const char *label = record_label(row);
    if (label != row->job_id)
        TEXT_SET(row->job_id, label);
}

void job_table_print_help(void)
{
    table_print_help(&job_table);
}
