/* The inside of a job's programs, for programs*.c alone. */
#pragma once

#include "lib/programs/rises.h"
#include "lib/programs/tally.h"

/* A shell or a tool holds less than this. */
enum { SMALL_BYTES = 2 * MIB };

/* A process, for as long as it runs one program. */
struct runner {
    int32_t pid, parent_pid;
    int64_t uid;
    char command[COMMAND_SIZE];
    struct payee payee; /* with no label for one that is no part of the job's work */
    bool is_new, wants_label;
    int ask_count;
    int64_t came_ms, read_ms, asked_ms;
    int64_t private_bytes, held_bytes; /* the second has its shared memory too */
    int64_t mark_bytes,
        most_file_bytes; /* its VmHWM, and the most of it that was seen to be files */
    int64_t forked_bytes, share_bytes, shared_bytes; /* as in struct holding */
    int64_t beside_bytes; /* what the rest of its program had when it was last read */
};

typedef LIST_OF(struct runner) runner_list;

struct programs {
    struct tally *tally;
    runner_list runners; /* by pid */
    runner_list leavers; /* oldest first */
    struct rises rises;
    bool may_want_labels, may_be_waiting; /* while unset, no runner need be looked at for that */
    int64_t excess_bytes; /* by which the processes outweighed the job in the last sweep */
    int64_t shed_bytes;   /* what they have let go of since then */
    int64_t shedding_since_ms;
    int64_t confirmed_pid; /* as given to programs_confirm_mark(), or 0 */
    int64_t swept_ms;
    int64_t broke_ms; /* when its credit for questions would have been 0 */
};

/* These give NULL if there is none. */
struct runner *runners_find(const runner_list *runners, int64_t pid);

/* Its parent, if that is in a program and runs the same command. */
const struct runner *runners_find_like_parent(const runner_list *runners,
                                              const struct runner *runner);

/* The process as it ran `command`, even if it has lately left. */
struct runner *programs_find(const struct programs *programs, int64_t pid, const char *command);

/* The process waits for its label no longer, and goes by the one that it has. */
void programs_settle(struct programs *programs, struct runner *runner);

/* Gives the tally the last rises that the job's faults have now proved. */
void programs_credit_rises(struct programs *programs, int64_t now_ms);
