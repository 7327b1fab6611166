/* From what the user typed, or from where they are, to one execution of one job. */
#pragma once

#include "cli/source/source.h"

/* The job that `id` names. It may also be the path of a dump. NULL is the only job of the given
 * dumps, or the job that the caller runs in. The result stays the source's. */
struct execution *source_find(struct source *source, const char *id);

/* The same, but NULL if there is no such job. */
struct execution *source_try_find(struct source *source, const char *id);
