/* What the libFuzzer targets share. A target fails on a crash, a leak, a hang or a false REQUIRE.
 */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/record/record_json.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), abort()))

/* The input with a NUL after it and no room to spare, so that reading further is caught. */
static inline char *input_text(const uint8_t *data, size_t size)
{
    char *text = calloc(size + 1, 1);
    REQUIRE(text);
    return memcpy(text, data, size);
}

static inline void require_clean(const char *text)
{
    char clean[1024];
    TEXT_SET(clean, text);
    REQUIRE(text_equal(clean, text));
}

static inline void require_number(int64_t number)
{
    REQUIRE(number >= UNKNOWN && number <= NUMBER_MAX);
}

/* Whatever a record was made from, it can be written, and reads back the same. */
static inline void require_round_trip(const struct record *record)
{
    const unsigned groups = FIELDS_LISTS | FIELDS_RECENT | FIELDS_CURVE | FIELDS_SPARSE;
    AUTO_JSON json_t *written = record_to_json(record, groups);
    AUTO_RECORD struct record copy;
    struct error error;
    AUTO_JSON json_t *dumped = json_deep_copy(written);
    REQUIRE(record_from_dump(&copy, dumped, &error) == 0);
    AUTO_JSON json_t *rewritten = record_to_json(&copy, groups);
    REQUIRE(json_equal(written, rewritten));
}
