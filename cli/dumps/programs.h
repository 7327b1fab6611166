/* The programs of a job across its nodes. The nodes peaked at different times, and a request is for
 * one node, so nothing is added up: each program is shown where it was largest. */
#pragma once

#include "cli/dumps/execution.h"

struct job_program {
    struct program program; /* on the node where its peak was highest */
    char host[ID_SIZE];     /* that node */
    int64_t node_count;     /* of those that list it */
};

typedef LIST_OF(struct job_program) job_program_list;

/* Largest first. The caller frees the list. */
job_program_list execution_programs(const struct execution *execution);

/* At least so many programs ran, of which that list has `listed_count`. */
int64_t execution_program_count(const struct execution *execution, size_t listed_count);
