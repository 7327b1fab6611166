/* What a report says in words, on the terminal, in JSON and on the page. */
#pragma once

#include "cli/render/story.h"
#include "cli/report/groups.h"

/* The headline and the totals. There must be a job. */
struct story report_story(const struct groups *groups);

/* What to tell the group; empty if nothing. It gives no size, since one that is safe rests on all
 * the runs of one piece of work, and a group is seldom that. */
struct phrase group_advice(const struct group *group, enum group_key by);

/* Its key, or "(no account)". */
struct phrase group_title(const struct group *group, enum group_key by);

/* What the columns of hours mean. */
extern const char report_legend[];
