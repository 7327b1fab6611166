#include "cli/render/gpu_columns.h"

#include "lib/advice/gpus.h"
#include "lib/base/text.h"

static int64_t size_bytes(const struct record *record)
{
    const struct gpu *gpu = record_fullest_gpu(record);
    return gpu ? gpu->total_bytes : UNKNOWN;
}

void gpu_fill_count(const void *row, struct cell *cell)
{
    const struct record *record = row;
    cell->number = record->gpus.count ? (int64_t)record->gpus.count : UNKNOWN;
}

void gpu_fill_held(const void *row, struct cell *cell)
{
    bool lacks_figure = false;
    LIST_EACH (gpu, &((const struct record *)row)->gpus) {
        lacks_figure |= !known(gpu->held_bytes);
        cell->number = lacks_figure ? UNKNOWN : max_of(cell->number, gpu->held_bytes);
    }
}

void gpu_fill_name(const void *row, struct cell *cell)
{
    const struct gpu *gpu = record_fullest_gpu(row);
    if (gpu)
        TEXT_SET(cell->text, gpu->name);
}

void gpu_fill_size(const void *row, struct cell *cell)
{
    cell->number = size_bytes(row);
}

void gpu_fill_peak(const void *row, struct cell *cell)
{
    cell->number = record_gpu_peak_bytes(row);
}

void gpu_fill_spare(const void *row, struct cell *cell)
{
    if (known(size_bytes(row)) && known(record_gpu_peak_bytes(row)))
        cell->number = max_of(size_bytes(row) - record_gpu_peak_bytes(row), 0);
}

bool records_use_gpus(const struct record *records, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (records[i].gpus.count)
            return true;
    return false;
}
