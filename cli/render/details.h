/* The tables that follow a job's story, on the terminal and on the page: its nodes, GPUs and
 * programs, and the worst node's steps and processes. */
#pragma once

#include "cli/dumps/execution.h"
#include "cli/render/table.h"

struct detail {
    const char *title;
    const struct table *table;
    const char *columns;
    const char *narrow_columns; /* optional: for a narrow terminal */
    void *rows;
    size_t count;
    size_t hidden_count; /* that --all would add */
    int64_t lost_count;  /* at least so many more are not in the record */
    const char *note;    /* optional */
};

enum { DETAIL_NODES, DETAIL_GPUS, DETAIL_STEPS, DETAIL_PROGRAMS, DETAIL_PROCESSES, DETAIL_COUNT };

/* A table with nothing to say has no rows. It borrows from the execution. */
struct details {
    struct detail tables[DETAIL_COUNT];
};

enum detail_level {
    DETAILS_BRIEF, /* the first rows, and no table that only repeats the story */
    DETAILS_LONG,  /* all rows, but processes only where the programs are not known */
    DETAILS_ALL,
};

struct details details_of(const struct execution *execution, enum detail_level level);
void details_free(struct details *details);

/* What to say below a table: that it was cut, and its note. Empty if there is nothing. */
struct cell detail_footnote(const struct detail *detail);

/* After an empty line, as part of a report. */
void detail_print(FILE *out, const struct detail *detail, bool exact_sizes);
