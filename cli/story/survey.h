/* Many runs of the same work, such as an array's tasks: their spread, and one request for all. */
#pragma once

#include "cli/base/spread.h"
#include "cli/render/details.h"
#include "cli/render/story.h"
#include "lib/advice/gpus.h"

/* The kinds of run that a summary counts. A run is of the first kind that fits it. */
enum run_kind {
    RUN_LIMIT_KILL,
    RUN_NODE_KILL,
    RUN_OTHER_KILL,
    RUN_STARVED,
    RUN_RUNNING,
    RUN_TIMEOUT,
    RUN_FAILED,
    RUN_INTERRUPTED,
    RUN_PROGRAM_DIED,
    RUN_UNKNOWN,
    RUN_COMPLETED,
    RUN_KIND_COUNT,
};

struct survey_run {
    struct record row; /* with the peak of its hungriest node */
    enum run_kind kind;
};

/* It borrows from the executions. */
struct survey {
    struct advice advice;
    struct spread peaks;
    struct gpu_advice gpus;
    struct spread gpu_peaks;         /* of each run that has a figure, on its fullest device */
    LIST_OF(struct survey_run) runs; /* in the order given */
    int64_t counts[RUN_KIND_COUNT];
    bool from_dumps; /* some are, so other nodes are in view */
    record_list table_rows;
};

/* There must be at least one. */
struct survey survey_of(const execution_refs *executions);
void survey_free(struct survey *survey);
#define AUTO_SURVEY __attribute__((cleanup(survey_free)))

/* The object of `advise --json`. */
json_t *survey_to_json(struct survey *survey);

/* `array_id` is NULL unless the runs are the tasks of that array. */
struct story survey_tell(struct survey *survey, const char *array_id);

/* The runs as a table, those in trouble first and then the largest. It borrows from the survey.
 * `most` rows are filled. */
struct detail survey_detail(struct survey *survey, size_t most);
