/* A job's curve as CSV. An unknown value is empty. */
#pragma once

#include <stdio.h>

#include "lib/record/record.h"

struct csv_options {
    /* A column for each program that has a curve, one for the other programs and one for the
     * remainder. In each row they add up to needed_bytes. */
    bool programs;
    bool gpus; /* a column for each GPU, and a row wherever only a GPU has a point */
};

void csv_print_curve(FILE *out, const struct record *record, struct csv_options options);
