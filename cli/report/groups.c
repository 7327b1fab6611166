#include "cli/report/groups.h"

#include "cli/base/moment.h"
#include "cli/base/user.h"
#include "cli/command.h"
#include "lib/base/text.h"

const char *group_key_name(enum group_key by)
{
    static const char *const names[GROUP_KEY_COUNT] = {
        [BY_USER] = "user", [BY_ACCOUNT] = "account", [BY_PARTITION] = "partition",
        [BY_NAME] = "name", [BY_HOST] = "host",       [BY_DAY] = "day",
    };
    return names[by];
}

/* What holds for a job as a whole. */
struct job {
    const struct execution *execution;
    struct advice advice;
    bool suffered; /* some node was killed or starved, so no peak tells what it needed */
};

/* The nodes of a job that count in one group, and what they showed. */
struct share {
    const struct dump *nodes;
    size_t count;
    enum verdict verdict;
    bool lacks_nodes;
};

/* An end that was not seen may be days late, as after a power cut. */
static int64_t run_length_ms(const struct record *record)
{
    if (!record_ended_unseen(record))
        return record_duration_ms(record);
    return known(record->start_ms) && record->last_sample_ms >= record->start_ms
               ? record->last_sample_ms - record->start_ms
               : UNKNOWN;
}

static void usage_add(struct usage *sum, struct usage more)
{
    sum->gib_hours += more.gib_hours;
    sum->known |= more.known;
}

static struct usage usage_of(int64_t bytes, int64_t length_ms)
{
    if (!known(bytes) || !known(length_ms))
        return (struct usage){0};
    return (struct usage){(double)bytes / (double)GIB * (double)length_ms / (double)HOUR_MS, true};
}

static int64_t request_of(const struct record *record)
{
    return record->requested_bytes > 0 ? record->requested_bytes : UNKNOWN;
}

static int64_t unused_bytes(const struct job *job, const struct record *record)
{
    if (!known(request_of(record)))
        return UNKNOWN;
    if (job->suffered)
        return 0;
    return known(record->peak_needed_bytes)
               ? max_of(record->requested_bytes - record->peak_needed_bytes, 0)
               : UNKNOWN;
}

/* A job that asked for too much may still need room beside its peak, as for files that it maps. */
static int64_t spare_bytes(const struct record *record)
{
    return max_of(record->requested_bytes - need_of(record).room_bytes, 0);
}

/* FINDING_COUNT if there is nothing to say. */
static enum finding find(const struct job *job, const struct share *share)
{
    if (verdict_is_kill(share->verdict))
        return share->verdict == VERDICT_OOM_LIMIT  ? FOUND_LIMIT_KILL
               : share->verdict == VERDICT_OOM_NODE ? FOUND_NODE_KILL
                                                    : FOUND_OTHER_KILL;
    bool starved = false, over = false, low = true;
    for (size_t i = 0; i < share->count; i++) {
        const struct record *record = &share->nodes[i].record;
        int64_t request_bytes = request_of(record), peak_bytes = record->peak_needed_bytes;
        starved |= record_is_starved(record);
        over |= known(request_bytes) && peak_bytes > request_bytes;
        low &= known(request_bytes) && known(peak_bytes) &&
               peak_bytes < percent_of(request_bytes, record->rules.oversized_percent);
    }
    if (starved || over)
        return starved ? FOUND_STARVED : FOUND_OVER_REQUEST;
    if (!low || job->suffered)
        return FINDING_COUNT;
    /* A running job is sized as it has been so far, so its sizing alone is no proof. */
    return job->advice.sizing == SIZING_OVERSIZED && !job->advice.holds ? FOUND_OVERSIZED
                                                                        : FOUND_UNPROVEN;
}

static void add_share(struct group *group, const struct job *job, const struct share *share)
{
    enum finding finding = find(job, share);
    bool oversized = finding == FOUND_OVERSIZED;
    struct usage unused = {0};
    bool partial = share->lacks_nodes;
    for (size_t i = 0; i < share->count; i++) {
        const struct record *record = &share->nodes[i].record;
        struct usage node_unused = usage_of(unused_bytes(job, record), run_length_ms(record));
        usage_add(&group->requested, usage_of(request_of(record), run_length_ms(record)));
        usage_add(&unused, node_unused);
        if (node_unused.known)
            usage_add(&group->proven,
                      usage_of(oversized ? spare_bytes(record) : 0, run_length_ms(record)));
        partial |= !node_unused.known;
    }
    usage_add(&group->unused, unused);
    group->job_count++;
    group->oom_job_count += verdict_is_kill(share->verdict);
    group->partial_job_count += partial;
    if (finding == FINDING_COUNT)
        return;

    struct tally *tally = &group->found[finding];
    double rank = oversized ? unused.gib_hours : (double)job->execution->end_ms;
    if (!tally->job_count++ || rank > tally->example_rank) {
        tally->example_rank = rank;
        TEXT_SET(tally->example, record_label(job->advice.ending));
    }
}

static struct group *group_for(struct groups *groups, const char *key)
{
    if (!groups->places)
        groups->places = allocated(json_object());
    const json_t *place = json_object_get(groups->places, key);
    if (place)
        return &groups->list.items[json_integer_value(place)];
    if (json_object_set_new(groups->places, key, json_integer((json_int_t)groups->list.count)) < 0)
        fail_out_of_memory();
    struct group *group = MUST_ADD(&groups->list);
    TEXT_SET(group->key, key);
    return group;
}

static const char *text_key(enum group_key by, const struct record *record)
{
    return by == BY_ACCOUNT     ? record->account
           : by == BY_PARTITION ? record->partition
                                : record->name;
}

static struct group *group_of_job(struct groups *groups, const struct job *job)
{
    const struct record *ending = job->advice.ending;
    int64_t start_ms = job->execution->start_ms;
    if (groups->by == BY_USER)
        return group_for(groups, known(ending->uid) ? user_text(ending->uid).text : "");
    if (groups->by == BY_DAY)
        return group_for(groups, known(start_ms) ? moment_text(start_ms, "%Y-%m-%d").text : "");
    /* A node on which no process could be read has learned none of these. */
    const char *key = text_key(groups->by, ending);
    LIST_EACH (node, &job->execution->nodes)
        key = *key ? key : text_key(groups->by, &node->record);
    return group_for(groups, key);
}

void groups_add(struct groups *groups, const struct execution *execution)
{
    struct job job = {.execution = execution, .advice = execution_advice(execution)};
    job.suffered = verdict_is_kill(job.advice.verdict);
    for (size_t i = 0; i < execution->nodes.count; i++)
        job.suffered |= record_is_starved(&execution->nodes.items[i].record);

    struct share whole = {execution->nodes.items, execution->nodes.count, job.advice.verdict,
                          execution->node_count > (int64_t)execution->nodes.count};
    groups->start_ms = groups->total.job_count ? min_known(groups->start_ms, execution->start_ms)
                                               : execution->start_ms;
    groups->end_ms = max_of(groups->end_ms, execution->end_ms);
    add_share(&groups->total, &job, &whole);
    if (groups->by != BY_HOST) {
        add_share(group_of_job(groups, &job), &job, &whole);
        return;
    }
    /* A node answers only for the kills that happened on it. */
    LIST_EACH (node, &execution->nodes)
        add_share(group_for(groups, node->record.host), &job,
                  &(struct share){node, 1, advice_for(&node->record).verdict, false});
}

void groups_free(struct groups *groups)
{
    list_free(&groups->list);
    json_decref(groups->places);
    groups->places = NULL;
}
