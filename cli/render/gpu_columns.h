/* The job table's columns of GPUs. A row is a struct record. */
#pragma once

#include "cli/render/table.h"
#include "lib/record/record.h"

void gpu_fill_count(const void *row, struct cell *cell);

/* The most that it holds on any one device. */
void gpu_fill_held(const void *row, struct cell *cell);

/* These are about the device with the highest peak. */
void gpu_fill_name(const void *row, struct cell *cell);
void gpu_fill_size(const void *row, struct cell *cell);
void gpu_fill_peak(const void *row, struct cell *cell);
void gpu_fill_spare(const void *row, struct cell *cell);

/* A table for people has these columns only where this holds. */
bool records_use_gpus(const struct record *records, size_t count);
