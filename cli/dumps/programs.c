#include "cli/dumps/programs.h"

#include <string.h>

#include "cli/base/numbers.h"
#include "cli/command.h"
#include "lib/base/text.h"

static int compare_largest_first(const void *left, const void *right)
{
    const struct job_program *a = left, *b = right;
    int order = compare_numbers(b->program.peak_bytes, a->program.peak_bytes);
    order = order ?: strcmp(a->program.label, b->program.label);
    return order ?: strverscmp(a->host, b->host);
}

static int compare_labels(const void *left, const void *right)
{
    const struct job_program *a = left, *b = right;
    return strcmp(a->program.label, b->program.label) ?: compare_largest_first(left, right);
}

job_program_list execution_programs(const struct execution *execution)
{
    job_program_list all = {0};
    LIST_EACH (node, &execution->nodes)
        LIST_EACH (program, &node->record.programs) {
            struct job_program *added = MUST_ADD(&all);
            *added = (struct job_program){.program = *program, .node_count = 1};
            TEXT_SET(added->host, node->record.host);
        }
    LIST_SORT(&all, compare_labels);
    size_t count = 0;
    LIST_EACH (each, &all)
        if (count && text_equal(all.items[count - 1].program.label, each->program.label))
            all.items[count - 1].node_count++;
        else
            all.items[count++] = *each;
    all.count = count;
    LIST_SORT(&all, compare_largest_first);
    return all;
}

int64_t execution_program_count(const struct execution *execution, size_t listed_count)
{
    int64_t count = (int64_t)listed_count;
    LIST_EACH (node, &execution->nodes)
        count = max_of(count, node->record.program_count);
    return count;
}
