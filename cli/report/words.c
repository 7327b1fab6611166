#include "cli/report/words.h"

#include <inttypes.h>

#include "cli/base/moment.h"
#include "cli/render/table.h"

const char report_legend[] =
    "GIBH is GiB-hours. Unused is the request less the peak, and 0 for a killed or starved job. "
    "Proven is the part of that in jobs that finished, were watched to their end and asked for far "
    "too much.";

static const char *were(int64_t count)
{
    return count == 1 ? "was" : "were";
}

static void phrase_jobs(struct phrase *phrase, int64_t count)
{
    phrase_add(phrase, "%s%" PRId64 " job%s", *phrase->text ? " " : "", count, plural(count));
}

static void tell_headline(struct phrase *line, const struct group *total)
{
    phrase_jobs(line, total->job_count);
    if (total->requested.known)
        phrase_add(line, " asked for %s GiB-hours", decimal_text(total->requested.gib_hours).text);
    else
        phrase_add(line, ", with no known request or length");
    if (total->found[FOUND_OVERSIZED].job_count)
        phrase_add(line, ", of which %s are proven unused",
                   decimal_text(total->proven.gib_hours).text);
    phrase_add(line, ".");
    int64_t killed = total->oom_job_count, starved = total->found[FOUND_STARVED].job_count;
    if (killed)
        phrase_add(line, " %" PRId64 " %s killed for lack of memory%s", killed, were(killed),
                   starved ? ", and" : ".");
    if (starved)
        phrase_add(line, " %" PRId64 " %s starved.", starved, were(starved));
}

struct story report_story(const struct groups *groups)
{
    const struct group *total = &groups->total;
    struct story story = {.alarming =
                              total->oom_job_count || total->found[FOUND_STARVED].job_count};
    tell_headline(&story.headline, total);
    phrase_add(story_add_fact(&story, "Ran"), "from %s to %s",
               moment_text(groups->start_ms, "%Y-%m-%d %H:%M").text,
               moment_text(groups->end_ms, "%Y-%m-%d %H:%M %Z").text);
    if (total->partial_job_count) {
        struct phrase *fact = story_add_fact(&story, "Partial");
        phrase_jobs(fact, total->partial_job_count);
        phrase_add(fact,
                   " lack%s a request, a peak, a length or a node, so the hours are incomplete",
                   total->partial_job_count == 1 ? "s" : "");
    }
    return story;
}

/* "3 jobs were starved (the latest: 4711)." */
static bool tell_trouble(struct phrase *phrase, const struct tally *tally, bool passive,
                         const char *what)
{
    if (!tally->job_count)
        return false;
    phrase_jobs(phrase, tally->job_count);
    if (passive)
        phrase_add(phrase, " %s", were(tally->job_count));
    phrase_add(phrase, " %s (%s%s).", what, tally->job_count > 1 ? "the latest: " : "",
               tally->example);
    return true;
}

static void tell_outside_kills(struct phrase *phrase, const struct group *group, enum group_key by)
{
    if (tell_trouble(phrase, &group->found[FOUND_NODE_KILL], true, "killed by a full node"))
        phrase_add(phrase, by == BY_HOST ? " 'jobmem node -S TIME' there shows what filled it."
                                         : " An admin can see what filled it.");
    if (tell_trouble(phrase, &group->found[FOUND_OTHER_KILL], true,
                     "killed under a NUMA binding or for an unknown cause"))
        phrase_add(phrase, " 'jobmem show JOB' has what is known.");
}

static bool tell_shortage(struct phrase *phrase, const struct group *group)
{
    const struct tally *found = group->found;
    bool any = tell_trouble(phrase, &found[FOUND_LIMIT_KILL], true, "killed at a memory limit");
    any |= tell_trouble(phrase, &found[FOUND_STARVED], true, "starved");
    any |= tell_trouble(phrase, &found[FOUND_OVER_REQUEST], false, "needed more than requested");
    if (any)
        phrase_add(phrase, " 'jobmem advise JOB' says what to ask for.");
    return any;
}

static void tell_excess(struct phrase *phrase, const struct group *group, bool same_work_was_short)
{
    const struct tally *oversized = &group->found[FOUND_OVERSIZED];
    if (oversized->job_count) {
        phrase_jobs(phrase, oversized->job_count);
        phrase_add(phrase, " asked for far more than needed (%s%s).",
                   oversized->job_count > 1 ? "the most: " : "", oversized->example);
        phrase_add(phrase, same_work_was_short
                               ? " Other runs were short, so do not lower them all."
                               : " 'jobmem advise --name NAME' says whether less fits all runs "
                                 "of that work.");
    }
    if (tell_trouble(phrase, &group->found[FOUND_UNPROVEN], false,
                     "had a low peak that is no proof of waste"))
        phrase_add(phrase, " 'jobmem show JOB' says why.");
}

struct phrase group_advice(const struct group *group, enum group_key by)
{
    struct phrase phrase = {0};
    tell_outside_kills(&phrase, group, by);
    /* Nobody asks for memory on behalf of a node or a day. */
    if (by == BY_HOST || by == BY_DAY)
        return phrase;
    bool was_short = tell_shortage(&phrase, group);
    tell_excess(&phrase, group, was_short && by == BY_NAME && *group->key);
    return phrase;
}

struct phrase group_title(const struct group *group, enum group_key by)
{
    struct phrase title = {0};
    if (*group->key)
        phrase_add(&title, "%s", group->key);
    else
        phrase_add(&title, "(no %s)", group_key_name(by));
    return title;
}
