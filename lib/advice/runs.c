#include "lib/advice/runs.h"

#include <stdlib.h>

/* What the runs that finished have shown. */
struct proof {
    size_t count;
    int64_t median_bytes, highest_bytes;
    int64_t largest_request_bytes, latest_start_ms, longest_ms;
};

static int compare_highest_first(const void *left, const void *right)
{
    const struct advice *a = left, *b = right;
    return order_of(b->need.peak_bytes, a->need.peak_bytes);
}

static bool is_finished(const struct advice *run)
{
    return known(run->need.peak_bytes) && run->holds == holds_lasting(run->holds);
}

/* Whether the two peaks, or lengths, could be those of one and the same work. */
static bool agree(int64_t lower, int64_t higher)
{
    enum { AGREEING_PERCENT = 80 };
    return known(lower) && lower >= percent_of(higher, AGREEING_PERCENT);
}

/* Whether nothing is amiss but that its outcome is unknown. A time limit stops each run at the same
 * point, so runs that used up their time agree without having finished. */
static bool may_have_finished(const struct advice *run)
{
    return run->holds == HOLD_BIT(HOLD_OUTCOME) &&
           !record_time_is_nearly_up(run->ending, run->ending->end_ms);
}

/* Runs that were cancelled seldom stop at the same height. So of those that may have finished, a
 * few that agree with the highest are taken to have done so. */
static void believe_agreeing_runs(struct advice *runs, size_t count)
{
    enum { FEWEST_AGREEING = 3 };
    int64_t highest_bytes = UNKNOWN;
    size_t agreeing_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!may_have_finished(&runs[i]))
            continue;
        highest_bytes = max_of(highest_bytes, runs[i].need.peak_bytes);
        agreeing_count += agree(runs[i].need.peak_bytes, highest_bytes);
    }
    for (size_t i = 0; agreeing_count >= FEWEST_AGREEING && i < count; i++)
        if (may_have_finished(&runs[i]) && agree(runs[i].need.peak_bytes, highest_bytes))
            runs[i].holds = 0;
}

/* The runs are in order of their peaks. */
static struct proof find_proof(const struct advice *runs, size_t count)
{
    struct proof proof = {.median_bytes = UNKNOWN,
                          .highest_bytes = UNKNOWN,
                          .largest_request_bytes = UNKNOWN,
                          .latest_start_ms = UNKNOWN,
                          .longest_ms = UNKNOWN};
    for (size_t i = 0; i < count; i++)
        proof.count += is_finished(&runs[i]);
    for (size_t i = 0, rank = 0; i < count; i++) {
        if (!is_finished(&runs[i]))
            continue;
        if (rank++ == proof.count / 2)
            proof.median_bytes = runs[i].need.peak_bytes;
        proof.highest_bytes = max_of(proof.highest_bytes, runs[i].need.peak_bytes);
        proof.largest_request_bytes =
            max_of(proof.largest_request_bytes, record_allowance_bytes(runs[i].record));
        proof.latest_start_ms = max_of(proof.latest_start_ms, runs[i].record->start_ms);
        proof.longest_ms = max_of(proof.longest_ms, record_duration_ms(runs[i].record));
    }
    return proof;
}

static bool ran_longer(const struct proof *proof, const struct advice *run)
{
    return !agree(proof->longest_ms, record_duration_ms(run->record));
}

static bool is_task(const struct advice *run)
{
    return *run->record->array_job_id;
}

/* Whether an unfinished run may be larger work than the finished ones, whatever its peak so far.
 * The small ones finish first, and an array's tasks have different inputs. */
static bool may_be_larger(const struct proof *proof, const struct advice *run)
{
    return !is_finished(run) &&
           ((run->holds & HOLD_BIT(HOLD_RUNNING)) || is_task(run) || ran_longer(proof, run));
}

/* The finished runs speak for one that did not finish, unless it had already gone beyond them. Its
 * growth is then only the way to their peak. A few cannot speak for many that may be larger. */
