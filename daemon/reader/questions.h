/* The runs' questions in the words of helper.h, and the way of each answer back. */
#pragma once

#include "daemon/reader/link.h"
#include "lib/run/places.h"

struct questions {
    struct reader_link *link;
    const struct config *config;
};

/* The calls borrow `questions`. */
struct reader_calls questions_calls(struct questions *questions);

/* Ignores what is no answer to one of them. */
void questions_take_answer(struct inquiry *inquiry, struct places *places, const json_t *reply);
