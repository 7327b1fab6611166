/* One request for many runs of the same work. */
#pragma once

#include "lib/advice/advice.h"

/* `runs` has the advice for each run alone, and at least one. It is reordered and sized anew. */
struct advice advice_for_runs(struct advice *runs, size_t count);
