#include "cli/source/pick.h"

#include <stdlib.h>
#include <string.h>

#include "cli/base/moment.h"
#include "cli/base/user.h"
#include "cli/command.h"

enum { MOST_CANDIDATES_TOLD = 20 };

void pick_tell_candidate(const struct record *record)
{
    complain("  %s --scheduler %s --user %s%s%s (%s, started %s)", record->job_id,
             record->scheduler, user_text(record->uid).text, *record->cluster ? " --cluster " : "",
             record->cluster, *record->name ? record->name : "no name",
             moment_text(record->start_ms, MOMENT_FULL).text);
}

static bool all_one_job(const execution_refs *refs)
{
    LIST_EACH (ref, refs)
        if (!records_of_one_job(execution_worst(*refs->items), execution_worst(*ref)))
            return false;
    return true;
}

void pick_fail_ambiguous(const char *id, const execution_refs *refs)
{
    if (id)
        complain("%s names more than one job; pick one of:", id);
    else
        complain("the dumps hold more than one job; name one of:");
    for (size_t i = 0; i < refs->count && i < MOST_CANDIDATES_TOLD; i++)
        pick_tell_candidate(execution_worst(refs->items[i]));
    if (refs->count > MOST_CANDIDATES_TOLD)
        complain("  and %zu more, which 'jobmem jobs' lists", refs->count - MOST_CANDIDATES_TOLD);
    exit(id ? EXIT_FAILED : EXIT_USAGE);
}

/* By insertion, since record_ran_after() is no total order and the runs are nearly in order. */
static void put_latest_first(execution_refs *runs)
{
    for (size_t i = 1; i < runs->count; i++) {
        struct execution *run = runs->items[i];
        size_t at = i;
        for (; at && record_ran_after(execution_worst(run), execution_worst(runs->items[at - 1]));
             at--)
            runs->items[at] = runs->items[at - 1];
        runs->items[at] = run;
    }
}

/* Of runs that are latest first. An id that came round again starts its count of restarts anew. */
static void link_requeued(const execution_refs *runs)
{
    for (size_t i = 1; i < runs->count; i++)
        if (execution_worst(runs->items[i - 1])->restart_count >
            or_zero(execution_worst(runs->items[i])->restart_count))
            runs->items[i - 1]->earlier = runs->items[i];
}

static int compare_claims(const void *left, const void *right)
{
    const struct record *a = execution_worst(*(struct execution *const *)left);
    const struct record *b = execution_worst(*(struct execution *const *)right);
    return strcmp(record_label(a), record_label(b)) ?: strverscmp(a->job_id, b->job_id);
}

void pick_drop_heirs(execution_refs *refs)
{
    AUTO_LIST execution_refs claims = {0};
    LIST_EACH (ref, refs)
        *MUST_ADD(&claims) = *ref;
    LIST_SORT(&claims, compare_claims);
    for (size_t first = 0, i = 1; i < claims.count; i++) {
        if (!record_is_heir_of(execution_worst(claims.items[i]),
                               execution_worst(claims.items[first]))) {
            first = i;
            continue;
        }
        for (size_t at = refs->count; at--;)
            if (refs->items[at] == claims.items[i])
                LIST_REMOVE(refs, at);
    }
}

struct execution *pick_run(const execution_list *executions, const char *id, int64_t run_number)
{
    AUTO_LIST execution_refs refs = {0};
    enum id_match best = ID_ALIAS;
    LIST_EACH (execution, executions) {
        enum id_match match = id ? execution_match_id(execution, id) : ID_EXACT;
        if (match > best)
            refs.count = 0;
        if (match >= best) {
            best = match;
            *MUST_ADD(&refs) = execution;
        }
    }
    if (!refs.count)
        return NULL;
    if (best == ID_ALIAS)
        pick_drop_heirs(&refs);
    if (!all_one_job(&refs))
        pick_fail_ambiguous(id, &refs);
    put_latest_first(&refs);
    link_requeued(&refs);

    size_t number = run_number ? (size_t)run_number : refs.count;
    if (number > refs.count)
        fail(EXIT_NO_JOB, "job %s has %zu known run%s", execution_worst(*refs.items)->job_id,
             refs.count, refs.count == 1 ? "" : "s");
    struct execution *picked = refs.items[refs.count - number];
    picked->number = number;
    picked->of_many = refs.count;
    return picked;
}
