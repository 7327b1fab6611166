#include "lib/sched/request.h"

#include <inttypes.h>
#include <stdio.h>

struct label request_label(const char *prefix, int64_t bytes, const char *mib_suffix,
                           const char *gib_suffix)
{
    struct label label;
    int64_t mib = (bytes + MIB - 1) / MIB;
    bool whole_gib = mib > 0 && mib % 1024 == 0;
    snprintf(label.text, sizeof label.text, "%s%" PRId64 "%s", prefix, whole_gib ? mib / 1024 : mib,
             whole_gib ? gib_suffix : mib_suffix);
    return label;
}

int64_t request_share(const struct record *record, int64_t bytes)
{
    int64_t count = max_of(record->request_count, 1);
    return (bytes + count - 1) / count;
}
