/* Makes the daemon's parts, joins them, and runs them until a signal stops it. */
#pragma once

#include "daemon/settings.h"

/* A reload replaces `settings`. Returns the exit status. */
int service_run(const struct options *options, struct settings *settings);
