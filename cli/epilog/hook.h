/* The end of one job: from the scheduler's hook to a closed record, a dump and a summary. */
#pragma once

#include "cli/epilog/deliver.h"

/* `scheduler_name` may be NULL. `arguments` are the hook's own. With no delivery->dir.path it
 * writes no dump. Complains of whatever goes wrong. */
void hook_run(const struct delivery *delivery, const char *scheduler_name, char *const *arguments);
