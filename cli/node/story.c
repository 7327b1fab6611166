#include "cli/node/story.h"

#include <inttypes.h>
#include <string.h>

#include "cli/base/moment.h"
#include "cli/base/user.h"
#include "lib/base/text.h"

enum {
    MOST_HOLDERS_TOLD = 4,
    MOST_KILLS_TOLD = 5,
    MOST_GAPS_TOLD = 3,
    MOST_OUTSIDE_KILLS_TOLD = 3,
    HOG_PERCENT = 10, /* of the node; a smaller holder is listed, and not made the answer */
    MINOR_PERCENT = 1,
    NEARBY_MS = 60000,
    SAME_KILL_MS = 3000,
};

static bool is_same_day(int64_t a_ms, int64_t b_ms)
{
    return text_equal(moment_text(a_ms, "%F").text, moment_text(b_ms, "%F").text);
}

/* The date is left out of a time on the same day as `beside_ms`. */
static struct label time_beside(int64_t time_ms, int64_t beside_ms)
{
    return moment_text(time_ms, is_same_day(time_ms, beside_ms) ? MOMENT_CLOCK : MOMENT_FULL);
}

static void phrase_whose(struct phrase *line, int64_t uid, const char *cgroup)
{
    if (known(uid))
        phrase_add(line, " of user %s", user_text(uid).text);
    if (*cgroup)
        phrase_add(line, " in %s",
                   text_equal(cgroup, "/") ? "the root cgroup" : cgroup_unit(cgroup));
}

/* A cgroup is named by what is the most of it, so a shell is not blamed for the files beside it. */
static void phrase_holder(struct phrase *line, const struct holder *holder)
{
    static const char *const kinds[] = {
        [HOLDER_OTHER] = "something else",
        [HOLDER_SHMEM] = "tmpfs files and shared memory of no cgroup",
        [HOLDER_KERNEL] = "the kernel",
        [HOLDER_HUGE_PAGES] = "the pool of huge pages",
    };
    if (holder->kind != HOLDER_CGROUP) {
        phrase_add(line, "%s", kinds[holder->kind]);
        return;
    }
    int64_t half_bytes = holder->held_bytes / 2;
    /* The largest process of a quiet session is root's sshd, and the files are not root's. */
    int64_t uid = cgroup_slice_uid(holder->cgroup);
    if (*holder->command && holder->command_bytes >= half_bytes) {
        uid = holder->uid;
        if (holder->process_count > 1)
            phrase_add(line, "%" PRId64 " processes of ", holder->process_count);
        phrase_add(line, "%s", holder->command);
    } else if (holder->shmem_bytes >= half_bytes) {
        phrase_add(line, "tmpfs files and shared memory");
    } else if (holder->kernel_bytes >= half_bytes) {
        phrase_add(line, "kernel memory");
    } else if (*holder->command) {
        phrase_add(line, "%s and other processes", holder->command);
    } else {
        phrase_add(line, "processes");
    }
    phrase_whose(line, uid, holder->cgroup);
}

/* A note that lacks the hog because it had been killed must not seem to deny it. */
static void tell_holders(struct phrase *line, const struct node_cause *cause)
{
    const struct shortage *shortage = cause->shortage;
    bool is_late = shortage->time_ms > cause->time_ms &&
                   !node_is_short(shortage->total_bytes, shortage->available_bytes);
    int64_t minor_bytes = percent_of(shortage->total_bytes, MINOR_PERCENT);
    phrase_add(
        line, "at %s, %s %s available: ", time_beside(shortage->time_ms, cause->time_ms).text,
        is_late ? "when it was over, with" : "with", size_phrase(shortage->available_bytes).text);
    int told = 0;
    LIST_EACH (holder, &shortage->holders) {
        if (told == MOST_HOLDERS_TOLD || holder->held_bytes < minor_bytes)
            break;
        phrase_add(line, "%s%s by ", told++ ? "; " : "", size_phrase(holder->held_bytes).text);
        phrase_holder(line, holder);
    }
    if (!told)
        phrase_add(line, "nothing was found that held as much as %d%% of the node", MINOR_PERCENT);
    int64_t unexplained_bytes =
        node_outside_bytes(shortage->total_bytes, shortage->available_bytes, shortage->jobs_bytes) -
        or_zero(shortage->found_bytes);
    if (shortage->partial)
        phrase_add(line, "; not everything could be searched");
    else if (unexplained_bytes > percent_of(shortage->total_bytes, HOG_PERCENT))
        phrase_add(line,
                   "; no holder was found for %s more, such as a driver's memory or that of a "
                   "process that had just died",
                   size_phrase(unexplained_bytes).text);
}

