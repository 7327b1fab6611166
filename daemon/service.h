/* The daemon's life: starting, reloading on SIGHUP, and stopping on SIGTERM with a last flush. */
#pragma once

#include "daemon/daemon.h"

/* Runs until it is told to stop. `daemon` has its options and settings. Returns an exit status. */
int service_run(struct daemon *daemon);
