#include "cli/node/gpus.h"

#include <string.h>

#include "cli/render/details.h"
#include "lib/base/text.h"

/* NVIDIA's would leave no room for the model. Their first group of digits tells them apart. */
static void fill_uuid(const void *row, struct cell *cell)
{
    enum { LONG_LENGTH = 40, SHORT_LENGTH = 12 };
    const char *uuid = ((const struct node_gpu *)row)->uuid;
    text_clean(cell->text, sizeof cell->text, uuid,
               strlen(uuid) < LONG_LENGTH ? SIZE_MAX : SHORT_LENGTH);
}

static const struct column columns[] = {
    {COLUMN_OF(struct node_gpu, name, "GPU", COLUMN_LONG_TEXT)},
    {COLUMN_OF(struct node_gpu, total_bytes, "SIZE", COLUMN_SIZE)},
    {COLUMN_OF(struct node_gpu, used_bytes, "USED", COLUMN_SIZE)},
    {COLUMN_OF(struct node_gpu, held_bytes, "HELD", COLUMN_SIZE)},
    {COLUMN_OF(struct node_gpu, job_count, "JOBS", COLUMN_NUMBER)},
    {.name = "UUID", .key = "uuid", .kind = COLUMN_LONG_TEXT, .fill = fill_uuid},
};
static const struct table table = {TABLE_OF(struct node_gpu, columns)};

void node_print_gpus(FILE *out, const struct node_state *node, bool exact_sizes)
{
    struct detail detail = {.table = &table,
                            .narrow_columns = "GPU,SIZE,HELD",
                            .rows = node->gpus.items,
                            .count = node->gpus.count,
                            .note = "HELD is the jobs' part of USED; 'jobmem top' shows whose"};
    detail_print(out, &detail, exact_sizes);
}
