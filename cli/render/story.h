/* The form of every report in words: the answer, then the evidence, then what to do. The terminal
 * and the page show the same story. */
#pragma once

#include <stdio.h>

#include "cli/render/phrase.h"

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

/* Returns the fact's body, which is valid until the next is added. */
struct phrase *story_add_fact(struct story *story, const char *label);

void story_free(struct story *story);
#define AUTO_STORY __attribute__((cleanup(story_free)))

/* The headline and the facts. */
void story_print_evidence(FILE *out, const struct story *story, bool colour);
