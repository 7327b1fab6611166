#include "cli/base/spread.h"

#include "cli/base/numbers.h"
#include "cli/command.h"

void spread_add(struct spread *spread, int64_t bytes)
{
    if (known(bytes))
        *MUST_ADD(spread) = bytes;
}

int64_t spread_at(struct spread *spread, size_t percentile)
{
    if (!spread->count)
        return UNKNOWN;
    LIST_SORT(spread, compare_rising);
    size_t rank = (spread->count * percentile + 99) / 100;
    return spread->items[rank ? rank - 1 : 0];
}
