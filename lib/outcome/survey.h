/* The runtime and the limit on address space of a run's larger processes. A probe can block, so the
 * survey only says which process is worth one, and is told the answer. Times are on any clock that
 * never steps. */
#pragma once

#include "lib/kernel/proc.h"
#include "lib/outcome/probe.h"

enum { SURVEY_PROCESSES = 8 };

struct surveyed {
    int64_t pid, uid, peak_rss_bytes;
    int64_t asked_at_bytes; /* its peak then; 0 if it has not been asked about */
    bool listed, answered;
    const char *runtime;
    int64_t heap_bytes, address_limit_bytes;
};

/* A zeroed one is empty. Its fields are its own. */
struct survey {
    struct surveyed processes[SURVEY_PROCESSES]; /* a pid of 0 marks a free place */
    int64_t question_count, next_question_ms;
};

/* A listing of the run's processes begins, and each of the job's own is then noted. */
void survey_begin_listing(struct survey *survey);
void survey_note(struct survey *survey, const struct process_status *status);

/* The process to ask about now, or NULL. An answer says whether its process is a known one. */
const struct surveyed *survey_next_question(struct survey *survey, int64_t now_ms);
bool survey_take_answer(struct survey *survey, int64_t pid, const struct probe *answer);

/* Takes over what an earlier piece of the same run had found. */
void survey_resume(struct survey *survey, const struct record *earlier);

/* Sets runtime, runtime_heap_bytes and address_limit_bytes. */
void survey_write(const struct survey *survey, struct record *record);
