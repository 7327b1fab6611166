/* What a report says about a job, in words: the answer, then the evidence, then what to do. The
 * terminal, the epilog's summary and the page all tell the same story. */
#pragma once

#include <stdio.h>

#include "cli/dumps/gpus.h"
#include "cli/dumps/merge.h"
#include "lib/base/units.h"
#include "lib/record/protocol.h"

/* Clean text that grows sentence by sentence. */
struct phrase {
    char text[1536];
};

struct fact {
    struct label label;
    struct phrase body;
};

struct story {
    struct phrase headline;
    bool alarming; /* something was killed or starved, or soon will be */
    LIST_OF(struct fact) facts;
    struct phrase advice;
};

/* `at_kill` is the node just before a node kill, or NULL. */
struct story story_tell(const struct execution *execution, const struct node_state *at_kill);
void story_free(struct story *story);
#define AUTO_STORY __attribute__((cleanup(story_free)))

/* The headline and the facts. */
void story_print_evidence(FILE *out, const struct story *story, bool colour);

void phrase_advice(struct phrase *phrase, const struct advice *advice);

/* A size in prose: rounded, or after sizes_set_exact(true), which is --bytes, "N B". */
struct label size_phrase(int64_t bytes);
void sizes_set_exact(bool exact);
bool sizes_exact(void);

/* "Job 4711 (aoflag)" */
void phrase_job(struct phrase *phrase, const struct record *record);

/* " (aoflag)", or nothing for a job with no name. */
void phrase_name(struct phrase *phrase, const struct record *record);

__attribute__((format(printf, 2, 3))) void phrase_add(struct phrase *phrase, const char *format,
                                                      ...);

/* For the files that tell the story's parts. A fact is valid until the next is added. */
struct phrase *story_add_fact(struct story *story, const char *label);
void phrase_headline(struct phrase *line, const struct execution *execution,
                     const struct advice *advice);
void story_add_kills(struct story *story, const struct record *record,
                     const struct node_state *at_kill);
void story_add_facts(struct story *story, const struct execution *execution);
void story_add_holders(struct story *story, const struct record *record);
bool story_tells_holders(const struct record *record);
void story_add_growers(struct story *story, const struct record *record, int64_t time_ms);
void phrase_holders_before(struct phrase *line, const struct record *record, int64_t time_ms);
void story_add_leftovers(struct story *story, const struct execution *execution);
void phrase_cleaning(struct phrase *line, const struct execution *execution);
void phrase_tuning(struct phrase *line, const struct advice *advice);

/* What the job held on its GPUs, and which programs held it. */
void story_add_gpus(struct story *story, const struct execution *execution);

/* Adds to the headline and the advice. `noun` is "task" or "run" if the advice is for several, and
 * otherwise NULL. */
void story_advise_gpus(struct story *story, const struct gpu_advice *advice, const char *noun);

/* Its model; failing that, its uuid. */
const char *gpu_title(const struct gpu *gpu);

/* "status 3", or "signal 15" for 143. */
struct label exit_phrase(int64_t exit_code);

/* Whether the estimate is notably above what any sample saw. */
bool peak_is_inferred(const struct record *record);

/* Whether cache or room beside a peak is enough to be worth a reader's time. */
static inline bool part_is_notable(int64_t part_bytes, int64_t peak_bytes)
{
    return part_bytes >= max_of(peak_bytes / 4, TRIFLE_BYTES);
}

static inline const char *plural(int64_t count, const char *ending)
{
    return count == 1 ? "" : ending;
}