void story_add_cause(struct story *story, const struct node_cause *cause, int64_t total_bytes)
{
    if (*cause->error.text)
        phrase_add(story_add_fact(story, "Outside"), "not known: %s", cause->error.text);
    if (!cause->events.admin)
        return;
    if (known(total_bytes) && cause->hog.held_bytes >= percent_of(total_bytes, HOG_PERCENT)) {
        /* Alone, a service that always holds as much would read as the cause. */
        if (cause->jobs_bytes > cause->hog.held_bytes)
            phrase_add(&story->headline, " Jobs held %s.", size_phrase(cause->jobs_bytes).text);
        phrase_add(&story->headline, " Outside any job, ");
        phrase_holder(&story->headline, &cause->hog);
        phrase_add(&story->headline, " held %s.", size_phrase(cause->hog.held_bytes).text);
    }
    struct phrase *line = story_add_fact(story, "Outside");
    if (cause->shortage)
        tell_holders(line, cause);
    else
        phrase_add(line, "the holders outside jobs were not noted near %s",
                   moment_text(cause->time_ms, MOMENT_CLOCK).text);
}

/* A job's counters name no victim, so the same kill can be known from both sides. */
static const struct node_kill *find_nameless_twin(const struct node_events *events,
                                                  const struct node_kill *kill)
{
    LIST_EACH (other, &events->oom_kills)
        if (other->place == VICTIM_IN_JOB && !known(other->pid) &&
            llabs(other->time_ms - kill->time_ms) <= SAME_KILL_MS)
            return other;
    return NULL;
}

static void tell_kill(struct story *story, const struct node_events *events,
                      const struct node_kill *kill, int64_t beside_ms)
{
    static const char *const causes[] = {[CAUSE_UNKNOWN] = "",
                                         [CAUSE_NODE] = ", when the node was full",
                                         [CAUSE_NUMA] = ", when its NUMA nodes were full",
                                         [CAUSE_LIMIT] = ", at a limit"};
    struct phrase *line = story_add_fact(story, moment_text(kill->time_ms, MOMENT_CLOCK).text);
    phrase_add(line, "%s", *kill->command ? kill->command : "a process");
    if (known(kill->pid))
        phrase_add(line, " (pid %" PRId64 ", %s)", kill->pid, size_phrase(kill->rss_bytes).text);
    phrase_whose(line, kill->uid, kill->place == VICTIM_OUTSIDE ? kill->cgroup : "");
    phrase_add(line, " was killed");
    if (kill->place == VICTIM_IN_JOB)
        phrase_add(line, " in %s%s", *kill->job_id ? "job " : "a job", kill->job_id);
    else if (kill->place == VICTIM_OUTSIDE)
        phrase_add(line, " outside any job");
    if (kill->cause == CAUSE_LIMIT && *kill->limit_cgroup)
        phrase_add(line, ", at the limit of %s", cgroup_unit(kill->limit_cgroup));
    else
        phrase_add(line, "%s", causes[kill->cause]);
    if (!is_same_day(kill->time_ms, beside_ms))
        phrase_add(line, ", on %s", moment_text(kill->time_ms, "%F").text);
    if (kill->place != VICTIM_UNPLACED)
        return;
    phrase_add(line, "; whether it was a job's is not known");
    const struct node_kill *twin = find_nameless_twin(events, kill);
    if (twin)
        phrase_add(line, ", and it may be the one that job %s counted", twin->job_id);
}

