#include "cli/dumps/gpus.h"

#include <string.h>

#include "cli/base/numbers.h"
#include "cli/command.h"

static int compare_highest_first(const void *left, const void *right)
{
    const struct gpu_use *a = left, *b = right;
    int order = compare_numbers(b->gpu->peak_held_bytes, a->gpu->peak_held_bytes);
    order = order ?: strverscmp(a->record->host, b->record->host);
    return order ?: (a->gpu > b->gpu) - (a->gpu < b->gpu);
}

gpu_use_list execution_gpus(const struct execution *execution)
{
    gpu_use_list uses = {0};
    LIST_EACH (node, &execution->nodes)
        LIST_EACH (gpu, &node->record.gpus)
            *MUST_ADD(&uses) = (struct gpu_use){&node->record, gpu};
    LIST_SORT(&uses, compare_highest_first);
    return uses;
}

void execution_add_to_gpu_advice(const struct execution *execution, struct gpu_advice *advice)
{
    const struct record *ending = execution_ending(execution);
    LIST_EACH (node, &execution->nodes)
        gpu_advice_add(advice, &node->record, ending);
    advice->unobserved |=
        execution->tasks_missing || execution->node_count > (int64_t)execution->nodes.count;
}
