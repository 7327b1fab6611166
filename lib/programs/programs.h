/* Groups a job's processes into programs, and keeps the tally of them.
 *
 * It reads nothing. Sizes come from the sweeps that the sampler makes anyway. Reading a process's
 * arguments can block, so this only says which are worth it, and is told the labels. Times are on
 * the record's clock. */
#pragma once

#include "lib/kernel/taskstats.h"
#include "lib/model/members.h"
#include "lib/programs/tally.h"

enum { LABELS_PER_QUESTION = 32 };

struct label_question {
    int64_t uid;
    size_t count;
    int32_t pids[LABELS_PER_QUESTION];
};

struct programs;

/* It borrows the tally. NULL when memory is short. */
struct programs *programs_new(struct tally *tally);
void programs_free(struct programs *programs);

/* Takes the processes as a sweep has just left them, and the parts that were read before it. */
void programs_sweep(struct programs *programs, const struct members *members,
                    const struct memory_parts *parts, bool roots_job, int64_t now_ms);

/* Other evidence has confirmed the high-water mark that this process shows in the coming sweep. */
void programs_confirm_mark(struct programs *programs, int64_t pid);

/* A process of the job's own has ended, whether or not a sweep saw it. */
void programs_take_exit(struct programs *programs, const struct process_exit *exit, int64_t now_ms);

/* The OOM killer found this much in it. */
void programs_take_victim(struct programs *programs, int64_t pid, const char *command,
                          int64_t bytes, int64_t now_ms);

/* Says whether there are processes to ask about now. */
bool programs_next_question(struct programs *programs, int64_t now_ms,
                            struct label_question *question);

/* The label of a process that ran `command` when it was read. Says whether it was asked for. */
bool programs_take_label(struct programs *programs, int64_t pid, const char *command,
                         const char *label);

/* Those that have waited since `since_ms` or longer go by their bare commands. Says whether there
 * were any. */
bool programs_stop_waiting(struct programs *programs, int64_t since_ms);

/* Empty for a process that is in no program, or is still waiting for its label. */
const char *programs_label_of(const struct programs *programs, int64_t pid);

void programs_shift(struct programs *programs, int64_t shift_ms);
