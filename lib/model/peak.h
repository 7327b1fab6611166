/* The peak of needed memory, from three witnesses: the samples, the kernel's peak and each
 * process's VmHWM. docs/method.md gives the reasoning.
 *
 * Only a sample or a kill raises the floor. The other witnesses cannot tell memory from a file, so
 * they raise the estimate when page faults agree, and otherwise leave a doubt. */
#pragma once

#include "lib/model/source.h"

struct peak_value {
    int64_t bytes, time_ms;
    enum peak_source source;
    int64_t shmem_bytes, swap_bytes;
};

struct peak {
    struct peak_value estimate;
    int64_t floor_bytes;
    enum peak_doubt doubt;
    int64_t doubt_bytes;

    /* A rise that is still there and that no part lists yet. It is a doubt until the statistics
     * have caught up, and then only as far as it did not turn out to be cache. */
    struct open_rise {
        int64_t bytes; /* UNKNOWN if there is none */
        int64_t unlisted_bytes, droppable_bytes;
    } open_rise;
    enum peak_doubt firm_doubt; /* the largest doubt apart from that */
    int64_t firm_doubt_bytes;

    struct reading latest, earlier; /* the last two that had fresh parts */
    int64_t kernel_peak_bytes;      /* as last seen */
    int64_t unexplained_bytes;      /* a rise of that peak which a VmHWM may yet confirm */
    bool blind;                     /* the time since `latest` was not observed */
};

/* The time between two looks at a job's processes. */
struct peak_window {
    struct reading start;
    int64_t highest_bytes; /* of needed, as sampled or inferred */
    bool blind;            /* part of it was not observed */
};

/* Starts from an empty cgroup. */
void peak_init(struct peak *peak);

/* Differences below this are noise: the kernel charges in batches and counts with a lag. */
int64_t peak_slack_bytes(int64_t bytes);
bool peak_stands_apart(int64_t bytes, int64_t other_bytes);

/* Whether the page faults between two readings can account for `bytes` of new memory. */
bool peak_faults_cover(const struct reading *from, const struct reading *to, int64_t bytes);

/* Takes a reading with fresh parts. Returns a spike that fell since the one before, with UNKNOWN
 * bytes if there was none. */
struct peak_value peak_observe(struct peak *peak, const struct reading *now, int64_t limit_bytes,
                               int64_t time_ms);

/* Takes a process whose VmHWM rose during `window`, which ends at the latest reading. `before` is
 * zeroed for a new process. Returns a spike as above. */
struct peak_value peak_observe_process(struct peak *peak, const struct peak_window *window,
                                       const struct process_status *before,
                                       const struct process_status *now, int64_t limit_bytes,
                                       int64_t time_ms);

/* Raises the estimate to `value`, if that is higher, and the floor to `floor_bytes`. */
void peak_raise(struct peak *peak, const struct peak_value *value, int64_t floor_bytes);

void peak_note_doubt(struct peak *peak, enum peak_doubt doubt, int64_t bytes);
void peak_drop_doubt(struct peak *peak);
