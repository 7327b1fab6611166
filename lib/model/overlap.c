#include "lib/model/overlap.h"

#include <stdlib.h>

#include "lib/model/peak.h"

/* A process that has no children. */
struct runner {
    int32_t pid;
    int64_t joined; /* the sweep since which it has been one */
    int64_t peak_bytes;
    int64_t mark_bytes; /* its VmHWM, which falls if it runs a new program */
    int64_t file_bytes; /* the most that it was seen to map */
};

void overlap_free(struct overlap *overlap)
{
    list_free(&overlap->runners);
}

static struct runner *find_runner(const struct runner_list *runners, int64_t pid)
{
    struct runner key = {.pid = (int32_t)pid};
    return runners->count
               ? bsearch(&key, runners->items, runners->count, sizeof key, compare_leading_pids)
               : NULL;
}

/* The job's processes less their parents. Those that are left out have a `joined` of 0. */
static struct runner_list list_runners(const struct members *members, bool roots_job, int64_t sweep)
{
    struct runner_list runners = {0};
    LIST_EACH (member, &members->list) {
        struct runner *runner = member_is_work(member, roots_job) ? LIST_ADD(&runners) : NULL;
        if (runner)
            *runner = (struct runner){.pid = member->place.pid, .joined = sweep};
    }
    LIST_EACH (member, &members->list) {
        struct runner *parent = find_runner(&runners, member->status.parent_pid);
        if (parent)
            parent->joined = 0;
    }
    return runners;
}

/* No process held more than the whole job did. A VmHWM that says so was a mapped file's. */
static int64_t peak_of(const struct runner *runner, int64_t held_bytes, int64_t job_peak_bytes)
{
    int64_t marked_bytes = runner->mark_bytes - runner->file_bytes;
    if (marked_bytes > job_peak_bytes + peak_slack_bytes(job_peak_bytes))
        marked_bytes = 0;
    return min_of(max_of(held_bytes, marked_bytes), job_peak_bytes);
}

static void raise_runner(struct overlap *overlap, struct runner *runner, int64_t peak_bytes)
{
    int64_t rise_bytes = max_of(peak_bytes - runner->peak_bytes, 0);
    runner->peak_bytes += rise_bytes;
    for (size_t i = 0; rise_bytes && i < OVERLAP_COMPANIES; i++) {
        struct company *company = &overlap->companies[i];
        if (company->formed < runner->joined)
            continue;
        company->peaks_bytes = min_of(company->peaks_bytes + rise_bytes, NUMBER_MAX);
        company->largest_bytes = max_of(company->largest_bytes, runner->peak_bytes);
    }
}

static int64_t need_of(const struct company *company)
{
    return company->rest_bytes + company->peaks_bytes;
}

/* The oldest makes room, as most of its members will be gone. But the largest stays. */
static struct company *spare_company(struct overlap *overlap)
{
    struct company *all = overlap->companies, *largest = all, *oldest = NULL;
    for (size_t i = 0; i < OVERLAP_COMPANIES; i++)
        if (need_of(&all[i]) > need_of(largest))
            largest = &all[i];
    for (size_t i = 0; i < OVERLAP_COMPANIES; i++)
        if (&all[i] != largest && (!oldest || all[i].formed < oldest->formed))
            oldest = &all[i];
    return oldest;
}

/* With no newcomer since an earlier company, the present one will rise just as that does, so only
 * the larger of the two is kept. */
static void keep_company(struct overlap *overlap, const struct company *present)
{
    for (size_t i = 0; i < OVERLAP_COMPANIES; i++) {
        struct company *company = &overlap->companies[i];
        if (company->formed < present->formed)
            continue;
        if (need_of(present) >= need_of(company))
            *company = *present;
        return;
    }
    *spare_company(overlap) = *present;
}

static int64_t highest_bytes(const struct overlap *overlap)
{
    int64_t bytes = UNKNOWN;
    for (size_t i = 0; i < OVERLAP_COMPANIES; i++) {
        const struct company *company = &overlap->companies[i];
        int64_t others_bytes = company->peaks_bytes - company->largest_bytes;
        if (others_bytes > peak_slack_bytes(company->largest_bytes))
            bytes = max_of(bytes, min_of(need_of(company), NUMBER_MAX));
    }
    return bytes;
}

int64_t overlap_observe(struct overlap *overlap, const struct members *members, bool roots_job,
                        int64_t needed_bytes, int64_t peak_bytes)
{
    struct runner_list runners = list_runners(members, roots_job, ++overlap->sweep);
    struct company present = {.rest_bytes = needed_bytes};
    LIST_EACH (runner, &runners) {
        if (!runner->joined)
            continue;
        const struct process_status *status = &members_find(members, runner->pid)->status;
        const struct runner *old = find_runner(&overlap->runners, runner->pid);
        if (old && old->joined && !member_mark_restarted(status->peak_rss_bytes, old->mark_bytes))
            *runner = *old;
        runner->mark_bytes = or_zero(status->peak_rss_bytes);
        runner->file_bytes =
            max_of(runner->file_bytes, or_zero(status->file_bytes) + or_zero(status->shmem_bytes));
        int64_t held_bytes =
            min_of(or_zero(status->anon_bytes) + or_zero(status->swap_bytes), peak_bytes);
        raise_runner(overlap, runner, peak_of(runner, held_bytes, peak_bytes));

        present.formed = max_of(present.formed, runner->joined);
        present.rest_bytes = max_of(present.rest_bytes - held_bytes, -NUMBER_MAX);
        present.peaks_bytes = min_of(present.peaks_bytes + runner->peak_bytes, NUMBER_MAX);
        present.largest_bytes = max_of(present.largest_bytes, runner->peak_bytes);
    }
    list_free(&overlap->runners);
    overlap->runners = runners;

    /* A process that shrinks while the job is being read makes the rest look larger, for once. */
    int64_t earlier_rest_bytes = overlap->rest_bytes;
    overlap->rest_bytes = present.rest_bytes;
    if (overlap->sweep > 1)
        present.rest_bytes = min_of(present.rest_bytes, earlier_rest_bytes);
    if (present.formed)
        keep_company(overlap, &present);
    return highest_bytes(overlap);
}
