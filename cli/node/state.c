#include "cli/node/state.h"

#include <inttypes.h>

#include "cli/base/moment.h"
#include "cli/base/numbers.h"
#include "cli/dumps/snapshot.h"
#include "cli/node/story.h"
#include "lib/base/clock.h"

enum { MOST_RECENT_KILLS = 3 };

static struct phrase *add_sum(struct story *story, const char *label, int64_t bytes,
                              const struct node_state *node)
{
    struct phrase *line = story_add_fact(story, label);
    phrase_add(line, "%s", size_phrase(bytes).text);
    int64_t percent = share_percent(bytes, min_known(node->cap_bytes, node->total_bytes));
    if (known(percent))
        phrase_add(line, " (%" PRId64 "%% of the %s)", percent,
                   known(node->cap_bytes) && node->cap_bytes < node->total_bytes ? "cap" : "node");
    return line;
}

static void tell_sums(struct story *story, const struct node_state *node)
{
    add_sum(story, "Requested", node->requested_bytes, node);
    struct phrase *limits = add_sum(story, "Limits", node->limit_bytes, node);
    if (node->unlimited_job_count > 0)
        phrase_add(limits, "; %" PRId64 " job%s without one", node->unlimited_job_count,
                   plural(node->unlimited_job_count));
    phrase_add(add_sum(story, "Needed", node->needed_bytes, node), ", beside %s of cache",
               size_phrase(node->cache_bytes).text);
    if (node->other_job_count > 0)
        phrase_add(story_add_fact(story, "Others"),
                   "%s of that is needed by %" PRId64 " job%s of other users, who requested %s",
                   size_phrase(node->other_needed_bytes).text, node->other_job_count,
                   plural(node->other_job_count), size_phrase(node->other_requested_bytes).text);
}

static void tell_cause(struct story *story, struct client *client, int64_t time_ms,
                       int64_t total_bytes)
{
    struct node_cause cause;
    node_cause_fetch(client, time_ms, &cause);
    story_add_cause(story, &cause, total_bytes);
    node_cause_free(&cause);
}

void story_add_node_trouble(struct story *story, struct client *client,
                            const struct node_state *node, bool past)
{
    int64_t time_ms = past ? node->time_ms : clock_wall_ms();
    struct node_window window = {max_of(time_ms - DAY_MS, 0), time_ms + SECOND_MS, 1};
    struct node_events events;
    int status = node_events_fetch(client, &window, &events);
    if (status != EXIT_OK && !client_met_old_daemon(client))
        phrase_add(story_add_fact(story, "Kills"), "not known: %s", client->error.text);
    int64_t ran_out_ms = events.last_node_kill_ms;
    if (known(ran_out_ms)) {
        phrase_add(&story->headline, " It ran out of memory at %s.",
                   moment_text(ran_out_ms, MOMENT_FULL).text);
        if (events.admin)
            tell_cause(story, client, ran_out_ms, node->total_bytes);
    }
    /* The headline is about one moment. A shortage long after the kill is another story. */
    if (events.admin && node_is_short(node->total_bytes, node->available_bytes) &&
        time_ms - ran_out_ms > MINUTE_MS)
        tell_cause(story, client, time_ms, known(ran_out_ms) ? UNKNOWN : node->total_bytes);
    if (events.job_kill_count > 0 || events.outside_kill_count > 0 ||
        events.unplaced_kill_count > 0)
        story_add_node_kills(story, &events, MOST_RECENT_KILLS,
                             past ? " in the day before" : " in the last day", time_ms);
    fields_free(&node_events_shape, &events);
}

void story_add_node_state(struct story *story, const struct node_state *node, bool past)
{
    phrase_add(&story->headline, "%s %s %s available of %s installed",
               *node->host ? node->host : "The node", past ? "had" : "has",
               size_phrase(node->available_bytes).text, size_phrase(node->total_bytes).text);
    if (past)
        phrase_add(&story->headline, " at %s", moment_text(node->time_ms, MOMENT_FULL).text);
    phrase_add(&story->headline, ".");

    phrase_add(story_add_fact(story, "Jobs"), "%" PRId64, or_zero(node->job_count));
    if (known(node->cap_bytes))
        phrase_add(story_add_fact(story, "Cap"), "%s, shared by all jobs",
                   size_phrase(node->cap_bytes).text);
    if (node->job_count > 0)
        tell_sums(story, node);
    if (node->swap_total_bytes > 0)
        phrase_add(story_add_fact(story, "Swap"), "%s free of %s",
                   size_phrase(node->swap_free_bytes).text,
                   size_phrase(node->swap_total_bytes).text);
}

void story_add_snapshot_age(struct story *story, const struct node_saved *saved, int64_t earlier_ms)
{
    struct phrase *line = story_add_fact(story, "As of");
    phrase_add(line, "%s, %s ago: ", moment_text(saved->snapshot_ms, MOMENT_FULL).text,
               duration_text(snapshot_age_ms(saved->snapshot_ms)).text);
    if (snapshot_is_overdue(saved->snapshot_ms, saved->snapshot_interval_ms))
        phrase_add(line, "the last snapshot before the node went down, its daemon stopped or it "
                         "could save no more");
    else
        phrase_add(line, "a snapshot, saved every %s",
                   duration_text(saved->snapshot_interval_ms).text);
    if (known(earlier_ms))
        phrase_add(story_add_fact(story, "Earlier"),
                   "the daemon started at %s; --at %s shows the last snapshot before that",
                   moment_text(saved->started_ms, MOMENT_FULL).text,
                   moment_text(earlier_ms + SECOND_MS, "%Y-%m-%dT%H:%M:%S").text);
}
