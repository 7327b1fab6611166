/* A simulated job with many processes, and the sampler that records its programs. */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/kernel/page.h"
#include "lib/model/curve.h"
#include "lib/model/sampler.h"
#include "lib/record/series.h"
#include "tests/unit/test.h"

enum { UID = 1001, SCRIPT_PID = 10, MOST_PIDS = 1200 };
#define KERNEL_BYTES (2 * MIB)
#define FILE_BYTES (3 * MIB)

static struct fake_process {
    const char *command, *label; /* with no command there is no such process */
    int64_t parent_pid, start_ms;
    int64_t own_bytes, inherited_bytes, shmem_bytes, mark_bytes;
    bool is_dying; /* it is listed and charged, and its status has no memory */
} processes[MOST_PIDS];

static struct source source;
static struct node_view node = {{64 * GIB, 60 * GIB, 0, 0}, 0, 0};
static struct sampler *sampler;
static struct record stored;
static int64_t now_ms, shmem_bytes, mapped_shmem_bytes, kernel_peak_bytes, fault_count, asked_count;
static int64_t huge_fault_count;
static bool is_bare_tree;     /* as under `jobmem run`, which has no kernel peak */
static int64_t unfreed_bytes; /* of a process that left after the job was read */

static inline int64_t total_bytes(void)
{
    int64_t bytes = KERNEL_BYTES + shmem_bytes + unfreed_bytes;
    for (size_t pid = 0; pid < MOST_PIDS; pid++)
        bytes += processes[pid].own_bytes;
    return bytes;
}

static inline int read_total(struct source *unused, int64_t *bytes)
{
    (void)unused;
    *bytes = total_bytes();
    return 0;
}

static inline int64_t read_peak(struct source *unused)
{
    (void)unused;
    kernel_peak_bytes = max_of(kernel_peak_bytes, total_bytes());
    return is_bare_tree ? UNKNOWN : kernel_peak_bytes;
}

static inline int read_parts(struct source *unused, struct memory_parts *parts)
{
    (void)unused;
    *parts = (struct memory_parts){.anon_bytes = total_bytes() - KERNEL_BYTES - shmem_bytes,
                                   .shmem_bytes = shmem_bytes,
                                   .kernel_bytes = KERNEL_BYTES,
                                   .mapped_bytes = mapped_shmem_bytes,
                                   .faults = fault_count,
                                   .huge_faults = huge_fault_count,
                                   .charges = UNKNOWN};
    return 0;
}

static inline int read_kills(struct source *unused, struct source_kills *kills)
{
    (void)unused;
    *kills = (struct source_kills){.victims = 0};
    return 0;
}

static inline int list_processes(struct source *unused, source_process_list *list)
{
    (void)unused;
    for (int32_t pid = 0; pid < MOST_PIDS; pid++)
        if (processes[pid].command)
            LIST_ADD(list)->pid = pid;
    return 0;
}

static inline int64_t rss_of(const struct fake_process *process)
{
    return process->own_bytes + process->inherited_bytes + process->shmem_bytes + FILE_BYTES;
}

static inline int read_process(struct source *unused, int64_t pid, struct process_status *status)
{
    (void)unused;
    const struct fake_process *process = &processes[pid];
    *status =
        (struct process_status){.pid = pid,
                                .parent_pid = process->parent_pid,
                                .uid = UID,
                                .rss_bytes = rss_of(process),
                                .peak_rss_bytes = max_of(process->mark_bytes, rss_of(process)),
                                .anon_bytes = process->own_bytes + process->inherited_bytes,
                                .file_bytes = FILE_BYTES,
                                .shmem_bytes = process->shmem_bytes};
    if (process->is_dying)
        status->rss_bytes = status->peak_rss_bytes = status->anon_bytes = UNKNOWN;
    TEXT_SET(status->command, process->command ?: "");
    return process->command ? 0 : -ESRCH;
}

static inline void refresh(struct source *unused)
{
    (void)unused;
}

static inline void hold(int64_t pid, int64_t bytes)
{
    fault_count += max_of(bytes - processes[pid].own_bytes, 0) / page_sizes().base_bytes;
    processes[pid].own_bytes = bytes;
    processes[pid].mark_bytes = max_of(processes[pid].mark_bytes, rss_of(&processes[pid]));
    read_peak(&source);
}

static inline void spawn(int64_t pid, int64_t parent_pid, const char *command, const char *label,
                         int64_t bytes)
{
    processes[pid] = (struct fake_process){command, label, parent_pid, .start_ms = now_ms};
    hold(pid, bytes);
}

