#include "cli/spread.h"

#include "cli/command.h"

void spread_add(struct spread *spread, int64_t bytes)
{
    if (known(bytes))
        *(int64_t *)allocated(LIST_ADD(spread)) = bytes;
}

static int compare_sizes(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

int64_t spread_at(struct spread *spread, size_t percentile)
{
    if (!spread->count)
        return UNKNOWN;
    LIST_SORT(spread, compare_sizes);
    size_t rank = (spread->count * percentile + 99) / 100;
    return spread->items[rank ? rank - 1 : 0];
}