static void let_finished_speak(const struct proof *proof, struct advice *run, size_t larger_count)
{
    if (!agree(proof->highest_bytes, run->need.peak_bytes) ||
        (is_task(run) && ran_longer(proof, run)))
        return;
    run->growing &= run->need.peak_bytes > proof->highest_bytes;
    if (!may_be_larger(proof, run) || larger_count <= proof->count)
        run->holds = holds_lasting(run->holds);
}

/* A kill above all finished runs shows that they were the small ones, and not by how much. Steps of
 * a half could use up a workflow's retries, so it goes back to the request that it came down from,
 * until another run has finished. */
static void go_back_after_kill(struct advice *whole, const struct proof *proof)
{
    const struct record *killed = whole->record;
    if (whole->basis == BASIS_LIMIT_KILL && proof->largest_request_bytes > whole->request_bytes &&
        proof->highest_bytes <= record_allowance_bytes(killed) &&
        proof->latest_start_ms <= killed->start_ms + record_duration_ms(killed)) {
        whole->basis = BASIS_EARLIER;
        whole->request_bytes = proof->largest_request_bytes;
        whole->capped = false;
    }
}

struct advice advice_for_runs(struct advice *runs, size_t count)
{
    if (count == 1)
        return *runs;
    qsort(runs, count, sizeof *runs, compare_highest_first);
    believe_agreeing_runs(runs, count);
    struct proof proof = find_proof(runs, count);
    int64_t margin_percent = margin_for_runs(proof.count, proof.median_bytes, proof.highest_bytes);
    int64_t site_margin_percent = 0;
    size_t larger_count = 0;
    for (size_t i = 0; i < count; i++) {
        site_margin_percent = max_of(site_margin_percent, runs[i].site_margin_percent);
        larger_count += may_be_larger(&proof, &runs[i]);
    }

    const struct advice *deciding = runs, *unanswered = NULL, *unread = NULL;
    enum verdict verdict = VERDICT_NO_OOM;
    enum sizing sizing = SIZING_UNKNOWN;
    int64_t fitting_bytes = UNKNOWN, earlier_bytes = UNKNOWN;
    for (struct advice *run = runs; run < runs + count; run++) {
        let_finished_speak(&proof, run, larger_count);
        /* The highest run may be from before the site set its margin. */
        run->site_margin_percent = site_margin_percent;
        run->finished_count = proof.count;
        advice_size(run, margin_percent);
        if (run->basis == BASIS_NOTHING && known(run->need.peak_bytes) && !unanswered)
            unanswered = run;
        if (run->basis == BASIS_UNREAD_LIMIT)
            unread = run;
        if (advice_outweighs(run, deciding))
            deciding = run;
        verdict = verdict_worse(verdict, run->verdict);
        sizing = sizing_worse(sizing, run->sizing);
        fitting_bytes = max_of(fitting_bytes, run->fitting_bytes);
        earlier_bytes = max_of(earlier_bytes, record_allowance_bytes(run->record));
    }

    /* A run with a hold and no request to keep leaves no figure that is known to fit it. */
    bool from_need = deciding->basis == BASIS_PEAK || deciding->basis == BASIS_ROOM;
    if (from_need && unanswered && unanswered->need.room_bytes > deciding->need.room_bytes)
        deciding = unanswered;
    /* Nor does a kill at a limit that was never read, unless another run's shortage gives one. */
    if (unread && (from_need || deciding->basis == BASIS_HELD))
        deciding = unread;
    struct advice whole = *deciding;
    go_back_after_kill(&whole, &proof);
    whole.verdict = verdict;
    whole.sizing =
        sizing == SIZING_OVERSIZED && whole.sizing == SIZING_UNKNOWN ? SIZING_UNKNOWN : sizing;
    whole.fitting_bytes = fitting_bytes;
    advice_set_retry(&whole, earlier_bytes);
    return whole;
}