static inline void vanish(int64_t pid)
{
    processes[pid] = (struct fake_process){.command = NULL};
}

static inline void exit_with_record(int64_t pid, int64_t faulted_bytes)
{
    struct process_exit exit = {.pid = (int32_t)pid,
                                .parent_pid = (int32_t)processes[pid].parent_pid,
                                .uid = UID,
                                .start_ms = processes[pid].start_ms,
                                .end_ms = now_ms,
                                .peak_rss_bytes = processes[pid].mark_bytes,
                                .fault_count = faulted_bytes / page_sizes().base_bytes};
    TEXT_SET(exit.command, processes[pid].command);
    vanish(pid);
    sampler_take_exit(sampler, &exit, now_ms);
}

static inline void look(enum look kind)
{
    ck_assert_int_eq(sampler_look(sampler, kind, now_ms), 0);
    struct label_question question = {.count = 0};
    sampler_next_label_question(sampler, now_ms, &question);
    for (size_t i = 0; i < question.count; i++) {
        const struct fake_process *process = &processes[question.pids[i]];
        asked_count++;
        if (process->label)
            sampler_take_label(sampler, question.pids[i], process->command, process->label);
    }
}

static inline void flush(void)
{
    ck_assert_int_eq(sampler_offer_curve(sampler, true, &stored.curve, &stored.series), 0);
    sampler_release_curve(sampler, NUMBER_MAX);
}

static inline void tick(int count)
{
    while (count--) {
        now_ms += SECOND_MS;
        look(LOOK_TICK);
    }
}

static inline struct sampler *new_sampler(bool from_start)
{
    return sampler_new(&(struct sampler_setup){&source, &node, SECOND_MS, 64, from_start, 0},
                       now_ms);
}

static inline void start_job(bool as_bare_tree)
{
    source = (struct source){.read_total = read_total,
                             .read_peak = read_peak,
                             .read_parts = read_parts,
                             .read_kills = read_kills,
                             .list_processes = list_processes,
                             .read_process = read_process,
                             .refresh = refresh,
                             .limits = {GIB, UNKNOWN, UNKNOWN},
                             .cap_bytes = UNKNOWN,
                             .cgroup_version = 2};
    now_ms = INT64_C(1700000000000);
    is_bare_tree = as_bare_tree;
    record_init(&stored);
    spawn(SCRIPT_PID, 1, "slurm_script", NULL, MIB / 2);
    sampler = new_sampler(true);
    TEXT_SET(sampler_record(sampler)->job_id, "1");
    look(LOOK_THOROUGH);
    tick(6);
}

static inline void start(void)
{
    start_job(false);
}

static inline const struct program *program(const char *label)
{
    LIST_EACH (each, &sampler_summarize(sampler)->programs)
        if (text_equal(each->label, label))
            return each;
    ck_abort_msg("there is no program '%s'", label);
    abort();
}

#define expect_near(bytes, mib) ck_assert_double_eq_tol((double)(bytes) / MIB, (mib), 3.5)

static inline int64_t curve_of(const char *label, int64_t time_ms)
{
    flush();
    return series_at(series_find(&stored.series, SERIES_PROGRAM, label), time_ms);
}

/* Checks what must hold of every record. */
static inline void finish(void)
{
    flush();
    const struct record *record = sampler_summarize(sampler);
    int64_t parts[] = {record->at_peak_other_programs_bytes, record->at_peak_tmpfs_bytes,
                       record->at_peak_kernel_bytes, record->at_peak_unattributed_bytes};
    int64_t sum_bytes = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        ck_assert_int_ge(parts[i], 0);
        sum_bytes += parts[i];
    }
    LIST_EACH (each, &record->programs) {
        sum_bytes += or_zero(each->at_peak_bytes);
        ck_assert(or_zero(each->at_peak_bytes) <= or_zero(each->peak_bytes));
    }
    ck_assert_int_eq(sum_bytes, record->peak_needed_bytes);
    LIST_EACH (point, &stored.curve) {
        sum_bytes = 0;
        LIST_EACH (series, &stored.series)
            sum_bytes += series_at(series, point->time_ms);
        if (sum_bytes > point->needed_bytes)
            ck_abort_msg("the series outgrow point %td", point - stored.curve.items);
    }
    LIST_EACH (series, &stored.series)
        LIST_EACH (point, &series->points)
            if (curve_at(&stored.curve, point->time_ms)->time_ms != point->time_ms)
                ck_abort_msg("a point of '%s' is at no time of the curve", series->key);
    sampler_free(sampler);
    record_free(&stored);
}
