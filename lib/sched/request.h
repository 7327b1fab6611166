/* Writes a size as a scheduler takes it in a request. */
#pragma once

#include "lib/base/units.h"
#include "lib/record/record.h"

/* `prefix`, then the size rounded up to MiB, or in GiB if that is exact. */
struct label request_label(const char *prefix, int64_t bytes, const char *mib_suffix,
                           const char *gib_suffix);

/* The share of `bytes` for each CPU or GPU that the record's request was multiplied by. */
int64_t request_share(const struct record *record, int64_t bytes);
