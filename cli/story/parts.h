/* The parts that job.c and survey.c make a story of. A part with nothing to say adds nothing. */
#pragma once

#include "cli/dumps/execution.h"
#include "cli/dumps/gpus.h"
#include "cli/render/story.h"
#include "lib/record/protocol.h"

/* headline.c */
void phrase_headline(struct phrase *line, const struct execution *execution,
                     const struct advice *advice);

/* "status 3", or "signal 15" for 143. */
struct label exit_phrase(int64_t exit_code);

/* Whether the estimate is notably above what any sample saw. */
bool peak_is_inferred(const struct record *record);

/* kills.c */
void story_add_kills(struct story *story, const struct record *record,
                     const struct node_state *at_kill);

/* facts.c: all the evidence but the kills. */
void story_add_facts(struct story *story, const struct execution *execution);

/* programs.c: who held the peak, who was growing at a time, and which program to look at. */
void story_add_holders(struct story *story, const struct record *record);
bool story_tells_holders(const struct record *record);
void story_add_growers(struct story *story, const struct record *record, int64_t time_ms);
void phrase_holders_before(struct phrase *line, const struct record *record, int64_t time_ms);
void phrase_tuning(struct phrase *line, const struct advice *advice);

/* leftovers.c */
void story_add_leftovers(struct story *story, const struct execution *execution);
void phrase_cleaning(struct phrase *line, const struct execution *execution);

/* gpus.c: what the job held on its GPUs, and which programs held it. */
void story_add_gpus(struct story *story, const struct execution *execution);

/* Adds to the headline and the advice. `noun` is "task" or "run" if the advice is for several, and
 * otherwise NULL. */
void story_advise_gpus(struct story *story, const struct gpu_advice *advice, const char *noun);

/* Whether a part of a whole is large enough to be named. */
static inline bool part_matters(int64_t part_bytes, int64_t whole_bytes)
{
    return part_bytes >= max_of(whole_bytes / 100, MIB);
}

/* Whether cache or room beside a peak is enough to be worth a reader's time. */
static inline bool part_is_notable(int64_t part_bytes, int64_t peak_bytes)
{
    return part_bytes >= max_of(peak_bytes / 4, TRIFLE_BYTES);
}
