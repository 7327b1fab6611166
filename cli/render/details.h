/* The tables that follow a job's story, on the terminal and on the page: its nodes, and the worst
 * node's steps and processes. */
#pragma once

#include "cli/dumps/merge.h"
#include "cli/render/table.h"

struct detail {
    const char *title;
    const struct table *table;
    const char *columns;
    void *rows;
    size_t count;
};

enum { DETAIL_NODES, DETAIL_STEPS, DETAIL_PROCESSES, DETAIL_COUNT };

/* A table with nothing to say has no rows. It borrows from the execution. */
struct details {
    struct detail tables[DETAIL_COUNT];
};

struct details details_of(const struct execution *execution);
void details_free(struct details *details);

/* The first `count` rows after an empty line, as part of a report. */
void detail_print(FILE *out, const struct detail *detail, size_t count, bool exact_sizes);
