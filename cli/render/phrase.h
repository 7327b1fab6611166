/* Prose, and the way in which it names sizes, jobs and GPUs. */
#pragma once

#include "lib/base/units.h"
#include "lib/record/record.h"

/* Clean text that grows sentence by sentence. */
struct phrase {
    char text[1536];
};

__attribute__((format(printf, 2, 3))) void phrase_add(struct phrase *phrase, const char *format,
                                                      ...);

/* "Job 4711 (aoflag)" */
void phrase_job(struct phrase *phrase, const struct record *record);

/* " (aoflag)", or nothing for a job with no name. */
void phrase_name(struct phrase *phrase, const struct record *record);

/* A size in prose: rounded, or after sizes_set_exact(true), which is --bytes, "N B". */
struct label size_phrase(int64_t bytes);
void sizes_set_exact(bool exact);
bool sizes_exact(void);

/* Its model; failing that, its uuid. */
const char *gpu_title(const struct gpu *gpu);

static inline const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}
