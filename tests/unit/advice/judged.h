/* Judges a record, and checks all that this sets. */
#pragma once

#include "lib/advice/advice.h"
#include "tests/unit/records.h"
#include "tests/unit/test.h"

#define ASSERT_JUDGED(record, verdict_text, sizing_text, request_bytes)                            \
    do {                                                                                           \
        record_judge(&(record));                                                                   \
        ck_assert_str_eq(verdict_name((record).verdict), verdict_text);                            \
        ck_assert_str_eq(sizing_name((record).sizing), sizing_text);                               \
        ck_assert_int_eq((record).suggested_request_bytes, request_bytes);                         \
    } while (0)

#define ALL_NODES ((struct in_view){.all_nodes = true})