void story_insert_cause(struct story *story, const struct node_cause *cause, int64_t total_bytes)
{
    size_t old_count = story->facts.count, place = old_count;
    for (size_t i = 0; i < old_count; i++)
        place = text_equal(story->facts.items[i].label.text, "Node") ? i + 1 : place;
    story_add_cause(story, cause, total_bytes);
    int told = 0;
    LIST_EACH (kill, &cause->events.oom_kills)
        if (kill->place == VICTIM_OUTSIDE && kill->cause == CAUSE_NODE &&
            llabs(kill->time_ms - cause->time_ms) <= NEARBY_MS && told++ < MOST_OUTSIDE_KILLS_TOLD)
            tell_kill(story, &cause->events, kill, cause->time_ms);
    for (size_t i = place; i < old_count; i++) {
        struct fact moved = story->facts.items[place];
        LIST_REMOVE(&story->facts, place);
        *story_add_fact(story, moved.label.text) = moved.body;
    }
}

static void add_count(struct phrase *line, int64_t count, const char *what)
{
    if (count > 0)
        phrase_add(line, "%s%" PRId64 " %s", *line->text ? ", " : "", count, what);
}

/* Marks the latest kills of one sort, while there is room. */
static void choose_kills(const struct node_events *events, bool for_node, size_t *room,
                         bool chosen[NODE_MAX_KILLS])
{
    for (size_t i = events->oom_kills.count; i-- && *room;)
        if ((events->oom_kills.items[i].cause == CAUSE_NODE) == for_node) {
            chosen[i] = true;
            --*room;
        }
}

void story_add_node_kills(struct story *story, const struct node_events *events, size_t most,
                          const char *period, int64_t beside_ms)
{
    bool chosen[NODE_MAX_KILLS] = {0};
    size_t room = most;
    choose_kills(events, true, &room, chosen);
    choose_kills(events, false, &room, chosen);
    int64_t told = (int64_t)(most - room);

    struct phrase *line = story_add_fact(story, "Kills");
    add_count(line, events->job_kill_count, events->job_kill_count == 1 ? "in a job" : "in jobs");
    add_count(line, events->outside_kill_count, "outside any job");
    add_count(line, events->unplaced_kill_count, "whose place is not known");
    phrase_add(line, "%s%s%s", *line->text ? "" : "none on record", *period ? "," : "", period);
    if (told && told < events->job_kill_count + or_zero(events->outside_kill_count) +
                           events->unplaced_kill_count)
        phrase_add(line, "; %" PRId64 " %s listed", told, told == 1 ? "is" : "are");
    if (events->undated_kill_count > 0)
        phrase_add(line, "; jobs that ran then had %" PRId64 " more at times that are not known",
                   events->undated_kill_count);
    if (!events->kernel_log)
        phrase_add(line, "; the kernel log is not read, so those outside jobs go unseen");
    if (known(events->incomplete_until_ms))
        phrase_add(line, "; some up to %s may be missing",
                   time_beside(events->incomplete_until_ms, beside_ms).text);
    for (size_t i = 0; i < events->oom_kills.count; i++)
        if (chosen[i])
            tell_kill(story, events, &events->oom_kills.items[i], beside_ms);
}

int64_t node_past_worst_ms(const struct node_past *past)
{
    const struct node_span *lowest = node_past_lowest(past);
    if (known(past->events.last_node_kill_ms))
        return past->events.last_node_kill_ms;
    return lowest && node_is_short(lowest->total_bytes, lowest->available_bytes) ? lowest->time_ms
                                                                                 : UNKNOWN;
}

/* A time on the window's day, or UNKNOWN if it has several: each time then needs its date. */
static int64_t only_day_ms(const struct node_past *past)
{
    return is_same_day(past->window.since_ms, past->window.until_ms) ? past->window.since_ms
                                                                     : UNKNOWN;
}

static void tell_headline(struct phrase *line, const struct node_past *past)
{
    const struct node_span *lowest = node_past_lowest(past);
    const char *host = *past->host ? past->host : "The node";
    if (known(past->events.last_node_kill_ms))
        phrase_add(line, "%s ran out of memory at %s.", host,
                   moment_text(past->events.last_node_kill_ms, MOMENT_FULL).text);
    else if (!lowest)
        phrase_add(line, "%s was not observed in that time, or its history has expired.", host);
    else if (node_is_short(lowest->total_bytes, lowest->available_bytes))
        phrase_add(line, "%s ran short of memory at %s, with %s of %s available.", host,
                   moment_text(lowest->time_ms, MOMENT_FULL).text,
                   size_phrase(lowest->available_bytes).text,
                   size_phrase(lowest->total_bytes).text);
    else
        phrase_add(line, "%s had at least %s of %s available %s.", host,
                   size_phrase(lowest->available_bytes).text, size_phrase(lowest->total_bytes).text,
                   node_past_unobserved_ms(past) ? "whenever it was observed" : "throughout");
}

static void tell_lowest(struct phrase *line, const struct node_past *past,
                        const struct node_span *lowest)
{
    struct span_shares shares = node_past_shares(past, lowest);
    phrase_add(line, "%s available at %s", size_phrase(lowest->available_bytes).text,
               time_beside(lowest->time_ms, only_day_ms(past)).text);
    if (!known(shares.outside_bytes))
        return;
    phrase_add(line, ", when jobs held %s and %s was in use outside them",
               size_phrase(shares.used_bytes - shares.outside_bytes).text,
               size_phrase(shares.outside_bytes).text);
    size_t largest = 0;
    for (size_t i = 0; i < past->jobs.count; i++)
        largest = shares.job_bytes[i] > shares.job_bytes[largest] ? i : largest;
    if (!past->jobs.count ||
        shares.job_bytes[largest] < percent_of(lowest->total_bytes, HOG_PERCENT))
        return;
    const struct record *job = &past->jobs.items[largest];
    phrase_add(line, "; job %s", record_label(job));
    phrase_name(line, job);
    phrase_whose(line, job->uid, "");
    phrase_add(line, " held %s", size_phrase(shares.job_bytes[largest]).text);
}

static void tell_gaps(struct phrase *line, const struct node_past *past)
{
    const struct node_spans *memory = &past->memory;
    int64_t left_ms = node_past_unobserved_ms(past);
    phrase_add(line, "%s not observed", duration_text(left_ms).text);
    int told = 0;
    LIST_EACH (gap, &memory->gaps) {
        int longer_count = 0;
        LIST_EACH (other, &memory->gaps)
            longer_count += other->end_ms - other->start_ms > gap->end_ms - gap->start_ms;
        if (longer_count >= MOST_GAPS_TOLD || told == MOST_GAPS_TOLD)
            continue;
        phrase_add(line, "%s%s to %s", told++ ? ", " : ": ",
                   time_beside(gap->start_ms, only_day_ms(past)).text,
                   time_beside(gap->end_ms, gap->start_ms).text);
        left_ms -= gap->end_ms - gap->start_ms;
    }
    if (left_ms > 0)
        phrase_add(line, ", and other times");
}

struct story node_story_tell(const struct node_past *past, const struct node_cause *cause)
{
    const struct node_window *window = &past->window;
    const struct node_span *lowest = node_past_lowest(past);
    struct story story = {.alarming = known(node_past_worst_ms(past))};
    tell_headline(&story.headline, past);
    phrase_add(story_add_fact(&story, "Time"), "%s to %s",
               moment_text(window->since_ms, MOMENT_FULL).text,
               time_beside(window->until_ms, window->since_ms).text);
    if (lowest)
        tell_lowest(story_add_fact(&story, "Lowest"), past, lowest);
    story_add_cause(&story, cause, lowest ? lowest->total_bytes : UNKNOWN);
    story_add_node_kills(&story, &past->events, MOST_KILLS_TOLD, "", only_day_ms(past));
    if (lowest && node_past_unobserved_ms(past))
        tell_gaps(story_add_fact(&story, "Gaps"), past);
    if (known(past->memory.thinned_until_ms))
        phrase_add(story_add_fact(&story, "Thinned"),
                   "up to %s, max_size has left little but the lowest point of each %s",
                   time_beside(past->memory.thinned_until_ms, only_day_ms(past)).text,
                   duration_text(NODE_THINNED_MS).text);
    return story;
}
